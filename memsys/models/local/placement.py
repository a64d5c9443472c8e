"""Whether a language model goes on one device or across several GPUs."""

from pathlib import Path

import torch
from safetensors import safe_open

from memsys.models.runtime import Runtime

_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "nf4": 0.7}
_FOR_WEIGHTS = 0.85  # Of a GPU's free memory. The rest is for the key-value cache and the activations.


def device_map(folder: Path, runtime: Runtime) -> str:
    """`auto` has accelerate spread the layers. A device with a number is kept to."""
    if runtime.device != "cuda" or torch.cuda.device_count() < 2:
        return runtime.device
    needed = _parameters(folder) * _BYTES[runtime.dtype]
    return "auto" if needed > _FOR_WEIGHTS * torch.cuda.mem_get_info()[0] else runtime.device


def _parameters(folder: Path) -> int:
    total = 0
    for path in folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as file:
            total += sum(torch.Size(file.get_slice(name).get_shape()).numel() for name in file.keys())  # noqa: SIM118
    return total
