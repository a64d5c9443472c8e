"""vLLM and llama.cpp, which offer their tokenizer and can score any reply."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from memsys.errors import Failure
from memsys.models.engine import Likelihoods, Scoring
from memsys.models.server.client import succeeds
from memsys.models.server.dialects import TOP_TOKENS, TRIAL, Dialect, Messages, check_uncut


class _Tokenizing(Dialect, ABC):
    no_thinking: ClassVar[dict[str, Any]] = {"chat_template_kwargs": {"enable_thinking": False}}
    counts_exactly = True
    may_cut_prompts = False

    def count_tokens(self, text: str) -> int:
        return len(self._tokens(text))

    def try_scoring(self) -> Scoring:
        return "replies" if succeeds(lambda: self.score(TRIAL, ["Yes, it is."])) else "nothing"

    def score(self, messages: Messages, continuations: Sequence[str]) -> Likelihoods:
        prompt, wanted = self._prompt(messages), list(map(self._tokens, continuations))
        return Likelihoods(tuple(self._totals(prompt, wanted)), tuple(map(len, wanted)), len(prompt))

    def _totals(self, prompt: list[int], wanted: list[list[int]]) -> list[float]:
        return [sum(self._logprobs(prompt, tokens)) if tokens else 0.0 for tokens in wanted]

    @abstractmethod
    def _tokens(self, text: str) -> list[int]: ...

    @abstractmethod
    def _prompt(self, messages: Messages) -> list[int]: ...

    @abstractmethod
    def _logprobs(self, prompt: list[int], tokens: list[int]) -> list[float]: ...


class Vllm(_Tokenizing):
    method = "Replies are scored by vLLM's prompt_logprobs, and one-token labels by its logprob_token_ids."
    plain_sampling: ClassVar[dict[str, Any]] = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}
    _takes_token_ids = False

    def try_scoring(self) -> Scoring:
        self._takes_token_ids = succeeds(lambda: self._next(self._prompt(TRIAL), self._tokens("Yes")))
        return super().try_scoring()

    def _fewest_tokens(self, messages: Messages) -> int:
        """Without the template, which `/tokenize` need not apply just as the chat endpoint does."""
        return self.count_tokens("\n".join(message["content"].strip() for message in messages))

    def _tokens(self, text: str) -> list[int]:
        return list(self._post("/tokenize", prompt=text, add_special_tokens=False)["tokens"])

    def _prompt(self, messages: Messages) -> list[int]:
        return list(self._post("/tokenize", messages=messages, **self.no_thinking)["tokens"])

    def _totals(self, prompt: list[int], wanted: list[list[int]]) -> list[float]:
        """`prompt_logprobs` bypasses the prefix cache, so each use of it costs a whole prefill."""
        labels = [tokens[0] for tokens in wanted if len(tokens) == 1]
        found = self._next(prompt, labels) if labels and self._takes_token_ids else {}
        totals = []
        for tokens in wanted:
            if len(tokens) == 1 and tokens[0] in found:
                totals.append(found[tokens[0]])
            else:
                totals += super()._totals(prompt, [tokens])
        return totals

    def _next(self, prompt: list[int], labels: list[int]) -> dict[int, float]:
        """By token id. A vLLM without `logprob_token_ids` lists the likeliest, and so may miss a label."""
        choice = self._complete(
            prompt,
            logprobs=TOP_TOKENS,
            logprob_token_ids=list(dict.fromkeys(labels))[:TOP_TOKENS],
            return_tokens_as_token_ids=True,
        )
        listed = choice["logprobs"]["top_logprobs"][0]
        return {int(name.removeprefix("token_id:")): float(logprob) for name, logprob in listed.items()}

    def _logprobs(self, prompt: list[int], tokens: list[int]) -> list[float]:
        places = self._complete(prompt + tokens, prompt_logprobs=1)["prompt_logprobs"][len(prompt) :]
        return [place[str(token)]["logprob"] for place, token in zip(places, tokens, strict=True)]

    def _complete(self, prompt: list[int], **settings: Any) -> Any:
        settings |= self.plain_sampling
        answer = self._post("/v1/completions", prompt=prompt, max_tokens=1, temperature=1, **settings)
        check_uncut(answer["usage"]["prompt_tokens"], len(prompt))
        return answer["choices"][0]


class LlamaCpp(_Tokenizing):
    method = "Replies are scored by having llama.cpp write them under a grammar."
    plain_sampling: ClassVar[dict[str, Any]] = {"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1}

    @property
    def weights(self) -> object:
        return [(self._listed.get("meta") or {}).get(key) for key in ("n_params", "size")]

    def score(self, messages: Messages, continuations: Sequence[str]) -> Likelihoods:
        for text in (text for text in continuations if not text.isascii()):
            pieces = self._post("/tokenize", content=text, parse_special=False, with_pieces=True)["tokens"]
            # Forcing one crashes the server.
            if not all(isinstance(token["piece"], str) for token in pieces):
                raise Failure("unscorable", "llama.cpp cannot score a token that ends inside a character.")
        return super().score(messages, continuations)

    def _window(self) -> int | None:
        """Of one slot."""
        given = self._client.options.window
        return given or int(self._client.ask("/props")["default_generation_settings"]["n_ctx"])

    def _fewest_tokens(self, messages: Messages) -> int:
        return len(self._prompt(messages))

    def _tokens(self, text: str) -> list[int]:
        return list(self._post("/tokenize", content=text, parse_special=False)["tokens"])

    def _prompt(self, messages: Messages) -> list[int]:
        text = self._post("/apply-template", messages=messages, **self.no_thinking)["prompt"]
        return list(self._post("/tokenize", content=text, add_special=True)["tokens"])

    def _logprobs(self, prompt: list[int], tokens: list[int]) -> list[float]:
        """It gives no probabilities for a prompt, but those of its output ignore the grammar."""
        grammar = "root ::= " + " ".join(f"<[{token}]>" for token in tokens)
        settings = {"grammar": grammar, "n_predict": len(tokens), "n_probs": 1, "temperature": 0}
        answer = self._post("/completion", prompt=prompt, **settings)
        check_uncut(answer["tokens_evaluated"], len(prompt))
        written = answer.get("completion_probabilities", [])
        if [entry["id"] for entry in written] != tokens:
            raise Failure("unscorable", "llama.cpp stopped before the reply's end. Is its window full?")
        return [entry["logprob"] for entry in written]
