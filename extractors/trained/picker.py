"""Cuts a session down to what a small model should read. It is never told where a passage stands."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

from memsys import Embedder, Memory, Turn, utf8_size
from memsys.io.text import is_question
from memsys.statements.listener import Heard

from .alignment import place
from .arrays import read_arrays, write_arrays
from .passages import ENDS
from .session import Session

FILE = "picker.npz"

_GRAMS = HashingVectorizer(
    analyzer="char_wb", ngram_range=(1, 4), n_features=2**15, alternate_sign=False, binary=True
)
_FOLDS = 5
_BYTES = 800  # Of a prompt, unless more than that is likely to hold memories.
_LIKELY = 0.5
_FLOOR = 0.1  # As a share of the best passage's chance.
_FEWEST_EXPECTED = 0.4  # Memories. With fewer, nothing is picked.
_REPEAT = 0.85  # The cosine from which a passage says the same as a better one.
_SAYS_IT = 0.55  # The cosine from which a sentence could be stored in place of a gold memory.


class _Regression(NamedTuple):
    weights: Any
    bias: Any

    @classmethod
    def fitted(cls, rows: Any, right: Any) -> "_Regression":
        if len(set(right)) < 2:  # Nothing to tell apart: every row gets the same, smoothed, odds.
            return cls(np.zeros(rows.shape[1]), np.log((right.sum() + 1) / ((~right).sum() + 1)))
        fitted = LogisticRegression(solver="liblinear", random_state=0).fit(rows, right)
        return cls(fitted.coef_[0], fitted.intercept_[0])

    def chances(self, rows: Any) -> Any:
        return expit(rows @ self.weights + self.bias)


class Picker:
    """Two logistic regressions: whether a passage holds a memory, and whether a statement is one."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        stored = read_arrays(folder / FILE)
        self._embedder = embedder
        self._of_passages, self._of_statements = (
            _Regression(stored[f"{name}_weights"], stored[f"{name}_bias"])
            for name in ("passage", "statement")
        )

    def passages(self, session: Session, ends: int) -> list[Turn]:
        if not (found := session.passages(ends)):
            return []
        chances = self._of_passages.chances(_features(self._embedder, found, found, session))
        return [found[position] for position in _picked(self._embedder, found, chances)]

    def facts(self, session: Session, ends: int, least: float = _LIKELY) -> list[Heard]:
        """The statements that are memories as they stand, with at least that probability."""
        if not (statements := session.statements(self._embedder)):
            return []
        rows = _features(self._embedder, _as_turns(statements), session.passages(ends), session)
        chances = self._of_statements.chances(rows)
        return [one for one, chance in zip(statements, chances, strict=True) if chance >= least]


def train_picker(
    embedder: Embedder, sessions: Sequence[Session], gold: Sequence[Sequence[Memory]]
) -> tuple[dict[str, Any], list[list[Turn]]]:
    """Its arrays, and the passages of each session that the language model should learn from.

    Those are picked by a regression that has not seen the session, as at inference, and include the gold's.
    """
    found = [session.passages(ENDS) for session in sessions]
    # All at once, because the embedder is several times as fast on full batches.
    texts = [one.text for pieces in found for one in pieces]
    texts += [one.text for session in sessions for one in session.heard if one.kind == "statement"]
    embedder.exact.queries([*texts, *(memory.value for memories in gold for memory in memories)])
    holding = [
        set(place(memories, pieces, embedder).values()) for memories, pieces in zip(gold, found, strict=True)
    ]
    rows = sparse.vstack(
        [_features(embedder, f, f, one) for f, one in zip(found, sessions, strict=True)], "csr"
    )
    right = np.array([n in wanted for f, wanted in zip(found, holding, strict=True) for n in range(len(f))])
    owners = np.repeat(np.arange(len(found)), list(map(len, found)))
    chances = np.zeros(len(right))
    for fold in range(_FOLDS):
        unseen = owners % _FOLDS == fold
        chances[unseen] = _Regression.fitted(rows[~unseen], right[~unseen]).chances(rows[unseen])
    picks = [
        [pieces[position] for position in _picked(embedder, pieces, chances[owners == number], wanted)]
        for number, (pieces, wanted) in enumerate(zip(found, holding, strict=True))
    ]
    regressions = {
        "passage": _Regression.fitted(rows, right),
        "statement": _of_statements(embedder, sessions, found, gold),
    }
    arrays = {
        f"{name}_{key}": array for name, one in regressions.items() for key, array in one._asdict().items()
    }
    return arrays, picks


