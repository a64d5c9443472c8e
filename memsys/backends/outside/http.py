"""A memory service behind HTTP."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from memsys.backends.outside.http_api import Api, Fetch, Request, filled, found_at, read_api
from memsys.backends.outside.http_client import Client
from memsys.context import Context
from memsys.errors import Failure
from memsys.io.dates import read_time
from memsys.models import defaults
from memsys.records import Memory, Turn, stable_id
from memsys.runtime import usage
from memsys.runtime.outages import outlasting

_POLL_SECONDS = 0.1


class Http:
    """A service at `url`. An `api` file maps add, search, list and delete onto its own requests."""

    users_at_once = 8

    def __init__(
        self,
        context: Context,
        url: str,
        api: Path | None = None,
        top_k: PositiveInt = 100,
        users_at_once: PositiveInt = users_at_once,
        serve: Annotated[int, Field(ge=1, le=65535)] | None = None,
        embedder: str = defaults.EMBEDDER,
    ) -> None:
        self._api = context.shared(_api, api)
        self._client = Client(url, self._api.headers)
        self._user, self._top_k, self.users_at_once = context.user, top_k, users_at_once
        self._turns: dict[str, Turn] = {}
        self._has_written = False
        if serve:
            context.serve(serve, embedder)
        else:
            self.notes = [f"The model calls of the service at {url} are not counted."]

    def observe(self, turns: Sequence[Turn]) -> None:
        add = self._api.add
        for part in [[turn] for turn in turns] if add.each == "turn" else [turns]:
            if described := list(map(_described, part)):
                self._has_written = True
                self._send(add, described[0] | {"turns": [filled(add.turn, one) for one in described]})
                self._turns |= {turn.id: turn for turn in part}

    def wait_until_searchable(self) -> None:
        while (ready := self._api.ready) and self._turns:
            state = found_at(self._send(ready, {}), ready.field)
            if state is None:
                raise Failure("bad_output", f"The reply of {ready.path} has no '{ready.field}'.")
            if state == ready.equals:
                return
            time.sleep(_POLL_SECONDS)

    def memories(self) -> list[Memory]:
        return self._fetched(self._api.list, {})

    def recall(self, query: str, budget: int) -> list[Memory]:
        return self._fetched(self._api.search, {"query": query, "limit": min(self._top_k, budget)})

    def close(self) -> None:
        try:
            if self._has_written:
                self._client.send(self._api.delete, {"user": self._user}, may_be_unknown=True)
        finally:
            self._client.close()

    def _send(self, request: Request, values: dict[str, Any]) -> Any:
        """After an outage only this request is repeated, and not the earlier ones of the same call."""
        return outlasting("The service", partial(self._client.send, request, values | {"user": self._user}))

    def _fetched(self, request: Fetch, values: dict[str, Any]) -> list[Memory]:
        if not self._turns:  # The service has never heard of the user.
            return []
        results = found_at(self._send(request, values), request.results)
        if not isinstance(results, list):
            raise Failure("bad_output", f"The reply of {request.path} has no list at '{request.results}'.")
        return list(map(self._memory, results))

    def _memory(self, result: object) -> Memory:
        fields = self._api.memory
        if not isinstance(text := found_at(result, fields.text), str):
            raise Failure("bad_output", f"A memory has no text at '{fields.text}'.")
        cited = found_at(result, fields.evidence) or []
        cited = list(map(str, cited if isinstance(cited, list) else [cited]))
        if len(turns := [self._turns[key] for key in cited if key in self._turns]) < len(cited):
            usage.count("unknown_turn_cited")
        try:
            said = read_time(found_at(result, fields.time)) or (turns[-1].time if turns else None)
        except ValueError as error:
            raise Failure("bad_output", f"A memory's '{fields.time}' is not a date: {error}") from None
        key = found_at(result, fields.id)
        return Memory(
            stable_id(text, cited) if key is None else str(key),
            text,
            evidence=tuple(turn.id for turn in turns),
            time=said,
        )


def _api(_: Context, path: Path | None) -> Api:
    return read_api(path) if path else Api()


def _described(turn: Turn) -> dict[str, Any]:
    return {
        "id": turn.id,
        "role": turn.role,
        "text": turn.text,
        "session": turn.session,
        "time": turn.time and turn.time.isoformat(),
        "speaker": turn.speaker,
    }
