"""Generates a batch token by token, each row under its own schema, limit and seed."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import llguidance
import llguidance.hf
import numpy as np
import torch

from memsys.errors import Failure
from memsys.models.batching import Tokens
from memsys.models.engine import Completion, GenerateRequest
from memsys.models.rows import Rows
from memsys.records import fresh_id

# Free whitespace would let a weak model pad for ever. This is the spacing of `json.dumps`.
_JSON_STYLE: Any = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
}


def overflow() -> Failure:
    return Failure("overflow", "The model's scores are not finite. Try --dtype float32.")


class _Sequence:
    def __init__(self, request: GenerateRequest, matcher: llguidance.LLMatcher | None) -> None:
        self.request = request
        self.matcher = matcher
        self.tokens: list[int] = []
        self.finished = False
        self.overflowed = False
        # Seeded by the request alone, so that a sample does not depend on its neighbours in the batch.
        self._random = torch.Generator().manual_seed(int(fresh_id(request.seed, request.messages), 16))

    def sample(self, logits: torch.Tensor) -> int:
        probabilities = torch.softmax(logits.float().cpu() / self.request.temperature, dim=-1)
        return int(torch.multinomial(probabilities, 1, generator=self._random))

    def append(self, token: int, is_end: bool) -> None:
        self.finished = is_end
        if not is_end:
            self.tokens.append(token)
            if self.matcher:
                self.matcher.consume_token(token)
                self.finished = self.matcher.is_stopped()

    @property
    def running(self) -> bool:
        return not (self.finished or self.overflowed) and len(self.tokens) < self.request.max_tokens


class Decoder:
    def __init__(self, tokenizer: Any, model: Any) -> None:
        self._tokenizer = tokenizer
        declared = model.generation_config.eos_token_id
        ends = {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])}
        self._ends: list[int] = sorted(ends - {None})

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        return llguidance.hf.from_tokenizer(self._tokenizer, eos_token=self._ends)

    def decode(
        self,
        rows: Rows,
        unread: Sequence[Tokens],
        requests: Sequence[GenerateRequest],
        lengths: Sequence[int],
        watch: Callable[[str], None] | None = None,
    ) -> list[Completion | Failure]:
        """`unread` is what each row has yet to read of its prompt; `lengths` are the whole prompts'.

        `watch` is given the first row's text so far, after each token.
        """
        sequences = [_Sequence(request, self._matcher(request.schema)) for request in requests]
        active = sequences
        logits = rows.feed(unread)
        rows.expect_many_steps()
        while True:
            for position in (~logits[:, -1].amax(dim=-1).isfinite()).nonzero().flatten().tolist():
                active[position].overflowed = True
                logits[position] = 0
            logits = self._constrain(logits[:, -1], active)
            for sequence, row, likeliest in zip(active, logits, logits.argmax(dim=-1).tolist(), strict=True):
                token = sequence.sample(row) if sequence.request.temperature else likeliest
                sequence.append(token, token in self._ends)
            if watch:
                watch(self._text(sequences[0]))
            running = [position for position, sequence in enumerate(active) if sequence.running]
            if not running:
                return [self._result(*pair) for pair in zip(sequences, lengths, strict=True)]
            if len(running) < len(active):
                rows.select(running)
                active = [active[position] for position in running]
            logits = rows.feed([sequence.tokens[-1:] for sequence in active])

    def _matcher(self, schema: dict[str, Any] | None) -> llguidance.LLMatcher | None:
        if schema is None:
            return None
        grammar = llguidance.LLMatcher.grammar_from_json_schema(json.dumps(schema), defaults=_JSON_STYLE)
        return llguidance.LLMatcher(self._vocabulary, grammar, log_level=0)

    @staticmethod
    def _constrain(logits: torch.Tensor, sequences: Sequence[_Sequence]) -> torch.Tensor:
        """By hand, because llguidance's own helper goes through torch.compile and needs a C++ compiler."""
        allowed = np.ones(logits.shape, dtype=bool)
        for row, sequence in zip(allowed, sequences, strict=True):
            if sequence.matcher:
                bits = np.frombuffer(sequence.matcher.compute_bitmask(), dtype=np.uint8)
                row[:] = np.unpackbits(bits, count=len(row), bitorder="little")
        return logits.masked_fill(torch.from_numpy(~allowed).to(logits.device), -torch.inf)

    def _result(self, sequence: _Sequence, prompt_tokens: int) -> Completion | Failure:
        if sequence.overflowed:
            return overflow()
        if sequence.matcher and sequence.matcher.is_error():
            return Failure("bad_schema", sequence.matcher.get_error().splitlines()[0])
        return Completion(self._text(sequence), prompt_tokens, len(sequence.tokens), sequence.finished)

    def _text(self, sequence: _Sequence) -> str:
        text: str = self._tokenizer.decode(
            sequence.tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return text
