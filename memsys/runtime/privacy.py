"""Keeps libraries from contacting anyone unasked. They read these settings when they are imported."""

import logging
import os
import sys

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
if settings := sys.modules.get("huggingface_hub.constants"):  # The program has imported it before memsys.
    vars(settings)["HF_HUB_DISABLE_TELEMETRY"] = True
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # Would ask the hub to convert a model.

# On some processors bitsandbytes fetches native code from the hub. Sent to an empty place, it warns instead.
os.environ.setdefault("LOCAL_KERNELS", f"kernels-community/quantization-bitsandbytes={os.devnull}")
logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
