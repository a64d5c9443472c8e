"""The in-process engine, on transformers."""

import gc
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

from memsys.errors import Failure, InputError
from memsys.models.adapters import Adapters
from memsys.models.batching import halving, length_batches, prefix_groups
from memsys.models.chat import ChatFormat
from memsys.models.cpu import tune_for_cpu
from memsys.models.decoding import Decoder, overflow
from memsys.models.engine import Completion, GenerateRequest, Likelihoods, ScoreRequest
from memsys.models.placement import device_map
from memsys.models.rows import Prefixes, Rows
from memsys.models.runtime import Runtime

Request = TypeVar("Request", GenerateRequest, ScoreRequest)
Result = TypeVar("Result")

_VERSION = 1  # Raise it when a change here alters results, so that cached ones are not reused.
_UNSTATED_WINDOW = 2048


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
        if config.is_encoder_decoder or not generative:
            raise InputError(f"'{name}' is a {architectures[0]}, not a decoder-only language model.")
        self._config = config.get_text_config()
        self.chat = ChatFormat(self._tokenizer)
        self.window: int = getattr(self._config, "max_position_embeddings", _UNSTATED_WINDOW)
        self._batch_tokens = 65_536 if runtime.on_gpu else 24_576
        # One forward pass takes about as long as this many tokens, however few it is given.
        self._pass_tokens = 256 if runtime.on_gpu else 32

    def identity(self, adapter: str | None) -> str:
        tuned = self._runtime.files(adapter).revision if adapter else ""
        device_kind = self._runtime.device.partition(":")[0]
        return f"local {_VERSION} {self._files.revision} {tuned} {self._runtime.dtype} {device_kind}"

    def count_tokens(self, text: str) -> int:
        return len(self.chat.tokens(text))

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Completion | Failure]:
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
        return self._run(jobs, self._score_batch, passes=3)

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
            model = AutoModelForCausalLM.from_pretrained(folder, **settings)
        tune_for_cpu(model)
        return model.eval()

    def unload(self) -> None:
        """Free the weights. The next call that is not cached loads them again."""
        if "model" in vars(self):
            for name in ("model", "_adapters", "_prefixes", "_decoder"):
                vars(self).pop(name, None)
            gc.collect()
            torch.cuda.empty_cache()

    @cached_property
    def _adapters(self) -> Adapters:
        return Adapters(self.model)

    @cached_property
    def _prefixes(self) -> Prefixes:
        return Prefixes(self.model)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._tokenizer, self.model)

    @cached_property
    def _shares_prefixes(self) -> bool:
        """Sharing leaves padding inside a row, which a sliding window or a recurrent layer would count."""
        if layer_types := getattr(self._config, "layer_types", None):
            return set(layer_types) == {"full_attention"}
        local_attention = ("sliding_window", "attention_chunk_size", "window_size")
        stateful = getattr(self.model, "_is_stateful", False)
        return not stateful and not any(getattr(self._config, name, None) for name in local_attention)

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
                for shared, batch in self._batches(group, passes * self._pass_tokens):
                    computed = halving(partial(compute, shared), batch, self._release)
                    for job, result in zip(batch, computed, strict=True):
                        results[job.position] = result or self._does_not_fit(job)
        return [results[job.position] for job in jobs]

    def _batches(
        self, jobs: Sequence[_Job[Request]], overhead: int
    ) -> Iterator[tuple[int, list[_Job[Request]]]]:
        """Batches, each with the number of opening tokens that its prompts share."""
        # The last token is never shared: its logits start the output.
        prompts = [job.prompt[:-1] if self._shares_prefixes else [] for job in jobs]
        for shared, positions in prefix_groups(prompts, overhead):
            group = [jobs[position] for position in positions]
            max_tokens = self._batch_tokens // max(job.rows for job in group)
            lengths = [job.length for job in group]
            for batch in length_batches(lengths, self._runtime.batch_size, max_tokens, overhead):
                yield shared, [group[position] for position in batch]

    def _start(self, shared: int, jobs: Sequence[_Job[Request]]) -> Rows:
        return self._prefixes.start(jobs[0].prompt[:shared], jobs[0].request.adapter, len(jobs))

    def _generate_batch(
        self, shared: int, jobs: Sequence[_Job[GenerateRequest]], watch: Callable[[str], None] | None = None
    ) -> list[Completion | Failure]:
        return self._decoder.decode(
            self._start(shared, jobs),
            [job.prompt[shared:] for job in jobs],
            [job.request for job in jobs],
            [len(job.prompt) for job in jobs],
            watch,
        )

    def _score_batch(self, shared: int, jobs: Sequence[_Job[ScoreRequest]]) -> list[Likelihoods | Failure]:
        """Read each prompt once, then fork it. Continuations that differ only in their last token, such
        as a judge's labels, need the same logits and share a row."""
        rows = self._start(shared, jobs)
        unread = [job.prompt[shared:] for job in jobs]
        wanted = [
            (i, self.chat.tokens(text)) for i, job in enumerate(jobs) for text in job.request.continuations
        ]
        forks = list(dict.fromkeys((owner, tuple(tokens[:-1])) for owner, tokens in wanted))
        if len(forks) > len(jobs) and self._shares_prefixes and max(map(len, unread)) > 1:
            rows.feed([tokens[:-1] for tokens in unread])
            unread = [tokens[-1:] for tokens in unread]
        rows.select([owner for owner, _ in forks])
        keep = max(job.output_tokens for job in jobs)
        fed = rows.feed([[*unread[owner], *stem] for owner, stem in forks], keep)
        logits = dict(zip(forks, fed, strict=True))
        scored: list[list[tuple[float, int]]] = [[] for _ in jobs]
        for owner, tokens in wanted:
            logprobs = logits[owner, tuple(tokens[:-1])][keep - len(tokens) :].float().log_softmax(dim=-1)
            scored[owner].append((float(logprobs[list(range(len(tokens))), tokens].sum()), len(tokens)))
        results: list[Likelihoods | Failure] = []
        for job, pairs in zip(jobs, scored, strict=True):
            sums, lengths = zip(*pairs, strict=True)
            if all(map(math.isfinite, sums)):
                results.append(Likelihoods(sums, lengths, len(job.prompt)))
            else:
                results.append(overflow())
        return results

    def _release(self, failed: Sequence[_Job[Any]]) -> None:
        if len(failed) > 1:  # Later batches start at the smaller size.
            tokens = max(job.length for job in failed) * sum(job.rows for job in failed)
            self._batch_tokens = min(self._batch_tokens, tokens // 2)
        self._prefixes.clear()
        gc.collect()
        torch.cuda.empty_cache()

    def _does_not_fit(self, job: _Job[Any]) -> Failure:
        return Failure(
            "out_of_memory",
            f"One request of {job.length} tokens does not fit in the memory of {self._runtime.device}. "
            "A smaller --model or --dtype needs less.",
        )
