"""Generation after shared instructions, against transformers' `generate` and `generate_batch`."""

from collections.abc import Sequence
from operator import eq
from statistics import fmean
from typing import Any

import torch

from memsys.models.engine import GenerateRequest

from .continuous import generate_batch
from .meter import PADDING, Measured, in_own_process, measure
from .models import new_engine, plain_model

# These few show the rates. All the dialogues would take the script past its 20 minutes.
ALONE, BATCH = 4, 16
# Of `generate_batch`. On a CPU it took nearly twice as long with 8 or 32 requests at once.
PASS_TOKENS, AT_ONCE = 256, 4
LEAST_SAME = 0.9  # Rounding may flip a near tie, and the rest of that text then differs.


def memsys(name: str, requests: Sequence[GenerateRequest]) -> Measured:
    engine = new_engine(name)
    return measure(
        _endless(engine.model, engine.chat), lambda: [one.text for one in engine.generate(requests)]
    )


def one_at_a_time(name: str, requests: Sequence[GenerateRequest]) -> Measured:
    return _generate(name, [[request] for request in requests[:ALONE]])


def batched(name: str, requests: Sequence[GenerateRequest]) -> Measured:
    return _generate(name, [requests[:BATCH]])


def continuous(name: str, requests: Sequence[GenerateRequest]) -> Measured:
    chat = new_engine(name).chat
    model, prompts = (
        _endless(plain_model(name), chat),
        [chat.prompt(one.messages) for one in requests[:BATCH]],
    )
    length = requests[0].max_tokens
    return measure(
        model, lambda: list(map(chat.text, generate_batch(model, prompts, length, PASS_TOKENS, AT_ONCE)))
    )


def _generate(name: str, batches: Sequence[Sequence[GenerateRequest]]) -> Measured:
    chat = new_engine(name).chat
    model = _endless(plain_model(name), chat)

    def texts(batch: Sequence[GenerateRequest]) -> list[str]:
        prompts = [chat.prompt(request.messages) for request in batch]
        width = max(map(len, prompts))
        output = model.generate(
            torch.tensor([[PADDING] * (width - len(prompt)) + prompt for prompt in prompts]),
            attention_mask=torch.tensor([[0] * (width - len(one)) + [1] * len(one) for one in prompts]),
            max_new_tokens=batch[0].max_tokens,
            do_sample=False,
            repetition_penalty=1.0,
            pad_token_id=PADDING,
        )
        return [chat.text(row) for row in output[:, width:].tolist()]

    return measure(model, lambda: [text for batch in batches for text in texts(batch)])


def _endless(model: Any, chat: Any) -> Any:
    """It may not stop, so that every side writes the full number of tokens."""
    ends = torch.tensor([PADDING, *chat.reply("")])
    model.get_output_embeddings().register_forward_hook(
        lambda _, __, logits: logits.index_fill_(-1, ends, -1e9)
    )
    return model


def share_the_same(first: Sequence[str], second: Sequence[str]) -> float:
    return fmean(map(eq, first, second))


def compare(name: str, requests: Sequence[GenerateRequest]) -> tuple[Measured, dict[str, Any]]:
    ours, alone, together, rival = (
        in_own_process(side, name, requests) for side in (memsys, one_at_a_time, batched, continuous)
    )
    same = min(share_the_same(ours.outputs, other.outputs) for other in (alone, together, rival))

    def ratio(other: Measured) -> float:
        return other.figures["seconds"] * len(requests) / len(other.outputs) / ours.figures["seconds"]

    return ours, {
        "ratio": ratio(alone),
        "ratio_to_batched": ratio(together),
        "ratio_to_continuous": ratio(rival),
        "agree": same >= LEAST_SAME,
        "share_of_same_texts": same,
        "memsys": ours.figures,
        "generate": alone.figures | {"dialogues": ALONE},
        "generate_batched": together.figures | {"dialogues": BATCH},
        "generate_batch": rival.figures | {"dialogues": BATCH},
    }
