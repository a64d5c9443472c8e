"""The loss of an extractor's adapter."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch

from memsys.models.local.padded import padded
from memsys.training.adapter import TrainableAdapter
from memsys.training.card import Pinned

_IGNORED = -100


class Example(NamedTuple):
    prompt: list[int]
    answer: list[int]


class TrainableLora(TrainableAdapter):
    def __init__(
        self,
        model: Any,
        base: Pinned,
        examples: Sequence[Example],
        rank: int,
        checkpointing: bool,
        folder: Path,
        top_layers: int | None = None,
    ) -> None:
        super().__init__(model, base, rank, checkpointing, folder, top_layers)
        self.lengths = [len(prompt) + len(answer) for prompt, answer in examples]
        self._mean_answer = fmean(len(answer) for _, answer in examples)
        self._examples = examples

    def forward(self, examples: Sequence[int]) -> torch.Tensor:
        """The loss is on the answers only. Padding is on the left, so that only the end needs logits."""
        batch = [self._examples[example] for example in examples]
        inputs = [[*prompt, *answer[:-1]] for prompt, answer in batch]
        tokens, mask = padded(inputs, self.model.device, "left")
        answers, is_real = padded([answer for _, answer in batch], self.model.device, "left")
        answers.masked_fill_(is_real == 0, _IGNORED)
        logits = self.model(
            input_ids=tokens,
            attention_mask=mask,
            position_ids=(mask.cumsum(dim=1) - 1).clamp(min=0),
            # As positions. A number would slice, and in half precision a CPU then copies the output layer.
            logits_to_keep=torch.arange(-answers.shape[1], 0, device=answers.device),
            use_cache=False,
        ).logits[:, -answers.shape[1] :]
        loss = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1).float(), answers.flatten(), ignore_index=_IGNORED, reduction="sum"
        )
        # Each token counts alike, also however processes share a batch: a short answer must not weigh more.
        return loss / (len(batch) * self._mean_answer)
