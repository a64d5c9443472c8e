"""The language model as a backend sees it: plain blocking calls that are batched, cached and counted."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter

from memsys.errors import Failure
from memsys.models import sampling
from memsys.models.cache import cache_key
from memsys.models.engine import (
    Completion,
    Engine,
    GenerateRequest,
    Likelihoods,
    LimitsScoring,
    ScoreRequest,
    Scoring,
    SupportsStream,
    TellsArchitecture,
)
from memsys.models.hub import is_address
from memsys.models.output import parse_json, without_thinking
from memsys.models.runtime import Runtime
from memsys.protocols import supports
from memsys.records import Message
from memsys.runtime import usage
from memsys.runtime.progress import count_model_inputs
from memsys.runtime.scheduler import Service
from memsys.runtime.timeouts import note_request

Result = TypeVar("Result")

# A bad request must fail in its own sample, not later in a batch that it shares with others.
_MESSAGES: TypeAdapter[tuple[Message, ...]] = TypeAdapter(Annotated[tuple[Message, ...], Field(min_length=1)])
_LIKELIHOODS, _COMPLETION = TypeAdapter(Likelihoods), TypeAdapter(Completion)
_TEXTS = TypeAdapter(tuple[str, ...])
_SAVE_EVERY_BATCHES = 2
_TEMPLATE_TOKENS = 12  # An upper bound on what a chat template adds to each message.


class LanguageModel:
    """A language model, as `context.model` gives it. Its calls block, and are batched, cached and counted.

    A call that fails raises `Failure`. Most calls take two optional keywords. `adapter` names a PEFT adapter
    to use for that call only. `setting` names the option of yours that would shorten the prompt, so that the
    error for a prompt that does not fit can suggest it.
    """

    def __init__(
        self, source: str | Engine | None, find_engine: Callable[[str], Engine], runtime: Runtime, seed: int
    ) -> None:
        """Without a `source`, it is the default model of the device."""
        self._source, self._find_engine, self._runtime, self._seed = source, find_engine, runtime, seed
        self._engine: Engine | None = None
        self._score = Service(partial(self._cached, lambda new: self.engine.score(new), _LIKELIHOODS), cost=1)
        self._generate = Service(
            partial(self._cached, lambda new: self.engine.generate(new), _COMPLETION), cost=2
        )
        self._draws = sampling.Draws()

    @property
    def name(self) -> str:
        """The model's hub id, folder or address."""
        source = self._source or self._runtime.default_model
        return source if isinstance(source, str) else source.identity(None)

    @property
    def engine(self) -> Engine:
        return self._engine or self.fetch()

    @property
    def is_fetched(self) -> bool:
        return self._engine is not None

    @property
    def is_encoder_decoder(self) -> bool:
        """Whether it is a model such as flan-t5, which takes a task as plain text and not as a chat."""
        return supports(self.engine, TellsArchitecture) and self.engine.is_encoder_decoder

    @property
    def scoring(self) -> Scoring:
        """What `score` can do. The rest fails as `unsupported`."""
        if not self._source or (isinstance(self._source, str) and not is_address(self._source)):
            return "replies"  # Known without fetching the model.
        return self.engine.scoring if supports(self.engine, LimitsScoring) else "replies"

    def fetch(self) -> Engine:
        """Find the model, without loading its weights. Otherwise that is done when it is first needed."""
        source = self._source or self.name
        self._engine = self._find_engine(source) if isinstance(source, str) else source
        return self._engine

    def fetch_adapter(self, name: str | None) -> str | None:
        """Gives the name to pass in calls, once it is known that the adapter can be had."""
        return name and self._runtime.files(name).name

    def count_tokens(self, text: str) -> int:
        """Return the length of a text in this model's tokens."""
        return self.engine.count_tokens(text)

    def room(self, messages: Sequence[Message], max_tokens: int) -> int:
        """Return how many more input tokens fit in the context window beside the messages and the output."""
        used = sum(self.count_tokens(message.content) + _TEMPLATE_TOKENS for message in messages)
        return self.engine.window - used - _TEMPLATE_TOKENS - max_tokens

    def generate(
        self,
        messages: Sequence[Message],
        max_tokens: int,
        *,
        temperature: float = 0.0,
        adapter: str | None = None,
        setting: str = "",
    ) -> str:
        """Return the model's reply, of at most `max_tokens` tokens, without any `<think>` block.

        Decoding is greedy by default. With a `temperature`, each call draws a new sample, and the run's seed
        makes the draws repeatable.
        """
        completion = self.complete(
            messages, max_tokens, temperature=temperature, adapter=adapter, setting=setting
        )
        if not completion.finished:
            usage.count("reply_cut_at_limit")
        return without_thinking(completion.text)

    def stream(self, messages: Sequence[Message], max_tokens: int, write: Callable[[str], object]) -> str:
        """Like `generate`, but uncached, and calls `write` with each new piece of the reply."""
        shown = ""

        def watch(text: str) -> None:
            nonlocal shown
            with suppress(Failure):  # It is still thinking.
                visible = without_thinking(text).rstrip("\ufffd")  # A token may end inside a character.
                if visible != shown and visible.startswith(shown) and not "<think>".startswith(visible):
                    write(visible[len(shown) :])
                    shown = visible

        request = GenerateRequest(_MESSAGES.validate_python(messages), max_tokens)
        engine = self.engine
        result = (
            engine.stream(request, watch)
            if supports(engine, SupportsStream)
            else engine.generate([request])[0]
        )
        if isinstance(result, Failure):
            raise result
        usage.spend(result.prompt_tokens, result.completion_tokens)
        if not result.finished:
            usage.count("reply_cut_at_limit")
        watch(result.text)
        return without_thinking(result.text)

    def generate_json(
        self,
        messages: Sequence[Message],
        schema: dict[str, Any],
        shape: type[Result],
        max_tokens: int,
        *,
        adapter: str | None = None,
        setting: str = "",
    ) -> Result:
        """Generate JSON that follows `schema`, and parse it as `shape`, a type that pydantic can validate."""
        completion = self.complete(messages, max_tokens, schema=schema, adapter=adapter, setting=setting)
        if not completion.finished:
            raise Failure("length_limit", f"The output was still unfinished after {max_tokens} tokens.")
        return parse_json(completion.text, shape)

    def score(
        self,
        messages: Sequence[Message],
        continuations: Sequence[str],
        *,
        adapter: str | None = None,
        setting: str = "",
    ) -> Likelihoods:
        """Return the log-probability of each continuation as the start of the assistant's reply."""
        request = ScoreRequest(
            _MESSAGES.validate_python(messages), _TEXTS.validate_python(continuations), adapter
        )
        result: Likelihoods = _call(self._score, request, setting)
        usage.spend(result.prompt_tokens + sum(result.lengths), 0)
        return result

    def complete(
        self,
        messages: Sequence[Message],
        max_tokens: int,
        *,
        schema: dict[str, Any] | None = None,
        temperature: float = 0.0,
        adapter: str | None = None,
        setting: str = "",
    ) -> Completion:
        """Like `generate`, but return the raw text with its token counts and whether it was finished."""
        request = GenerateRequest(
            _MESSAGES.validate_python(messages), max_tokens, schema, temperature, 0, adapter
        )
        if temperature:  # Greedy calls are shared between seeds.
            request = replace(request, seed=sampling.current(self._draws).next_seed(self._seed, request))
        result: Completion = _call(self._generate, request, setting)
        usage.spend(result.prompt_tokens, result.completion_tokens)
        return result

    def _cached(
        self,
        compute: Callable[[Sequence[Any]], Sequence[Result | Failure]],
        codec: TypeAdapter[Result],
        requests: Sequence[GenerateRequest | ScoreRequest],
    ) -> list[Result | Failure]:
        # The adapter enters the key by its contents, not by the folder that it happens to be in.
        keys = [cache_key(self.engine.identity(r.adapter), asdict(r) | {"adapter": None}) for r in requests]
        stored = self._runtime.cache.get(keys)
        results: dict[bytes, Result | Failure] = {key: codec.validate_json(stored[key]) for key in stored}
        by_key = dict(zip(keys, requests, strict=True))
        missing = [key for key in by_key if key not in stored]
        # In slices of like requests, each saved when done, so that an interruption loses little.
        missing.sort(key=lambda key: _likeness(by_key[key]))
        size = _SAVE_EVERY_BATCHES * self._runtime.batch_size
        for part in (missing[start : start + size] for start in range(0, len(missing), size)):
            fresh = dict(zip(part, compute([by_key[key] for key in part]), strict=True))
            # A failure may be this machine's, such as too little memory, so it is not kept.
            self._runtime.cache.put(
                {k: codec.dump_json(v) for k, v in fresh.items() if not isinstance(v, Failure)}
            )
            results |= fresh
            count_model_inputs(len(part))
        return [results[key] for key in keys]


def _likeness(request: GenerateRequest | ScoreRequest) -> tuple[object, ...]:
    """Scoring gains most from a shared prefix, and generating from a batch of equal lengths."""
    *earlier, last = request.messages
    return earlier, 0 if isinstance(request, ScoreRequest) else len(last.content), last.content


def _call(
    service: Service[Any, Result | Failure], request: GenerateRequest | ScoreRequest, setting: str
) -> Result:
    # Without its seed, which would hide an endless retry. Encoding raises on what no engine could take.
    note_request(hash(json.dumps(asdict(request) | {"seed": None}, ensure_ascii=False).encode()))
    [result] = service([request])
    if not isinstance(result, Failure):
        return result
    usage.spend(0, 0)
    hint = f" Lower {setting}." if setting and result.kind in ("too_long", "out_of_memory") else ""
    raise Failure(result.kind, result.message + hint)
