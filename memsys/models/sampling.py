"""Seeds for sampled replies: each draw differs from the last, and a run can still be repeated and resumed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from memsys.models.engine import GenerateRequest
from memsys.records import stable_id


class Draws:
    def __init__(self, *scope: object) -> None:
        self._scope = scope
        self._counts: Counter[str] = Counter()

    def next_seed(self, seed: int, request: GenerateRequest) -> int:
        self._counts[prompt := stable_id(request.messages)] += 1
        return int(stable_id(seed, self._scope, self._counts[prompt]), 16) % 2**31


_current: ContextVar[Draws | None] = ContextVar("draws", default=None)


def current(otherwise: Draws) -> Draws:
    return _current.get() or otherwise


@contextmanager
def scope(*name: object) -> Iterator[None]:
    """Draws inside, such as an episode's, depend on this name and not on what else has run before."""
    token = _current.set(Draws(*name))
    try:
        yield
    finally:
        _current.reset(token)
