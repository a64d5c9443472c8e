"""Scores every chunk for a query, by its own keys and by those of its context."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memsys.context import Context
from memsys.io.text import indexed_text, is_question, sentences, utf8_size
from memsys.protocols import Retriever, reads_labels

from .chunks import Chunk

Scores = NDArray[np.float64]

_DEPTH = 4096  # The hits of each search that get a score. Fixed, so that the order does not depend on k.
_SHORTEST_SENTENCE = 13  # In bytes. Shorter ones are mostly greetings and thanks.

# Fitted on three of LoCoMo's conversations, for scores in standard deviations.
_WHOLE_WEIGHT = 0.4
_FACT_WEIGHT = 0.4
_KEYWORD_WEIGHT = 0.3
_SESSION_WEIGHT = 0.45
_BEST_WEIGHT = 0.45  # Of the session's best chunk.
_QUESTION_WEIGHT = 0.4
_REPLY_WEIGHT = 0.1
# Set on the `dev` part of LongMemEval: what a reply that is not embedded takes from the turn that it answers.
_INHERITED = 0.3


class _Keys:
    """Texts in a retriever, each of which stands for one of `size` things."""

    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever
        self._owners = np.zeros(0, int)
        self._size = 0

    def index(self, keys: Sequence[tuple[int, str]], size: int) -> None:
        self._owners, self._size = np.array([owner for owner, _ in keys], int), size
        self.retriever.index([text for _, text in keys])

    def scores(self, query: str) -> Scores:
        """Of each thing's best key. NaN for one that has no key."""
        scores = np.full(self._size, np.nan)
        if len(self._owners) and (hits := self.retriever.search(query, _DEPTH)):
            positions, values = zip(*hits, strict=True)
            scores[self._owners] = min(values)
            np.fmax.at(scores, self._owners[list(positions)], values)
        return scores


class Index:
    """No text that is embedded holds a date or another turn, so each is embedded once, wherever it recurs."""

    def __init__(
        self,
        context: Context,
        retriever: str,
        *,
        by_sentences: bool,
        by_neighbours: bool,
        by_sessions: bool,
        embeds_assistant: bool,
    ) -> None:
        self._by_sentences, self._by_neighbours, self._by_sessions = by_sentences, by_neighbours, by_sessions
        self._embeds_assistant = embeds_assistant
        self._wholes, self._facts, self._words, self._sessions = (
            _Keys(context.build("retriever", spec)) for spec in (retriever, retriever, "bm25", "bm25")
        )

    def index(self, chunks: Sequence[Chunk]) -> None:
        self._chunks = chunks
        labels = reads_labels(self._wholes.retriever)
        embedded = [(n, chunk) for n, chunk in enumerate(chunks) if chunk.by_user or self._embeds_assistant]
        wholes = [(n, indexed_text(c.memory, True) if labels else c.text) for n, c in embedded]
        self._wholes.index(wholes, len(chunks))
        self._facts.index([(n, fact) for n, c in embedded for fact in self._facts_of(c)], len(chunks))
        self._link(chunks)
        own = [" ".join([chunk.text, *chunk.facts]) for chunk in chunks]
        windows = list(own)
        for n, _ in embedded:
            beside = (own[i] for i in (n - 1, n + 1) if i >= 0 and self._continues[max(i, n)])
            windows[n] = "\n".join([own[n], own[n], *beside])  # Twice, so that its own words count most.
        self._words.index(list(enumerate(windows)), len(chunks))
        sessions: dict[int, list[str]] = {}
        for n, _ in embedded if self._by_sessions else ():
            sessions.setdefault(self._session_of[n], []).append(own[n])
        count = int(self._session_of.max(initial=-1)) + 1
        self._sessions.index([(key, "\n".join(texts)) for key, texts in sessions.items()], count)

    def scores(self, query: str) -> Scores:
        whole = _standardised(self._wholes.scores(query))
        facts = _standardised(self._facts.scores(query))
        meaning = _WHOLE_WEIGHT * whole + _FACT_WEIGHT * np.where(np.isnan(facts), whole, facts)
        whole, meaning = np.nan_to_num(whole), np.nan_to_num(meaning)
        for_reply = _INHERITED * meaning[self._prompt_of] * (self._prompt_of >= 0)
        scores: Scores = np.where(self._is_embedded, meaning, for_reply)
        scores += _QUESTION_WEIGHT * np.roll(whole, 1) * self._answers
        scores += _REPLY_WEIGHT * np.roll(whole, -1) * self._continues[1:] * self._is_embedded
        scores += _KEYWORD_WEIGHT * np.nan_to_num(_standardised(self._words.scores(query), 0))
        if self._by_sessions:
            sessions = _standardised(self._sessions.scores(query), 0)
            best = np.full(len(sessions), meaning.min())
            np.maximum.at(best, self._session_of, meaning)
            scores += (_SESSION_WEIGHT * np.nan_to_num(sessions) + _BEST_WEIGHT * best)[self._session_of]
        return scores

    def with_word(self, word: str) -> list[int]:
        """The chunks that hold it themselves."""
        found = np.flatnonzero(self._words.scores(word) > 0).tolist()
        return [n for n in found if word.casefold() in self._chunks[n].text.casefold()]

    def question_before(self, position: int) -> str:
        """What the chunk answers, if anything."""
        return self._chunks[position - 1].questions if self._answers[position] else ""

    def _facts_of(self, chunk: Chunk) -> list[str]:
        stated = sentences(chunk.text) if self._by_sentences else []
        return [
            *(s for s in stated if utf8_size(s) >= _SHORTEST_SENTENCE and not is_question(s)),
            *chunk.facts,
        ]

    def _link(self, chunks: Sequence[Chunk]) -> None:
        self._continues = np.zeros(len(chunks) + 1, bool)  # Whether the chunk before is of the same session.
        self._answers = np.zeros(len(chunks), bool)
        self._prompt_of = np.full(len(chunks), -1)  # The user's latest chunk in the session.
        self._is_embedded = np.array([chunk.by_user or self._embeds_assistant for chunk in chunks], bool)
        numbers: dict[object, int] = {}
        keys = (n if chunk.session is None else chunk.session for n, chunk in enumerate(chunks))
        self._session_of = np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)
        for n in range(1, len(chunks)) if self._by_neighbours else ():
            if self._session_of[n] == self._session_of[n - 1]:
                before, chunk = chunks[n - 1], chunks[n]
                self._continues[n] = True
                self._prompt_of[n] = n - 1 if before.by_user else self._prompt_of[n - 1]
                is_new_turn = before.memory.evidence != chunk.memory.evidence
                self._answers[n] = is_new_turn and self._is_embedded[n] and bool(before.questions)


def _standardised(scores: Scores, *others: float) -> Scores:
    """Keyword scores add a 0 to the `others`: if every text has the word, their lengths must not decide."""
    known = np.append(scores[~np.isnan(scores)], others)
    standardised: Scores = (scores - known.mean()) / (known.std() or 1.0) if len(known) else scores
    return standardised
