"""The engine for an OpenAI-compatible server."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

from memsys.errors import Failure, SetupError, unknown_name
from memsys.models.chat import WORD_JOINER
from memsys.models.engine import Completion, GenerateRequest, Likelihoods, ScoreRequest
from memsys.models.server.client import Client
from memsys.models.server.dialects import BY_OWNER, Dialect, Messages
from memsys.records import stable_id

Request = TypeVar("Request", GenerateRequest, ScoreRequest)
Result = TypeVar("Result")

_VERSION = 1  # Raise it when a change here alters results, so that cached ones are not reused.
_CONTROL_TOKEN = re.compile(r"<(?=\|\w+\|>|(?:start|end)_of_turn>|/s>)")
_REMEMBERED_COUNTS = 4096


class ServerEngine:
    def __init__(self, name: str, concurrency: int) -> None:
        self._client = client = Client(name)
        self._concurrency = client.options.concurrency or concurrency
        try:
            with _expected_shape():
                listed = _chosen(client.ask("/v1/models")["data"] or [], client)
                self._dialect = BY_OWNER.get(listed.get("owned_by", ""), Dialect)(client, listed)
                window = client.options.window or self._dialect.window()
        except Failure as failure:
            raise SetupError(f"{client.root} is no OpenAI-compatible server: {failure}") from None
        if not window:
            raise SetupError(
                f"{client.root} does not tell its window, and may cut a longer prompt without a word. "
                "Add the size that it runs with to the address, as in ?window=8192"
            )
        self.window: int = window
        self.note = f"{self._dialect.model} ran on a server, in that server's dtype. {self._dialect.method}"
        self._count = lru_cache(_REMEMBERED_COUNTS)(self._dialect.count_tokens)

    def identity(self, adapter: str | None) -> str:
        if adapter:
            raise SetupError(f"A server cannot load the adapter '{adapter}'. Serve it merged: memsys export")
        dialect = self._dialect
        return f"server {_VERSION} {dialect.model} {stable_id(self._client.root, dialect.weights)}"

    def count_tokens(self, text: str) -> int:
        with _expected_shape():
            return self._count(text)

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Completion | Failure]:
        return self._each(self._generate, requests)

    def score(self, requests: Sequence[ScoreRequest]) -> list[Likelihoods | Failure]:
        return self._each(
            lambda one: self._dialect.score(self._messages(one, 1), one.continuations), requests
        )

    def _each(
        self, serve: Callable[[Request], Result], requests: Sequence[Request]
    ) -> list[Result | Failure]:
        def attempt(request: Request) -> Result | Failure:
            try:
                with _expected_shape():
                    return serve(request)
            except Failure as failure:
                return failure

        # Python does not wait for these threads at its exit, so Ctrl-C works while a server is stuck.
        with ThreadPool(self._concurrency) as pool:
            return list(pool.imap(attempt, requests))

    def _generate(self, request: GenerateRequest) -> Completion:
        settings: dict[str, Any] = {"max_tokens": request.max_tokens, "temperature": request.temperature}
        settings["seed"] = int(stable_id(request.seed, request.messages), 16) % 2**31
        if request.schema:
            schema = {"name": "answer", "schema": request.schema}
            settings["response_format"] = {"type": "json_schema", "json_schema": schema}
        answer = self._dialect.chat(self._messages(request, request.max_tokens), **settings)
        choice, used = answer["choices"][0], answer["usage"]
        # Reasoning comes in a field of its own. Without content, the caller records a failure.
        text, finished = choice["message"].get("content") or "", choice["finish_reason"] != "length"
        if not isinstance(text, str):
            raise TypeError("the content is no text")
        return Completion(text, int(used["prompt_tokens"]), int(used["completion_tokens"]), finished)

    def _messages(self, request: Request, output_tokens: int) -> Messages:
        if self._dialect.cuts_long_prompts:
            needed = output_tokens + sum(self._count(message.content) for message in request.messages)
            if needed > self.window:
                raise Failure("too_long", f"The request needs about {needed} tokens, of {self.window}.")
        # Text that spells one of the usual control tokens stays text.
        safe = ((role, _CONTROL_TOKEN.sub(f"<{WORD_JOINER}", text)) for role, text in request.messages)
        return [{"role": role, "content": text} for role, text in safe]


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


@contextmanager
def _expected_shape() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise Failure("bad_response", f"The server's answer has another shape: {error!r}") from None
