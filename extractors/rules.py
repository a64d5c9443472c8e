from collections.abc import Sequence

from memsys import Context, Memory, Turn
from memsys.backends.heuristics import FIRST_PERSON, QUESTION_MARKS, outside_fiction
from memsys.io.text import sentences, terms, utf8_size
from memsys.models import defaults
from memsys.records import stable_id
from memsys.runtime import usage

from . import labels

_MAX_BYTES = 400  # A longer sentence is pasted text or code.
_MIN_LABEL_COSINE = 0.25


class RuleExtractor:
    """The baseline with no language model: first-person sentences, labelled by a small embedder."""

    def __init__(self, context: Context, embedder: str = defaults.MULTILINGUAL_EMBEDDER) -> None:
        self._embedder = context.embedder(embedder)

    def extract(self, turns: Sequence[Turn]) -> list[Memory]:
        found = [
            (turn, sentence)
            for turn in turns
            if turn.role == "user"
            for sentence in _real_sentences(turn.text)
            if _is_about_speaker(sentence)
        ]
        cosines = self._embedder.similarity(
            [sentence for _, sentence in found], list(labels.EXAMPLES.values())
        )
        return [
            Memory(
                id=stable_id(turn.id, sentence),
                value=sentence,
                label=labels.LABELS[row.argmax()] if row.max() >= _MIN_LABEL_COSINE else labels.UNMAPPED,
                confidence=0.5,
                evidence=(turn.id,),
                time=turn.time,
                speaker=turn.speaker,
            )
            for (turn, sentence), row in zip(found, cosines, strict=True)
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
