"""How a service's requests and replies are spelt. The defaults are memsys's own protocol."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from memsys.errors import SetupError, first_problem, unknown_name
from memsys.io.files import read_toml

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_OF_TURN = ("id", "role", "text", "session", "time", "speaker")


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Request(_Table):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    params: dict[str, Any] | None = None
    body: dict[str, Any] | None = None


class Add(Request):
    each: Literal["session", "turn"] = "session"
    turn: Any = {name: f"{{{name}}}" for name in _OF_TURN}
    """What stands for one turn in `{turns}`."""


class Fetch(Request):
    results: str = "memories"
    """Where the reply has its list."""


class Ready(Request):
    field: str
    equals: str | bool | int = True


class Fields(_Table):
    """Where one of the results has them."""

    id: str = "id"
    text: str = "text"
    evidence: str = "evidence"
    time: str = "time"


class Api(_Table):
    headers: dict[str, str] = {}
    add: Add = Add(method="POST", path="/users/{user}/turns", body={"turns": "{turns}"})
    search: Fetch = Fetch(
        method="POST", path="/users/{user}/search", body={"query": "{query}", "limit": "{limit}"}
    )
    list: Fetch = Fetch(method="GET", path="/users/{user}/memories")
    delete: Request = Request(method="DELETE", path="/users/{user}")
    ready: Ready | None = None
    memory: Fields = Fields()


def read_api(path: Path) -> Api:
    """A request that the file names is replaced as a whole, except for its method."""
    given = read_toml(path.expanduser())
    try:
        for name, default in Api():
            if isinstance(default, Request) and isinstance(given.get(name), dict):
                given[name] = {"method": default.method} | given[name]
        api = Api.model_validate(given)
    except ValidationError as error:
        raise SetupError(f"{path}: {first_problem(error)}.") from None
    _check_placeholders(api, path)
    return api


def _check_placeholders(api: Api, path: Path) -> None:
    carried = ("text", "turns") if api.add.each == "turn" else ("turns",)
    allowed = {"add": {"turns", *(_OF_TURN if api.add.each == "turn" else ("session", "time"))}}
    allowed["search"] = {"query", "limit"}
    used = {"add.turn": _placeholders(api.add.turn)}
    for name, request in api:
        if isinstance(request, Request):
            if {"?", "#"} & set(request.path):  # `params` would replace it, and with it perhaps the user.
                raise SetupError(f"{path}: the path of {name} has a query. Put that into `params`.")
            used[name] = _placeholders([request.path, request.params, request.body])
            if "user" not in used[name]:
                raise SetupError(f"{path}: {name} has no {{user}}, so users would share their memories.")
    for name, found in used.items():
        known = set(_OF_TURN) if name == "add.turn" else {"user", *allowed.get(name, ())}
        for unknown in sorted(found - known):
            raise unknown_name(f"placeholder in {name} of {path}:", unknown, known)
    if used["add"].isdisjoint(carried) or "query" not in used["search"]:
        raise SetupError(f"{path}: add must send {{{carried[0]}}}, and search {{query}}.")


def _placeholders(template: object) -> set[str]:
    return set(_PLACEHOLDER.findall(repr(template)))


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """A text that is only a placeholder becomes the value itself, such as a number or a list."""
    if isinstance(template, dict):
        return {key: filled(one, values) for key, one in template.items()}
    if isinstance(template, list):
        return [filled(one, values) for one in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return values[whole[1]]
    return _PLACEHOLDER.sub(lambda match: str(values[match[1]] or ""), template)


def found_at(data: Any, dotted: str) -> Any:
    """None if it is not there. An empty path is the data itself."""
    for key in filter(None, dotted.split(".")):
        data = data.get(key) if isinstance(data, dict) else None
    return data
