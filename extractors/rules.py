from collections.abc import Sequence
from pathlib import Path

from memsys import Context, Memory, Turn, sentences, stable_id, terms, usage, utf8_size
from memsys.backends.heuristics import FIRST_PERSON, QUESTION_MARKS, outside_fiction
from memsys.models import defaults

from .labels import EXAMPLES, nearest_labels, read_labels

_MAX_BYTES = 400  # A longer sentence is pasted text or code.


class RuleExtractor:
    """The baseline with no language model: first-person sentences, labelled by a small embedder."""

    def __init__(
        self, context: Context, embedder: str = defaults.MULTILINGUAL_EMBEDDER, labels: Path | None = None
    ) -> None:
        self._meanings = context.shared(read_labels, labels) if labels else EXAMPLES
        self._embedder = context.embedder(embedder)

    def extract(self, turns: Sequence[Turn]) -> list[Memory]:
        found = [
            (turn, sentence)
            for turn in turns
            if turn.role == "user"
            for sentence in _real_sentences(turn.text)
            if _is_about_speaker(sentence)
        ]
        labels = nearest_labels(self._embedder, [sentence for _, sentence in found], self._meanings)
        return [
            Memory(
                id=stable_id(turn.id, sentence),
                value=sentence,
                label=label,
                confidence=0.5,
                evidence=(turn.id,),
                time=turn.time,
                speaker=turn.speaker,
            )
            for (turn, sentence), label in zip(found, labels, strict=True)
        ]


def _real_sentences(text: str) -> list[str]:
    if (real := outside_fiction(text)) != text:
        usage.count("role_play_skipped")
    return sentences(real)


def _is_about_speaker(sentence: str) -> bool:
    return (
        utf8_size(sentence) <= _MAX_BYTES
        and not sentence.endswith(QUESTION_MARKS)
        and bool(FIRST_PERSON.search(sentence) and terms(sentence))
    )
