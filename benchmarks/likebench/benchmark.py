from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean
from typing import Annotated

from pydantic import Field

from memsys import (
    NA,
    Benchmark,
    Context,
    Derived,
    Episode,
    InputError,
    Judge,
    Judgement,
    LanguageModel,
    Memory,
    Output,
    Played,
    Probe,
    Rating,
    Sample,
    Score,
    Selection,
    Turn,
    ask_each,
    gather,
    stable_id,
    tagged,
)

from ..options import ReplyTokens
from ..transcripts import transcript
from . import simulator
from .persona import Fact, Persona
from .rubrics import GUIDE, RUBRICS

_MOST_USERS = 20_000
_MOST_TURNS = 250_000  # Each is a probe that is held in memory.
_USERS = 50


@dataclass(frozen=True)
class _Moment:
    persona: Persona
    session: int
    turn: int = 0


class LikeBench(Benchmark):
    """LikeBench-style: a simulated user talks over many sessions and rates each reply. Judged."""

    judging = "always"
    notes = (
        "These results are LikeBench-style: the personas, priors and rubrics are synthetic and our own, so "
        "they do not compare with the paper's.",
    )
    derived = (
        Derived(kind="trend", metric="likability"),
        Derived(kind="user correlation", metric="likability", other="memory_recall"),
        Derived(kind="user correlation", metric="likability", other="memory_precision"),
    )
    metric_descriptions: Mapping[str, str] = {
        "likability": "The mean of the ratings, from 1 to 5, that the judge gives a reply in the user's "
        "place.",
        **{
            name: f"The judge's rating in the user's place, from 1 to 5: {rubric.question}"
            for name, rubric in RUBRICS.items()
        },
        "na_rate": "How often a rating did not apply, such as when the user made no joke.",
        "memory_recall": "The share of the facts that the user revealed which the judge finds in the store.",
        "memory_precision": "The share of stored memories that the judge finds true of the user.",
        "facts_per_profile": "How many memories a system holds about a user at the end.",
    }

    def __init__(
        self,
        context: Context,
        selection: Selection,
        sessions: Annotated[int, Field(ge=1, le=100)] = 10,
        turns: Annotated[int, Field(ge=1, le=50)] = 5,
        simulator: str = "reader",
        max_tokens: ReplyTokens = 256,
    ) -> None:
        if selection.split:
            raise InputError("likebench has no splits. Another --seed gives other users.")
        count = selection.limit or _USERS
        if count > (most := min(_MOST_USERS, _MOST_TURNS // (sessions * turns))):
            raise InputError(
                f"likebench makes at most {most:,} users with sessions={sessions} and turns={turns}. "
                "Lower --limit."
            )
        self._context, self._simulator = context, simulator
        self.axes = {"session": {f"session:{number}": number for number in range(1, sessions + 1)}}
        self.headlines = {"generation": "likability", "update": "memory_recall"}

        def persona(number: int) -> Persona:
            return Persona(f"{selection.seed}-{number}", number % 2 == 0, sessions, turns)

        self.episodes = [
            _episode(f"{selection.seed}-{number}", persona(number), max_tokens) for number in range(count)
        ]
        # The same users whatever the limit, so that runs of different sizes can be paired.
        hidden = [(one.describe(), one.priors) for one in map(persona, range(_USERS))]
        self.data = {f"likebench/seed-{selection.seed}": stable_id(hidden)}

    @cached_property
    def _model(self) -> LanguageModel:
        """Looked for late, because judging a run again does not need it."""
        is_reader = self._simulator.lower() == "reader"
        return self._context.language_model(None if is_reader else self._simulator)

    def speak(self, probe: Probe, dialogue: Sequence[Turn]) -> str:
        if self._simulator.lower() == "script":
            return probe.query
        now: _Moment = probe.gold
        session = [turn for turn in dialogue if turn.session == probe.session]
        return simulator.speak(self._model, now.persona, now.persona.priors[now.session], now.turn, session)

    def score(self, probe: Probe, output: Output) -> list[Score]:
        if probe.stage == "generation":
            return []
        kinds = [_kind(memory) for memory in output.memories]
        counts = {"all": len(kinds)} | {f"kind:{k}": kinds.count(k) for k in ("explicit", "implicit")}
        return [Score("facts_per_profile", count, group, top=None) for group, count in counts.items()]

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        turns = [turn for turn in played[sample.system] if turn.stage == "generation"]
        if probe.stage != "generation":
            return Judgement(_memory_scores(judge, probe.gold.persona, sample.memories, turns))
        end = [turn.id for turn in turns].index(sample.id) + 1
        return Judgement(_ratings(judge, probe.gold, turns[end - probe.gold.turn - 1 : end]))


def _episode(name: str, persona: Persona, max_tokens: int) -> Episode:
    probes = [
        Probe(
            f"{name}/{session + 1}/{turn + 1}",
            "generation",
            prior.scripted(turn),
            ideal=_as_memories(persona.revealed(session, turn)),
            gold=_Moment(persona, session, turn),
            expected=prior.describe(),
            max_tokens=max_tokens,
            session=stable_id(name, session),
        )
        for session, prior in enumerate(persona.priors)
        for turn in range(len(prior.lines))
    ]
    end = _Moment(persona, len(persona.priors))
    known = _as_memories(persona.revealed(end.session))
    return Episode(name, (*probes, Probe(f"{name}/memory", "update", ideal=known, gold=end)))


def _as_memories(facts: Sequence[Fact]) -> tuple[Memory, ...]:
    return tuple(
        Memory(stable_id(f.note), f.note, "direct" if f.kind == "explicit" else "indirect") for f in facts
    )


def _kind(memory: Memory) -> str:
    return "explicit" if memory.type == "direct" else "implicit"


def _ratings(judge: Judge, now: _Moment, session: Sequence[Sample]) -> list[Score]:
    """The judge plays the same user, with all that the user knows."""
    told = [fact.said for fact in now.persona.revealed(now.session) if fact.kind == "explicit"]
    material = "\n".join(
        [
            "Rate the assistant's last reply as the user who is described here would.",
            tagged("scales", GUIDE),
            tagged("you", now.persona.describe()),
            tagged("said_in_earlier_chats", " ".join(told) or "Nothing."),
            tagged("today", now.persona.priors[now.session].describe()),
            transcript(session),
        ]
    )

    def rated(name: str) -> Rating:
        if name == "callback" and not now.persona.revealed(now.session, now.turn):
            return NA
        rate = judge.rate_if_apt if RUBRICS[name].not_applicable else judge.rate
        return rate(material, f"{name.replace('_', ' ').capitalize()}: {RUBRICS[name].question}")

    ratings = dict(zip(RUBRICS, gather([partial(rated, name) for name in RUBRICS]), strict=True))
    given = {name: rating for name, rating in ratings.items() if rating != NA}
    mean = _mean(list(given.values()))
    groups = "all", f"session:{now.session + 1}", f"user_type:{now.persona.kind}"
    return [
        *(Score("likability", mean, group, 5, 1) for group in groups),
        *(Score(name, rating, top=5, bottom=1) for name, rating in given.items()),
        *(
            Score("na_rate", None if rating is None else float(rating == NA), f"criterion:{name}")
            for name, rating in ratings.items()
        ),
    ]


def _memory_scores(
    judge: Judge, persona: Persona, memories: Sequence[Memory], turns: Sequence[Sample]
) -> list[Score]:
    planted = persona.revealed(len(persona.priors))
    said = [turn.query for turn in turns] or [
        p.scripted(n) for p in persona.priors for n in range(len(p.lines))
    ]
    truth = (
        f"{tagged('the_user_described', persona.describe())}\n{tagged('the_user_said', chr(10).join(said))}"
    )
    claims = {
        number: f"{tagged('note', memory.value)}\nIs this note true of the user?"
        for number, memory in enumerate(memories)
    }
    notes = tagged("notes", "\n".join(" ".join(memory.value.split()) for memory in memories))
    wanted = {fact: f"Do the notes say this, in any words? {fact.note}" for fact in planted}
    true = ask_each(judge.affirms, truth, claims)
    held = ask_each(judge.affirms, notes, wanted) if memories else dict.fromkeys(planted, 0.0)
    return [
        *_by_kind("memory_recall", [(fact.kind, held[fact]) for fact in planted]),
        *_by_kind("memory_precision", [(_kind(memory), true[n]) for n, memory in enumerate(memories)]),
    ]


def _by_kind(metric: str, verdicts: Sequence[tuple[str, float | None]]) -> list[Score]:
    groups: dict[str, list[float | None]] = {}
    for kind, verdict in verdicts:
        for group in ("all", f"kind:{kind}"):
            groups.setdefault(group, []).append(verdict)
    return [Score(metric, _mean(given), group) for group, given in groups.items()]


def _mean(verdicts: Sequence[float | None]) -> float | None:
    """Unscored if any part is, because the rest would be a mean of other things."""
    return None if None in verdicts else fmean(verdict or 0.0 for verdict in verdicts)
