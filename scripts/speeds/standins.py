"""In place of the models, where memsys's own work is measured."""

import json
import re
import zlib
from collections.abc import Sequence

import numpy as np

from memsys.models.encoders import Embedder
from memsys.models.engine import Completion, GenerateRequest, Likelihoods, ScoreRequest


class Echo:
    """An engine that notes the first words of four messages of each prompt."""

    window = 8192

    def identity(self, adapter: str | None) -> str:
        return "echo"

    def count_tokens(self, text: str) -> int:
        return len(text.split())

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Completion]:
        return [self._noted(request.messages[-1].content) for request in requests]

    def _noted(self, prompt: str) -> Completion:
        notes = re.findall(r"^\[(\d+)\] ((?:\w+ ){11}\w+)", prompt, re.MULTILINE)[:4]
        text = json.dumps(
            {"memories": [[int(n), note] for n, note in notes], "profile": [n for _, n in notes]}
        )
        return Completion(text, self.count_tokens(prompt), self.count_tokens(text))

    def score(self, requests: Sequence[ScoreRequest]) -> list[Likelihoods]:
        return [Likelihoods((0.0, -1.0), (1, 1), self.count_tokens(r.messages[-1].content)) for r in requests]


def random_vectors(_: Embedder, items: Sequence[tuple[str, str]]) -> list[np.ndarray]:
    """An exact index takes as long for any vectors, and real ones would take hours to make."""
    drawn = (np.random.default_rng(zlib.crc32(text.encode())).normal(size=768) for _, text in items)
    return [vector / np.linalg.norm(vector) for vector in drawn]
