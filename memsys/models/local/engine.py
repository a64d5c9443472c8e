"""The in-process engine, on transformers. A change to its results needs a new version in `on_demand`."""

import gc
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    BitsAndBytesConfig,
)

from memsys.errors import Failure, SetupError
from memsys.models.batching import Continued, halving, length_batches, prefix_groups
from memsys.models.chat import ChatFormat
from memsys.models.cpu import tune_for_cpu, tune_for_decoding
from memsys.models.engine import Completion, GenerateRequest, Likelihoods, ScoreRequest
from memsys.models.local.adapters import Adapters
from memsys.models.local.decoding import Decoder, overflow
from memsys.models.local.encoder_decoder import EncoderDecoder
from memsys.models.local.int8 import quantise
from memsys.models.local.packed import CPU_CHUNKS, GPU_CHUNKS, Packed
from memsys.models.local.padded import Padded
from memsys.models.local.placement import device_map
from memsys.models.runtime import Runtime

Request = TypeVar("Request", GenerateRequest, ScoreRequest)
Result = TypeVar("Result")

_UNSTATED_WINDOW = 2048
_RELATIVE_WINDOW = 8192  # T5's positions are relative, so it has no limit of its own.
_QUEUED_BATCHES = 2
_CHEAPER_PADDING = 8  # When packed, only a step's attention is padded, which costs far less than a token.


# flan-t5's configuration says that two matrices are tied, which are not. It loads rightly all the same.
logging.getLogger("transformers.modeling_utils").addFilter(lambda line: "NOT tie them" not in str(line.msg))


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
        self._files = runtime.files(name)
        with self._files.loading() as folder:
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        architectures = config.architectures or ["ForCausalLM"]
        generative = architectures[0].endswith(("ForCausalLM", "LMHeadModel", "ForConditionalGeneration"))
        if not generative:
            raise SetupError(f"'{name}' is a {architectures[0]}, not a language model that writes text.")
        self.is_encoder_decoder: bool = config.is_encoder_decoder
        self.chat = ChatFormat(self._tokenizer, self.is_encoder_decoder)
        unstated = _RELATIVE_WINDOW if self.is_encoder_decoder else _UNSTATED_WINDOW
        self.window: int = getattr(config.get_text_config(), "max_position_embeddings", unstated)
        self._batch_tokens = 65_536 if runtime.on_gpu else 24_576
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
        dtype = getattr(torch, self._runtime.arithmetic)
        settings = {
            "dtype": dtype,
            "device_map": device_map(self._files.folder, self._runtime),
            "trust_remote_code": False,
        }
        if self._runtime.dtype == "nf4":
            settings["quantization_config"] = BitsAndBytesConfig(
                load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
            )
        with self._files.loading() as folder:
            kind = AutoModelForSeq2SeqLM if self.is_encoder_decoder else AutoModelForCausalLM
            model = kind.from_pretrained(folder, **settings)
        if self._runtime.dtype == "int8":
            quantise(model)
        tune_for_cpu(model)
        tune_for_decoding(model)
        return model.eval()

    def unload(self) -> None:
        """Free the weights. The next call that is not cached loads them again."""
        if "model" in vars(self):
            for name in ("model", "_adapters", "runner", "_decoder"):
                vars(self).pop(name, None)
            gc.collect()
            torch.cuda.empty_cache()

    @cached_property
    def _adapters(self) -> Adapters:
        return Adapters(self.model)

    @cached_property
    def runner(self) -> Packed | Padded | EncoderDecoder:
        if self.is_encoder_decoder:
            return EncoderDecoder(self.model)
        with torch.no_grad():
            return Packed.if_exact(self.model, self._chunks) or Padded(self.model)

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
        by_adapter: dict[str | None, list[_Job[Request]]] = {}
        for job in jobs:
            if job.output_tokens < 1:
                results[job.position] = Failure("bad_request", "There is nothing to generate or score.")
            elif job.length > self.window:
                message = f"The request needs {job.length} tokens; the model's window has {self.window}."
                results[job.position] = Failure("too_long", message)
            else:
                by_adapter.setdefault(job.request.adapter, []).append(job)
        for adapter, group in by_adapter.items():
            with self._adapters.using(self._runtime.files(adapter) if adapter else None), torch.no_grad():
                for shared, batch in self._batches(group, passes * self._chunks.free):
                    computed = halving(partial(compute, shared), batch, self._release)
                    for job, result in zip(batch, computed, strict=True):
                        results[job.position] = result or self._does_not_fit(job)
        return [results[job.position] for job in jobs]

    def _batches(
        self, jobs: Sequence[_Job[Request]], overhead: int
    ) -> Iterator[tuple[int, list[_Job[Request]]]]:
        """Batches, each with the number of opening tokens that its prompts share."""
        if not isinstance(self.runner, Packed):
            max_tokens = self._batch_tokens // max(job.rows for job in jobs)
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
                _QUEUED_BATCHES * self._batch_tokens,
                _CHEAPER_PADDING * overhead,
            ):
                yield shared, [group[position] for position in batch]

    def _generate_batch(
        self, shared: int, jobs: Sequence[_Job[GenerateRequest]], watch: Callable[[str], None] | None = None
    ) -> list[Completion | Failure]:
        capacity = max(job.length for job in jobs) - shared
        size = min(len(jobs), self._runtime.batch_size, max(1, self._batch_tokens // capacity))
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
        logprobs = iter(
            self.runner.logprobs(prefix, adapter, [text for options in texts for text in options])
        )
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
        if len(failed) > 1:  # Later batches start at the smaller size.
            tokens = max(job.length for job in failed) * sum(job.rows for job in failed)
            self._batch_tokens = min(self._batch_tokens, tokens // 2)
        self.runner.forget()
        gc.collect()
        torch.cuda.empty_cache()

    def _does_not_fit(self, job: _Job[Any]) -> Failure:
        return Failure(
            "out_of_memory",
            f"One request of {job.length} tokens does not fit in the memory of {self._runtime.device}. "
            "A smaller --model or --dtype needs less.",
        )
