"""A fully local testbed for LLM memory systems. These names are all that a plug-in or a program needs."""

from memsys import _privacy  # noqa: F401
from memsys.context import Context
from memsys.errors import Failure, InputError
from memsys.evaluation.benchmark import Benchmark, Episode, Load, Observe, Output, Probe, Selection
from memsys.evaluation.samples import Score
from memsys.protocols import Backend, Extractor, Retriever, Updater
from memsys.records import Change, Hit, Memory, Message, Turn
from memsys.store import Store
from memsys.store.chat import Chat

__all__ = [
    "Backend",
    "Benchmark",
    "Change",
    "Chat",
    "Context",
    "Episode",
    "Extractor",
    "Failure",
    "Hit",
    "InputError",
    "Load",
    "Memory",
    "Message",
    "Observe",
    "Output",
    "Probe",
    "Retriever",
    "Score",
    "Selection",
    "Store",
    "Turn",
    "Updater",
]
