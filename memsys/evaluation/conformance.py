"""`memsys check-plugin`: the rules that a run relies on. They say nothing about how good a plug-in is."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from memsys.environment import Environment
from memsys.errors import InputError, cause_of
from memsys.evaluation.backend_system import checked_memories
from memsys.evaluation.benchmark import Output
from memsys.evaluation.plan import check_benchmark
from memsys.hosting import Host, in_a_fitting_thread
from memsys.io.selection import Selection
from memsys.logs.samples import STAGES, checked_scores
from memsys.models import sampling
from memsys.protocols import (
    AnswersItself,
    HasStages,
    RunsSideBySide,
    SupportsClose,
    SupportsLoad,
    SupportsRestore,
    SupportsUpdate,
    WritesLater,
    close,
    past_and_present,
    supports,
)
from memsys.records import Change, Memory, ReaderInput, Turn
from memsys.runtime import registry
from memsys.runtime.scheduler import interleave
from memsys.runtime.trust import record_named

New = Callable[[], Any]
Rule = Callable[[New], None]

_DAY = datetime(2021, 3, 1)
_TURNS = (
    Turn("t1", "user", "I keep a tortoise called Fern.", "s1", _DAY),
    Turn("t2", "assistant", "What a fine name.", "s1", _DAY),
    Turn("t3", "user", "I work as a midwife in Porto.", "s1", _DAY),
)
_ODD_TEXTS = ("", " \n", "我住在京都。", "<b>{x}</b> %s ' \" \\ 🙂", "word " * 1000)
_HELD = (Memory("a", "Keeps a tortoise"), Memory("b", "Lives in Porto"), Memory("c", "Plays the cello"))
_NAMES = ("Archibald", "Bernadette", "Cornelius", "Delphine")
_QUERY = "Do I keep a tortoise?"
_RULES: dict[registry.Kind, list[tuple[str, type | None, Rule]]] = {}


class _Broken(Exception):
    pass


def check(
    spec: str, environment: Environment, data: Path | None = None
) -> tuple[registry.Kind, dict[str, str | None]]:
    """The plug-in's kind, and for each rule what is wrong, if anything is."""
    record_named(spec)
    kind, factory = _identify(registry.parse(spec)[0])
    arguments = [Selection(data, limit=3)] if kind == "benchmark" else []
    made: list[Any] = []

    host = Host(environment, spec) if kind == "backend" else None

    def new() -> Any:
        made.append(instance := host.open() if host else environment.build(kind, spec, *arguments))
        return instance

    def close_all(_: New) -> None:
        while made:
            close(made.pop())

    rules = [(text, rule) for text, needs, rule in _RULES[kind] if not needs or supports(factory, needs)]
    if supports(factory, SupportsClose):
        rules.append(("It can be closed", close_all))
    try:
        return kind, {text: _problem(partial(rule, new), environment) for text, rule in rules}
    finally:
        with suppress(Exception), environment.parts.guard():
            close_all(new)


def _identify(name: str) -> tuple[registry.Kind, Any]:
    errors = []
    for kind in _RULES:
        if ".py" in name or name in registry.table(kind):
            try:
                return kind, registry.find(kind, name).factory
            except InputError as error:
                errors.append(error)
    reasons = "\n".join(dict.fromkeys(map(str, errors)))
    raise InputError(reasons or f"'{name}' is not installed. Name a file as file.py:Class.")


def _problem(run: Callable[[], None], environment: Environment) -> str | None:
    try:
        with environment.parts.guard():
            in_a_fitting_thread(run)
    except InputError:
        raise
    except _Broken as broken:
        return str(broken)
    except Exception as error:
        return cause_of(error)
    return None


def _rule(kind: registry.Kind, text: str, needs: type | None = None) -> Callable[[Rule], Rule]:
    """`needs` is the optional ability that it is about."""

    def register(rule: Rule) -> Rule:
        _RULES.setdefault(kind, []).append((text, needs, rule))
        return rule

    return register


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise _Broken(otherwise)


def _values(memories: Sequence[Memory]) -> list[str]:
    return [memory.value for memory in checked_memories(memories)]


def _fed(new: New, turns: Sequence[Turn] = _TURNS) -> Any:
    backend = new()
    with sampling.scope():  # As in a run, where the same episode draws the same samples.
        backend.observe(list(turns))
    if supports(backend, WritesLater):
        backend.wait_until_searchable()
    return backend


