"""Records tokens, time and incidents with the sample that caused them."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

from memsys.errors import Failure
from memsys.runtime.scheduler import clock


@dataclass(frozen=True, slots=True)
class Call:
    """What one call of a backend has cost."""

    seconds: float
    model_calls: int = 0
    tokens: int = 0


@dataclass(frozen=True, slots=True)
class Size:
    """Of the memories that a backend lists."""

    items: int
    bytes: int


@dataclass
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    model_calls: int = 0
    """Of the language model, failed ones included."""
    seconds: float = 0.0
    counts: dict[str, int] = field(default_factory=dict)
    """Incidents by name, such as repaired JSON or a memory that no turn supports."""
    failed_calls: list[str] = field(default_factory=list)
    """Causes of the failures that the system survived."""
    writes: list[Call] = field(default_factory=list)
    recalls: list[Call] = field(default_factory=list)
    held: Size | None = None


_current: ContextVar[Usage | None] = ContextVar("usage", default=None)


@contextmanager
def metering(usage: Usage, passed_on: bool = False) -> Iterator[Usage]:
    """With `passed_on`, an outer meter is told too. Without one, failures are logged."""
    token = _current.set(usage)
    start = clock()
    try:
        yield usage
    finally:
        usage.seconds += clock() - start
        _current.reset(token)
        if passed_on:
            _pass_on(usage)


def _pass_on(inner: Usage) -> None:
    if outer := _current.get():
        outer.prompt_tokens += inner.prompt_tokens
        outer.completion_tokens += inner.completion_tokens
        outer.model_calls += inner.model_calls
        outer.counts = dict(Counter(outer.counts) + Counter(inner.counts))
    for failure in inner.failed_calls:
        report(failure)


@contextmanager
def timing(kind: Literal["writes", "recalls"], continues: bool = False) -> Iterator[None]:
    """Note the cost of a call of the backend. One that `continues` is a part of the one before."""
    usage = _current.get() or Usage()
    calls: list[Call] = getattr(usage, kind)

    def so_far() -> tuple[float, int, int]:
        return clock(), usage.model_calls, usage.prompt_tokens + usage.completion_tokens

    before = so_far()
    try:
        yield
    finally:
        earlier = calls.pop() if continues and calls else Call(0.0)
        seconds, model_calls, tokens = (now - then for now, then in zip(so_far(), before, strict=True))
        calls.append(
            Call(
                round(earlier.seconds + seconds, 6),
                earlier.model_calls + int(model_calls),
                earlier.tokens + int(tokens),
            )
        )


@contextmanager
def late_writing() -> Iterator[None]:
    """A backend may put its extraction off until it is listed. Listing alone is no cost of writing."""
    usage = _current.get() or Usage()
    writes, model_calls = list(usage.writes), usage.model_calls
    with timing("writes", continues=True):
        yield
    if usage.model_calls == model_calls:
        usage.writes = writes


def hold(size: Size) -> None:
    if usage := _current.get():
        usage.held = size


def spend(prompt_tokens: int, completion_tokens: int) -> None:
    """Book one call of the language model."""
    if usage := _current.get():
        usage.model_calls += 1
        usage.prompt_tokens += prompt_tokens
        usage.completion_tokens += completion_tokens


def count(incident: str) -> None:
    """Note that something happened once more. Reports show the totals for each system."""
    if usage := _current.get():
        usage.counts[incident] = usage.counts.get(incident, 0) + 1


def report(failure: Failure | str) -> None:
    """Log a failed call with the current sample, where the caller carries on without its result."""
    if usage := _current.get():
        usage.failed_calls.append(str(failure))
    else:
        logging.getLogger("memsys").warning("A model call failed: %s", failure)
