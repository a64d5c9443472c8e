"""What this machine has. The lack of a GPU is detected without torch, which takes seconds to import."""

import os
import platform
import re
import shutil
import sys
from functools import cache
from pathlib import Path

import psutil

_GPU_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # Of NVIDIA's driver, of AMD's, and under WSL.


def has_nvidia_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path(_GPU_FILES[0]).exists()


def may_have_gpu() -> bool:
    return sys.platform != "linux" or has_nvidia_driver() or any(Path(file).exists() for file in _GPU_FILES)


def devices() -> dict[str, int]:
    """How many of each kind torch can use, the best kind first."""
    if not (may_have_gpu() or "torch" in sys.modules):
        return {"cuda": 0, "mps": 0, "cpu": 1}
    import torch

    gpus = max(1, torch.cuda.device_count()) if torch.cuda.is_available() else 0
    return {"cuda": gpus, "mps": int(torch.backends.mps.is_available()), "cpu": 1}


@cache  # Every product in int8 asks.
def instructions() -> str:
    """The best of the processor's vector instructions that memsys has a use for. Only Linux tells them."""
    flags = _of_processor("flags").split()
    known = {"avx512_bf16": "AVX512-BF16", "avx512bw": "AVX512", "avx2": "AVX2"}
    return next((name for flag, name in known.items() if flag in flags), "")


def is_amd() -> bool:
    return _of_processor("vendor_id") == "AuthenticAMD"


def hardware(device: str) -> str:
    if device.startswith("cuda"):
        import torch

        return torch.cuda.get_device_name(device)
    processor = _of_processor("model name") or f"{platform.system()} {platform.machine()}"
    threads = os.environ.get("OMP_NUM_THREADS") or psutil.cpu_count(logical=False)
    unit = "thread" if str(threads) == "1" else "threads"
    return f"{processor} ({(device == 'cpu' and instructions()) or device}), {threads} {unit}"


def free_bytes(device: str) -> int:
    if device.startswith("cuda"):
        import torch

        unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + unused
    return int(psutil.virtual_memory().available)


@cache
def _of_processor(field: str) -> str:
    listing = Path("/proc/cpuinfo")
    found = re.search(rf"^{field}\s*: (.+)", listing.read_text() if listing.exists() else "", re.MULTILINE)
    return found[1] if found else ""
