"""A diagnosis's examples, laid out for every kind of report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memsys.analysis.diagnosis import Diagnosis, Loss
from memsys.analysis.differences import sample_value
from memsys.analysis.evidence import has_gold, shared_terms
from memsys.analysis.loss_examples import Example
from memsys.logs.samples import QUERY_STAGES, Sample
from memsys.records import Memory
from memsys.reporting.figures import number

NO_EXAMPLE = "No single sample shows this loss clearly."

_MEMORIES = 3
_MEMORY_CHARACTERS = 240
_CHARACTERS = 800  # Two systems' replies often differ only near their end.


@dataclass(frozen=True)
class Excerpt:
    """The few memories of a list that matter most."""

    title: str
    memories: list[tuple[int, str, bool]]
    """The place in the list, the text, and whether it has gold evidence."""
    more: int


@dataclass(frozen=True)
class Side:
    """One system's part of an example."""

    system: str
    score: str
    excerpts: list[Excerpt]
    answer: str | None


def sides(example: Example, diagnosis: Diagnosis) -> Iterator[Side]:
    for sample in filter(None, (example.without, example.with_gold)):
        score = number(sample_value(sample, diagnosis.metric) or 0.0, diagnosis.top)
        answer = None if sample.answer is None else shortened(sample.answer)
        yield Side(sample.system, score, list(_excerpts(sample, example)), answer)


def _excerpts(sample: Sample, example: Example) -> Iterator[Excerpt]:
    if sample.stage not in QUERY_STAGES:
        yield _excerpt("Stored", sample.memories, ())
        return
    if sample is example.without and example.stored is not None:
        nearest = sorted(example.stored, key=lambda one: -shared_terms(one.value, sample.query, example.gold))
        yield _excerpt("Stored, closest to the query first", nearest, example.gold)
    yield _excerpt("Recalled", sample.memories, example.gold)


def _excerpt(title: str, memories: Sequence[Memory], gold: Sequence[Memory]) -> Excerpt:
    marked = [(place, memory.value, has_gold(memory, gold)) for place, memory in enumerate(memories, 1)]
    kept = sorted(sorted(marked, key=lambda one: not one[2])[:_MEMORIES])
    shown = [(place, shortened(text, _MEMORY_CHARACTERS), is_gold) for place, text, is_gold in kept]
    return Excerpt(title, shown, len(memories) - len(kept))


def loss_heading(loss: Loss) -> str:
    return f"Lost {loss.where}"


def examples(diagnosis: Diagnosis, each: int | None = None) -> Iterator[tuple[str, list[str]]]:
    """A heading and its lines, for `each` example of every stage that loses something."""
    for loss in (loss for loss in diagnosis.losses if loss.amount.value > 0):
        if not loss.examples:
            yield loss_heading(loss), [NO_EXAMPLE]
        for example in loss.examples[:each]:
            sample = example.without
            lines = [example.finding, *([f"Query: {shortened(sample.query)}"] if sample.query else [])]
            lines.append(f"Expected: {shortened(sample.expected)}")
            yield f"{loss_heading(loss)}: {sample.id}", [*lines, *map(_line, sides(example, diagnosis))]


def _line(side: Side) -> str:
    parts = [f"{side.system} scores {side.score}."]
    for excerpt in side.excerpts:
        texts = [f'"{text}"{" (gold evidence)" * is_gold}' for _, text, is_gold in excerpt.memories]
        more = f" and {excerpt.more:,} more" if excerpt.more else ""
        parts.append(f"{excerpt.title}: {', '.join(texts) or 'nothing'}{more}.")
    return " ".join(parts if side.answer is None else [*parts, f'Answered: "{side.answer}"'])


def shortened(text: str, length: int = _CHARACTERS) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[:length]}…"
