"""The engine for an OpenAI-compatible server."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

from memsys.errors import Failure, SetupError, unknown_name
from memsys.models.chat import WORD_JOINER
from memsys.models.engine import Completion, GenerateRequest, Likelihoods, ScoreRequest
from memsys.models.output import object_schema
from memsys.models.server.client import Client, expected_shape, succeeds
from memsys.models.server.dialects import TRIAL, Dialect, Messages, Sglang
from memsys.models.server.ollama import Ollama, is_ollama
from memsys.models.server.tokenizing import LlamaCpp, Vllm
from memsys.records import stable_id

Request = TypeVar("Request", GenerateRequest, ScoreRequest)
Result = TypeVar("Result")

_VERSION = 2  # Raise it when a change here alters results, so that cached ones are not reused.
_CONTROL_TOKEN = re.compile(r"<(?=\|\w+\|>|(?:start|end)_of_turn>|/s>)")
_REMEMBERED_COUNTS = 4096
_BY_OWNER: dict[str, type[Dialect]] = {"vllm": Vllm, "llamacpp": LlamaCpp, "sglang": Sglang}
_TRIAL_TOKENS = 24
_TRIAL_SCHEMA = object_schema(answer={"type": "string", "enum": ["Yes", "No"]})


class ServerEngine:
    """It tries what the server can do when it connects, so that no run finds that out midway."""

    def __init__(self, name: str, concurrency: int) -> None:
        self._client = client = Client(name)
        self._concurrency = client.options.concurrency or concurrency
        try:
            with expected_shape():
                self._dialect = dialect = _dialect_of(client)
                self._tells_tokens_read = dialect.generate(TRIAL, 1).prompt_tokens > 0
        except Failure as failure:
            raise SetupError(
                f"{client.root} does not work as an OpenAI-compatible server: {failure}"
            ) from None
        self.window = dialect.window
        self.scoring = dialect.try_scoring()
        self._takes_schemas = succeeds(lambda: dialect.generate(TRIAL, _TRIAL_TOKENS, schema=_TRIAL_SCHEMA))
        self._count = lru_cache(_REMEMBERED_COUNTS)(dialect.count_tokens)

    @property
    def note(self) -> str:
        dialect = self._dialect
        parts = [f"{dialect.model} ran on a server, in that server's dtype, with a window of {self.window}."]
        if not dialect.counts_exactly:
            parts.append("Token budgets are estimated from bytes.")
        if self.scoring != "nothing":
            parts.append(dialect.method)
        if self.scoring == "labels":
            parts.append("Labels that may take several tokens are replaced by letters.")
        if not self._takes_schemas:
            parts.append("The server rejects JSON schemas, so only the prompts ask for JSON.")
        if not self._tells_tokens_read:
            parts.append("The server does not say how many tokens it read, so a cut prompt may go unnoticed.")
        return " ".join(parts)

    def identity(self, adapter: str | None) -> str:
        if adapter:
            raise SetupError(f"A server cannot load the adapter '{adapter}'. Serve it merged: memsys export")
        # With what it can do, so that a resumed run does not mix two ways of answering.
        served = stable_id(self._client.root, self._dialect.weights, self.scoring, self._takes_schemas)
        return f"server {_VERSION} {self._dialect.model} {served}"

    def count_tokens(self, text: str) -> int:
        with expected_shape():
            return self._count(text)

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Completion | Failure]:
        return self._each(self._generate, requests)

    def score(self, requests: Sequence[ScoreRequest]) -> list[Likelihoods | Failure]:
        return self._each(self._score, requests)

    def _each(
        self, serve: Callable[[Request], Result], requests: Sequence[Request]
    ) -> list[Result | Failure]:
        def attempt(request: Request) -> Result | Failure:
            try:
                with expected_shape():
                    return serve(request)
            except Failure as failure:
                return failure

        # Python does not wait for these threads at its exit, so Ctrl-C works while a server is stuck.
        with ThreadPool(self._concurrency) as pool:
            return list(pool.imap(attempt, requests))

    def _generate(self, request: GenerateRequest) -> Completion:
        seed = int(stable_id(request.seed, request.messages), 16) % 2**31
        schema = request.schema if self._takes_schemas else None
        return self._dialect.generate(
            _messages(request), request.max_tokens, request.temperature, seed, schema
        )

    def _score(self, request: ScoreRequest) -> Likelihoods:
        if self.scoring == "nothing":
            raise Failure(
                "unsupported", f"The server at {self._client.root} gives no usable log-probabilities."
            )
        return self._dialect.score(_messages(request), request.continuations)


def _messages(request: GenerateRequest | ScoreRequest) -> Messages:
    """Text that spells one of the usual control tokens stays text."""
    safe = ((role, _CONTROL_TOKEN.sub(f"<{WORD_JOINER}", text)) for role, text in request.messages)
    return [{"role": role, "content": text} for role, text in safe]


def _dialect_of(client: Client) -> Dialect:
    listed = _chosen(client.ask("/v1/models")["data"] or [], client)
    if known := _BY_OWNER.get(listed.get("owned_by", "")):
        return known(client, listed)
    return Ollama(client, listed) if is_ollama(client, listed["id"]) else Dialect(client, listed)


def _chosen(models: Sequence[dict[str, Any]], client: Client) -> dict[str, Any]:
    by_id = {model["id"]: model for model in models}
    if not (wanted := client.options.model):
        if len(models) != 1:
            raise SetupError(
                f"{client.root} has {len(models)} models. Name one with ?model=: {', '.join(by_id)}"
            )
        return models[0]
    if not (found := by_id.get(wanted) or by_id.get(f"{wanted}:latest")):
        raise unknown_name(f"model of {client.root}", wanted, by_id)
    return found
