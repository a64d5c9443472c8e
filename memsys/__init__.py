"""A fully local testbed for LLM memory systems. These names are all that a plug-in or a program needs."""

from memsys.runtime import privacy  # noqa: F401 (first, since libraries read its settings on import)

# isort: split
from memsys.analysis.gate import Gate
from memsys.api import compare, diagnose, evaluate, load_run
from memsys.context import Context
from memsys.errors import Failure, InputError, Outage, SetupError, first_problem, unknown_name
from memsys.evaluation.benchmark import (
    Benchmark,
    Episode,
    LazyTurns,
    Load,
    Observe,
    Output,
    Played,
    Probe,
    Step,
)
from memsys.io.chats.labelled import LabelledChat, LabelledProbe, has_labels, read_labelled
from memsys.io.dates import read_time
from memsys.io.downloads import DataFile, find_path
from memsys.io.files import read_json, read_text, sha256
from memsys.io.json_stream import read_jsonl
from memsys.io.selection import Selection
from memsys.io.spreadsheets import read_csv
from memsys.io.text import sentences, split_text, terms, utf8_size, words
from memsys.judges.checks.check import Check, CheckItem
from memsys.judges.judge import NA, Judge, Rating, ask_each, tagged
from memsys.logs.manifest import Derived
from memsys.logs.samples import NO_REPLY, Judgement, Sample, Score, Stage
from memsys.models.encoders import Embedder, PairScorer
from memsys.models.language import LanguageModel
from memsys.models.output import few_shot, object_schema
from memsys.protocols import (
    Backend,
    Extractor,
    Reader,
    RecallsMore,
    Retriever,
    SupportsClose,
    SupportsHistory,
    SupportsLikelihood,
    SupportsLoad,
    SupportsRestore,
    SupportsTime,
    SupportsUpdate,
    Updater,
)
from memsys.records import (
    FORGET,
    Action,
    Change,
    Hit,
    Memory,
    MemoryType,
    Message,
    ReaderInput,
    Turn,
    stable_id,
)
from memsys.reporting.run import Run
from memsys.runtime import usage
from memsys.runtime.scheduler import gather
from memsys.store.chat import Chat, Reply
from memsys.store.erasing import Erased
from memsys.store.ingestion import Ingested
from memsys.store.store import Store, Trace

__all__ = [
    "FORGET",
    "NA",
    "NO_REPLY",
    "Action",
    "Backend",
    "Benchmark",
    "Change",
    "Chat",
    "Check",
    "CheckItem",
    "Context",
    "DataFile",
    "Derived",
    "Embedder",
    "Episode",
    "Erased",
    "Extractor",
    "Failure",
    "Gate",
    "Hit",
    "Ingested",
    "InputError",
    "Judge",
    "Judgement",
    "LabelledChat",
    "LabelledProbe",
    "LanguageModel",
    "LazyTurns",
    "Load",
    "Memory",
    "MemoryType",
    "Message",
    "Observe",
    "Outage",
    "Output",
    "PairScorer",
    "Played",
    "Probe",
    "Rating",
    "Reader",
    "ReaderInput",
    "RecallsMore",
    "Reply",
    "Retriever",
    "Run",
    "Sample",
    "Score",
    "Selection",
    "SetupError",
    "Stage",
    "Step",
    "Store",
    "SupportsClose",
    "SupportsHistory",
    "SupportsLikelihood",
    "SupportsLoad",
    "SupportsRestore",
    "SupportsTime",
    "SupportsUpdate",
    "Trace",
    "Turn",
    "Updater",
    "ask_each",
    "compare",
    "diagnose",
    "evaluate",
    "few_shot",
    "find_path",
    "first_problem",
    "gather",
    "has_labels",
    "load_run",
    "object_schema",
    "read_csv",
    "read_json",
    "read_jsonl",
    "read_labelled",
    "read_text",
    "read_time",
    "sentences",
    "sha256",
    "split_text",
    "stable_id",
    "tagged",
    "terms",
    "unknown_name",
    "usage",
    "utf8_size",
    "words",
]
