"""What a benchmark consists of. Gold lives in probes, and a backend is never handed a probe."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from memsys.errors import InputError
from memsys.judges.judge import Judge
from memsys.logs.manifest import Derived
from memsys.logs.samples import STAGES, Judgement, Sample, Score, Stage
from memsys.records import Change, Memory, ReaderInput, Turn, stable_id


@dataclass(frozen=True, slots=True)
class LazyTurns(Sequence[Turn]):
    """Turns that are read each time that they are needed, for histories that do not fit in memory together.

    A run then plays fewer episodes at once, and logs only the stored memories that rest on gold evidence.
    """

    read: Callable[[], Sequence[Turn]]
    characters: int
    """About how much text they hold."""

    def __iter__(self) -> Iterator[Turn]:
        return iter(self.read())

    def __len__(self) -> int:
        return len(self.read())

    def __getitem__(self, index: Any) -> Any:
        return self.read()[index]


@dataclass(frozen=True)
class Observe:
    turns: Sequence[Turn]
    extracted: tuple[Memory, ...] | None = None
    """What a perfect extractor finds in them, if that is known. Only a diagnosis uses it."""
    changes: tuple[Change, ...] | None = None
    """What a perfect memory does about them, if that is known. Only training uses it."""
    is_filler: bool = False
    """Whether unrelated users are given the same turns, which then do not show who was trained on."""


@dataclass(frozen=True)
class Load:
    memories: tuple[Memory, ...]
    origin: tuple[Turn, ...] = ()
    """The conversation that they came from, if it is known. No backend sees it."""


@dataclass(frozen=True)
class Probe:
    """One thing to score: what is held (extraction, update), recalled (retrieval) or answered."""

    id: str
    stage: Stage
    query: str = ""
    options: tuple[str, ...] = ()
    """The replies to choose from. Without any, the reader writes one."""
    _: KW_ONLY
    ideal: tuple[Memory, ...] | None = None
    """What a perfect memory gives here, if that is known."""
    gold: Any = None
    """Whatever the benchmark's scorer and shortcuts need."""
    expected: str = ""
    """The right answer in words, for the report. The default is the text of `ideal`."""
    state: tuple[Memory, ...] | None = None
    """All that a perfect memory holds here, if that is known. Only a diagnosis uses it."""
    instruction: str = ""
    """Follows the query in the reader's prompt. The backend does not see it."""
    max_tokens: int = 256
    per_token: bool = False
    """Whether options compete by their mean log-probability per token, rather than by the sum."""
    session: str | None = None
    """Makes this a turn of a live session: the backend then observes the query and its own answer."""
    in_view: int | None = None
    """How many of that session's latest exchanges the reader sees word for word. None is all."""
    unit: str = ""
    """What intervals treat as independent, if that is not the episode's user."""
    by_gain: bool = False
    """Whether an option counts by how much the memories raise its log-probability."""
    gold_answer: str = ""
    """A right answer as the reader would write it. With one, the sample gets the metric `answer_gain`."""
    time: datetime | None = None
    """When it is asked. The reader is told, and so is a backend that has `set_time`."""
    tags: tuple[str, ...] = ()
    """Groups, such as `type:temporal`, in which each of its scores for `all` counts too."""
    choices: tuple[str, ...] = ()
    """The options, or the letters that the instruction asks for, with the right one first. Only training
    uses it, and it is not needed where `expected` is one of the options."""

    def unanswered(self) -> Observe:
        """A live turn for a backend that only listens."""
        return Observe((Turn(stable_id(self.id, "user"), "user", self.query, self.session or "", self.time),))

    def reader_input(self, memories: Sequence[Memory], is_short: bool) -> ReaderInput:
        """What a reader is told, in a run and in training."""
        return ReaderInput(
            self.query,
            tuple(memories),
            instruction=self.instruction,
            is_short=is_short,
            options=self.options,
            per_token=self.per_token,
            by_gain=self.by_gain,
            max_tokens=self.max_tokens,
            time=self.time,
        )

    def grouped(self, scores: Sequence[Score]) -> list[Score]:
        """The scores, with copies for its tags."""
        given = {(score.metric, score.group) for score in scores}
        copies = [
            replace(score, group=tag)
            for score in scores
            for tag in dict.fromkeys(self.tags)
            if score.group == "all" and (score.metric, tag) not in given
        ]
        return [*scores, *copies]


@dataclass(frozen=True)
class Question(Probe):
    """A probe on its way to a system that answers for itself, with what a reader would be told."""

    given: ReaderInput = field(kw_only=True)


Step = Observe | Load | Probe


