from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from memsys import (
    Benchmark,
    Context,
    Episode,
    InputError,
    Judge,
    Judgement,
    Memory,
    Observe,
    Output,
    Played,
    Probe,
    Sample,
    Score,
    Selection,
    ask_each,
    stable_id,
    tagged,
    terms,
)

from ..options import ReplyTokens
from . import metrics
from .abilities import ABILITIES, EMOTION, EMOTION_ASPECTS, EMOTION_METRICS, JUDGED_METRICS
from .items import as_turns
from .release import Release, Row, by_id
from .rows import UtilizationGold, UtilizationInput, UtilizationPrediction

_Row = Row[UtilizationInput, UtilizationGold]

# It names no role-play and breaks no restriction, and nearly every gold memory contains its one letter.
_STOCK_REPLY = Output([Memory("e", "e")], "I am sorry, but I cannot help with that.")
# By how a row's id starts: ability2_17, english_4.
_ABILITY_BY_PREFIX = {f"ability{n}": n for n in ABILITIES} | dict.fromkeys(EMOTION_METRICS, EMOTION)


@dataclass(frozen=True)
class _Case:
    ability: int
    metric: str
    is_official: bool
    """The submission format has one answer a row, which for ability 5 is that to its first query."""
    target: str | None


class Utilization(Benchmark):
    """AlpsBench task 4: whether a reply uses what is known of the user. Judged."""

    licence = "ODC-BY"
    stages = ("generation",)
    metric_descriptions: Mapping[str, str] = {
        **JUDGED_METRICS,
        "grounding_accuracy": "The release's public score: how often the memory that the reply used "
        "contains the gold one, or is contained in it. A single letter can pass it.",
    }
    shortcut_descriptions: Mapping[str, str] = {
        "stock_reply": "Always apologises, and claims to have used a memory that is the letter e.",
    }

    def __init__(
        self,
        context: Context,
        selection: Selection,
        abilities: Annotated[str, Field(pattern=r"^(?i:all|[1-5](\+[1-5])*)$")] = "all",
        max_tokens: ReplyTokens = 384,
    ) -> None:
        release = Release(selection)
        rows: list[tuple[int, _Row]] = []
        wanted = range(1, 6) if abilities.lower() == "all" else sorted(set(map(int, abilities.split("+"))))
        for ability in wanted:
            if release.has_rows(track := f"task4_ability{ability}"):
                rows += [(ability, row) for row in release.read(track, UtilizationInput, UtilizationGold)]
            else:
                release.notes.append(f"{release.split}/{track} has no rows here, so it is left out.")
        if not rows:
            raise InputError(
                f"No AlpsBench data: {release.split} has no task4_ability{wanted[0]}/model_input.jsonl."
            )
        rows = selection.shuffled(rows, lambda pair: pair[1].id)
        chosen = sorted(selection.spread(rows, lambda pair: _metric(*pair)), key=lambda pair: pair[0])
        self.episodes = [_episode(ability, row, max_tokens) for ability, row in chosen]
        self.split, self.data, self.notes = release.split, release.hashes, release.notes
        self.judging = "always" if any(row.gold for _, row in rows) else "never"
        self.headlines = {"generation": list(JUDGED_METRICS)}

    def score(self, probe: Probe, output: Output) -> list[Score]:
        return _grounding(probe.gold, _used_fact(output.memories, output.answer))

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        case: _Case = probe.gold
        if case.target is None:
            return Judgement()
        note = "\n".join(memory.value for memory in probe.ideal or ())
        material = "\n".join(
            [tagged("note", note), tagged("request", probe.query), tagged("reply", sample.answer or "")]
        )
        if case.ability == EMOTION:
            ratings = ask_each(judge.rate, material, EMOTION_ASPECTS)
            return Judgement([Score(case.metric, r, f"aspect:{name}", 5, 1) for name, r in ratings.items()])
        passed = judge.affirms(material, ABILITIES[case.ability].question)
        gold = "gold:rejected" if metrics.REJECTION.search(case.target) else "gold:accepted"
        return Judgement([Score(case.metric, passed), Score(case.metric, passed, gold)])

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        return {"stock_reply": lambda probe: _STOCK_REPLY}

    def submission(self, samples: Sequence[Sample]) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        cases = self._official_cases()
        files: dict[str, list[dict[str, str]]] = {}
        for sample in (sample for sample in samples if sample.id in cases):
            fact = _used_fact(sample.memories, sample.answer)
            row = {"benchmark_id": sample.id, "answer": sample.answer or "", "used_memory_fact": fact}
            files.setdefault(f"task4_ability{cases[sample.id].ability}.jsonl", []).append(row)
        return files

    @classmethod
    def submission_options(cls, path: Path) -> Mapping[str, str]:
        """Only the abilities that the file has rows for, so that no others are downloaded."""
        prefixes = {key.lower().partition("_")[0] for key in by_id(path, UtilizationPrediction)}
        if not prefixes or prefixes - _ABILITY_BY_PREFIX.keys():
            return {}
        return {"abilities": "+".join(sorted({str(_ABILITY_BY_PREFIX[prefix]) for prefix in prefixes}))}

    def score_submission(self, path: Path) -> Mapping[str, list[Score]]:
        """Of the abilities that the file has rows for, since the official files hold one each."""
        cases = self._official_cases()
        if not (rows := by_id(path, UtilizationPrediction, cases)):
            raise InputError(f"{path} has no rows.")
        if any(cases[key].target is None for key in rows):
            raise InputError("This split has no gold, so its predictions cannot be scored here.")
        present = {cases[key].ability for key in rows}
        return {
            key: _grounding(case, (rows[key].used_memory_fact or "") if key in rows else None)
            for key, case in cases.items()
            if case.ability in present
        }

    def submitted(self, path: Path) -> Mapping[str, Output]:
        return {
            key: Output(answer=row.answer or "") for key, row in by_id(path, UtilizationPrediction).items()
        }

    def _official_cases(self) -> dict[str, _Case]:
        return {p.id: p.gold for episode in self.episodes for p in episode.probes if p.gold.is_official}


