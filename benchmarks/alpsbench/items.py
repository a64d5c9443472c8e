"""What extraction and update share: both end in a list of memory items."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from memsys import (
    Benchmark,
    Context,
    InputError,
    Judge,
    Judgement,
    Memory,
    Output,
    Played,
    Probe,
    Sample,
    Score,
    Turn,
    gather,
    stable_id,
)

from ..faithful import FAITHFUL_F1, FaithfulMatcher
from ..matching import SEMANTIC_F1
from . import metrics
from .release import Release, by_id
from .review import judge_score
from .rows import Item, ItemsPrediction, StoredItem, Utterance


@dataclass(frozen=True)
class Case:
    gold: list[StoredItem] | None
    turns: tuple[Turn, ...]
    before: Sequence[StoredItem] = ()


def as_turns(row_id: str, dialogue: Sequence[Utterance]) -> tuple[Turn, ...]:
    session = stable_id(row_id, "session")
    return tuple(
        Turn(stable_id(row_id, "turn", i), said.role, said.text, session) for i, said in enumerate(dialogue)
    )


def as_memories(row_id: str, items: Sequence[Item]) -> tuple[Memory, ...]:
    return tuple(
        Memory(
            id=stable_id(row_id, item.memory_id, item.value),
            value=metrics.as_text(item.value),
            type="direct" if item.type in ("direct", None) else "indirect",
            label=metrics.as_text(item.label) or "UNMAPPED",
            confidence=item.confidence if isinstance(item.confidence, int | float) else None,
        )
        for item in items
    )


class ItemsBenchmark(Benchmark):
    licence = "ODC-BY"
    track: str
    judging = "on request"
    metric_descriptions: Mapping[str, str] = {
        "faithful_f1": FAITHFUL_F1,
        "semantic_f1": SEMANTIC_F1,
        "paper_score": "The AlpsBench paper's matching score, from 0 to 100. It compares labels and "
        "wording, and can accept a memory on its label alone.",
        "exact_f1": "The release's public score: F1 of the memories that equal a gold one in every field.",
        "judge_score": "100, less a penalty for each fault that the judge finds in the stored memories.",
        "blended_score": "The mean of paper_score and judge_score.",
    }

    def __init__(self, context: Context, release: Release) -> None:
        self._matcher = FaithfulMatcher(context)
        self._embedder = self._matcher.embedder
        self.split, self.data, self.notes = release.split, release.hashes, release.notes

    def score(self, probe: Probe, output: Output) -> list[Score]:
        return self._score(probe.gold, _as_items(probe, output.memories))

    def _score(self, case: Case, items: Sequence[Item]) -> list[Score]:
        if case.gold is None:
            return []
        faithful = metrics.faithful_f1(self._matcher, case.gold, items)
        semantic = metrics.semantic_f1(self._embedder, case.gold, items)
        return [
            *([] if faithful is None else [Score("faithful_f1", faithful)]),
            *([] if semantic is None else [Score("semantic_f1", semantic)]),
            Score("paper_score", metrics.paper_score(case.gold, items), top=100),
            Score("exact_f1", metrics.exact_f1(case.gold, items)),
        ]

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        if (gold := probe.gold.gold) is None:
            return Judgement()
        items = _as_items(probe, sample.memories)
        judged = judge_score(judge, gold, items)
        blended = None if judged is None else (judged + metrics.paper_score(gold, items)) / 2
        return Judgement([Score("judge_score", judged, top=100), Score("blended_score", blended, top=100)])

    def submission(self, samples: Sequence[Sample]) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        probes = self._probes()
        rows = []
        for sample in samples:
            probe = probes[sample.id]
            turns = {turn.id: (index, turn.text) for index, turn in enumerate(probe.gold.turns)}
            items = []
            for memory, item in zip(sample.memories, _as_items(probe, sample.memories), strict=True):
                cited = next((turns[turn] for turn in memory.evidence if turn in turns), None)
                evidence = {"utterance_index": cited[0], "text": cited[1]} if cited else None
                items.append(item.model_dump() | {"evidence": evidence})
            rows.append({"benchmark_id": sample.id, "memory_items": items})
        return {f"{self.track}.jsonl": rows}

    def score_submission(self, path: Path) -> Mapping[str, list[Score]]:
        cases: dict[str, Case] = {key: probe.gold for key, probe in self._probes().items()}
        if any(case.gold is None for case in cases.values()):
            raise InputError("This split has no gold, so its predictions cannot be scored here.")
        predictions = _read_predictions(path, cases)
        items = [item for key, row in predictions.items() for item in (*row, *(cases[key].gold or ()))]
        self._embedder.exact.queries([metrics.as_text(item.value) for item in items])  # In large batches.
        # Side by side, so that the entailment model gets large batches too.
        scored = gather([partial(self._score, case, predictions.get(key, [])) for key, case in cases.items()])
        return {
            key: scores if key in predictions else [replace(score, value=None) for score in scores]
            for key, scores in zip(cases, scored, strict=True)
        }

    def submitted(self, path: Path) -> Mapping[str, Output]:
        rows = by_id(path, ItemsPrediction)
        items = {key: [i for i in row.memory_items if isinstance(i, Item)] for key, row in rows.items()}
        return {key: Output(as_memories(key, listed)) for key, listed in items.items()}

    def _probes(self) -> dict[str, Probe]:
        return {probe.id: probe for episode in self.episodes for probe in episode.probes}


def _read_predictions(path: Path, known: Collection[str]) -> dict[str, list[Item]]:
    """As lenient as the official scorer, but not as silent."""
    rows = by_id(path, ItemsPrediction, known)
    odd = [
        key
        for key, row in rows.items()
        for item in row.memory_items
        if not isinstance(item, Item) or item.value is None
    ]
    if odd:
        logging.getLogger("memsys").warning(
            "%s: %d items, the first in row %r, are not objects (left out) or lack a value "
            "(scored as empty).",
            *(path, len(odd), odd[0]),
        )
    return {key: [item for item in row.memory_items if isinstance(item, Item)] for key, row in rows.items()}


def _as_items(probe: Probe, memories: Sequence[Memory]) -> list[Item]:
    """A memory that came from the data and is unchanged gets back the fields that `Memory` lacks."""
    known = [*probe.gold.before, *(probe.gold.gold or ())]
    originals = dict(zip(as_memories(probe.id, known), known, strict=True))
    return [
        originals.get(replace(memory, evidence=()))
        or Item(
            memory_id=memory.id,
            type=memory.type,
            label=memory.label,
            value=memory.value,
            confidence=memory.confidence,
            time_scope="unknown",
        )
        for memory in memories
    ]
