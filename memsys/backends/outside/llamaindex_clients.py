"""The models and the vector store that LlamaIndex asks for. Its default models would call OpenAI."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import ChatMessage, ChatResponse, CustomLLM, LLMMetadata
from llama_index.core.vector_stores.types import BasePydanticVectorStore, VectorStoreQueryResult

from memsys.errors import Failure
from memsys.models.encoders import Embedder
from memsys.models.language import LanguageModel
from memsys.models.output import without_thinking
from memsys.records import Message
from memsys.runtime import usage

_FACT_OR_EMPTY_LIST = re.compile(r"<fact>.*</fact>|<facts>\s*</facts>|<facts\s*/>", re.DOTALL)


class FactModel(CustomLLM):
    def __init__(self, model: LanguageModel, max_tokens: int) -> None:
        super().__init__()
        self._model, self._max_tokens = model, max_tokens

    @property
    def metadata(self) -> Any:
        return LLMMetadata(is_chat_model=True)

    async def achat(self, messages: Sequence[Any], **settings: object) -> Any:
        prompt = [Message(message.role.value, message.content) for message in messages]
        try:
            reply = await asyncio.to_thread(self._reply, prompt)
        except Failure as failure:
            usage.report(failure)
            reply = ""
        return ChatResponse(message=ChatMessage(role="assistant", content=reply))

    def complete(self, *arguments: object, **settings: object) -> Any:
        raise NotImplementedError("The fact block calls only `achat`.")

    stream_complete = complete

    def _reply(self, prompt: Sequence[Message]) -> str:
        """The block keeps the tagged facts that it finds, and cannot tell that any are missing."""
        completion = self._model.complete(prompt, self._max_tokens, setting="flush_tokens or max_tokens")
        reply = without_thinking(completion.text)
        if not completion.finished:
            usage.report(
                Failure("length_limit", f"The facts were still unfinished after {self._max_tokens} tokens.")
            )
        elif not _FACT_OR_EMPTY_LIST.search(reply):
            usage.report(Failure("invalid_output", f"No <fact> tags in: {reply[:200]!r}"))
        return reply


class NodeEmbedder(BaseEmbedding):
    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self._embedder = embedder

    def _get_text_embedding(self, text: str) -> Any:
        return self._embedder.passages([text])[0].tolist()

    def _get_query_embedding(self, query: str) -> Any:
        return self._embedder.queries([query])[0].tolist()

    async def _aget_text_embedding(self, text: str) -> Any:
        return await asyncio.to_thread(self._get_text_embedding, text)

    async def _aget_query_embedding(self, query: str) -> Any:
        return await asyncio.to_thread(self._get_query_embedding, query)


class NodeStore(BasePydanticVectorStore):
    """An exact search by cosine. The block refuses LlamaIndex's own store, which keeps no text."""

    def __init__(self) -> None:
        super().__init__(stores_text=True)
        self._nodes: list[Any] = []
        self._vectors: list[Any] = []
        self._hits: list[int] = []

    @property
    def client(self) -> None:
        return None

    @property
    def last_hits(self) -> list[int]:
        """Positions in the order of adding, best first."""
        return self._hits

    def add(self, nodes: Sequence[Any], **settings: object) -> list[str]:
        self._nodes += nodes
        self._vectors += [np.asarray(node.embedding, np.float32) for node in nodes]
        return [node.node_id for node in nodes]

    def delete(self, ref_doc_id: str, **settings: object) -> None:
        raise NotImplementedError("The vector block never deletes.")

    def query(self, query: Any, **settings: object) -> Any:
        cosines = np.stack(self._vectors) @ np.asarray(query.query_embedding, np.float32)
        self._hits = np.argsort(-cosines, kind="stable")[: query.similarity_top_k].tolist()
        nodes = [self._nodes[hit] for hit in self._hits]
        return VectorStoreQueryResult(nodes=nodes, similarities=cosines[self._hits].tolist())