def _traceable(memories: Sequence[Memory]) -> None:
    _require(
        len({m.id for m in checked_memories(memories)}) == len(memories), "Two memories have the same id."
    )
    cited = {key for memory in memories for key in memory.evidence}
    _require(
        cited <= {turn.id for turn in _TURNS}, f"The evidence {sorted(cited)} is not the ids of its turns."
    )
    _require({memory.time for memory in memories} <= {None, _DAY}, "A memory's time is not that of its turn.")


def _odd_turns() -> Iterator[list[Turn]]:
    yield []
    yield [Turn("only", "assistant", "Hello.", "s2")]
    yield [Turn(f"odd{number}", "user", text, "s3") for number, text in enumerate(_ODD_TEXTS)]


@_rule("backend", "A new one holds and recalls nothing, whatever another has been told")
def _users_apart(new: New) -> None:
    _fed(new)
    other = new()
    found = _values(other.memories()) + _values(other.recall(_QUERY, 512))
    _require(not found, f"It has {found[:3]}. Is its state in a class attribute or a file?")


@_rule("backend", "Several users at once neither fail nor get each other's memories")
def _side_by_side(new: New) -> None:
    def found(name: str) -> tuple[str, str]:
        backend = _fed(new, [replace(_TURNS[0], text=f"I keep a tortoise called {name}.")])
        return name, str(_values(backend.memories()) + _values(backend.recall(_QUERY, 512))).lower()

    width = one.users_at_once if supports(one := new(), RunsSideBySide) else len(_NAMES)
    for name, text in interleave([partial(found, name) for name in _NAMES], width):
        others = [other for other in _NAMES if other != name and other.lower() in text]
        _require(
            not others,
            f"One user named a tortoise {name}, and has other users' memories of {others}. "
            "Keep state apart for each user: by `context.user`, or in a service by the USER in the request.",
        )


@_rule("backend", "`answer_query` writes text, and picks one of the options", AnswersItself)
def _answers(new: New) -> None:
    backend, options = _fed(new), ("Yes, you do.", "No, you do not.")
    _require(
        isinstance(backend.answer_query(ReaderInput(_QUERY, (), max_tokens=8)), str), "It gives no text."
    )
    picked = backend.answer_query(ReaderInput(_QUERY, (), options=options))
    _require(picked in options, f"It picks {picked!r}.")


@_rule("backend", "Memories have distinct ids, and the ids and time of their turns")
def _well_formed(new: New) -> None:
    backend = _fed(new)
    _traceable(backend.memories())
    _traceable(backend.recall(_QUERY, 512))


@_rule("backend", "Recalling changes no memory, and the same turns give the same result")
def _repeatable(new: New) -> None:
    one, other = _fed(new), _fed(new)
    before = _values(one.memories())
    recalled = []
    for backend in (one, other):
        with sampling.scope():
            recalled.append(_values(backend.recall(_QUERY, 512)))
    _require(recalled[0] == recalled[1], "Two recall differently.")
    _require(before == _values(one.memories()) == _values(other.memories()), "The memories differ.")


@_rule("backend", "It takes no turns, empty, long and non-Latin ones, and ones without a date")
def _odd_input(new: New) -> None:
    backend = new()
    for turns in _odd_turns():
        backend.observe(turns)
    _values(backend.memories())
    for query in _ODD_TEXTS[2:4]:
        _values(backend.recall(query, 1))


@_rule("backend", "`load` sets the state verbatim", SupportsLoad)
def _loads(new: New) -> None:
    backend = _fed(new)
    backend.recall(_QUERY, 512)
    backend.load(list(_HELD))
    held = [(memory.id, memory.value) for memory in backend.memories()]
    _require(held == [(memory.id, memory.value) for memory in _HELD], f"It then holds {held}.")
    _require("Fern" not in str(_values(backend.recall(_QUERY, 512))), "It still recalls what it held before.")


@_rule("backend", "`update` takes in a new memory", SupportsUpdate)
def _updates(new: New) -> None:
    backend = new()
    backend.update([_HELD[0]])
    _require(_values(backend.memories()), "It then holds nothing.")


@_rule("backend", "`restore` brings back what it held", SupportsRestore)
def _restores(new: New) -> None:
    one, other = _fed(new), new()
    other.restore(past_and_present(one), list(_TURNS))
    _require(other.memories() == one.memories(), f"It then holds {_values(other.memories())}.")


