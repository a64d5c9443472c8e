"""The samples in the compact form that the report's script reads. Each text is held once, by number."""

from typing import Any
from urllib.parse import urlencode

from memsys.analysis.differences import sample_value
from memsys.analysis.evidence import has_gold
from memsys.analysis.findings import Findings, Leaderboard, stage_title
from memsys.io.text import byline
from memsys.logs.printable import printable
from memsys.logs.samples import QUERY_STAGES, Sample
from memsys.records import Memory
from memsys.reporting.glossary import system_descriptions
from memsys.reporting.labels import Labels
from memsys.reporting.trust import marked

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
        self._citing: dict[str, set[int]] = {}

    def advance(self, sample: Sample, texts: _Texts) -> None:
        self.step += bool(sample.stored or sample.dropped)
        for key in [*sample.dropped, *(memory.id for memory in sample.stored)]:
            self.held.pop(key, []).append(self.step)
        for memory in sample.stored:
            self.held[memory.id] = entry = [0, self.step]
            if len(self.entries) < MAX_STORED:
                entry[0] = texts.of(memory)
                self.entries.append(entry)
                for turn in memory.evidence:
                    self._citing.setdefault(turn, set()).add(entry[0])

    def citing(self, gold: list[Memory]) -> list[int]:
        """The texts that it has held and that cite a gold turn."""
        return sorted({text for one in gold for turn in one.evidence for text in self._citing.get(turn, ())})


def samples_link(**filters: object) -> str:
    """The address of a view of the sample browser. The script names the filters."""
    return "#samples?" + urlencode({name: _shown(str(value)) for name, value in filters.items()})


def sample_link(sample: Sample) -> str:
    return samples_link(benchmark=sample.benchmark, id=sample.id, seed=sample.seed)


def browser_data(findings: Findings, labels: Labels) -> dict[str, Any]:
    leaderboards = {part: findings.leaderboards_of(*part) for part in findings.parts}
    samples = findings.run.samples
    numbers = {system: number for number, system in enumerate(labels)}
    is_pooled = len({sample.key for sample in samples}) < len(samples)
    golds = _golds(findings, is_pooled)
    texts = _Texts({"": 0})
    stores: dict[tuple[object, ...], _Store] = {}
    questions: dict[tuple[object, ...], dict[str, Any]] = {}
    for sample in samples:
        metrics = {score.metric for score in sample.scores}
        boards = leaderboards.get((sample.benchmark, sample.stage), ())
        board = next((one for one in boards if one.metric in metrics), None)
        store = stores.setdefault(
            (sample.benchmark, sample.system, sample.seed, sample.episode), _Store(len(stores))
        )
        store.advance(sample, texts)
        gold = golds.get(key := _key(sample, is_pooled), [])
        if key not in questions:
            questions[key] = _question(sample, gold, texts, is_pooled)
        question = questions[key]
        groups = (texts[score.group] for score in sample.scores if score.group != "all")
        question["groups"] = list(dict.fromkeys([*question["groups"], *groups]))
        if board:
            question |= _scale(board, findings, texts)
        value = sample_value(sample, board.metric) if board else None
        question["outcomes"].append(
            [
                numbers[sample.system],
                None if value is None else round(value, 3),
                [texts.of(memory) for memory in sample.memories],
                [rank for rank, memory in enumerate(sample.memories) if has_gold(memory, gold)],
                None if sample.answer is None else texts[sample.answer],
                texts[_failures(sample)],
                [store.number, store.step, len(store.held), store.citing(gold)] if store.step else None,
                texts[_scores(sample)],
            ]
        )
    order = {texts[stage_title(*part)]: position for position, part in enumerate(findings.parts)}
    described = system_descriptions(findings)
    return {
        "systems": [
            {
                "name": _shown(name),
                "label": _shown(label.text),
                "role": label.role,
                "description": _shown(described[name]),
            }
            for name, label in labels.items()
        ],
        "texts": list(map(_shown, texts)),
        "stores": [store.entries for store in stores.values()],
        "questions": sorted(questions.values(), key=lambda question: order.get(question["part"], len(order))),
    }


def _key(sample: Sample, is_pooled: bool) -> tuple[object, ...]:
    return sample.benchmark, sample.id, sample.seed if is_pooled else None


def _golds(findings: Findings, is_pooled: bool) -> dict[tuple[object, ...], list[Memory]]:
    """In a log that does not list the gold, `oracle` has recalled it."""
    infos = findings.run.manifest.benchmarks
    asked = [sample for sample in findings.run.samples if sample.stage in QUERY_STAGES]
    oracles = (sample for sample in asked if infos[sample.benchmark].systems[sample.system].spec == "oracle")
    recalled = {_key(sample, is_pooled): sample.memories for sample in oracles}
    return recalled | {_key(sample, is_pooled): sample.gold for sample in asked if sample.gold}


def _question(sample: Sample, gold: list[Memory], texts: _Texts, is_pooled: bool) -> dict[str, Any]:
    is_expected_gold = gold and sample.expected == "\n".join(memory.value for memory in gold)
    return {
        "part": texts[stage_title(sample.benchmark, sample.stage)],
        "benchmark": texts[sample.benchmark],
        "id": texts[sample.id],
        "seed": sample.seed if is_pooled else None,
        "user": texts[sample.user],
        "groups": [],
        "metric": 0,
        "asks": sample.stage in QUERY_STAGES,
        "query": texts[sample.query],
        "expected": 0 if is_expected_gold else texts[sample.expected],
        "gold": list(map(texts.of, gold)),
        "outcomes": [],
    }


def _scale(board: Leaderboard, findings: Findings, texts: _Texts) -> dict[str, float]:
    return {
        "metric": texts[marked(board.metric, board.judge)],
        "meaning": texts[findings.definitions[board.benchmark].metric(board.metric)],
        "best": board.best,
        "worst": board.worst,
    }


def _failures(sample: Sample) -> str:
    of_judge = (f"The judge: {cause}" for cause in dict.fromkeys(sample.judge_failures))
    return "\n".join(filter(None, [sample.failure, *sample.failed_calls, *of_judge]))


def _scores(sample: Sample) -> str:
    """All that it has, and the judge's feedback."""
    values = {marked(one.metric, one.judged): sample_value(sample, one.metric) for one in sample.scores}
    listed = ", ".join(f"{name} = {round(value, 3):g}" for name, value in values.items() if value is not None)
    return "\n".join(filter(None, [listed, *(f"{name}: {text}" for name, text in sample.feedback.items())]))


def _shown(text: str) -> str:
    return printable(text.replace("\r\n", "\n"))
