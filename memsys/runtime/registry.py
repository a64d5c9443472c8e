"""From a SPEC, such as `embedding:retriever=bm25` or `mine.py:Mine:depth=3`, to an object."""

import difflib
import inspect
import pkgutil
import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal, get_type_hints

from pydantic import TypeAdapter, ValidationError

from memsys.errors import InputError, SetupError, first_problem, unknown_name
from memsys.io.files import is_utf8
from memsys.runtime.plugins import Plugin, from_entry_point, from_file

Kind = Literal["benchmark", "backend", "extractor", "updater", "retriever", "reader", "judge", "check"]

# Import paths rather than classes: only what a run uses is imported.
_BUILT_IN: dict[Kind, dict[str, str]] = {
    "benchmark": {
        "lifecycle": "memsys.benchmarks.lifecycle.benchmark:Lifecycle",
        "generated": "memsys.benchmarks.generated.benchmark:Generated",
        "pitfalls": "memsys.benchmarks.pitfalls.benchmark:Pitfalls",
        "alpsbench/extraction": "memsys.benchmarks.alpsbench.extraction:Extraction",
        "alpsbench/update": "memsys.benchmarks.alpsbench.update:Update",
        "alpsbench/retrieval": "memsys.benchmarks.alpsbench.retrieval:Retrieval",
        "alpsbench/utilization": "memsys.benchmarks.alpsbench.utilization:Utilization",
        "personamem": "memsys.benchmarks.personamem.benchmark:PersonaMem",
        "locomo": "memsys.benchmarks.locomo.benchmark:LoCoMo",
        "longmemeval": "memsys.benchmarks.longmemeval.benchmark:LongMemEval",
        "prefeval": "memsys.benchmarks.prefeval.benchmark:PrefEval",
        "memora": "memsys.benchmarks.memora.benchmark:Memora",
        "extraction/alpsbench_task4": "memsys.benchmarks.alpsbench.histories:Histories",
        "extraction/locomo": "memsys.benchmarks.locomo.extraction:LoCoMoExtraction",
        "extraction/personachat": "memsys.benchmarks.personachat:PersonaChat",
        "extraction/prefeval": "memsys.benchmarks.prefeval.extraction:PrefEvalExtraction",
        "labelled": "memsys.benchmarks.own.benchmark:Labelled",
        "likebench": "memsys.benchmarks.likebench.benchmark:LikeBench",
        "bespoke": "memsys.benchmarks.bespoke.benchmark:Bespoke",
        "conversation": "memsys.benchmarks.conversation.benchmark:MultiTurn",
    },
    "backend": {
        "structured": "memsys.backends.structured:Structured",
        "embedding": "memsys.backends.embedding:Embedding",
        "profile": "memsys.backends.profile:Profile",
        "episodic": "memsys.backends.episodic.backend:Episodic",
        "http": "memsys.backends.outside.http:Http",
        "mem0": "memsys.backends.outside.mem0:Mem0",
        "graphiti": "memsys.backends.outside.graphiti:Graphiti",
        "llamaindex": "memsys.backends.outside.llamaindex:LlamaIndex",
        "none": "memsys.evaluation.controls:NoMemory",
        "full": "memsys.evaluation.controls:FullHistory",
        "shuffled": "memsys.evaluation.controls:Shuffled",
        "oracle": "memsys.evaluation.controls:Oracle",
    },
    "extractor": {
        "llm": "memsys.extractors.llm:ModelExtractor",
        "rules": "memsys.extractors.rules:RuleExtractor",
    },
    "updater": {
        "auto": "memsys.extractors.updaters:EntailmentUpdater",  # `structured` asks its extractor first.
        "nli": "memsys.extractors.updaters:EntailmentUpdater",
        "llm": "memsys.extractors.updaters:ModelUpdater",
    },
    "retriever": {
        "bm25": "memsys.retrievers.bm25:BM25",
        "dense": "memsys.retrievers.dense:Dense",
        "hybrid": "memsys.retrievers.hybrid:Hybrid",
        "rerank": "memsys.retrievers.rerank:Rerank",
    },
    "reader": {"llm": "memsys.readers.llm:ModelReader"},
    "judge": {"llm": "memsys.judges.llm:ModelJudge", "answers": "memsys.judges.answers.judge:AnswerJudge"},
    "check": {
        "llmbar": "memsys.judges.checks.llmbar:LLMBar",
        "planted": "memsys.judges.checks.planted:Planted",
        "answers": "memsys.judges.checks.answers:Answers",
        "longmemeval": "memsys.benchmarks.longmemeval.check:JudgedAnswers",
        "bespoke": "memsys.benchmarks.bespoke.meta:MetaEvaluation",
    },
}
_FROM_PATH: dict[Kind, str] = {
    "benchmark": "memsys.benchmarks.own.benchmark:Own",
    "extractor": "memsys.extractors.trained.extractor:TrainedExtractor",
    "updater": "memsys.extractors.updaters.trained:TrainedUpdater",
    "retriever": "memsys.retrievers.trained:TrainedRetriever",
    "reader": "memsys.training.reader.trained:TrainedReader",
}
_OWN_ENDINGS = (".jsonl", ".jsonl.gz", ".json", ".ndjson")
_METHODS: dict[Kind, tuple[str, ...]] = {
    "benchmark": ("score",),
    "backend": ("observe", "memories", "recall"),
    "extractor": ("extract",),
    "updater": ("decide",),
    "retriever": ("index", "search"),
    "reader": ("count_tokens", "answer"),
    "judge": ("weigh",),
    "check": ("judge",),
}
_SPEC = re.compile(r"(?P<name>[^=]+?\.py:\w+|[^:]*)(?::.*)?", re.DOTALL)


