"""transformers' continuous batching."""

from collections.abc import Sequence
from typing import Any

from transformers import ContinuousBatchingConfig, GenerationConfig

_PAGE = 64


def generate_batch(
    model: Any, prompts: Sequence[list[int]], new_tokens: int, pass_tokens: int, at_once: int = 64
) -> list[list[int]]:
    """Greedy, and never stopping early. Unless told, its cache would take all free memory."""
    pages = min(len(prompts), at_once) * ((max(map(len, prompts)) + new_tokens) // _PAGE + 2)
    results = model.generate_batch(
        list(prompts),
        GenerationConfig(max_new_tokens=new_tokens, do_sample=False, eos_token_id=-1),
        ContinuousBatchingConfig(
            page_size=_PAGE, num_blocks=pages, max_batch_tokens=pass_tokens, max_requests_per_batch=at_once
        ),
    )
    written = [result.generated_tokens for result in results.values()]
    if list(map(len, written)) != [new_tokens] * len(prompts):
        raise RuntimeError("transformers' generate_batch did not finish its requests.")
    return written
