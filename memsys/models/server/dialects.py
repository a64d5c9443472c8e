"""What the protocol leaves out, and each server does in its own way: tokens, the window and scoring."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from memsys.errors import Failure, SetupError
from memsys.io.text import utf8_size
from memsys.models.engine import Likelihoods
from memsys.models.server.client import Client

Messages = list[dict[str, str]]

_BYTES_PER_TOKEN = 3  # Too few for English, so that an estimate errs towards more tokens.
_TOP_TOKENS = 20
_UNLISTED = -100.0


class Dialect:
    """The protocol alone, as Ollama speaks it."""

    method = (
        "Token budgets are estimated from bytes. A judge's labels are read from the likeliest "
        f"{_TOP_TOKENS} first tokens."
    )
    no_thinking: ClassVar[dict[str, Any]] = {"reasoning_effort": "none"}
    plain_sampling: ClassVar[dict[str, Any]] = {"top_p": 1}
    """In place of the server's own defaults, so that it samples as the in-process engine does."""
    cuts_long_prompts = True

    def __init__(self, client: Client, listed: dict[str, Any]) -> None:
        self._client, self._listed = client, listed
        self.model: str = listed["id"]

    @property
    def weights(self) -> object:
        """Whatever the server tells that changes with them."""
        return self._listed.get("created")

    def window(self) -> int | None:
        return None

    def count_tokens(self, text: str) -> int:
        return math.ceil(utf8_size(text) / _BYTES_PER_TOKEN)

    def chat(self, messages: Messages, **settings: Any) -> Any:
        body = {
            "model": self.model,
            "messages": messages,
            **self.no_thinking,
            **self.plain_sampling,
            **settings,
        }
        return self._client.ask("/v1/chat/completions", body)

    def score(self, messages: Messages, continuations: Sequence[str]) -> Likelihoods:
        if not all(len(text) == 1 or text in ("Yes", "No", "NA") for text in continuations):
            raise SetupError(
                f"The server at {self._client.root} cannot score given replies, which a choice among options "
                "needs. vLLM, llama.cpp and a model in this process can."
            )
        answer = self.chat(messages, max_tokens=1, temperature=0, logprobs=True, top_logprobs=_TOP_TOKENS)
        if not (tokens := (answer["choices"][0].get("logprobs") or {}).get("content")):
            raise SetupError(
                f"The server at {self._client.root} gives no log-probabilities, so it cannot judge."
            )
        found = {entry["token"]: float(entry["logprob"]) for entry in tokens[0]["top_logprobs"]}
        logprobs = tuple(found.get(text, _UNLISTED) for text in continuations)
        return Likelihoods(logprobs, (1,) * len(logprobs), answer["usage"]["prompt_tokens"])


class _Tokenizing(Dialect, ABC):
    no_thinking: ClassVar[dict[str, Any]] = {"chat_template_kwargs": {"enable_thinking": False}}
    cuts_long_prompts = False

    def count_tokens(self, text: str) -> int:
        return len(self._tokens(text))

    def score(self, messages: Messages, continuations: Sequence[str]) -> Likelihoods:
        prompt, wanted = self._prompt(messages), list(map(self._tokens, continuations))
        logprobs = tuple(sum(self._logprobs(prompt, tokens)) if tokens else 0.0 for tokens in wanted)
        return Likelihoods(logprobs, tuple(map(len, wanted)), len(prompt))

    def _post(self, path: str, **body: Any) -> Any:
        return self._client.ask(path, {"model": self.model, **body})

    @abstractmethod
    def _tokens(self, text: str) -> list[int]: ...

    @abstractmethod
    def _prompt(self, messages: Messages) -> list[int]: ...

    @abstractmethod
    def _logprobs(self, prompt: list[int], tokens: list[int]) -> list[float]: ...


class Vllm(_Tokenizing):
    method = "Replies are scored by vLLM's prompt_logprobs."
    plain_sampling: ClassVar[dict[str, Any]] = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}

    @property
    def weights(self) -> object:
        return self._listed.get("root")  # Its `created` is the time of the request.

    def window(self) -> int | None:
        return self._listed.get("max_model_len")

    def _tokens(self, text: str) -> list[int]:
        return list(self._post("/tokenize", prompt=text, add_special_tokens=False)["tokens"])

    def _prompt(self, messages: Messages) -> list[int]:
        return list(self._post("/tokenize", messages=messages, **self.no_thinking)["tokens"])

    def _logprobs(self, prompt: list[int], tokens: list[int]) -> list[float]:
        answer = self._post("/v1/completions", prompt=prompt + tokens, max_tokens=1, prompt_logprobs=1)
        places = answer["choices"][0]["prompt_logprobs"][len(prompt) :]
        return [place[str(token)]["logprob"] for place, token in zip(places, tokens, strict=True)]


class LlamaCpp(_Tokenizing):
    method = "Replies are scored by having llama.cpp write them under a grammar."
    plain_sampling: ClassVar[dict[str, Any]] = {"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1}

    @property
    def weights(self) -> object:
        return [(self._listed.get("meta") or {}).get(key) for key in ("n_params", "size")]

    def window(self) -> int | None:
        """Of one slot."""
        return int(self._client.ask("/props")["default_generation_settings"]["n_ctx"]) or None

    def score(self, messages: Messages, continuations: Sequence[str]) -> Likelihoods:
        for text in (text for text in continuations if not text.isascii()):
            pieces = self._post("/tokenize", content=text, parse_special=False, with_pieces=True)["tokens"]
            if not all(
                isinstance(token["piece"], str) for token in pieces
            ):  # Forcing one crashes the server.
                raise Failure("unscorable", "llama.cpp cannot score a token that ends inside a character.")
        return super().score(messages, continuations)

    def _tokens(self, text: str) -> list[int]:
        return list(self._post("/tokenize", content=text, parse_special=False)["tokens"])

    def _prompt(self, messages: Messages) -> list[int]:
        text = self._post("/apply-template", messages=messages, **self.no_thinking)["prompt"]
        return list(self._post("/tokenize", content=text, add_special=True)["tokens"])

    def _logprobs(self, prompt: list[int], tokens: list[int]) -> list[float]:
        """It gives no probabilities for a prompt, but those of its output ignore the grammar."""
        grammar = "root ::= " + " ".join(f"<[{token}]>" for token in tokens)
        settings = {"grammar": grammar, "n_predict": len(tokens), "n_probs": 1, "temperature": 0}
        written = self._post("/completion", prompt=prompt, **settings).get("completion_probabilities", [])
        if [entry["id"] for entry in written] != tokens:
            raise Failure("unscorable", "llama.cpp stopped before the reply's end. Is its window full?")
        return [entry["logprob"] for entry in written]


BY_OWNER: dict[str, type[Dialect]] = {"vllm": Vllm, "llamacpp": LlamaCpp}
