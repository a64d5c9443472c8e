"""Generates a batch token by token, each row under its own schema, limit and seed."""

import json
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from random import Random
from typing import Any, Protocol

import llguidance
import llguidance.hf
import numpy as np
import torch

from memsys.errors import Failure
from memsys.models.batching import Tokens
from memsys.models.chat import ChatFormat, is_harmony
from memsys.models.engine import Completion, GenerateRequest
from memsys.records import stable_id

# Free whitespace would let a weak model pad for ever. This is the spacing of `json.dumps`.
_JSON_STYLE: Any = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
}


def overflow() -> Failure:
    return Failure("overflow", "The model's scores are not finite. Try --dtype float32.")


class Batch(Protocol):
    """Sequences in mid-computation. `join` and `step` give a row of logits for each that they are given."""

    @property
    def room(self) -> int:
        """How many may join now."""

    @property
    def reach(self) -> int:
        """How many tokens each may have in a step."""

    def join(self, prompts: Sequence[Tokens]) -> torch.Tensor: ...

    def step(self, tokens: Sequence[Tokens]) -> torch.Tensor: ...

    def keep(self, positions: Sequence[int]) -> Sequence[int]:
        """The others leave. Gives these positions in their new order."""


class _Sequence:
    def __init__(
        self, request: GenerateRequest, matcher: llguidance.LLMatcher | None, ends: Collection[int]
    ) -> None:
        self.request = request
        self.matcher = matcher
        self.tokens: list[int] = []
        self.finished = False
        self.overflowed = False
        self._ends = ends
        self._given = 0
        self._seed = stable_id(request.seed, request.messages)

    def draw(self) -> float:
        """Seeded by the request and the place alone, so that a sample does not depend on its batch."""
        return 1 - Random(stable_id(self._seed, len(self.tokens))).random()  # 0 could take a banned token.

    def append(self, token: int) -> None:
        self.finished = token in self._ends
        if not self.finished:
            self.tokens.append(token)
            if self.matcher:
                self.matcher.consume_token(token)
                self.finished = self.matcher.is_stopped()

    def skip_forced(self, most: int) -> None:
        """Where the schema leaves no choice, the model need not be asked."""
        if self.matcher and most and self.running:
            for token in self.matcher.compute_ff_tokens()[:most]:
                if self.running:
                    self.append(token)

    def unread(self) -> list[int]:
        """The tokens since the last call."""
        start, self._given = self._given, len(self.tokens)
        return self.tokens[start:]

    @property
    def running(self) -> bool:
        return not (self.finished or self.overflowed) and len(self.tokens) < self.request.max_tokens


class Decoder:
    def __init__(self, tokenizer: Any, model: Any) -> None:
        self._tokenizer = tokenizer
        self._text = ChatFormat(tokenizer).text
        declared = model.generation_config.eos_token_id
        ends = {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])}
        if is_harmony(tokenizer):
            ends.add(tokenizer.convert_tokens_to_ids("<|end|>"))  # Another channel would follow it.
        self._ends: list[int] = sorted(ends - {None})

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        """One end token is enough, since a schema tells when its text is complete."""
        return llguidance.hf.from_tokenizer(self._tokenizer, eos_token=min(self._ends, default=None))

    def decode(
        self,
        batch: Batch,
        unread: Sequence[Tokens],
        requests: Sequence[GenerateRequest],
        lengths: Sequence[int],
        watch: Callable[[str], None] | None = None,
    ) -> list[Completion | Failure]:
        """`unread` is what the batch has yet to read of each prompt; `lengths` are the whole prompts'.

        `watch` is given the first request's text so far, after each step.
        """
        sequences = [_Sequence(request, self._matcher(request.schema), self._ends) for request in requests]
        active: list[_Sequence] = []
        joined = 0
        while active or joined < len(sequences):
            logits = [batch.step([sequence.unread() for sequence in active])] if active else []
            if joining := range(joined, min(joined + batch.room, len(sequences))):
                logits.append(batch.join([unread[number] for number in joining]))
                active += [sequences[number] for number in joining]
                joined = joining.stop
            self._choose(torch.cat(logits), active)
            for sequence in active:
                sequence.skip_forced(batch.reach - 1)
            if watch:
                watch(self._text(sequences[0].tokens))
            running = [position for position, sequence in enumerate(active) if sequence.running]
            active = [active[position] for position in batch.keep(running)]
        return [self._result(*pair) for pair in zip(sequences, lengths, strict=True)]

    def _choose(self, logits: torch.Tensor, sequences: Sequence[_Sequence]) -> None:
        """All on the device, which is then read from once."""
        is_finite = logits.amax(dim=-1).isfinite()
        if any(sequence.matcher for sequence in sequences):
            _constrain(logits, sequences)
        tokens = logits.argmax(dim=-1)
        if sampled := [position for position, one in enumerate(sequences) if one.request.temperature]:
            tokens[sampled] = _sample(logits[sampled], [sequences[position] for position in sampled])
        for sequence, token in zip(sequences, tokens.where(is_finite, -1).tolist(), strict=True):
            if token < 0:
                sequence.overflowed = True
            else:
                sequence.append(token)

    def _matcher(self, schema: dict[str, Any] | None) -> llguidance.LLMatcher | None:
        if schema is None:
            return None
        grammar = llguidance.LLMatcher.grammar_from_json_schema(json.dumps(schema), defaults=_JSON_STYLE)
        return llguidance.LLMatcher(self._vocabulary, grammar, log_level=0)

    def _result(self, sequence: _Sequence, prompt_tokens: int) -> Completion | Failure:
        if sequence.overflowed:
            return overflow()
        if sequence.matcher and sequence.matcher.is_error():
            return Failure("bad_schema", sequence.matcher.get_error().splitlines()[0])
        return Completion(self._text(sequence.tokens), prompt_tokens, len(sequence.tokens), sequence.finished)


def _constrain(logits: torch.Tensor, sequences: Sequence[_Sequence]) -> None:
    """By hand, because llguidance's own helper goes through torch.compile and needs a C++ compiler.

    The masks go to the device packed, at a bit for each token.
    """
    masks = np.full((len(sequences), -(-logits.shape[1] // 8)), 255, np.uint8)
    for row, sequence in zip(masks, sequences, strict=True):
        if sequence.matcher:
            bits = np.frombuffer(sequence.matcher.compute_bitmask(), np.uint8)[: len(row)]
            row[: len(bits)], row[len(bits) :] = bits, 0  # A model may have more logits than tokens.
    places = torch.tensor([1 << bit for bit in range(8)], dtype=torch.uint8, device=logits.device)
    is_banned = (torch.tensor(masks, device=logits.device)[:, :, None] & places) == 0
    logits.masked_fill_(is_banned.flatten(1)[:, : logits.shape[1]], -torch.inf)


def _sample(logits: torch.Tensor, sequences: Sequence[_Sequence]) -> torch.Tensor:
    """Many times as fast as torch.multinomial."""
    exact = torch.float32 if logits.device.type == "mps" else torch.float64
    settings = [(sequence.request.temperature, sequence.draw()) for sequence in sequences]
    temperatures, draws = torch.tensor(settings, dtype=exact, device=logits.device).T[:, :, None]
    sums = (logits.float() / temperatures.float()).softmax(dim=-1).cumsum(dim=-1, dtype=exact)
    return torch.searchsorted(sums, draws * sums[:, -1:]).flatten()
