import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time

from memsys import (
    Benchmark,
    Change,
    Context,
    Episode,
    InputError,
    Load,
    Memory,
    Observe,
    Output,
    Probe,
    Score,
    Selection,
    Turn,
    sha256,
    stable_id,
    terms,
)

from .. import descriptions
from . import release
from .release import Period, Record, Session

_GROUPS = {"add": "addition", "modify": "modification", "delete": "deletion"}
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")
_KEYWORD_SHARE = 0.6


@dataclass(frozen=True)
class _Case:
    before: tuple[Memory, ...]
    change: Change | None
    keywords: str


class Memora(Benchmark):
    """Simulated sessions that add, change or delete one memory, or none. Each starts from the gold state."""

    licence = "Apache-2.0"
    metric_descriptions: Mapping[str, str] = {
        "action_accuracy": descriptions.SESSION_ACTION_ACCURACY,
    }
    shortcut_descriptions: Mapping[str, str] = {"unchanged": descriptions.UNCHANGED}

    def __init__(self, context: Context, selection: Selection, period: Period = "weekly") -> None:
        paths = release.files(selection.data, period)
        personas: dict[str, dict[int, tuple[Session, Record | None]]] = {}
        for path in paths:
            for session, record in release.sessions(path):
                if session.session_id in (by_id := personas.setdefault(session.persona, {})):
                    raise InputError(
                        f"{path}: session {session.session_id} of {session.persona} appears twice."
                    )
                by_id[session.session_id] = session, record
        episodes = [
            one for by_id in personas.values() for one in _episodes([by_id[key] for key in sorted(by_id)])
        ]
        if not episodes:
            raise InputError(f"{paths[0].parent} has no Memora session that can be scored.")
        episodes = selection.shuffled(episodes, lambda episode: episode.id)
        self.episodes = selection.spread(episodes, lambda episode: episode.user)
        self.data = {
            "memora" if period == "weekly" else f"memora/{period}": stable_id(sorted(map(sha256, paths)))
        }
        self.notes = [
            *(["Memora has no splits, so --split is ignored."] if selection.split else []),
            "Memora is simulated, and scored here by its operations, not by the questions of its paper. "
            f"{sum(map(len, personas.values())) - len(episodes):,} sessions are left out: they edit a "
            "document, or delete what was never added.",
        ]

    def score(self, probe: Probe, output: Output) -> list[Score]:
        case: _Case = probe.gold
        held = [memory.value for memory in output.memories]
        old = {memory.value for memory in case.before}
        new = [value for value in held if value not in old]
        target = case.change.target if case.change else None
        kept = [memory.value for memory in case.before if memory.id != target]
        right = set(kept) == old.intersection(held)
        if not case.change:
            return [Score("action_accuracy", float(right and not new), "nothing")]
        if case.change.action != "delete":
            repeats = case.change.memory.value in old and case.change.memory.value in held
            right = right and (repeats or any(_mentions(value, case.keywords) for value in new))
        return [Score("action_accuracy", right / max(1, len(new)), _GROUPS[case.change.action])]

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        return {"unchanged": lambda probe: Output(probe.gold.before)}


def _mentions(text: str, keywords: str) -> bool:
    said, wanted = (set(terms(_THOUSANDS.sub("", one))) for one in (text, keywords))
    return len(said & wanted) >= _KEYWORD_SHARE * len(wanted) if wanted else keywords.lower() in text.lower()


def _episodes(sessions: Sequence[tuple[Session, Record | None]]) -> Iterator[Episode]:
    state: dict[str, Memory] = {}
    for session, record in sessions:
        key, before = f"{session.persona}/{session.session_id}", tuple(state.values())
        when = datetime.combine(session.date, time())
        turns = _turns(key, session, when)
        change = None
        if record:
            flags = [said.share_memory and said.speaker == "user_agent" for said in session.conversation]
            evidence = tuple(turn.id for turn, flag in zip(turns, flags, strict=True) if flag)
            memory = Memory(stable_id(key), record.value, label=record.label, evidence=evidence, time=when)
            stale = state.pop(record.former_subject or record.subject, None)
            if session.operation != "delete":
                state[record.subject] = memory
                if stale and stale.value != memory.value:
                    change = Change("modify", memory, stale.id)
                else:
                    change = Change("add", memory)
            elif stale:
                change = Change("delete", memory, stale.id)
        if change or not session.operation:
            case = _Case(before, change, record.keywords if record else "")
            probe = Probe(key, "update", ideal=tuple(state.values()), gold=case)
            observe = Observe(turns, changes=(change,) if change else ())
            yield Episode(session.persona, (Load(before), observe, probe))


def _turns(key: str, session: Session, when: datetime) -> tuple[Turn, ...]:
    return tuple(
        Turn(
            stable_id(key, n),
            "user" if said.speaker == "user_agent" else "assistant",
            said.message,
            stable_id(key),
            when,
        )
        for n, said in enumerate(session.conversation)
    )
