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
    """Turns that are read each time they are needed, for histories too large to hold in memory together.

    A run then has fewer episodes in progress at once, and logs only the memories that cite gold evidence.
    """

    read: Callable[[], Sequence[Turn]]
    """A function that reads the turns."""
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
    """A step of an episode that gives turns to the backend's `observe`."""

    turns: Sequence[Turn]
    extracted: tuple[Memory, ...] | None = None
    """What a perfect extractor would find in the turns, if that is known. Only a diagnosis uses it."""
    changes: tuple[Change, ...] | None = None
    """The updates that a perfect memory would make, if they are known. Only training uses them."""
    is_filler: bool = False
    """Whether unrelated users get the same turns. Training then does not take them as a sign of overlap."""


@dataclass(frozen=True)
class Load:
    """A step of an episode that sets the backend's state to given memories, through its `load`."""

    memories: tuple[Memory, ...]
    origin: tuple[Turn, ...] = ()
    """The conversation that they came from, if it is known. No backend sees it."""


@dataclass(frozen=True)
class Probe:
    """A step of an episode that is scored. It holds the gold, so a backend never sees it.

    At the extraction and update stages, memsys calls the backend's `memories`. At the retrieval stage it
    calls `recall` with the query, and at the generation stage the reader also answers the query.
    """

    id: str
    """Identifies the probe within its benchmark."""
    stage: Stage
    query: str = ""
    """The question, at the retrieval and generation stages."""
    options: tuple[str, ...] = ()
    """The replies to choose from. Without any, the reader writes one."""
    _: KW_ONLY
    ideal: tuple[Memory, ...] | None = None
    """The memories that a perfect backend would return here, if known. The control `oracle` returns them."""
    gold: Any = None
    """Whatever the benchmark's scorer and shortcuts need."""
    expected: str = ""
    """The right answer in words, for the report. The default is the text of `ideal`."""
    state: tuple[Memory, ...] | None = None
    """Everything that a perfect backend would hold here, if known. Only a diagnosis uses it."""
    instruction: str = ""
    """Follows the query in the reader's prompt. The backend does not see it."""
    max_tokens: int = 256
    """The longest reply that the reader may write, in tokens."""
    per_token: bool = False
    """Whether options are ranked by their mean log-probability per token, rather than by the sum."""
    session: str | None = None
    """Makes this a turn of a live session: the backend then observes the query and its own answer."""
    in_view: int | None = None
    """How many of that session's latest exchanges the reader sees word for word. None is all."""
    unit: str = ""
    """The cluster that the sample belongs to for confidence intervals, if that is not the episode's user."""
    by_gain: bool = False
    """Whether options are ranked by how much the memories raise their log-probability."""
    gold_answer: str = ""
    """A right answer as the reader would write it. With one, the sample gets the metric `answer_gain`."""
    time: datetime | None = None
    """When it is asked. The reader is told, and so is a backend that has `set_time`."""
    tags: tuple[str, ...] = ()
    """Groups, such as `type:temporal`. Each score for the group `all` is also counted in these."""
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
"""One step of an episode."""


@dataclass(frozen=True)
class Episode:
    """One user's history and probes, in order. Each episode gets a new instance of the backend."""

    user: str
    """The user's name in the data. Confidence intervals treat each user as one cluster."""
    steps: tuple[Step, ...]
    telltales: tuple[str, ...] = ()
    """Gold texts by which training can tell that episodes are related, where their dialogue does not show
    it."""

    @property
    def probes(self) -> list[Probe]:
        """The steps that are probes."""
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
    """What a system produced for one probe. A benchmark scores it, and a shortcut returns one."""

    memories: Sequence[Memory] = ()
    """What the backend listed or recalled."""
    answer: str | None = None
    """The reply, at the generation stage."""
    _: KW_ONLY
    stored: Sequence[Memory] = ()
    """The memories that the backend has added since it was last queried."""
    dropped: Sequence[str] = ()
    """The ids of the memories that it has removed since then."""
    cites_turns: bool = True
    """False if the system has memories, and none of them has evidence. Metrics that need it are then n/a.
    That is known only at the end of a run, so an episode that cites no turn is scored both ways."""
    dialogue: Sequence[Turn] = ()
    """The episode's live turns before this probe."""
    earlier: Sequence[Memory] | None = None
    """What the system held at the episode's previous probe of extraction or update, if there is one."""
    context_tokens: int = 0
    """How many tokens of memories the reader saw."""
    failure: str | None = None
    """Why the system produced nothing, if it failed."""


Played = Mapping[str, Sequence[Sample]]
"""The samples of one episode, in order, by system."""


class Benchmark(ABC):
    """The base class of benchmarks. A subclass sets `episodes` and implements `score`.

    It is constructed as `Class(context, selection, **options)`.
    """

    stages: Sequence[Stage] = STAGES
    """The stages that its probes may have. Set it on the class, so that a benchmark that lacks the stage
    asked for need not be loaded."""
    episodes: Sequence[Episode]
    """The episodes to run."""
    split: str | None = None
    """The split that it read, which is its default if the user named none."""
    data: Mapping[str, str] = {}
    """Hashes of the data that it read, by name. With a probe's id, they must determine the probe."""
    licence: str = ""
    """The licence of its data, which the card of a model trained on it will state."""
    notes: Sequence[str] = ()
    """Caveats to show with its results."""
    gold_caveat: str = ""
    """How the gold memories fall short. It is shown with a diagnosis."""
    leaks: Collection[str] = ()
    """The shortcuts that use a field which backends never see. Backends are not expected to beat them."""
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
    """Statistics to report that are not means, such as trends, correlations and win rates."""
    axes: Mapping[str, Mapping[str, float]] = {}
    """What it varies, such as `{"distractors": {"d100": 100, "d300": 300}}`: the value in each group of
    scores. The report charts the headline metric against each."""
    judging: Literal["never", "answers", "on request", "always"] = "never"
    """When a judge is used. With "answers", only `Judge.correct` is called, and the default judge is
    `answers`. With "always", the default is the run's language model. "on request" needs `--judge`."""
    has_short_answers: bool = False
    """Whether the answers are a few words of English, which a reader can give without the instruction.
    On a CPU, a reader made for such answers is then the default, and it is not shown the instruction."""
    reference: str | None = None
    """The SPEC of a system that the others are judged against. It always runs."""
    anchors: Mapping[str, str] = {}
    """Variants of the reference, by name, each with a further instruction to the reader."""

    @abstractmethod
    def score(self, probe: Probe, output: Output) -> list[Score]:
        """Return the scores that need no judge, or an empty list where there is no gold."""

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        """Return the scores that need the judge. It is called after all systems have run.

        Where the judge returns None, give a score whose value is None.
        """
        return Judgement()

    def speak(self, probe: Probe, dialogue: Sequence[Turn]) -> str:
        """Return what the user says at a live probe, given the episode's live turns so far."""
        return probe.query

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        """Return, by name, functions that try to score without memory. Each becomes a row of the tables."""
        return {}

    def has_shortcuts(self, probe: Probe) -> bool:
        """Whether the shortcuts apply to this probe. Where they do not, they are n/a."""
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
