"""HTTP to the one server that the user named."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx
from pydantic import BaseModel, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from memsys.errors import Failure, ServerDown, SetupError, first_problem
from memsys.runtime.timeouts import untimed

_FIRST_PAUSE_SECONDS = 1.0
_BUSY = (408, 429, 502, 503, 504)
_CONNECT_SECONDS = 10


class Options(BaseModel, extra="forbid"):
    """They follow the address, as in `http://localhost:11434/v1?model=qwen3:4b&window=8192`."""

    model: str | None = None
    window: PositiveInt | None = None
    concurrency: PositiveInt | None = None
    timeout: PositiveFloat = 600
    retries: NonNegativeInt = 4


class Client:
    def __init__(self, name: str) -> None:
        try:
            parts = urlsplit(name)
            if parts.username or parts.password or parts.fragment or not parts.hostname or parts.port == 0:
                raise ValueError("it needs a host, and may hold no password and no #")
            self.options = Options.model_validate(dict(parse_qsl(parts.query, keep_blank_values=True)))
        except ValueError as error:
            problem = first_problem(error) if isinstance(error, ValidationError) else error
            raise SetupError(f"The server's address is not usable: {problem}.") from None
        self.root = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/v1')}"
        # Neither a proxy from the environment nor a redirect may take the user's text elsewhere.
        self._http = httpx.Client(
            trust_env=False,
            follow_redirects=False,
            timeout=httpx.Timeout(self.options.timeout, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None),
        )

    @untimed()
    def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """Raises `Failure` if this request is at fault, and `ServerDown` if the server is."""
        for attempt in range(self.options.retries + 1):
            time.sleep(attempt and _FIRST_PAUSE_SECONDS * 2 ** min(attempt - 1, 5))
            try:
                response = self._http.request("GET" if body is None else "POST", self.root + path, json=body)
            except httpx.RequestError as error:
                status, cause = None, f"{type(error).__name__}: {error}"
                continue
            if response.is_success:
                with suppress(ValueError):
                    return response.json()
                raise SetupError(f"{self.root}{path} does not answer in JSON. Is it an inference server?")
            status, cause = response.status_code, f"HTTP {response.status_code}: {_message(response)}"
            if status in (400, 413, 422):
                raise Failure("too_long" if "context" in cause or status == 413 else "bad_request", cause)
            if status < 500 and status not in _BUSY:
                raise SetupError(f"{self.root}{path} refuses the request. {cause}")
        if status and status not in _BUSY:
            raise Failure("server_error", cause)
        raise ServerDown(f"The server at {self.root} does not answer ({cause}).")


def _message(response: httpx.Response) -> str:
    with suppress(ValueError, KeyError, TypeError):
        return str(response.json()["error"]["message"])[:300]
    return response.text[:300]
