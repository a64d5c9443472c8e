"""Where models run, and which revisions of them a run has used."""

from functools import cached_property
from importlib.util import find_spec

from memsys.errors import SetupError, unknown_name
from memsys.models import defaults
from memsys.models.cache import Cache
from memsys.models.hub import ModelFiles, locate
from memsys.runtime.timeouts import untimed

_DTYPES = ("auto", "float32", "float16", "bfloat16", "int8", "nf4")


class Runtime:
    def __init__(self, device: str, dtype: str, batch_size: int | None, cache: Cache) -> None:
        if dtype not in _DTYPES:
            raise unknown_name("dtype", dtype, _DTYPES)
        self._device, self._dtype, self._batch_size = device, dtype, batch_size
        self.cache = cache
        self.models: dict[str, ModelFiles] = {}

    @untimed()
    def files(self, name: str) -> ModelFiles:
        if name not in self.models:
            self.models[name] = locate(name)
        return self.models[name]

    @cached_property
    def device(self) -> str:
        import torch

        available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
        if self._device == "auto":
            return next(kind for kind, found in available.items() if found)
        kind, colon, number = self._device.partition(":")
        if kind not in available:
            raise unknown_name("device", self._device, ["auto", *available])
        numbers = map(str, range(torch.cuda.device_count() if kind == "cuda" else 1))
        if not available[kind] or (colon and number not in numbers):
            raise SetupError(f"PyTorch finds no device '{self._device}' on this machine. Try --device auto.")
        return self._device

    @property
    def on_gpu(self) -> bool:
        return self.device.startswith("cuda")

    @cached_property
    def dtype(self) -> str:
        """Of the language model's weights."""
        if self._dtype == "nf4" and not find_spec("bitsandbytes"):
            raise SetupError("--dtype nf4 needs bitsandbytes. Install it with: pip install 'memsys[4bit]'")
        if self._dtype == "int8" and self.device.partition(":")[0] != "cpu":
            raise SetupError("--dtype int8 is for the CPU. On a GPU, nf4 saves memory.")
        return self._dtype if self._dtype in ("int8", "nf4") else self.arithmetic

    @cached_property
    def arithmetic(self) -> str:
        """Half precision is many times slower on most CPUs, whatever was stored."""
        import torch

        if self._dtype not in ("auto", "int8", "nf4"):
            return self._dtype
        if self.on_gpu:
            return "bfloat16" if torch.cuda.get_device_capability(self.device)[0] >= 8 else "float16"
        return "float16" if self.device.startswith("mps") else "float32"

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
