"""All that a run's scores depend on, and how two such records differ."""

import platform
import re
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, PlainSerializer

from memsys.errors import InputError
from memsys.io.files import sha256
from memsys.logs.judge_record import JudgeRecord
from memsys.logs.samples import Stage, SystemRole
from memsys.records import stable_id

RUN_FORMAT = 1

_LIBRARIES = (
    "memsys",
    "torch",
    "transformers",
    "sentence-transformers",
    "peft",
    "llguidance",
    "faiss-cpu",
    "bm25s",
    "nltk",
)
_SOURCE = ("memsys", "memsys.benchmarks", "memsys.extractors", "memsys.retrievers")


class _Stored(BaseModel, serialize_by_alias=True):
    """An alias is a field's key in format 1."""


class SystemInfo(BaseModel):
    """A row of a benchmark's tables."""

    spec: str
    role: Annotated[
        SystemRole,
        BeforeValidator(lambda role: "ablation" if role == "rung" else role),  # Its name in format 1.
        PlainSerializer(lambda role: "rung" if role == "ablation" else role),
    ]
    settings: dict[str, str] = {}
    """Those that its scores can depend on, such as the model and the budget."""


class AblationStep(BaseModel):
    system: str
    stages: list[Stage]
    """The stages that have gold here and did not in the step before."""


class GoldAblation(_Stored):
    """A diagnosis: a system, and then the same with gold at more and more of its stages."""

    system: str
    scored_at: Stage
    steps: list[AblationStep] = Field(
        validation_alias=AliasChoices("rungs", "steps"), serialization_alias="rungs"
    )


class Derived(BaseModel):
    """Figures that are no mean of samples. `memsys.analysis.derived` works them out."""

    kind: Literal["trend", "user correlation", "sample correlation", "win rate"]
    metric: str
    other: str = ""


class BenchmarkInfo(_Stored):
    """What it takes to analyse one benchmark's samples."""

    split: str | None = None
    turn_cap: int | None = None
    headlines: dict[Stage, str | list[str]] = {}
    systems: dict[str, SystemInfo]
    ablations: list[GoldAblation] = Field(
        default=[], validation_alias=AliasChoices("ladders", "ablations"), serialization_alias="ladders"
    )
    gold_caveat: str = ""
    derived: list[Derived] = []
    reference: str | None = None
    """The SPEC that win rates are against."""
    judge: JudgeRecord | None = None


class Manifest(BaseModel):
    format: int = RUN_FORMAT
    kind: Literal["run", "experiment", "comparison", "check"] = "run"
    settings: dict[str, Any]
    versions: dict[str, str]
    code: dict[str, str]
    """Hashes of memsys's source and of each plug-in file."""
    data: dict[str, str]
    models: dict[str, str] = {}
    """Revisions of the models that the run has used so far."""
    played: bool = False
    """Whether all outputs are there, so that only judging can remain."""
    hardware: str = ""
    notes: list[str] = []
    benchmarks: dict[str, BenchmarkInfo] = {}

    def refuse_unless_same(self, now: "Manifest", out: Path) -> None:
        if differences := list(self.differences(now)):
            raise InputError(
                f"{out} holds a different {self.kind}: {'; '.join(differences)}. "
                "Choose another --out; cached model calls are reused there."
            )

    def differences(self, now: "Manifest") -> Iterator[str]:
        yield from setting_differences("setting", self.settings, now.settings)
        yield from setting_differences("version of", self.versions, now.versions)
        yield from setting_differences("revision of", self.models, now.models)
        for what, before, after in (("code", self.code, now.code), ("data", self.data, now.data)):
            changed = [name for name in before | after if before.get(name) != after.get(name)]
            yield from (f"the {what} of {name} has changed" for name in changed)


def setting_differences(
    what: str,
    before: Mapping[str, object],
    after: Mapping[str, object],
) -> Iterator[str]:
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            yield f"{what} {name} was {before.get(name)!r}, now {after.get(name)!r}"


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def source_hash() -> str:
    """Prompts and scorers change between commits that share a version number."""
    folders = [Path(spec.origin).parent for name in _SOURCE if (spec := find_spec(name)) and spec.origin]
    return stable_id(sorted({sha256(file) for folder in folders for file in folder.rglob("*.py")}))


def hardware(device: str) -> str:
    import torch

    if device.startswith("cuda"):
        return torch.cuda.get_device_name(device)
    listing = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.+)", listing.read_text() if listing.exists() else "", re.MULTILINE)
    processor = named[1] if named else f"{platform.system()} {platform.machine()}"
    kind = torch.backends.cpu.get_cpu_capability() if device == "cpu" else device
    return f"{processor} ({kind}), {torch.get_num_threads()} threads"
