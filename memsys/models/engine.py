"""What a language-model engine offers: two batch calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from memsys.errors import Failure
from memsys.records import Message

Scoring = Literal["replies", "labels", "nothing"]
"""What an engine can score: any reply, only texts that pass `is_label`, or nothing."""


def is_label(text: str) -> bool:
    """Whether it can be taken for one token without asking the tokenizer."""
    return len(text) == 1 or text in ("Yes", "No", "NA")


@dataclass(frozen=True)
class GenerateRequest:
    messages: tuple[Message, ...]
    max_tokens: int
    schema: dict[str, Any] | None = None
    temperature: float = 0.0
    seed: int = 0
    adapter: str | None = None


@dataclass(frozen=True)
class ScoreRequest:
    messages: tuple[Message, ...]
    continuations: tuple[str, ...]
    adapter: str | None = None


@dataclass(frozen=True)
class Completion:
    """What `LanguageModel.complete` returns."""

    text: str
    prompt_tokens: int
    completion_tokens: int
    finished: bool = True
    """False if the model was stopped at `max_tokens`."""


@dataclass(frozen=True)
class Likelihoods:
    """What `LanguageModel.score` returns."""

    logprobs: tuple[float, ...]
    """For each continuation, the sum of its tokens' log-probabilities."""
    lengths: tuple[int, ...]
    """For each continuation, the number of its tokens."""
    prompt_tokens: int


class Engine(Protocol):
    """A request that cannot be served gets a `Failure` in its place; the others are unaffected."""

    @property
    def window(self) -> int:
        """How many tokens the prompt and the output may have together."""

    def identity(self, adapter: str | None) -> str:
        """All that a result depends on besides its request. It is part of the cache key."""

    def count_tokens(self, text: str) -> int: ...

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Completion | Failure]: ...

    def score(self, requests: Sequence[ScoreRequest]) -> list[Likelihoods | Failure]: ...


class SupportsStream(Protocol):
    def stream(self, request: GenerateRequest, watch: Callable[[str], None]) -> Completion | Failure:
        """Generate for one request, and give `watch` the text as it grows."""


class LimitsScoring(Protocol):
    scoring: Scoring


class TellsArchitecture(Protocol):
    is_encoder_decoder: bool
    """Such a model takes a task as plain text, and not as a chat."""