@cache
def table(kind: Kind) -> dict[str, str]:
    if kind == "check":  # Its protocol is not public.
        return _BUILT_IN[kind]
    installed = {point.name: point.value for point in entry_points(group=f"memsys.{kind}s")}
    return _BUILT_IN[kind] | {name: path for name, path in installed.items() if name not in _BUILT_IN[kind]}


def name_of(spec: str) -> str:
    """Of any text, also one whose options `parse` would refuse."""
    match = _SPEC.fullmatch(spec.strip())
    assert match, "the pattern matches every string"
    return match["name"]


def parse(spec: str) -> tuple[str, dict[str, str]]:
    if not is_utf8(spec):
        raise SetupError(f"{spec!r} is not UTF-8 text.")
    name = name_of(spec)
    options: dict[str, str] = {}
    for pair in filter(str.strip, spec.strip()[len(name) + 1 :].split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals and value):
            raise SetupError(
                f"In '{spec}': expected key=value, found '{pair}'. Write NAME:key=value, "
                "file.py:Class:key=value or, for a memory service, http:url=ADDRESS."
            )
        if key in options:
            raise SetupError(f"In '{spec}': '{key}' is given twice.")
        options[key] = value
    return name, options


def converted_options(kind: Kind, spec: str, factory: Callable[..., Any]) -> dict[str, Any]:
    """The SPEC's options, in the types that the class declares."""
    name, given = parse(spec)
    known = options(kind, name, factory)
    values = {key: value for key, value in given.items() if "." not in key}
    for key, value in given.items():
        part, dot, inner = key.partition(".")
        if part not in known:
            raise unknown_name(f"option of {name}", part, known)
        if {":", "/"} & set(inner):  # Joined to the part's name, it could spell another file or an address.
            raise SetupError(f"In '{spec}': '{key}' is not the name of an option.")
        if dot:  # `retriever.depth=5` is an option of the part that `retriever` names.
            values[part] = with_options(values.get(part, str(known[part].default)), {inner: value})
    converted = {}
    for key, parameter in known.items():
        if key in values:
            try:
                converted[key] = _converter(factory, key).validate_python(values[key])
            except ValidationError as error:
                raise SetupError(f"In '{spec}', {key}={values[key]}: {first_problem(error)}.") from None
        elif parameter.default is parameter.empty:
            raise SetupError(f"'{name}' needs the option '{key}'.")
    return converted


