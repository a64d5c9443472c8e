"""A fully local testbed for LLM memory systems. These names are all that a plug-in or a program needs."""

from memsys.context import Context
from memsys.errors import Failure, InputError
from memsys.evaluation.benchmark import Benchmark, Episode, Load, Observe, Output, Probe
from memsys.io.selection import Selection
from memsys.judges.judge import Judge
from memsys.logs.samples import Judgement, Sample, Score
from memsys.protocols import Backend, Extractor, Retriever, Updater
from memsys.records import Change, Hit, Memory, Message, Turn
from memsys.runtime import privacy  # noqa: F401
from memsys.store.chat import Chat, Reply
from memsys.store.ingestion import Ingested
from memsys.store.store import Erased, Store, Trace

__all__ = [
    "Backend",
    "Benchmark",
    "Change",
    "Chat",
    "Context",
    "Episode",
    "Erased",
    "Extractor",
    "Failure",
    "Hit",
    "Ingested",
    "InputError",
    "Judge",
    "Judgement",
    "Load",
    "Memory",
    "Message",
    "Observe",
    "Output",
    "Probe",
    "Reply",
    "Retriever",
    "Sample",
    "Score",
    "Selection",
    "Store",
    "Trace",
    "Turn",
    "Updater",
]
