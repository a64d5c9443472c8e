"""All that a run's scores depend on, and how two such records differ."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, PlainSerializer, field_validator

from memsys.errors import InputError
from memsys.logs.judge_record import JudgeRecord
from memsys.logs.samples import Stage, SystemRole

RUN_FORMAT = 1
_FIRST_SETTINGS = {"reader": "llm", "search": "float32"}


class _Stored(BaseModel, serialize_by_alias=True):
    """An alias is a field's key in format 1."""


class SystemInfo(BaseModel):
    """A row of a benchmark's tables."""

    spec: str
    name: str = ""
    """What the user calls it, if not by its SPEC."""
    role: Annotated[
        SystemRole,
        BeforeValidator(lambda role: "ablation" if role == "rung" else role),  # Its name in format 1.
        PlainSerializer(lambda role: "rung" if role == "ablation" else role),
    ]
    settings: dict[str, str] = {}
    """Those that its scores can depend on, such as the model and the budget."""

    @field_validator("settings")
    @classmethod
    def _with_defaults(cls, settings: dict[str, str]) -> dict[str, str]:
        """A folder that does not name them had the built-in reader, and searched in float32."""
        unnamed = {key: value for key, value in _FIRST_SETTINGS.items() if key not in settings}
        return settings | unnamed if "model" in settings else settings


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
    """Asks for a statistic of `metric` that is not a mean over samples.

    A trend is fitted along the axis `other` (by default `session`), and a correlation is with the metric
    `other`. A group ranking is Kendall's tau between the groups' means of the two metrics. A win rate reads
    the metrics `win_rate` and `length_gap`.
    """

    kind: Literal["trend", "user correlation", "sample correlation", "group ranking", "win rate"]
    metric: str
    other: str = ""

    @property
    def axis(self) -> str | None:
        return (self.other or "session") if self.kind == "trend" else None


Axes = dict[str, dict[str, float]]
"""For each quantity that a benchmark varies, its value in each group of scores."""

_FIRST_AXES: Axes = {
    "distractors": {f"d{level}": level for level in (100, 300, 500, 700, 1000)},
    "session": {f"session:{number}": number for number in range(1, 101)},
}
_FIRST_LOWER_IS_BETTER = ["unaware", "hallucinated", "inconsistent", "unhelpful", "turns_to_resolution"]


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
    axes: Axes = _FIRST_AXES
    """The default is for run folders that do not list theirs."""
    reference: str | None = None
    """The SPEC that win rates are against."""
    judge: JudgeRecord | None = None
    metric_descriptions: dict[str, str] = {}
    system_descriptions: dict[str, str] = {}
    """By SPEC."""
    lower_is_better: list[str] = _FIRST_LOWER_IS_BETTER
    """The default is for run folders that do not list theirs."""

    def renamed(self, names: Mapping[str, str]) -> "BenchmarkInfo":
        """With other names for some of its systems."""
        copied = self.model_copy(deep=True)
        copied.systems = {names.get(system, system): info for system, info in copied.systems.items()}
        for ablation in copied.ablations:
            ablation.system = names.get(ablation.system, ablation.system)
            for step in ablation.steps:
                step.system = names.get(step.system, step.system)
        return copied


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
    reader_models: list[str] | None = None
    played: bool = False
    """Whether all outputs are there, so that only judging can remain."""
    samples: int | None = None
    """How many the whole log holds. None until they are all there, and in folders of the first release."""
    hardware: str = ""
    notes: list[str] = []
    benchmarks: dict[str, BenchmarkInfo] = {}

    @property
    def readers(self) -> set[str]:
        """The language models that wrote the replies. A folder that does not list them had one for all."""
        return {self.settings["model"]} if self.reader_models is None else set(self.reader_models)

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
            for name in changed:
                news = (
                    "is new"
                    if name not in before
                    else "has changed"
                    if name in after
                    else "is no longer used"
                )
                yield f"the {what} of {name} {news}"


def setting_differences(
    what: str,
    before: Mapping[str, object],
    after: Mapping[str, object],
) -> Iterator[str]:
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            yield f"{what} {name} was {before.get(name)!r}, now {after.get(name)!r}"
