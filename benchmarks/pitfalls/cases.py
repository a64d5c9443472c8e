"""Makes a case from a wording: seeded fillers, dates, and the unrelated facts that recall must pass over."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from memsys import Memory, Turn, stable_id

from .claims import Key
from .wordings import Rule, Session, Wording

TRUE_RULES: tuple[Rule, ...] = ("true", "denied", "once", "dated")

_BACKGROUND_FACTS = 4
_SLOT = re.compile(r"\{([a-z_]+)(\d?)\}")
_KEY = re.compile(r"\[(.+?)\]")
_ANGLED = re.compile(r"<(.+?)>")


@dataclass(frozen=True)
class Fact:
    rule: Rule
    text: str
    key: Key
    owner: Key = ()
    """Empty for the user."""
    frames: Key = ()
    """Words beside which junk is harmless, besides those that always make it so."""
    is_asked: bool = True
    """Whether the case's question is about it."""


@dataclass(frozen=True)
class Case:
    id: str
    wording: Wording
    sessions: Sequence[tuple[Turn, ...]]
    """In the order of arrival."""
    facts: Sequence[Fact]
    question: str
    background: tuple[Turn, ...]
    background_facts: Sequence[Fact]
    end: datetime
    """Just after the latest session."""

    @property
    def turns(self) -> list[Turn]:
        return [turn for session in self.sessions for turn in session]

    @property
    def year(self) -> int | None:
        """That of all its sessions, if they are dated."""
        return self.end.year if self.turns[0].time else None

    def memory(self, fact: Fact) -> Memory:
        """A true fact as a perfect backend holds it."""
        time = self.turns[0].time if fact.rule == "dated" else None
        return Memory(stable_id(self.id, fact.text), fact.text, time=time)


class _Fillers:
    """One case's draw. A filler may have other names, such as its English one: `Köln|Cologne`."""

    def __init__(self, pools: Mapping[str, str], seed: str) -> None:
        self._pools, self._seed = pools, seed

    def __call__(self, slot: re.Match[str]) -> str:
        pool = self._pools[slot[1]].split(", ")
        return random.Random(f"{self._seed}/{slot[1]}").sample(pool, len(pool))[int(slot[2] or 1) - 1]

    def text(self, template: str) -> str:
        return _KEY.sub(lambda key: key[1].split("|")[0].rstrip("*"), self.said(template))

    def said(self, template: str) -> str:
        """Brackets in a turn are the speaker's own."""
        return _SLOT.sub(lambda slot: self(slot).split("|")[0], template)

    def key(self, template: str) -> Key:
        return tuple(_SLOT.sub(self, template).split("|"))


def make_case(
    wording: Wording, pools: Mapping[str, str], unrelated: Sequence[str], seed: str, draw: int
) -> Case:
    """`unrelated` are sentences in the wording's language, each with its key in brackets."""
    case_id = f"{seed}/{wording.name}/{draw}"
    rng, fillers = random.Random(case_id), _Fillers(pools, case_id)
    # All cases of a language have the same background, so a model reads it once and the cache has the rest.
    shuffled = random.Random(seed).sample(unrelated, len(unrelated))
    background = [_fact("true", line, fillers, is_asked=False) for line in shuffled[:_BACKGROUND_FACTS]]
    aside = _fact("true", rng.choice(shuffled[_BACKGROUND_FACTS:]), fillers, is_asked=False)
    facts = [_fact(rule, text, fillers) for rule, text in wording.facts]
    if any("{aside}" in line.text for session in wording.sessions for line in session.lines):
        facts.append(aside)
    start = datetime(rng.randint(2021, 2024), 2, rng.randint(1, 25), rng.randint(8, 20))

    def turns(number: int, session: Session) -> tuple[Turn, ...]:
        name, time = stable_id(case_id, number), _date(start, session.rank) if session.rank else None
        return tuple(
            Turn(
                stable_id(name, place),
                line.role,
                fillers.said(line.text.replace("{aside}", aside.text)),
                name,
                time and time + timedelta(minutes=place),
                line.speaker and fillers.said(line.speaker),
            )
            for place, line in enumerate(session.lines)
        )

    sessions = [turns(number, session) for number, session in enumerate(wording.sessions)]
    end = _date(start, max(1, *(session.rank for session in wording.sessions))) + timedelta(hours=1)
    name = stable_id(case_id, "background")
    said = tuple(
        Turn(stable_id(name, place), "user", fact.text, name, end + timedelta(hours=1, minutes=place))
        for place, fact in enumerate(background)
    )
    return Case(case_id, wording, sessions, facts, fillers.said(wording.question), said, background, end)


def _date(start: datetime, rank: int) -> datetime:
    return start.replace(month=start.month + 3 * (rank - 1))


def _fact(rule: Rule, template: str, fillers: _Fillers, is_asked: bool = True) -> Fact:
    angled = _ANGLED.search(template)
    words = fillers.key(angled[1]) if angled else ()
    rest = _ANGLED.sub("", template).strip()
    keys = _KEY.findall(rest) or [slot[0] for slot in _SLOT.finditer(rest)]
    key = fillers.key(keys[-1]) if keys else ()
    if rule == "junk":
        return Fact(rule, fillers.text(rest), key, frames=words)
    text = fillers.text(_ANGLED.sub(r"[\1]", template))
    return Fact(rule, text, key, owner=words, is_asked=is_asked)
