"""Conversations as a judge reads them."""

from collections.abc import Iterable

from memsys import NO_REPLY, Sample, tagged


def transcript(samples: Iterable[Sample]) -> str:
    """Tags rather than "User:" lines, which a reply could imitate."""
    return "\n".join(
        f"{tagged('user', sample.query)}\n{tagged('assistant', sample.answer or NO_REPLY)}"
        for sample in samples
    )