@dataclass(frozen=True)
class Episode:
    """The life of one backend instance."""

    user: str
    steps: tuple[Step, ...]
    telltales: tuple[str, ...] = ()
    """Gold by which a training can tell that episodes are related, where their dialogue does not show it."""

    @property
    def probes(self) -> list[Probe]:
        return [step for step in self.steps if isinstance(step, Probe)]

    @property
    def id(self) -> str:
        return next(step.id for step in self.steps if isinstance(step, Probe))

    @property
    def lazy_characters(self) -> int:
        observed = (step.turns for step in self.steps if isinstance(step, Observe))
        return sum(turns.characters for turns in observed if isinstance(turns, LazyTurns))

    def keeping(self, wanted: Callable[[Probe], bool]) -> "Episode":
        """Only the wanted probes, and no history after the last of them."""
        steps: list[Step] = []
        for step in self.steps:
            if not isinstance(step, Probe) or wanted(step):
                steps.append(step)
            elif step.session:
                steps.append(step.unanswered())
        while steps and not isinstance(steps[-1], Probe):
            steps.pop()
        return replace(self, steps=tuple(steps))


@dataclass(frozen=True)
class Output:
    memories: Sequence[Memory] = ()
    answer: str | None = None
    _: KW_ONLY
    stored: Sequence[Memory] = ()
    dropped: Sequence[str] = ()
    cites_turns: bool = True
    """False if the system has memories, and none of them has evidence. Metrics that need it are then n/a.
    That is known only at the end of a run, so an episode that cites no turn is scored both ways."""
    dialogue: Sequence[Turn] = ()
    """The episode's live turns before this probe."""
    earlier: Sequence[Memory] | None = None
    """What the system held at the episode's previous probe of extraction or update, if there is one."""
    context_tokens: int = 0
    failure: str | None = None


Played = Mapping[str, Sequence[Sample]]
"""The samples of one episode, in order, by system."""


class Benchmark(ABC):
    """Constructed as `Class(context, selection, **options)`."""

    stages: Sequence[Stage] = STAGES
    """Those that its probes may have. Set on the class, it keeps a family from loading a needless member."""
    episodes: Sequence[Episode]
    split: str | None = None
    """The one that it read, which is its default if the user named none."""
    data: Mapping[str, str] = {}
    """Hashes of the data that it read, by name. With a probe's id, they must determine the probe."""
    licence: str = ""
    """Of its data. The card of a model that is trained on it says so."""
    notes: Sequence[str] = ()
    """What a reader of its tables must know."""
    gold_caveat: str = ""
    """How the gold memories fall short, which a reader of a diagnosis must know."""
    leaks: Collection[str] = ()
    """The shortcuts that use a field which backends never see, and which they need not beat."""
    shortcut_stages: Mapping[str, Collection[Stage]] = {}
    """For a shortcut that does not serve all stages, those that it does."""
    headlines: Mapping[Stage, str | list[str]] = {}
    """The metric by which systems are compared at each stage. The default is the first one scored.
    Each metric of a list gets a verdict of its own."""
    metric_descriptions: Mapping[str, str] = {}
    """A plain sentence for each metric, by its name. Reports show it wherever the metric appears."""
    shortcut_descriptions: Mapping[str, str] = {}
    """The same for each shortcut."""
    lower_is_better: Collection[str] = ()
    """The metrics that count something bad, such as an error rate. Rankings and the gate go by it."""
    derived: Sequence[Derived] = ()
    axes: Mapping[str, Mapping[str, float]] = {}
    """What it varies, such as `{"distractors": {"d100": 100, "d300": 300}}`: the value in each group of
    scores. The report charts the headline metric against each."""
    judging: Literal["never", "answers", "on request", "always"] = "never"
    """With "answers", it asks only `Judge.correct`, of written replies, and the default judge is `answers`.
    With "always", the default is the run's language model. On request is only with `--judge`."""
    has_short_answers: bool = False
    """Whether the answers are a few words of English, which a reader can give without the instruction.
    On a CPU, a reader made for such answers is then the default, and it is not shown the instruction."""
    reference: str | None = None
    """The SPEC of a system that the others are judged against. It always runs."""
    anchors: Mapping[str, str] = {}
    """Variants of the reference, by name, each with a further instruction to the reader."""

    @abstractmethod
    def score(self, probe: Probe, output: Output) -> list[Score]:
        """The scores that need no judge. Empty where there is no gold."""

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        """Called once all systems have played. A verdict of None becomes a score without a value."""
        return Judgement()

    def speak(self, probe: Probe, dialogue: Sequence[Turn]) -> str:
        """What the user says at a live probe, after the episode's live turns so far."""
        return probe.query

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        """Ways to score without memory. Each is a row of every table."""
        return {}

    def has_shortcuts(self, probe: Probe) -> bool:
        """Where it has not, they are n/a."""
        return True

    def submission(self, samples: Sequence[Sample]) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        """One system's predictions in the official format: rows by file name."""
        return {}

    @classmethod
    def submission_options(cls, path: Path) -> Mapping[str, str]:
        """The options with which to score this file, unless the user gives others."""
        return {}

    def score_submission(self, path: Path) -> Mapping[str, list[Score]]:
        """The scores of a predictions file by probe id, with no value for the rows that it lacks."""
        raise InputError("This benchmark has no format for predictions. Use `memsys run`.")

    def submitted(self, path: Path) -> Mapping[str, Output]:
        """The same file's rows by probe id, for a judge."""
        return {}
