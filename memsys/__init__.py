"""A fully local testbed for LLM memory systems. These names are all that a plug-in needs."""

import os

# The Hugging Face libraries read these when they are imported, so they come first.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # Would ask the hub to convert a model.

from memsys.context import Context
from memsys.errors import Failure, InputError
from memsys.protocols import Backend, Extractor, Retriever, Updater
from memsys.records import Change, Hit, Memory, Message, Turn

__all__ = [
    "Backend",
    "Change",
    "Context",
    "Extractor",
    "Failure",
    "Hit",
    "InputError",
    "Memory",
    "Message",
    "Retriever",
    "Turn",
    "Updater",
]
