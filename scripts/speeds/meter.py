"""Times one side of a comparison, and counts what its model computes."""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple

import torch

from memsys.models.cpu import tune_for_cpu

PADDING = 0  # The token that every side pads with.


class Measured(NamedTuple):
    outputs: list[Any]
    figures: dict[str, float]


def measure(model: Any, work: Callable[[], list[Any]]) -> Measured:
    """The model is loaded and has run once, so neither is timed."""
    fed: list[torch.Tensor] = []
    operations: list[int] = []
    with torch.no_grad():
        model(input_ids=torch.arange(1, 65, device=model.device)[None])
    hooks = [
        model.get_input_embeddings().register_forward_pre_hook(lambda _, given: fed.append(given[0].clone()))
    ]
    for layer in (module for module in model.modules() if isinstance(module, torch.nn.Linear)):
        hooks.append(
            layer.register_forward_pre_hook(
                lambda measured, given: operations.append(2 * given[0].numel() * measured.out_features)
            )
        )
    start = time.perf_counter()
    outputs = work()
    seconds = time.perf_counter() - start
    for hook in hooks:
        hook.remove()
    tokens = torch.cat([one.flatten() for one in fed])
    figures = {
        "seconds": seconds,
        "tokens_computed": len(tokens),
        "padding_share": (tokens == PADDING).float().mean().item(),
        "gflops": sum(operations) / seconds / 1e9,
        "peak_megabytes": peak_megabytes(),
    }
    return Measured(outputs, figures)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)


def in_own_process(side: Callable[..., Any], *arguments: object) -> Any:
    """So that the peak memory is that of this side alone."""
    print(f"Measuring {side.__module__.rpartition('.')[2]}: {side.__name__}", file=sys.stderr)
    with ProcessPoolExecutor(1, get_context("spawn"), _keep_off_standard_output) as pool:
        return pool.submit(side, *arguments).result()


def _keep_off_standard_output() -> None:
    sys.stdout = sys.stderr


@torch.no_grad()
def product_gflops() -> float:
    """The best rate of a large float32 product, by torch's usual library or by the one that memsys picks."""
    rows, usual, tuned = torch.randn(2048, 2048), *(torch.nn.Linear(2048, 2048, bias=False) for _ in "ab")
    tune_for_cpu(tuned)
    fastest = min(_seconds(layer, rows) for layer in (usual, tuned) * 8)
    return 2 * 2048**3 / fastest / 1e9


def _seconds(layer: torch.nn.Module, rows: torch.Tensor) -> float:
    start = time.perf_counter()
    layer(rows)
    return time.perf_counter() - start
