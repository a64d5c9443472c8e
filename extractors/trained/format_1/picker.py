"""Chooses the passages that the language model reads. It never sees where in a dialogue one stands."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import HashingVectorizer

from memsys import Embedder, Memory, terms, utf8_size
from memsys.io.text import is_question

from ..arrays import read_arrays
from ..passages import Passage

# A feature of trained pickers, so it cannot change.
_FIRST_PERSON = re.compile(
    r"\bI\b(?![/.])|\b(?i:i['’]m|i['’]ve|i (am|have|like|love|hate|want|prefer|work|live|don)|my"
    r"|je|mon|ich|meine?|yo|soy|tengo|eu|meu|minha|я|мой|моя|меня|мне|أنا)\b|我|私|僕|나는|저는|내가|제가"
)
FILE = "picker.npz"

HeadName = Literal["first", "new", "revision"]
"""A memory when none is held yet, one more beside those held, or the end of a held one."""

_GRAMS = HashingVectorizer(
    analyzer="char_wb", ngram_range=(1, 4), n_features=2**15, alternate_sign=False, binary=True
)
_REPEAT = 0.85  # The cosine from which a passage says the same as a better one.
_WORD_WEIGHT = 0.5


class Head(NamedTuple):
    """A logistic regression, and how many of its best passages to take."""

    weights: Any
    bias: float
    floor: float
    """No passage with a lower probability is taken."""
    least: float
    slope: float
    """The count is `least + slope * (the sum of the probabilities)`."""


class Picks(NamedTuple):
    chances: dict[int, float]
    """By the passage's position, the likeliest first."""
    count_wanted: int
    """Any beyond it are spare."""


class Picker:
    def __init__(self, folder: Path, embedder: Embedder) -> None:
        stored = read_arrays(folder / FILE)
        self._embedder = embedder
        self.heads: dict[HeadName, Head] = {
            head_name: Head(*(stored[f"{head_name}_{field}"] for field in Head._fields))
            for head_name in get_args(HeadName)
            if f"{head_name}_weights" in stored
        }

    def pick(
        self,
        head_name: HeadName,
        passages: Sequence[Passage],
        held: Sequence[Memory],
        taken: Collection[int] = (),
        spare: int = 0,
    ) -> Picks:
        if not passages or not (head := self.heads.get(head_name)):
            return Picks({}, 0)
        chances = expit(_features(self._embedder, passages, held) @ head.weights + head.bias)
        count = max(1, round(float(head.least + head.slope * chances.sum())))
        vectors = self._embedder.exact.queries([passage.text for passage in passages])
        picked: list[int] = []
        for position in np.argsort(-chances, kind="stable").tolist():
            if len(picked) == count + spare or chances[position] < head.floor:
                break
            same_speaker = [
                one for one in picked if passages[one].turn.speaker == passages[position].turn.speaker
            ]
            if position not in taken and not (vectors[same_speaker] @ vectors[position] >= _REPEAT).any():
                picked.append(position)
        return Picks({position: float(chances[position]) for position in picked}, count)

    def target(self, passage: Passage, held: Sequence[Memory]) -> Memory | None:
        """The memory that a passage is most about. Nobody's words end a memory of another speaker."""
        candidates = [memory for memory in held if memory.speaker in (None, passage.turn.speaker)]
        said = set(terms(passage.text))
        shares = [len(said & (words := set(terms(m.value)))) / max(1, len(words)) for m in candidates]
        cosines = self._embedder.similarity([passage.text], [memory.value for memory in candidates])[0]
        return candidates[(cosines + _WORD_WEIGHT * np.array(shares)).argmax()] if candidates else None


def _features(embedder: Embedder, passages: Sequence[Passage], held: Sequence[Memory]) -> Any:
    texts = [passage.text for passage in passages]
    vectors = embedder.exact.queries(texts)
    to_others = vectors @ vectors.T
    np.fill_diagonal(to_others, 0)
    to_held = embedder.similarity(texts, [memory.value for memory in held]).max(axis=1, initial=0)
    sizes = np.log([utf8_size(text) for text in texts])
    plain = np.column_stack(
        [
            sizes / 2,
            (sizes - sizes.mean()) / 2,
            (np.log([utf8_size(passage.turn.text) for passage in passages]) - sizes) / 2,
            np.full(len(texts), np.log(len(texts)) / 2),
            [bool(_FIRST_PERSON.search(text)) for text in texts],
            [is_question(text) for text in texts],
            2 * to_others.sum(axis=1) / max(1, len(texts) - 1),
            2 * to_others.max(axis=1),
            2 * to_held,
            2 * (to_held - to_held.max()),
        ]
    )
    return sparse.hstack([vectors, plain, 1.5 * _GRAMS.transform(texts)], "csr")