def options(kind: Kind, name: str, factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The parameters after the context, the selection of rows, and the path that a name may be."""
    positional = 1 + (kind in ("benchmark", "check")) + is_path(kind, name)
    parameters = list(inspect.signature(factory).parameters.values())[positional:]
    return {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


@lru_cache(maxsize=1024)
def _converter(factory: Any, key: str) -> TypeAdapter[Any]:
    default = inspect.signature(factory).parameters[key].default
    untyped = type(default) if isinstance(default, bool | int | float) else str
    return TypeAdapter(
        get_type_hints(factory.__init__ if inspect.isclass(factory) else factory, include_extras=True).get(
            key, untyped
        )
    )


def is_own_file(name: str) -> bool:
    """Whether a benchmark's name is that of the user's file. A built-in or a plug-in comes first."""
    if name.partition(":")[0].lower() in table("benchmark") or name.endswith(".py") or ".py:" in name:
        return False
    return name.lower().endswith(_OWN_ENDINGS) or Path(name).is_file()


def is_built_in(kind: Kind, name: str) -> bool:
    return name.lower() in _BUILT_IN[kind] or is_path(kind, name)


def is_path(kind: Kind, name: str) -> bool:
    """Whether the name is such a file's, or that of a folder from `memsys train`."""
    if kind == "benchmark":
        return is_own_file(name)
    if kind not in _FROM_PATH or name.lower() in _BUILT_IN[kind] or name in table(kind) or ".py:" in name:
        return False
    if kind == "reader":  # Any other folder, and a name with a slash, is a bare model.
        files = {file.name for file in Path(name).expanduser().glob("*.json")}
        return "config.json" not in files and not files.isdisjoint({"card.json", "memsys.json"})
    return Path(name).is_dir() or (Path(name).name != name and not name.endswith(".py"))


def find(kind: Kind, name: str) -> Plugin:
    if name.lower() in _BUILT_IN[kind]:
        return Plugin(pkgutil.resolve_name(_BUILT_IN[kind][name.lower()]), {})
    if is_path(kind, name):
        return Plugin(pkgutil.resolve_name(_FROM_PATH[kind]), {})
    if name.endswith(".py"):
        raise SetupError(f"Name the class too: {name}:ClassName")
    if ".py:" not in name and name not in table(kind):
        raise unknown_name(kind, name, table(kind))
    try:
        plugin = from_file(*name.rsplit(":", 1)) if ".py:" in name else from_entry_point(table(kind)[name])
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise SetupError(f"Cannot load {kind} '{name}': {type(error).__name__}: {error}") from None
    require_methods(kind, name, plugin.factory)
    return plugin


def require_methods(kind: Kind, name: str, part: object) -> None:
    if missing := [method for method in _METHODS[kind] if not hasattr(part, method)]:
        advice = "Derive it from memsys.Judge." if kind == "judge" else ""
        raise SetupError(
            f"'{name}' is not a valid {kind}: it lacks the method '{missing[0]}'. {advice}".strip()
        )


def names_a_model(kind: Kind, text: str) -> bool:
    """A reader or a judge may be given as a bare model. A near miss of a part's name is taken for a typo."""
    name = text.strip().partition(":")[0]
    if name.lower() in _BUILT_IN[kind] or name in table(kind) or re.search(r"\.py(:|$)", text):
        return False
    return not is_path(kind, name) and (
        Path(text).is_dir()
        or "/" in name
        or not difflib.get_close_matches(name.lower(), table(kind), cutoff=0.65)
    )


def with_options(spec: str, added: Mapping[str, object]) -> str:
    name, given = parse(spec)
    listed = ",".join(f"{key}={value}" for key, value in {**given, **added}.items())
    return f"{name}:{listed}" if listed else name
