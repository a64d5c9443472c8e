"""From OpenAI's requests to memsys's models, and back. What cannot be honoured is refused."""

import base64
import time
from secrets import token_hex
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PositiveInt

from memsys.errors import Failure
from memsys.models.encoders import Embedder
from memsys.models.language import LanguageModel
from memsys.models.output import without_thinking
from memsys.records import Message
from memsys.runtime import usage

_DEFAULT_TOKENS = 1024


class _Text(BaseModel):
    type: Literal["text"]
    text: str


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Text]

    def plain(self) -> Message:
        text = self.content if isinstance(self.content, str) else "".join(part.text for part in self.content)
        return Message("system" if self.role == "developer" else self.role, text)


class _Schema(BaseModel):
    given: dict[str, Any] = Field({"type": "object"}, alias="schema")


class _Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: _Schema = _Schema.model_validate({})


class ChatRequest(BaseModel):
    messages: Annotated[list[_Message], Field(min_length=1)]
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    response_format: _Format | None = None
    stop: str | list[str] | None = None
    stream: bool | None = False
    user: str | None = None
    n: Literal[1] | None = 1
    tools: list[Any] | None = None
    functions: list[Any] | None = None
    logprobs: bool | None = None


class EmbeddingRequest(BaseModel):
    input: str | Annotated[list[str], Field(min_length=1)]
    encoding_format: Literal["float", "base64"] | None = "float"
    dimensions: int | None = None
    user: str | None = None


def chat(model: LanguageModel, request: ChatRequest) -> dict[str, Any]:
    if request.tools or request.functions or request.logprobs:
        raise Failure("unsupported", "Tools and logprobs are not served. Ask for a JSON schema instead.")
    messages = [message.plain() for message in request.messages]
    # Clients ask for as much as a hosted model allows, which a small window would refuse.
    wanted = request.max_completion_tokens or request.max_tokens or _DEFAULT_TOKENS
    max_tokens = max(1, min(wanted, model.room(messages, 0)))
    form = request.response_format or _Format()
    schema = None if form.type == "text" else form.json_schema.given
    completion = model.complete(messages, max_tokens, schema=schema, temperature=request.temperature or 0.0)
    text = whole = without_thinking(completion.text)
    for stop in filter(None, [request.stop] if isinstance(request.stop, str) else request.stop or ()):
        text = text.partition(stop)[0]
    if is_cut := not completion.finished and text == whole:
        usage.count("reply_cut_at_limit")
    choice: dict[str, Any] = {"index": 0, "finish_reason": "length" if is_cut else "stop"}
    choice["delta" if request.stream else "message"] = {"role": "assistant", "content": text}
    return {
        "id": f"chatcmpl-{token_hex(8)}",
        "object": "chat.completion.chunk" if request.stream else "chat.completion",
        "created": int(time.time()),
        "model": model.name,
        "choices": [choice],
        "usage": {
            "prompt_tokens": completion.prompt_tokens,
            "completion_tokens": completion.completion_tokens,
            "total_tokens": completion.prompt_tokens + completion.completion_tokens,
        },
    }


def embeddings(embedder: Embedder, request: EmbeddingRequest) -> dict[str, Any]:
    """The protocol does not tell a query from a passage, so all are embedded as queries."""
    texts = [request.input] if isinstance(request.input, str) else request.input
    vectors = embedder.queries(texts)
    if request.dimensions not in (None, width := vectors.shape[1]):
        raise Failure("unsupported", f"{embedder.name} has {width} dimensions, not {request.dimensions}.")
    is_packed = request.encoding_format == "base64"
    rows = [
        base64.b64encode(one.astype("<f4").tobytes()).decode() if is_packed else one.tolist()
        for one in vectors
    ]
    tokens = sum(len(embedder.model.tokenizer.encode(text, verbose=False)) for text in texts)
    return {
        "object": "list",
        "model": embedder.name,
        "data": [{"object": "embedding", "index": n, "embedding": row} for n, row in enumerate(rows)],
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }
