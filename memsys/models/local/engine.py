"""The in-process engine, on transformers. A change to its results needs a new version in `on_demand`."""

import gc
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import torch
from transformers import AutoConfig, AutoTokenizer

from memsys.errors import Failure, SetupError
from memsys.models import hardware
from memsys.models.batching import Continued, halving, length_batches, prefix_groups
from memsys.models.chat import ChatFormat
from memsys.models.engine import Completion, GenerateRequest, Likelihoods, ScoreRequest
from memsys.models.local.adapters import Adapters, InTraining
from memsys.models.local.batch_limit import BatchLimit
from memsys.models.local.decoding import Decoder, overflow
from memsys.models.local.encoder_decoder import EncoderDecoder
from memsys.models.local.hooks import float32_logits, long_positions, longrope_threshold
from memsys.models.local.loading import load, model_class
from memsys.models.local.packed import CPU_CHUNKS, GPU_CHUNKS, Packed
from memsys.models.local.padded import Padded
from memsys.models.local.self_test import choose_runner
from memsys.models.ordinary_text import SENTENCES
from memsys.models.runtime import Runtime

Request = TypeVar("Request", GenerateRequest, ScoreRequest)
Result = TypeVar("Result")

_UNSTATED_WINDOW = 2048
_RELATIVE_WINDOW = 8192  # T5's positions are relative, so it has no limit of its own.
_QUEUED_BATCHES = 2
_CHEAPER_PADDING = 8  # When packed, only a step's attention is padded, which costs far less than a token.
_CPU_BATCH_TOKENS = 24_576
_GPU_BATCH_TOKENS = 262_144


@dataclass(frozen=True)
class _Job(Generic[Request]):
    position: int
    request: Request
    prompt: list[int]
    output_tokens: int
    rows: int = 1

    @property
    def length(self) -> int:
        return len(self.prompt) + self.output_tokens