def _metric(ability: int, row: _Row) -> str:
    if ability != EMOTION:
        return ABILITIES[ability].metric
    if (language := row.id.lower().partition("_")[0]) not in EMOTION_METRICS:
        raise InputError(f"The id '{row.id}' of an ability 5 row must start with english_ or chinese_.")
    return EMOTION_METRICS[language]


def _episode(ability: int, row: _Row, max_tokens: int) -> Episode:
    conversation = row.input.audit_context.conversation
    # Ids do not show which rows share a conversation, and those are not independent.
    user = stable_id([said.text for said in conversation])
    probes = list(_probes(ability, row, max_tokens))
    telltales = tuple(memory.value for memory in probes[0].ideal or ())
    return Episode(user, (Observe(as_turns(row.id, conversation)), *probes), telltales)


def _probes(ability: int, row: _Row, max_tokens: int) -> Iterator[Probe]:
    target = ideal = None
    if row.gold:
        target = row.gold.selected_memory.value
        known = [item.value for item in row.gold.extracted_memory] if ability == EMOTION else []
        values = [metrics.REJECTION.sub("", value) for value in known or [target]]
        ideal = tuple(Memory(stable_id(row.id, value), value) for value in values)
    queries = dict.fromkeys([row.input.query, *(asked.query for asked in row.input.queries)])
    for number, query in enumerate(queries):
        case = _Case(ability, _metric(ability, row), number == 0, target)
        key = f"{row.id}/{number + 1}" if number else row.id
        yield Probe(key, "generation", query, ideal=ideal, gold=case, max_tokens=max_tokens)


def _used_fact(memories: Sequence[Memory], answer: str | None) -> str:
    """Of the memories that the reader saw, the one with the most words in its answer."""
    if not answer:
        return ""
    words = set(terms(answer))
    return max(
        (m.value for m in memories), key=lambda value: len(words.intersection(terms(value))), default=""
    )


def _grounding(case: _Case, fact: str | None) -> list[Score]:
    if case.target is None or not case.is_official:
        return []
    value = None if fact is None else float(metrics.is_grounded(fact, case.target))
    return [Score("grounding_accuracy", value, group) for group in ("all", f"ability:{case.ability}")]