def write_picker(folder: Path, arrays: dict[str, Any]) -> None:
    write_arrays(folder / FILE, arrays)


def _of_statements(
    embedder: Embedder,
    sessions: Sequence[Session],
    found: Sequence[Sequence[Turn]],
    gold: Sequence[Sequence[Memory]],
) -> _Regression:
    rows, right = [], []
    for session, pieces, memories in zip(sessions, found, gold, strict=True):
        statements = _as_turns(session.statements(embedder))
        rows.append(_features(embedder, statements, pieces, session))
        cosines = embedder.similarity([one.text for one in statements], [memory.value for memory in memories])
        right += list(cosines.max(axis=1, initial=0) >= _SAYS_IT)
    return _Regression.fitted(sparse.vstack(rows, "csr"), np.array(right, bool))


def _picked(
    embedder: Embedder, found: Sequence[Turn], chances: Any, wanted: Collection[int] = ()
) -> list[int]:
    if chances.sum() < _FEWEST_EXPECTED and not wanted:
        return []
    vectors = embedder.exact.queries([passage.text for passage in found])
    picked = list(wanted)
    for position in np.argsort(-chances, kind="stable").tolist():
        if chances[position] < _FLOOR * chances.max():
            break
        same_speaker = [one for one in picked if found[one].speaker == found[position].speaker]
        is_new = not (vectors[same_speaker] @ vectors[position] >= _REPEAT).any()
        fits = sum(utf8_size(found[one].text) for one in (*picked, position)) <= _BYTES
        if position not in picked and (chances[position] >= _LIKELY or (is_new and fits)):
            picked.append(position)
    return sorted(picked)


def _as_turns(statements: Sequence[Heard]) -> list[Turn]:
    return [Turn(one.turn.id, "user", one.text) for one in statements]


def _features(embedder: Embedder, pieces: Sequence[Turn], whole: Sequence[Turn], session: Session) -> Any:
    """Of each piece, and of the whole session. The factors set how much each group is regularised."""
    texts, others = ([one.text for one in side] for side in (pieces, whole))
    vectors, all_vectors = np.split(embedder.exact.queries([*texts, *others]), [len(texts)])
    cosines = vectors @ all_vectors.T
    cosines[[[text in other for other in others] for text in texts] or slice(0)] = 0
    sizes, all_sizes = (np.log([1 + utf8_size(text) for text in side]) for side in (texts, others))
    turn_sizes = {turn.id: np.log(1 + utf8_size(turn.text)) for turn in session.turns}
    kinds = [
        {one.kind for one in session.heard if one.turn.id == piece.id and one.opens_in(piece.text)}
        for piece in pieces
    ]
    stating = {one.turn.id for one in session.heard if one.kind == "statement"}
    plain = np.column_stack(
        [
            sizes / 2,
            (sizes - all_sizes.mean()) / 2,
            (np.array([turn_sizes[piece.id] for piece in pieces]) - sizes) / 2,
            ["statement" in heard for heard in kinds],
            [not heard for heard in kinds],  # Role-play, or pasted text.
            [is_question(text) for text in texts],
            2 * cosines.sum(axis=1) / max(1, len(others) - 1),
            2 * cosines.max(axis=1),
        ]
    )
    of_session = [np.log(len(others)) / 2, len(stating) / len(session.turns), *all_vectors.mean(axis=0)]
    grams = _GRAMS.transform([*texts, ""])[:-1]  # It refuses an empty list.
    return sparse.hstack([vectors, plain, np.tile(of_session, (len(texts), 1)), 1.5 * grams], "csr")
