"""LongMemEval's usual baseline: Okapi BM25 over whole sessions, of which only the user's turns are read.

memsys run longmemeval --stage retrieval --backend examples/session_bm25.py:SessionBM25
"""

import re
from collections.abc import Sequence

import bm25s

from memsys import Context, Memory, Turn


class SessionBM25:
    def __init__(self, context: Context) -> None:
        self._sessions: list[Memory] = []

    def observe(self, turns: Sequence[Turn]) -> None:
        if said := [turn for turn in turns if turn.role == "user"]:
            text, evidence = " ".join(turn.text for turn in said), tuple(turn.id for turn in said)
            self._sessions.append(Memory(said[0].id, text, evidence=evidence, time=said[0].time))

    def memories(self) -> list[Memory]:
        return self._sessions

    def recall(self, query: str, budget: int) -> list[Memory]:
        documents = [_words(session.value) for session in self._sessions]
        if not any(documents) or not _words(query):
            return []
        index = bm25s.BM25(k1=1.5, b=0.75)
        index.index(documents, show_progress=False)
        return [self._sessions[n] for n in (-index.get_scores(_words(query))).argsort(kind="stable")[:budget]]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
