"""Runs a model such as T5: the encoder reads the prompt once, and the decoder writes or scores the reply."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from memsys.models.batching import Continued, Tokens
from memsys.models.local.padded import cache_argument, padded, summed

_ENCODED_AT_ONCE = 2048  # Tokens. T5's attention holds a score for each pair of tokens in a row.


class EncoderDecoder:
    def __init__(self, model: Any) -> None:
        self._model = model

    def batch(self, prefix: Tokens, adapter: str | None, size: int, capacity: int) -> "EncoderDecoderBatch":
        return EncoderDecoderBatch(self._model, size)

    def logprobs(self, prefix: Tokens, adapter: str | None, texts: Sequence[Continued]) -> list[float]:
        model = self._model
        rows = {prompt: row for row, prompt in enumerate(dict.fromkeys(tuple(one.prompt) for one in texts))}
        states, mask = _encoded(model, list(rows))
        of_text = [rows[tuple(text.prompt)] for text in texts]
        # The decoder is causal, so padding at the end changes nothing before it.
        given, _ = padded([[_start(model), *text.continuation[:-1]] for text in texts], model.device)
        logits = model(
            encoder_outputs=BaseModelOutput(states[of_text]),
            attention_mask=mask[of_text],
            decoder_input_ids=given,
            use_cache=False,
        ).logits
        return summed(logits, [text.continuation for text in texts])

    def forget(self) -> None:
        pass


class EncoderDecoderBatch:
    """All sequences join at once, and step by one token."""

    reach = 1

    def __init__(self, model: Any, size: int) -> None:
        self._model, self._size = model, size
        self._cache: Any = None
        self._cache_name = cache_argument(model)
        self._states = self._mask = torch.zeros(0)

    @property
    def room(self) -> int:
        return 0 if len(self._mask) else self._size

    def join(self, prompts: Sequence[Tokens]) -> Tensor:
        self._states, self._mask = _encoded(self._model, prompts)
        return self.step([[_start(self._model)]] * len(prompts))

    def step(self, tokens: Sequence[Tokens]) -> Tensor:
        output = self._model(
            encoder_outputs=BaseModelOutput(self._states),
            attention_mask=self._mask,
            decoder_input_ids=torch.tensor(tokens, device=self._model.device),
            use_cache=True,
            **{self._cache_name: self._cache},
        )
        self._cache = getattr(output, self._cache_name)
        logits: Tensor = output.logits[:, -1]
        return logits

    def keep(self, positions: Sequence[int]) -> Sequence[int]:
        if len(positions) < len(self._mask):
            self._states, self._mask = self._states[list(positions)], self._mask[list(positions)]
            if positions:
                self._cache.reorder_cache(torch.tensor(positions, device=self._mask.device))
            else:
                self._cache = None
        return positions


def _start(model: Any) -> int:
    return int(model.generation_config.decoder_start_token_id)


def _encoded(model: Any, prompts: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
    tokens, mask = padded(prompts, model.device)
    size = max(1, _ENCODED_AT_ONCE // tokens.shape[1])
    states: list[Tensor] = []
    for first in range(0, len(prompts), size):
        part = slice(first, first + size), slice(max(map(len, prompts[first : first + size])))
        states += model.get_encoder()(input_ids=tokens[part], attention_mask=mask[part]).last_hidden_state
    return pad_sequence(states, batch_first=True), mask
