import json
import re

import pytest
from helpers import MINILM, ScriptedEngine, context_for, extracted

from memsys import Store
from memsys.models.pool import ModelPool

BACKENDS = {
    "embedding": f"embedding:retriever.embedder={MINILM}",
    "structured": f"structured:retriever.embedder={MINILM}",
    "profile": "profile",
}


def note_everything(prompt):
    """As extractor and as summarizer: each message becomes a memory."""
    said = re.findall(r"^\[(\d+)\] I (.*?)\.?$", prompt, re.MULTILINE)
    if not (profile := re.match(r"Profile: (.*)", prompt)):
        return extracted(*([int(number), f"They {text}"] for number, text in said))
    return json.dumps({"profile": json.loads(profile[1]) + [f"They {text}" for _, text in said]})


@pytest.fixture(autouse=True)
def shared_weights(monkeypatch):
    """Each store has encoders of its own, which would load their weights again."""
    loaded = context_for().pool
    for method in ("embedder", "pair_scorer"):

        def with_weights(self, name, method=method, make=getattr(ModelPool, method)):  # noqa: B008
            encoder = make(self, name)
            encoder.model = make(getattr(loaded, method).__self__, name).model
            return encoder

        monkeypatch.setattr(ModelPool, method, with_weights)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture(params=BACKENDS)
def reopen(request, path):
    return lambda: Store(path, BACKENDS[request.param], ScriptedEngine(note_everything))


@pytest.fixture
def structured(path):
    return lambda: Store(path, BACKENDS["structured"], ScriptedEngine(note_everything))
