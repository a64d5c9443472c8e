"""Requests to a memory service: its secrets, and which of its errors are outages."""

import os
import ssl
from collections.abc import Mapping
from functools import cache
from string import Template
from typing import Any
from urllib.parse import quote

import httpx

from memsys.backends.outside.http_api import Request, filled
from memsys.errors import Failure, Outage, SetupError

TOKEN = "MEMSYS_HTTP_TOKEN"

_UNAVAILABLE = (429, 502, 503, 504)
_CONNECT_SECONDS = 10
_MOST_BYTES = 100_000_000
_QUOTED = 200  # Characters of an error's body.


class Client:
    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        if os.environ.get(TOKEN) and "authorization" not in map(str.lower, headers):
            headers = {**headers, "Authorization": f"Bearer ${TOKEN}"}
        templates = {name: Template(value) for name, value in headers.items()}
        self._secrets = {name: _secret(name) for one in templates.values() for name in one.get_identifiers()}
        self._client = httpx.Client(
            base_url=_checked(url),
            headers={name: one.safe_substitute(self._secrets) for name, one in templates.items()},
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),  # The rest is for --timeout.
            verify=_certificates(),
            trust_env=False,  # A proxy would be sent what users said.
        )

    def send(self, request: Request, values: Mapping[str, Any], may_be_unknown: bool = False) -> Any:
        """The reply's JSON. None if it has none, or if the user `may_be_unknown` and is."""
        path = filled(request.path, {name: quote(str(one or ""), safe="") for name, one in values.items()})
        params, body = filled(request.params, values), filled(request.body, values)
        asked = f"{request.method} {request.path}"
        try:
            with self._client.stream(request.method, path, params=params, json=body) as streamed:
                reply = httpx.Response(streamed.status_code, content=_content(streamed, asked))
        except httpx.TransportError as error:
            cause = self._without_secrets(error)
            raise Outage(f"{self._client.base_url} gave no reply to {asked}: {cause}") from None
        if reply.status_code == httpx.codes.NOT_FOUND and may_be_unknown:
            return None
        if not reply.is_success:
            problem = f"{asked} gave {reply.status_code}: {self._without_secrets(reply.text)[:_QUOTED]}"
            if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                raise SetupError(f"{problem}\nSet {TOKEN}, or name the key in the `api` file's [headers].")
            raise Outage(problem) if reply.status_code in _UNAVAILABLE else Failure("http_error", problem)
        try:
            return reply.json()
        except (ValueError, RecursionError):
            return None

    def close(self) -> None:
        self._client.close()

    def _without_secrets(self, said: object) -> str:
        """A service may repeat the key that it refuses."""
        text = str(said)
        for name, secret in self._secrets.items():
            text = text.replace(secret, f"${name}")
        return text


def _content(reply: httpx.Response, asked: str) -> bytes:
    content = bytearray()
    for piece in reply.iter_bytes():
        content += piece
        if len(content) > _MOST_BYTES:
            raise Failure("bad_output", f"{asked} gave more than {_MOST_BYTES:,} bytes.")
    return bytes(content)


def _secret(name: str) -> str:
    secret = os.environ.get(name, "").strip()
    if not (secret and secret.isascii() and secret.isprintable()):
        raise SetupError(f"A header needs the environment variable {name}, as one line of ASCII.")
    return secret


def _checked(url: str) -> httpx.URL:
    """The address is recorded with the run, and so is not repeated in an error about its secrets."""
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise SetupError("The `url` of `http` must be an address such as http://127.0.0.1:8000.")
    if address.userinfo or address.query or address.fragment:
        raise SetupError(
            f"The `url` of `http` is written into reports, so it cannot hold a password or a query. "
            f"Put a key in {TOKEN}, or in the `api` file's [headers] as $NAME."
        )
    return address


@cache
def _certificates() -> ssl.SSLContext:
    """Once, since reading them takes longer than many a request."""
    return httpx.create_ssl_context()
