"""Where the instances of one backend run: in the scheduler's thread, or each behind a bridge."""

import inspect
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

from memsys.environment import Environment
from memsys.errors import SetupError
from memsys.protocols import Backend, RunsSideBySide, supports
from memsys.runtime import registry
from memsys.runtime.bridge import Bridge, Mailbox
from memsys.runtime.outages import outlasting
from memsys.runtime.scheduler import wait_until

USERS_AT_ONCE = 32

_METHODS = ("observe", "memories", "recall", "answer_query", "wait_until_searchable", "load", "close")
# What SQLite, signals, greenlets and event loops say when several threads use one of them.
_WRONG_THREAD = re.compile(r"(same|main|different) thread|loop is already running")


class NeedsMainThread(SetupError):
    """The host has changed its ways, so the episode can be played again."""


class Host:
    def __init__(self, environment: Environment, spec: str) -> None:
        self._environment, self._spec, self._name = environment, spec, registry.parse(spec)[0]
        plugin = environment.parts.find("backend", spec)
        self._is_declared = is_concurrent(plugin.factory)
        self._is_outside = self._is_bridged = bool(plugin.code) or self._is_declared
        self._is_async = _is_async(plugin.factory)
        self._is_moving = False
        self._limit: int | None = None
        # A run has a host for each of its benchmarks, and they play on the same service.
        self._playing: list[Host] = environment.parts.shared.setdefault((Host, spec), [])
        self._mailbox = environment.parts.shared.setdefault((Mailbox, spec), Mailbox())

    def open(self) -> Backend:
        """A new instance, whose methods all block. It must be closed."""
        if not self._is_outside:
            built_in: Backend = self._environment.build("backend", self._spec)
            return built_in
        bridge, context = None, self._environment.context
        if self._is_bridged:
            bridge = Bridge(self._environment.parts.timeout, self._mailbox, self._is_declared)
            context = self._environment.bridged(bridge)
        elif self._is_moving:
            self._drop_what_threads_made()
        try:
            backend = self._outlasting(bridge, partial(context.build, "backend", self._spec))
            self._learn_from(backend)
        except BaseException:
            if bridge:
                bridge.close()
            raise
        return cast(Backend, _Hosted(backend, self, bridge))

    @contextmanager
    def place(self) -> Iterator[None]:
        """Waits until another user may play."""
        limit = self._limit or (USERS_AT_ONCE if self._is_bridged else math.inf)
        # After the move to the main thread, those still in threads of their own may hold what is shared.
        wait_until(lambda: len(self._playing) < limit and (self._is_bridged or not self._mailbox.readers))
        self._playing.append(self)
        try:
            yield
        finally:
            self._playing.remove(self)

    def _drop_what_threads_made(self) -> None:
        """Only now that the threads are gone, since one that was still at work would have made it anew."""
        parts, self._is_moving = self._environment.parts, False
        while parts.made_in_threads:
            del parts.shared[parts.made_in_threads.pop()]

    def _learn_from(self, backend: Backend) -> None:
        """A factory does not show what its instances are like."""
        self._is_declared |= is_concurrent(backend)
        self._is_async |= _is_async(backend)
        if supports(backend, RunsSideBySide):
            if not isinstance(limit := backend.users_at_once, int) or limit < 1:
                raise SetupError(f"In '{self._spec}', users_at_once must be a whole number from 1: {limit!r}")
            self._limit = limit

    def _outlasting(self, bridge: Bridge | None, function: Callable[[], Any]) -> Any:
        return outlasting(self._name, partial(self._call, bridge, function))

    def _call(self, bridge: Bridge | None, function: Callable[[], Any]) -> Any:
        if not bridge:
            return function()
        try:
            return bridge.call(function)
        except Exception as error:
            if self._is_async or not _WRONG_THREAD.search(str(error)):
                raise
            self._is_bridged = False
            self._is_moving = True
            raise NeedsMainThread(f"'{self._spec}' cannot run in a thread of its own: {error}") from error


class _Hosted:
    def __init__(self, backend: Backend, host: Host, bridge: Bridge | None) -> None:
        self.instance, self._host, self._bridge = backend, host, bridge

    def __getattr__(self, name: str) -> Any:
        if not callable(member := getattr(self.instance, name)):
            return member
        # A call that is repeated after an outage gets a list that the first try has not changed.
        return lambda *given: self._host._outlasting(self._bridge, lambda: member(*map(_fresh, given)))

    def close(self) -> None:
        """It is not repeated, since it also runs when an outage has stopped the run."""
        try:
            if method := getattr(self.instance, "close", None):
                self._host._call(self._bridge, method)
        finally:
            if self._bridge:
                self._bridge.close()
                self._bridge = None


def _fresh(argument: object) -> object:
    return list(argument) if isinstance(argument, list) else argument


def is_concurrent(backend: object) -> bool:
    """Of a class or an instance: whether it says that it does not just compute."""
    return supports(backend, RunsSideBySide) or _is_async(backend)


def _is_async(backend: object) -> bool:
    return any(inspect.iscoroutinefunction(getattr(backend, name, None)) for name in _METHODS)


def is_same(one: Backend, other: Backend) -> bool:
    first, second = (each.instance if isinstance(each, _Hosted) else each for each in (one, other))
    return first is second


def in_a_fitting_thread(work: Callable[[], Any]) -> Any:
    """A backend whose users share what is tied to one thread, such as a SQLite connection, runs in ours."""
    try:
        return work()
    except NeedsMainThread:
        return work()
