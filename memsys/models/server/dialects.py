"""The OpenAI protocol alone. Subclasses add what it leaves out: tokens, the window and scoring."""

import math
import re
from collections.abc import Sequence
from typing import Any, ClassVar

from memsys.errors import Failure, SetupError
from memsys.io.text import utf8_size
from memsys.models.engine import Completion, Likelihoods, Scoring, is_label
from memsys.models.server.client import Client, succeeds

Messages = list[dict[str, str]]

TRIAL: Messages = [{"role": "user", "content": "Is Paris in France? Answer Yes or No."}]
TOP_TOKENS = 20
_BYTES_PER_TOKEN = 3  # Too few for English, so that an estimate errs towards more tokens.
_UNLISTED = -100.0
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, where four characters count as a word.
_WORD = re.compile(rf"[{_UNSPACED}]{{1,4}}|\w[^\s{_UNSPACED}]*")


class Dialect:
    method = f"A judge's labels are read from the likeliest {TOP_TOKENS} first tokens."
    no_thinking: ClassVar[dict[str, Any]] = {"reasoning_effort": "none"}
    plain_sampling: ClassVar[dict[str, Any]] = {"top_p": 1}
    """In place of the server's own defaults, so that it samples as the in-process engine does."""
    counts_exactly = False
    may_cut_prompts = True

    def __init__(self, client: Client, listed: dict[str, Any]) -> None:
        self._client, self._listed = client, listed
        self.model: str = listed["id"]
        if not (window := self._window()):
            raise SetupError(
                f"{client.root} does not report its context window, and may silently cut a longer prompt. "
                "Add the size that it runs with to the address, as in ?window=8192"
            )
        self.window: int = window

    @property
    def weights(self) -> object:
        """What changes with them. Not `created`: many servers give the time of the request or their start."""
        return self._listed.get("root")

    def count_tokens(self, text: str) -> int:
        return math.ceil(utf8_size(text) / _BYTES_PER_TOKEN)

    def try_scoring(self) -> Scoring:
        """A model that cannot stop thinking has neither label among its first tokens."""

        def finds_a_label() -> bool:
            return max(self.score(TRIAL, ["Yes", "No"]).logprobs) > _UNLISTED

        return "labels" if succeeds(finds_a_label) else "nothing"

    def generate(
        self,
        messages: Messages,
        max_tokens: int,
        temperature: float = 0,
        seed: int = 0,
        schema: dict[str, Any] | None = None,
    ) -> Completion:
        self._check_fits(messages, max_tokens)
        reply = self._reply(messages, schema, max_tokens=max_tokens, temperature=temperature, seed=seed)
        if not isinstance(reply.text, str):
            raise TypeError("the content is not text")
        self._check_read(messages, reply.prompt_tokens, max_tokens, reply.finished)
        return reply

    def score(self, messages: Messages, continuations: Sequence[str]) -> Likelihoods:
        if not all(map(is_label, continuations)):
            raise Failure("unsupported", f"The server at {self._client.root} cannot score given replies.")
        self._check_fits(messages, 1)
        likeliest, read = self._first_tokens(messages)
        self._check_read(messages, read, 1, finished=True)
        found = {entry["token"]: float(entry["logprob"]) for entry in likeliest}
        logprobs = tuple(found.get(text, _UNLISTED) for text in continuations)
        return Likelihoods(logprobs, (1,) * len(logprobs), read)

    def _window(self) -> int | None:
        return self._client.options.window or self._listed.get("max_model_len")

    def _check_fits(self, messages: Messages, max_tokens: int) -> None:
        if self.may_cut_prompts:
            needed = max_tokens + sum(self.count_tokens(message["content"]) for message in messages)
            if needed > self.window:
                raise self._too_long(f"about {needed}")

    def _check_read(self, messages: Messages, read: int, max_tokens: int, finished: bool) -> None:
        check_uncut(read, self._fewest_tokens(messages))
        # A prompt that was cut to the window fills it, and so does a reply that the window has ended.
        if (self.may_cut_prompts or not finished) and read + max_tokens > self.window:
            raise self._too_long(str(read + max_tokens))

    def _too_long(self, tokens: str) -> Failure:
        message = f"The request needs {tokens} tokens; the model's window has {self.window}."
        return Failure("too_long", message)

    def _fewest_tokens(self, messages: Messages) -> int:
        """Without the tokenizer, all that is sure is that a word takes a token."""
        return sum(len(_WORD.findall(message["content"])) for message in messages)

    def _reply(self, messages: Messages, schema: dict[str, Any] | None, **settings: Any) -> Completion:
        if schema:
            named = {"name": "answer", "schema": schema}
            settings["response_format"] = {"type": "json_schema", "json_schema": named}
        answer = self._chat(messages, **settings)
        choice, used = answer["choices"][0], answer["usage"]
        # Reasoning comes in a field of its own. Without content, the caller records a failure.
        text, finished = choice["message"].get("content") or "", choice["finish_reason"] != "length"
        return Completion(text, int(used["prompt_tokens"]), int(used["completion_tokens"]), finished)

    def _first_tokens(self, messages: Messages) -> tuple[list[dict[str, Any]], int]:
        """The likeliest ones, and the size of the prompt."""
        answer = self._chat(messages, max_tokens=1, temperature=0, logprobs=True, top_logprobs=TOP_TOKENS)
        first = answer["choices"][0]["logprobs"]["content"][0]
        return first["top_logprobs"], int(answer["usage"]["prompt_tokens"])

    def _chat(self, messages: Messages, **settings: Any) -> Any:
        settings = self.no_thinking | self.plain_sampling | settings
        return self._post("/v1/chat/completions", messages=messages, **settings)

    def _post(self, path: str, **body: Any) -> Any:
        return self._client.ask(path, {"model": self.model, **body})


class Sglang(Dialect):
    no_thinking: ClassVar[dict[str, Any]] = {"chat_template_kwargs": {"enable_thinking": False}}
    plain_sampling: ClassVar[dict[str, Any]] = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}


def check_uncut(read: int, sent: int) -> None:
    """A server that does not count says 0. The run's notes then say that it goes unchecked."""
    if 0 < read < sent:
        raise Failure("too_long", f"The server cut the prompt: it read {read} tokens, of at least {sent}.")
