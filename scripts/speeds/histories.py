"""A benchmark of synthetic users, as many and as talkative as is asked."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from memsys import Benchmark, Context, Episode, Observe, Output, Probe, Score, Selection, Turn

TURN_WORDS, SESSION_TURNS, QUESTIONS = 50, 20, 10
WORDS = np.array([f"w{number}" for number in range(30_000)])


def texts(words: int, seed: int) -> Iterator[str]:
    """Synthetic, with word frequencies that fall as in real text."""
    random = np.random.default_rng(seed)
    while True:
        yield " ".join(WORDS[(len(WORDS) ** random.random(words)).astype(int) - 1].tolist())


class Histories(Benchmark):
    """Each question quotes a turn, from the first one on. A word counts as a token."""

    def __init__(self, context: Context, selection: Selection, users: int, tokens: int) -> None:
        self.episodes = [_episode(user, tokens) for user in range(users)]

    def score(self, probe: Probe, output: Output) -> list[Score]:
        return [Score("recalled", float(any(probe.gold in memory.evidence for memory in output.memories)))]


def _episode(user: int, tokens: int) -> Episode:
    turns = [
        Turn(f"{user}-{n}", ("user", "assistant")[n % 2], text, str(n // SESSION_TURNS))
        for n, text in enumerate(islice(texts(TURN_WORDS, user), tokens // TURN_WORDS))
    ]
    sessions = [Observe(tuple(turns[n : n + SESSION_TURNS])) for n in range(0, len(turns), SESSION_TURNS)]
    quoted = turns[:: len(turns) // QUESTIONS]
    probes = [Probe(turn.id, "generation", turn.text, ("Yes", "No"), gold=turn.id) for turn in quoted]
    return Episode(str(user), (*sessions, *probes))
