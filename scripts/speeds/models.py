"""The same weights for each side, on the CPU in float32."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM

from memsys.environment import Environment
from memsys.models.local.engine import LocalEngine


def new_engine(name: str, dtype: str = "float32") -> LocalEngine:
    """An engine has no disk cache: that lies in the layer above."""
    return LocalEngine(name, Environment(device="cpu", dtype=dtype, cache=False).runtime)


def plain_model(name: str) -> Any:
    with Environment(cache=False).runtime.files(name).loading() as folder:
        return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
