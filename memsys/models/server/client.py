"""HTTP to the one server that the user named."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

import httpx
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from memsys.errors import Failure, ServerDown, SetupError, first_problem
from memsys.runtime.timeouts import untimed

_FIRST_PAUSE_SECONDS = 1.0
_BUSY = (408, 429, 502, 503, 504)
_CONNECT_SECONDS = 10


class Options(BaseModel, extra="forbid"):
    """They follow the address, as in `http://localhost:11434/v1?model=qwen3:4b-instruct&window=8192`."""

    model: str | None = None
    window: PositiveInt | None = None
    concurrency: PositiveInt | None = None
    timeout: PositiveFloat = 600
    retries: NonNegativeInt = 4
    key_env: Annotated[str, Field(pattern=r"^MEMSYS_\w+$")] | None = None
    """The variable that holds the key. Without the prefix, a shared run folder could ask for any secret."""
    key_header: Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")] | None = None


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
        self._key = _key(self.options)
        headers = {}
        if self._key and self.options.key_header:
            headers[self.options.key_header] = self._key
        elif self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        # Neither a proxy from the environment nor a redirect may take the user's text elsewhere.
        self._http = httpx.Client(
            headers=headers,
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
                status, cause = None, self._quotable(f"{type(error).__name__}: {error}")
                continue
            if response.is_success:
                with suppress(ValueError):
                    return response.json()
                raise SetupError(f"{self.root}{path} does not answer in JSON. Is it an inference server?")
            status = response.status_code
            if status in (401, 403):  # Its own words may quote a part of the key.
                advice = (
                    "Check the key."
                    if self._key
                    else "If it has a key, add ?key_env=MEMSYS_KEY and set that."
                )
                raise SetupError(f"{self.root}{path} denies access (HTTP {status}). {advice}")
            cause = f"HTTP {status}: {self._quotable(_message(response))}"
            if status in (400, 413, 422):
                raise Failure("too_long" if "context" in cause or status == 413 else "bad_request", cause)
            if status < 500 and status not in _BUSY:
                raise SetupError(f"{self.root}{path} refuses the request. {cause}")
        if status and status not in _BUSY:
            raise Failure("server_error", cause)
        raise ServerDown(f"The server at {self.root} does not answer ({cause}).")

    def _quotable(self, text: str) -> str:
        """A server or a proxy may repeat the request's headers in its error."""
        if self._key:
            for spelling in (json.dumps(self._key)[1:-1], self._key):
                text = text.replace(spelling, "[key]")
        return text[:300]


@contextmanager
def expected_shape() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise Failure("bad_response", f"The server's answer has another shape: {error!r}") from None


def succeeds(trial: Callable[[], object]) -> bool:
    """Whether the server can do this, and the result is true. A server that is down says neither."""
    try:
        with expected_shape():
            return bool(trial())
    except ServerDown:
        raise
    except (Failure, SetupError):
        return False


def _key(options: Options) -> str:
    if not options.key_env:
        if options.key_header:
            raise SetupError("key_header needs key_env, the name of the variable that holds the key.")
        return ""
    if not (key := os.environ.get(options.key_env, "").strip()):
        raise SetupError(f"The variable {options.key_env} should hold the server's key, and is not set.")
    if not re.fullmatch("[ -~]+", key):  # httpx would quote it in its error.
        raise SetupError(f"The key in {options.key_env} may hold only printable ASCII, on one line.")
    return key


def _message(response: httpx.Response) -> str:
    try:
        body = response.json()
    except ValueError:
        return response.text
    with suppress(KeyError, TypeError):
        return str(body["error"] if isinstance(body["error"], str) else body["error"]["message"])
    return json.dumps(body)