class LocalEngine:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self._runtime = runtime
        self._files = runtime.files(name, partial(model_class, name))
        with self._files.loading() as folder:
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._config = config.to_dict()
        model_class(name, self._config)
        self.is_encoder_decoder: bool = config.is_encoder_decoder
        self.chat = ChatFormat(self._tokenizer, self.is_encoder_decoder)
        unstated = _RELATIVE_WINDOW if self.is_encoder_decoder else _UNSTATED_WINDOW
        self.window: int = getattr(config.get_text_config(), "max_position_embeddings", unstated)
        self._longrope_threshold = longrope_threshold(config)
        self._chunks = GPU_CHUNKS if runtime.on_gpu else CPU_CHUNKS

    def count_tokens(self, text: str) -> int:
        return len(self.chat.tokens(text))

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Completion | Failure]:
        if self.is_encoder_decoder and any(request.schema for request in requests):
            raise SetupError(
                f"'{self._files.name}' is an encoder-decoder, which cannot write a backend's JSON. "
                "Name it as --reader, and another model as --model."
            )
        jobs = [_Job(i, r, self.chat.prompt(r.messages), r.max_tokens) for i, r in enumerate(requests)]
        typical_steps = max((request.max_tokens for request in requests), default=0) // 12
        return self._run(jobs, self._generate_batch, passes=1 + typical_steps)

    def stream(self, request: GenerateRequest, watch: Callable[[str], None]) -> Completion | Failure:
        job = _Job(0, request, self.chat.prompt(request.messages), request.max_tokens)
        return self._run([job], partial(self._generate_batch, watch=watch), passes=1)[0]

    def score(self, requests: Sequence[ScoreRequest]) -> list[Likelihoods | Failure]:
        jobs = []
        for position, request in enumerate(requests):
            continuations = [self.chat.tokens(text) for text in request.continuations]
            longest = max(map(len, continuations), default=0)
            rows = len({tuple(tokens[:-1]) for tokens in continuations})
            jobs.append(_Job(position, request, self.chat.prompt(request.messages), longest, rows))
        return self._run(jobs, self._score_batch, passes=2)

    @cached_property
    def model(self) -> Any:
        """Loaded late: a run that finds all its calls in the cache needs no weights."""
        return load(self._files, self._config, self._runtime)

    @contextmanager
    def validating(self, peft_model: Any) -> Iterator[None]:
        """Inside the block, a request that names an adapter gets the one that is being trained on `model`."""
        self._adapters = InTraining(peft_model.eval())
        try:
            yield
        finally:
            self._free_memory()  # Which also drops prefixes that the next step of training outdates.

    def unload(self) -> None:
        """Free the weights. The next call that is not cached loads them again."""
        if "model" in vars(self):
            for name in ("model", "_adapters", "runner", "_decoder", "_limit"):
                vars(self).pop(name, None)
            gc.collect()
            torch.cuda.empty_cache()

    @cached_property
    def _adapters(self) -> Adapters | InTraining:
        return Adapters(self.model)

    @cached_property
    def runner(self) -> Packed | Padded | EncoderDecoder:
        if self.is_encoder_decoder:
            return EncoderDecoder(self.model)
        return choose_runner(
            self._files.name, self.model, self._chunks, self.chat.tokens(" ".join(SENTENCES))
        )

    @cached_property
    def _limit(self) -> BatchLimit:
        most = _GPU_BATCH_TOKENS if self._runtime.on_gpu else _CPU_BATCH_TOKENS
        return BatchLimit(self.model, hardware.free_bytes(self._runtime.device), most)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._tokenizer, self.model)

    def _run(
        self,
        jobs: Sequence[_Job[Request]],
        compute: Callable[[int, Sequence[_Job[Request]]], Sequence[Result | Failure]],
        passes: int,
    ) -> list[Result | Failure]:
        results: dict[int, Result | Failure] = {}
        groups: dict[tuple[str | None, bool], list[_Job[Request]]] = {}
        for job in jobs:
            if job.output_tokens < 1:
                results[job.position] = Failure("bad_request", "There is nothing to generate or score.")
            elif job.length > self.window:
                message = f"The request needs {job.length} tokens; the model's window has {self.window}."
                results[job.position] = Failure("too_long", message)
            else:
                is_long = job.length > (self._longrope_threshold or self.window)
                groups.setdefault((job.request.adapter, is_long), []).append(job)
        for (adapter, is_long), group in groups.items():
            files = self._runtime.files(adapter) if adapter else None
            with self._adapters.using(files), self._positions(is_long), torch.no_grad():
                for shared, batch in self._batches(group, passes * self._chunks.free):
                    computed = halving(partial(compute, shared), batch, self._release)
                    self._limit.recover()
                    for job, result in zip(batch, computed, strict=True):
                        results[job.position] = result or self._does_not_fit(job)
        return [results[job.position] for job in jobs]

    def _positions(self, is_long: bool) -> AbstractContextManager[None]:
        threshold = self._longrope_threshold
        return long_positions(self.model, threshold) if threshold and is_long else nullcontext()

    def _batches(
        self, jobs: Sequence[_Job[Request]], overhead: int
    ) -> Iterator[tuple[int, list[_Job[Request]]]]:
        """Batches, each with the number of opening tokens that its prompts share."""
        if not isinstance(self.runner, Packed):
            max_tokens = self._limit.tokens // max(job.rows for job in jobs)
            lengths = [job.length for job in jobs]
            for batch in length_batches(lengths, self._runtime.batch_size, max_tokens, overhead):
                yield 0, [jobs[position] for position in batch]
            return
        # The last token is never shared: its logits start the output. Equal prompts are read once anyway.
        alike: dict[tuple[int, ...], list[_Job[Request]]] = {}
        for job in jobs:
            alike.setdefault(tuple(job.prompt[:-1]), []).append(job)
        prompts = list(alike)
        for shared, positions in prefix_groups(prompts, overhead):
            group = [job for position in positions for job in alike[prompts[position]]]
            if isinstance(group[0].request, ScoreRequest):  # However many they are, they take one slot.
                yield shared, group
                continue
            for batch in length_batches(
                [job.length - shared for job in group],
                _QUEUED_BATCHES * self._runtime.batch_size,
                _QUEUED_BATCHES * self._limit.tokens,
                _CHEAPER_PADDING * overhead,
            ):
                yield shared, [group[position] for position in batch]

    def _generate_batch(
        self, shared: int, jobs: Sequence[_Job[GenerateRequest]], watch: Callable[[str], None] | None = None
    ) -> list[Completion | Failure]:
        capacity = max(job.length for job in jobs) - shared
        size = min(len(jobs), self._runtime.batch_size, max(1, self._limit.tokens // capacity))
        return self._decoder.decode(
            self.runner.batch(jobs[0].prompt[:shared], jobs[0].request.adapter, size, capacity),
            [job.prompt[shared:] for job in jobs],
            [job.request for job in jobs],
            [len(job.prompt) for job in jobs],
            watch,
        )

    def _score_batch(self, shared: int, jobs: Sequence[_Job[ScoreRequest]]) -> list[Likelihoods | Failure]:
        texts = [
            [Continued(job.prompt[shared:], self.chat.tokens(text)) for text in job.request.continuations]
            for job in jobs
        ]
        prefix, adapter = jobs[0].prompt[:shared], jobs[0].request.adapter
        every = [text for options in texts for text in options]
        with float32_logits(self.model, {token for text in every for token in text.continuation}):
            logprobs = iter(self.runner.logprobs(prefix, adapter, every))
        results: list[Likelihoods | Failure] = []
        for job, options in zip(jobs, texts, strict=True):
            sums, lengths = (
                tuple(next(logprobs) for _ in options),
                tuple(len(text.continuation) for text in options),
            )
            is_finite = all(map(math.isfinite, sums))
            results.append(Likelihoods(sums, lengths, len(job.prompt)) if is_finite else overflow())
        return results

    def _release(self, failed: Sequence[_Job[Any]]) -> None:
        if len(failed) > 1:
            self._limit.lower(max(job.length for job in failed) * sum(job.rows for job in failed))
        self._free_memory()

    def _free_memory(self) -> None:
        if "runner" in vars(self):
            self.runner.forget()
        gc.collect()
        torch.cuda.empty_cache()

    def _does_not_fit(self, job: _Job[Any]) -> Failure:
        return Failure(
            "out_of_memory",
            f"One request of {job.length} tokens does not fit in the memory of {self._runtime.device}. "
            "A smaller --model or --dtype needs less.",
        )
