"""A reader's loss, which rewards the use of memory, and not what the options alone give away."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from memsys.models.local.padded import padded
from memsys.training.adapter import TrainableAdapter
from memsys.training.card import Pinned


class Scored(NamedTuple):
    prompt: list[int]
    replies: list[list[int]]
    """The right one first."""


class Example(NamedTuple):
    informed: Scored
    uninformed: Scored
    are_options: bool
    """Whether the replies only compete with each other. Otherwise the reader has to write one."""
    per_token: bool


class TrainableReader(TrainableAdapter):
    def __init__(
        self,
        model: Any,
        base: Pinned,
        examples: Sequence[Example],
        rank: int,
        checkpointing: bool,
        folder: Path,
    ) -> None:
        _without_dropout(model)
        super().__init__(model, base, rank, checkpointing, folder)
        if model.config.is_encoder_decoder:  # The encoder is most of the work, and this saves a quarter.
            layers = next(m for m in model.get_encoder().modules() if isinstance(m, torch.nn.ModuleList))
            layers[: len(layers) // 2].requires_grad_(False)
        self.lengths = [len(example.informed.prompt) for example in examples]
        self._examples = examples

    def forward(self, examples: Sequence[int]) -> Tensor:
        batch = [self._examples[example] for example in examples]
        informed = logprobs(self.model, [example.informed for example in batch])
        uninformed = logprobs(self.model, [example.uninformed for example in batch])
        return torch.stack([loss(*one) for one in zip(batch, informed, uninformed, strict=True)]).mean()


def loss(example: Example, informed: Sequence[Tensor], uninformed: Sequence[Tensor]) -> Tensor:
    """From the log-probabilities of each reply's tokens."""

    def merits(replies: Sequence[Tensor]) -> Tensor:
        found = torch.stack([reply.mean() if example.per_token else reply.sum() for reply in replies])
        return found.log_softmax(0) if example.are_options else found

    knowing, guessing = merits(informed), merits(uninformed)
    # Without the memory, pushing towards even odds flattens the guess but leaves the same option on top.
    # So the right option's log-probability above chance is penalised too.
    lead = (guessing.log_softmax(0)[0] + math.log(len(guessing))).relu()
    return -knowing[0] - guessing.mean() + lead


def logprobs(model: Any, texts: Sequence[Scored]) -> list[list[Tensor]]:
    """For each reply to each prompt, the log-probabilities of its tokens."""
    # Replies that differ only in their last token, as letters do, share a row.
    rows = list(dict.fromkeys((n, tuple(r[:-1])) for n, text in enumerate(texts) for r in text.replies))
    width = 1 + max(len(start) for _, start in rows)
    if is_seq2seq := model.config.is_encoder_decoder:
        tokens, mask = padded([text.prompt for text in texts], model.device)
        states = model.get_encoder()(input_ids=tokens, attention_mask=mask).last_hidden_state
        first, of_row = model.generation_config.decoder_start_token_id, [n for n, _ in rows]
        logits = model(
            encoder_outputs=BaseModelOutput(states[of_row]),
            attention_mask=mask[of_row],
            decoder_input_ids=padded([[first, *start] for _, start in rows], model.device)[0],
            use_cache=False,
        ).logits
    else:  # Padding is on the left, so that only the end needs logits.
        tokens, mask = padded([[*texts[n].prompt, *start] for n, start in rows], model.device, "left")
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)
        logits = model(
            input_ids=tokens,
            attention_mask=mask,
            position_ids=positions,
            logits_to_keep=width,
            use_cache=False,
        ).logits[:, -width:]
    by_row = dict(zip(rows, logits.float().log_softmax(-1), strict=True))

    def of(text: int, reply: list[int]) -> Tensor:
        offset = 0 if is_seq2seq else width - len(reply)
        found: Tensor = by_row[text, tuple(reply[:-1])][list(range(offset, offset + len(reply))), reply]
        return found

    return [[of(n, reply) for reply in text.replies] for n, text in enumerate(texts)]


def _without_dropout(model: torch.nn.Module) -> None:
    """Its noise would swamp the difference between the two of a pair, and is slow on a CPU."""
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
        for name in ("dropout", "attention_dropout"):
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 0.0)
