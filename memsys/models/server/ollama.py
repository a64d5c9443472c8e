"""Ollama, by its own API: its OpenAI endpoint always cuts a long prompt, and keeps the repeat penalty on."""

import logging
from typing import Any, ClassVar

from memsys.errors import Failure
from memsys.models.engine import Completion
from memsys.models.server.client import Client, succeeds
from memsys.models.server.dialects import TOP_TOKENS, Dialect, Messages


def is_ollama(client: Client, model: str) -> bool:
    """`owned_by` does not tell, because Ollama puts the model's publisher there."""
    return succeeds(lambda: _entry(client, "/api/tags", model)["digest"])


class Ollama(Dialect):
    plain_sampling: ClassVar[dict[str, Any]] = {
        "top_p": 1,
        "top_k": 0,
        "min_p": 0,
        "repeat_penalty": 1,
        "presence_penalty": 0,
        "frequency_penalty": 0,
    }

    def __init__(self, client: Client, listed: dict[str, Any]) -> None:
        super().__init__(client, listed)
        self._digest = _entry(client, "/api/tags", self.model)["digest"]
        self.may_cut_prompts = not self._refuses_a_long_prompt()

    @property
    def weights(self) -> object:
        return self._digest

    def _window(self) -> int | None:
        """`/api/ps` lists only loaded models. A chat with no messages loads one."""
        given = self._client.options.window
        self._post("/api/chat", messages=[], stream=False, options={"num_ctx": given} if given else {})
        window: int | None = _entry(self._client, "/api/ps", self.model).get("context_length") or given
        if given and window != given:
            logging.getLogger("memsys").warning(
                "Ollama runs %s with a window of %s tokens, not %s.", self.model, window, given
            )
        return window

    def _refuses_a_long_prompt(self) -> bool:
        """Older versions ignore `truncate`."""
        try:
            self._native_chat([{"role": "user", "content": "a " * (self.window + 1)}], {}, max_tokens=1)
        except Failure as failure:
            return failure.kind == "too_long"
        return False

    def _reply(self, messages: Messages, schema: dict[str, Any] | None, **settings: Any) -> Completion:
        answer = self._native_chat(messages, {"format": schema} if schema else {}, **settings)
        read, written = int(answer["prompt_eval_count"]), int(answer.get("eval_count", 0))
        return Completion(answer["message"]["content"], read, written, answer["done_reason"] != "length")

    def _first_tokens(self, messages: Messages) -> tuple[list[dict[str, Any]], int]:
        fields = {"logprobs": True, "top_logprobs": TOP_TOKENS}
        answer = self._native_chat(messages, fields, max_tokens=1, temperature=0)
        tokens = answer.get("logprobs")  # There are none if the model ends its reply at once.
        return tokens[0]["top_logprobs"] if tokens else [], int(answer["prompt_eval_count"])

    def _native_chat(
        self, messages: Messages, fields: dict[str, Any], max_tokens: int, **sampling: Any
    ) -> Any:
        options = {"num_ctx": self.window, "num_predict": max_tokens} | self.plain_sampling | sampling
        off = dict.fromkeys(("stream", "think", "truncate", "shift"), False)
        return self._post("/api/chat", messages=messages, options=options, **off, **fields)


def _entry(client: Client, path: str, model: str) -> dict[str, Any]:
    return next((entry for entry in client.ask(path)["models"] if entry["name"] == model), {})
