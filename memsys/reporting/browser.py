"""The samples in the compact form that the report's script reads. Each text is held once, by number."""

from collections.abc import Mapping
from typing import Any

from memsys.analysis.differences import sample_value
from memsys.analysis.findings import Findings, stage_title
from memsys.io.text import byline
from memsys.logs.samples import QUERY_STAGES, Sample
from memsys.records import Memory
from memsys.reporting.terminal import printable
from memsys.reporting.trust import MARK

MAX_STORED = 2000
"""Of each store. A million-token history would make a page that no browser opens; the log has them all."""


class _Texts(dict[str, int]):
    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]

    def of(self, memory: Memory) -> int:
        return self[byline(memory) + memory.value]


class _Store:
    """One backend instance's memories over time: a text, the step it came at, and the step it went at."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.entries: list[list[int]] = []
        self.step = 0
        self.held: dict[str, list[int]] = {}

    def advance(self, sample: Sample, texts: _Texts) -> None:
        self.step += bool(sample.stored or sample.dropped)
        for key in [*sample.dropped, *(memory.id for memory in sample.stored)]:
            self.held.pop(key, []).append(self.step)
        for memory in sample.stored:
            self.held[memory.id] = entry = [0, self.step]
            if len(self.entries) < MAX_STORED:
                entry[0] = texts.of(memory)
                self.entries.append(entry)


def _judged(sample: Sample) -> str:
    metrics = dict.fromkeys(score.metric for score in sample.scores if score.judged)
    values = [f"{name} {value:.3g}" for name in metrics if (value := sample_value(sample, name)) is not None]
    return "\n".join(filter(None, [", ".join(values), *(f"{k}: {v}" for k, v in sample.feedback.items())]))


def browser_data(findings: Findings, numbers: Mapping[str, int]) -> dict[str, Any]:
    """`numbers` are the systems' numbers, from 1."""
    leaderboards = {part: findings.leaderboards_of(*part) for part in findings.parts}
    samples = findings.run.samples
    pooled = len({sample.key for sample in samples}) < len(samples)
    texts = _Texts({"": 0})
    stores: dict[tuple[object, ...], _Store] = {}
    questions: dict[tuple[object, ...], dict[str, Any]] = {}
    for sample in samples:
        metrics = {score.metric for score in sample.scores}
        board = next(
            (s for s in leaderboards.get((sample.benchmark, sample.stage), ()) if s.metric in metrics), None
        )
        store = stores.setdefault(
            (sample.benchmark, sample.system, sample.seed, sample.episode), _Store(len(stores))
        )
        store.advance(sample, texts)
        key = sample.benchmark, sample.id, sample.seed if pooled else None
        if key not in questions:
            groups = dict.fromkeys(score.group for score in sample.scores if score.group != "all")
            questions[key] = {
                "part": texts[stage_title(sample.benchmark, sample.stage)],
                "about": texts[
                    " · ".join(
                        [sample.user, *groups, sample.id, *([f"seed {sample.seed}"] if pooled else [])]
                    )
                ],
                "metric": 0,
                "asks": sample.stage in QUERY_STAGES,
                "query": texts[sample.query],
                "expected": texts[sample.expected],
                "outcomes": [],
            }
        if board:
            metric = texts[board.metric + MARK * bool(board.judge)]
            questions[key] |= {"metric": metric, "top": board.top, "bottom": board.bottom}
        value = sample_value(sample, board.metric) if board else None
        failures = [f"The judge: {cause}" for cause in dict.fromkeys(sample.judge_failures)]
        questions[key]["outcomes"].append(
            [
                numbers[sample.system],
                None if value is None else round(value, 3),
                [texts.of(memory) for memory in sample.memories],
                None if sample.answer is None else texts[sample.answer],
                texts["\n".join(filter(None, [sample.failure, *sample.failed_calls, *failures]))],
                [store.number, store.step, len(store.held)] if store.step else None,
                texts[_judged(sample)],
            ]
        )
    order = {texts[stage_title(*part)]: position for position, part in enumerate(findings.parts)}
    return {
        "systems": list(map(printable, numbers)),
        "texts": [printable(text.replace("\r\n", "\n")) for text in texts],
        "stores": [store.entries for store in stores.values()],
        "questions": sorted(questions.values(), key=lambda question: order.get(question["part"], len(order))),
    }