@_rule("backend", "`stages` names stages", HasStages)
def _stages(new: New) -> None:
    _require(set(new().stages) <= set(STAGES), f"The stages are {', '.join(STAGES)}.")


@_rule("extractor", "Memories have distinct ids, and the ids and time of their turns")
def _extracts(new: New) -> None:
    _traceable(new().extract(list(_TURNS)))


@_rule("extractor", "It takes no turns, empty, long and non-Latin ones, and ones without a date")
def _extracts_odd(new: New) -> None:
    _require(not _values(new().extract([])), "It finds memories in no turns.")
    for turns in _odd_turns():
        _values(new().extract(turns))


@_rule("updater", "It gives a Change whose target is held, and adds to an empty state")
def _decides(new: New) -> None:
    for held in ([], list(_HELD)):
        change = new().decide(Memory("n", "Lives in Leeds"), held)
        _require(isinstance(change, Change), f"It gives {change!r}.")
        is_held = change.action in ("retain", "modify", "delete") and change.target in {m.id for m in held}
        _require(change.action == "add" or is_held, f"It gives {change.action} of {change.target!r}.")


@_rule("retriever", "It gives at most k distinct positions, best first, with finite scores")
def _ranks(new: New) -> None:
    retriever = new()
    retriever.index(texts := [*_values(_HELD), *_ODD_TEXTS])
    for query, k in ((_QUERY, 2), (_QUERY, 100), (_ODD_TEXTS[2], 1)):
        hits = retriever.search(query, k)
        positions, scores = [hit.position for hit in hits], [float(hit.score) for hit in hits]
        json.dumps(scores, allow_nan=False)
        _require(len(set(positions) & set(range(len(texts)))) == len(hits) <= k, f"For k={k}: {positions}.")
        _require(scores == sorted(scores, reverse=True), f"The scores are {scores}.")


@_rule("retriever", "`index` replaces the earlier texts, also with none")
def _reindexes(new: New) -> None:
    retriever = new()
    for texts in (_values(_HELD[::-1]), ["Keeps a tortoise"], []):
        retriever.index(texts)
        _require(
            all(hit.position < len(texts) for hit in retriever.search(_QUERY, 5)), "It finds an earlier text."
        )


@_rule("reader", "It counts tokens, writes text, and picks one of the options, also with no memory")
def _reads(new: New) -> None:
    reader, options = new(), ("Yes, you do.", "No, you do not.")
    _require(isinstance(reader.count_tokens(_QUERY), int), "`count_tokens` gives no whole number.")
    for memories in ((), _HELD):
        _require(
            isinstance(reader.answer(ReaderInput(_QUERY, memories, max_tokens=8)), str), "It gives no text."
        )
        picked = reader.answer(ReaderInput(_QUERY, memories, options=options))
        _require(picked in options, f"It picks {picked!r}.")


@_rule("judge", "It gives a right answer and a wrong one a verdict from 0 to 1")
def _judges(new: New) -> None:
    judge = new()
    for answer in ("A tortoise.", "A cello."):
        verdict = judge.correct("What do I keep?", "a tortoise", answer)
        _require(verdict is not None and 0 <= verdict <= 1, f"It gives {verdict!r}.")


@_rule("benchmark", "It is a Benchmark whose episodes have probes with distinct ids, the same each time")
def _has_episodes(new: New) -> None:
    check_benchmark(benchmark := new())
    _require(benchmark.episodes and all(e.probes for e in benchmark.episodes), "An episode has no probe.")
    probes, again = (
        [(p.id, p.stage, p.query) for e in b.episodes for p in e.probes] for b in (benchmark, new())
    )
    _require(probes == again, "It differs from one construction to the next, so a run could not resume.")


@_rule("benchmark", "It scores an empty output, a wrong one and the ideal one within its scales")
def _scores(new: New) -> None:
    benchmark = new()
    wrong = Output(_HELD, "Something else.")
    for probe in (probe for episode in benchmark.episodes for probe in episode.probes):
        for output in (Output(), wrong, replace(wrong, memories=probe.ideal or (), answer=probe.expected)):
            checked_scores(benchmark.score(probe, output))
        for name, shortcut in benchmark.shortcuts().items():
            _require(isinstance(shortcut(probe), Output), f"The shortcut {name} gives no Output.")
    benchmark.submission([])
