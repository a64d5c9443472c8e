"""The mem0 library, in this process, on the run's language model and embedder."""

import atexit
import importlib
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

from pydantic import BaseModel, NonNegativeFloat, PositiveInt

from memsys.context import Context
from memsys.errors import Failure, InputError, SetupError
from memsys.io.text import searchable
from memsys.models import defaults
from memsys.models.encoders import Embedder
from memsys.models.language import LanguageModel
from memsys.models.output import object_schema
from memsys.records import Memory, Message, Turn, stable_id
from memsys.runtime import usage

_USER = {"user_id": "user"}  # Each user has an instance, and with it a database, of their own.
_FACT = object_schema(
    id={"type": "string"}, text={"type": "string"}, attributed_to={"enum": ["user", "assistant"]}
)
_SCHEMA = object_schema(memory={"type": "array", "items": _FACT})


class Mem0:
    """The mem0 library. With `infer=false`, a plain vector store of the turns. Needs the extra `mem0`."""

    def __init__(
        self,
        context: Context,
        infer: bool = True,
        embedder: str = defaults.EMBEDDER,
        threshold: NonNegativeFloat = 0.1,
        top_k: PositiveInt = 100,
        max_tokens: PositiveInt = 2000,
        model: str | None = None,
    ) -> None:
        self._infer, self._threshold, self._top_k = infer, threshold, top_k
        self._embedder = context.embedder(embedder)
        self._held: dict[str, Memory] = {}
        """By mem0's id, which is random. It records neither the turns nor the date of a memory."""
        self._by_assistant: set[str] = set()
        self._model = _Model(context.language_model(model), max_tokens)
        self._library: Any = None
        self.notes = [
            f"mem0 {_imported().__version__} searches by {' and '.join(['embedding', *_signals()])}."
        ]
        if not infer:
            self.notes.append(
                "mem0 with infer=false extracts nothing: it is a plain vector store of the turns."
            )

    def observe(self, turns: Sequence[Turn]) -> None:
        if not (turns := [turn for turn in turns if turn.text.strip()]):
            return
        # mem0 drops names and takes no date, so both go into the text, as `embedding` indexes them.
        texts = [searchable(turn.text, turn.speaker, turn.time) for turn in turns]
        messages = [{"role": turn.role, "content": text} for turn, text in zip(turns, texts, strict=True)]
        if not self._infer:
            self._embedder.passages(texts)  # In one batch, where mem0 would embed one at a time.
        added = self._opened().add(messages, **_USER, infer=self._infer)["results"]
        if self._model.error:
            raise self._model.error
        for number, result in enumerate(added):
            if self._infer:
                memory = Memory(
                    stable_id(turns[0].id, result["memory"]), result["memory"], time=turns[-1].time
                )
            else:
                memory = Memory.from_turn(turns[number], turns[number].text)
                if turns[number].role == "assistant":
                    self._by_assistant.add(result["id"])
            self._held[result["id"]] = memory

    def memories(self) -> list[Memory]:
        return [memory for key, memory in self._held.items() if key not in self._by_assistant]

    def recall(self, query: str, budget: int) -> list[Memory]:
        if not self._held or not query.strip():
            return []
        found = self._library.search(query, filters=_USER, top_k=self._top_k, threshold=self._threshold)
        return [self._held[result["id"]] for result in found["results"][:budget]]

    def close(self) -> None:
        if self._library:
            self._library.vector_store.client.close()
            self._library.close()

    def _opened(self) -> Any:
        if not self._library:
            width = self._embedder.queries(["width"]).shape[1]
            # mem0 insists on building clients from its own list. They are replaced before any is used.
            unused = {"api_key": "unused", "openai_base_url": "http://unused.invalid"}
            self._library = _imported().Memory.from_config(
                {
                    "llm": {"provider": "vllm", "config": {"vllm_base_url": unused["openai_base_url"]}},
                    "embedder": {"provider": "openai", "config": unused},
                    "vector_store": {
                        "provider": "qdrant",
                        "config": {"path": ":memory:", "embedding_model_dims": width},
                    },
                    "history_db_path": ":memory:",
                }
            )
            self._library.llm, self._library.embedding_model = self._model, _Vectors(self._embedder)
        return self._library


class _Fact(BaseModel):
    text: str
    attributed_to: str | None = None


class _Answer(BaseModel):
    memory: list[_Fact]


class _Model:
    def __init__(self, model: LanguageModel, max_tokens: int) -> None:
        self._model, self._max_tokens = model, max_tokens
        self.error: InputError | None = None
        """Kept here, because mem0 would wrap it in an error of its own."""

    def generate_response(self, messages: Sequence[Mapping[str, Any]], **settings: object) -> str:
        """mem0 takes output that it cannot parse for nothing to remember, so it is parsed here first."""
        prompt = [Message(message["role"], message["content"]) for message in messages]
        answer = _Answer(memory=[])
        try:
            answer = self._model.generate_json(prompt, _SCHEMA, _Answer, self._max_tokens)
        except Failure as failure:
            usage.report(failure)
        except InputError as error:
            self.error = error
        return answer.model_dump_json()


class _Vectors:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def embed(self, text: str, memory_action: str | None = None) -> Any:
        return self.embed_batch([text], memory_action)[0]

    def embed_batch(self, texts: Sequence[str], memory_action: str | None = "add") -> Any:
        embed = self._embedder.queries if memory_action == "search" else self._embedder.passages
        return embed(texts).tolist()


def _signals() -> list[str]:
    return [
        signal for signal, library in (("keywords", "fastembed"), ("entities", "spacy")) if find_spec(library)
    ]


@cache
def _imported() -> Any:
    if not find_spec("mem0"):
        raise SetupError(
            "The backend mem0 needs the mem0 library. Install it with: pip install 'memsys[mem0]'"
        )
    if getattr(sys.modules.get("mem0.memory.telemetry"), "MEM0_TELEMETRY", False):
        raise SetupError(
            "mem0 has been imported with its telemetry on. Set MEM0_TELEMETRY=False before that."
        )
    if find_spec("spacy") and not find_spec("en_core_web_sm"):
        raise SetupError(
            "With spaCy installed, mem0 would download en_core_web_sm. Install it, or remove spaCy."
        )
    # Both are read on import, which makes the folder. Its place would be in the user's home.
    os.environ["MEM0_TELEMETRY"] = "False"
    os.environ["MEM0_DIR"] = folder = tempfile.mkdtemp(prefix="memsys-mem0-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    logging.getLogger("mem0").setLevel(logging.ERROR)  # It warns of each missing extra, for each user.
    return importlib.import_module("mem0")
