"""A model as a backend in another thread sees it."""

from functools import partial
from typing import Any

from memsys.runtime.scheduler import Relay

_LIGHT = ("count_tokens", "room")  # They run no model, and are called far too often to be relayed.


class Relayed:
    """It knows its user's relay, which a thread that the backend has started would not."""

    def __init__(self, model: object, relay: Relay) -> None:
        self._model, self._relay = model, relay

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._model)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._model, name)
        if isinstance(member, self.__class__):  # An encoder's `exact`.
            return Relayed(member, self._relay)
        if getattr(member, "__self__", None) is not self._model or name in _LIGHT:
            return member
        return lambda *arguments, **options: self._relay(partial(member, *arguments, **options))

    def __eq__(self, other: object) -> bool:
        return self._model is getattr(other, "_model", None) or self._model is other

    def __hash__(self) -> int:
        return hash(self._model)
