"""A diagnosis's examples as lines of text."""

from collections.abc import Iterator

from memsys.analysis.diagnosis import Diagnosis
from memsys.analysis.differences import sample_value
from memsys.logs.samples import Sample
from memsys.reporting.figures import number

_MEMORIES = 3
_MEMORY_CHARACTERS = 160
_CHARACTERS = 800  # Two systems' replies often differ only near their end.


def examples(diagnosis: Diagnosis, each: int | None = None) -> Iterator[tuple[str, list[str]]]:
    """A heading and its lines, for `each` example of every stage that loses something."""
    for loss in diagnosis.losses:
        for without, with_gold in loss.examples[:each] if loss.amount.value > 0 else ():
            lines = [f"Query: {_start(without.query)}"] if without.query else []
            lines.append(f"Expected: {_start(without.expected)}")
            lines += [_outcome(sample, diagnosis) for sample in (without, with_gold) if sample]
            yield f"Lost at {loss.stage}: {without.id}", lines


def _outcome(sample: Sample, diagnosis: Diagnosis) -> str:
    score = number(sample_value(sample, diagnosis.metric) or 0.0, diagnosis.top)
    if sample.failure:
        return f"{sample.system} ({score}) failed: {_start(sample.failure)}"
    memories = [f'"{_start(memory.value, _MEMORY_CHARACTERS)}"' for memory in sample.memories[:_MEMORIES]]
    more = f" and {len(sample.memories) - _MEMORIES} more" if len(sample.memories) > _MEMORIES else ""
    answer = "" if sample.answer is None else f'; answered "{_start(sample.answer)}"'
    verb = "recalled" if sample.query else "held"
    return f"{sample.system} ({score}) {verb} {', '.join(memories) or 'nothing'}{more}{answer}"


def _start(text: str, length: int = _CHARACTERS) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[:length]}…"
