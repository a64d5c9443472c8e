"""The run's models in the shapes that Graphiti asks for. Each of its own defaults would call OpenAI."""

import asyncio
from collections.abc import Sequence
from typing import Any

from graphiti_core.cross_encoder.client import CrossEncoderClient
from graphiti_core.embedder.client import EmbedderClient
from graphiti_core.llm_client.client import LLMClient
from pydantic import BaseModel

from memsys.errors import Failure
from memsys.models.encoders import Embedder
from memsys.models.language import LanguageModel
from memsys.models.output import object_schema
from memsys.records import Message
from memsys.runtime import usage


class ModelClient(LLMClient):
    def __init__(self, model: LanguageModel, max_tokens: int) -> None:
        super().__init__(None)
        self._model, self._max_tokens = model, max_tokens

    async def _generate_response(
        self, messages: Sequence[Any], response_model: type[BaseModel], *limits: object, **settings: object
    ) -> dict[str, Any]:
        """Graphiti does not retry a `Failure`, which suits greedy decoding."""
        prompt = [Message(message.role, message.content) for message in messages]
        schema = _strict(response_model.model_json_schema())
        try:
            answer = await asyncio.to_thread(
                self._model.generate_json,
                prompt,
                schema,
                response_model,
                self._max_tokens,
                setting="max_tokens",
            )
        except Failure as failure:
            usage.report(failure)  # Here, because Graphiti swallows some.
            raise
        return answer.model_dump()


def _strict(schema: dict[str, Any]) -> dict[str, Any]:
    """All fields and no others. Otherwise a reply that echoes the schema would pass for "no date"."""
    parts = {name: _strict(part) for name, part in schema.get("$defs", {}).items()}
    return schema | object_schema(**schema["properties"]) | {"$defs": parts}


class VectorClient(EmbedderClient):
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def create(self, input_data: str | list[str]) -> Any:
        """Graphiti embeds a query with this, and what it stores with `create_batch`."""
        [text] = [input_data] if isinstance(input_data, str) else input_data
        return (await asyncio.to_thread(self._embedder.queries, [text]))[0].tolist()

    async def create_batch(self, input_data_list: list[str]) -> Any:
        if not input_data_list:
            return []
        return (await asyncio.to_thread(self._embedder.passages, input_data_list)).tolist()


class NoReranker(CrossEncoderClient):
    async def rank(self, query: str, passages: list[str]) -> list[tuple[str, float]]:
        raise NotImplementedError("Graphiti's basic search fuses ranks, and needs no cross-encoder.")
