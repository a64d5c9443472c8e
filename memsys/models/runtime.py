"""Where models run, and which revisions of them a run has used."""

import logging
import os
import sys
from collections.abc import Iterable
from functools import cache, cached_property
from importlib.util import find_spec

from memsys.errors import SetupError, unknown_name
from memsys.models import defaults, hardware
from memsys.models.cache import Cache
from memsys.models.hub import Check, ModelFiles, locate
from memsys.runtime.timeouts import untimed

_DTYPES = ("auto", "float32", "float16", "bfloat16", "int8", "nf4")


class Runtime:
    def __init__(self, device: str, dtype: str, batch_size: int | None, cache: Cache) -> None:
        if dtype == "auto":
            dtype = os.environ.get("MEMSYS_DTYPE") or dtype
        if dtype not in _DTYPES:
            raise unknown_name("dtype", dtype, _DTYPES)
        self._device, self.given_dtype, self._batch_size = device, dtype, batch_size
        self.cache = cache
        self.models: dict[str, ModelFiles] = {}

    @untimed()
    def files(self, name: str, check: Check | None = None) -> ModelFiles:
        if name not in self.models:
            self.models[name] = locate(name, check)
        return self.models[name]

    @cached_property
    def device(self) -> str:
        devices = hardware.devices()
        if self._device == "auto":
            if not devices["cuda"] and hardware.has_nvidia_driver():
                _warn_of_unused_gpu()
            return next(kind for kind, count in devices.items() if count)
        kind, colon, number = self._device.partition(":")
        if kind not in devices:
            raise unknown_name("device", self._device, ["auto", *devices])
        if not devices[kind] or (colon and number not in map(str, range(devices[kind]))):
            raise SetupError(f"PyTorch finds no device '{self._device}' on this machine. Try --device auto.")
        return self._device

    @property
    def on_gpu(self) -> bool:
        return self.device.startswith("cuda")

    @cached_property
    def dtype(self) -> str:
        """Of the language model's weights."""
        if self.given_dtype == "nf4" and not find_spec("bitsandbytes"):
            raise SetupError("--dtype nf4 needs bitsandbytes. Install it with: pip install 'memsys[4bit]'")
        if self.given_dtype == "int8" and self.device.partition(":")[0] != "cpu":
            raise SetupError("--dtype int8 is for the CPU. On a GPU, nf4 saves memory.")
        return self.given_dtype if self.given_dtype in ("int8", "nf4") else self.arithmetic

    @cached_property
    def arithmetic(self) -> str:
        """Half precision is many times slower on a CPU that has no instructions for it."""
        if self.given_dtype not in ("auto", "int8", "nf4"):
            return self.given_dtype
        if self.on_gpu:
            import torch

            return "bfloat16" if torch.cuda.get_device_capability(self.device)[0] >= 8 else "float16"
        if self.device.startswith("mps"):
            return "float16"
        is_faster = self.given_dtype == "auto" and hardware.instructions() == "AVX512-BF16"
        return "bfloat16" if is_faster else "float32"

    @cached_property
    def encoder_dtype(self) -> str:
        """Of the encoders that rank. Those are hurt far less by 8 bits than a language model is."""
        can_be_int8 = self.given_dtype != "float32" and self.arithmetic == "float32"
        return "int8" if can_be_int8 and hardware.instructions() else self.arithmetic

    def announce(self, models: Iterable[str]) -> None:
        """So that a run on another device or model than the user expects is seen at once."""
        where = f"{self.device}: {hardware.hardware(self.device)}"
        dtypes = (
            self.dtype
            if self.dtype == self.encoder_dtype
            else f"{self.dtype}, search in {self.encoder_dtype}"
        )
        print(f"On {where}; {dtypes}. Models: {', '.join(dict.fromkeys(models)) or 'none'}.", file=sys.stderr)

    @property
    def batch_size(self) -> int:
        return self._batch_size or (64 if self.on_gpu else 32)

    @property
    def jobs_in_flight(self) -> int:
        """Several batches' worth, so that like requests can be put together."""
        return 3 * self.batch_size

    @property
    def default_model(self) -> str:
        return defaults.GPU_MODEL if self.on_gpu else defaults.CPU_MODEL


@cache
def _warn_of_unused_gpu() -> None:
    import torch

    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return
    cause = (
        f"it is built for CUDA {torch.version.cuda}, for which the driver may be too old"
        if torch.version.cuda
        else "it is built without CUDA"
    )
    logging.getLogger("memsys").warning(
        "This machine has an NVIDIA driver, but PyTorch %s finds no GPU: %s. memsys takes the CPU, and "
        "smaller default models. Install a PyTorch that suits the driver, or pass --device cpu.",
        torch.__version__,
        cause,
    )
