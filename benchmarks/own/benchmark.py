from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from memsys import (
    Benchmark,
    Context,
    Episode,
    InputError,
    Judge,
    Judgement,
    LabelledChat,
    Output,
    Played,
    Probe,
    Sample,
    Score,
    Selection,
    has_labels,
    sha256,
)

from .. import descriptions
from ..faithful import FAITHFUL_F1, FaithfulMatcher
from ..matching import SEMANTIC_F1
from . import scoring
from .state import state_scores
from .timeline import MOST_NAMED, Stretch, read_timelines

_ENOUGH_USERS = 10


class Own(Benchmark):
    """Each user's chats in order, with the probes between them."""

    _apart = False
    metric_descriptions: Mapping[str, str] = {
        "faithful_f1": FAITHFUL_F1,
        "semantic_f1": SEMANTIC_F1,
        "action_accuracy": "The share of gold memories that were rightly kept, added, changed or deleted, "
        "with each of these actions weighted equally.",
        **scoring.RECALL_METRICS,
        "accuracy": descriptions.ACCURACY,
        "correct": descriptions.CORRECT,
        "judged_correct": "The same as correct. It is given when the judge is a language model.",
        "f1": "F1 between the words of the answer and of the gold answer.",
    }
    shortcut_descriptions: Mapping[str, str] = {
        "longest": descriptions.LONGEST,
    }

    def __init__(self, context: Context, selection: Selection, file: Path) -> None:
        if selection.split:
            raise InputError(f"{file} has no splits.")
        if not has_labels(file := file.expanduser()):
            raise InputError(
                f"{file} has no probes or labels. To draft some: memsys draft {file} --out mine.jsonl"
            )
        rows, played = read_timelines(file, self._apart)
        stretches = [stretch for timeline in played for stretch in timeline.stretches]
        by_user = len({one.user for one in stretches} - {None}) >= _ENOUGH_USERS
        episodes = [episode for one in stretches if (episode := self._episode(one, by_user)).probes]
        if not episodes:
            raise InputError(
                f"{file} has nothing to score. It needs probes, or `memories` on a user's first chat."
            )
        self.episodes = (selection.spread if self._apart else selection.sample)(episodes, lambda e: e.user)
        self.data = {f"own/{file.name}": sha256(file)}
        self.headlines = {
            "extraction": "faithful_f1",
            "update": "action_accuracy",
            "generation": ["accuracy", "correct", "f1"],
        }
        self.notes = [f"Labels: {by}." for by in sorted({row.labelled_by for row in rows if row.labelled_by})]
        if not by_user:
            self.notes += [
                f"With fewer than {_ENOUGH_USERS} users, each conversation counts as a user. So the "
                "intervals are about these people's chats, and not about other people."
            ]
        if unscored := sum(one.unscored for one in played):
            self.notes += [
                f"Chats whose `memories` are not scored, since an earlier one has none: {unscored:,}."
            ]
        chats = [row for row in rows if isinstance(row, LabelledChat)]
        if ignored := sorted({key for chat in chats for key in chat.unread_keys}):
            self.notes += [f"Keys that are not read: {', '.join(ignored[:MOST_NAMED])}."]
        if unread := sum(chat.valid_tags is None for chat in chats):
            self.notes += [
                f"Chats whose `tags` are not read, since they are not a list of names: {unread:,}."
            ]
        if any("all" in probe.tags for episode in episodes for probe in episode.probes):
            self.notes += ["The tag `all` makes no group of its own: that group holds every probe."]
        tags = sorted({tag for episode in episodes for probe in episode.probes for tag in probe.tags})
        by_tag = {f"action_accuracy[{tag}]": f"action_accuracy on the chats tagged {tag}." for tag in tags}
        self.metric_descriptions = {**self.metric_descriptions, **by_tag}
        answers = [probe for episode in episodes for probe in episode.probes if probe.stage == "generation"]
        self._has_options = any(probe.options for probe in answers)
        self.judging = "never" if all(probe.options for probe in answers) else "answers"
        self._matcher = FaithfulMatcher(context)

    def _episode(self, stretch: Stretch, by_user: bool) -> Episode:
        steps = stretch.steps
        if by_user or self._apart:
            steps = [replace(step, unit="") if isinstance(step, Probe) else step for step in steps]
        user = stretch.user if by_user or not self._apart else None
        return Episode(user or stretch.conversation, tuple(steps)).keeping(lambda probe: True)

    def score(self, probe: Probe, output: Output) -> list[Score]:
        if probe.stage == "retrieval":
            return scoring.recall_scores(self._matcher.embedder, probe.gold, output)
        if probe.stage != "generation":
            return state_scores(self._matcher, probe.gold, output, probe.tags)
        if probe.options:
            return [Score("accuracy", float(output.answer == probe.expected))]
        return [Score("f1", scoring.word_f1(output.answer or "", probe.expected))]

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        if probe.stage != "generation" or probe.options:
            return Judgement()
        verdict = judge.correct(probe.query, probe.expected, sample.answer or "")
        # A language model's verdict has a second name, which stored runs and users' commands rely on.
        metrics = ("correct", "judged_correct") if judge.can_weigh else ("correct",)
        return Judgement([Score(metric, verdict) for metric in metrics])

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        return {"longest": _longest} if self._has_options else {}

    def has_shortcuts(self, probe: Probe) -> bool:
        return bool(probe.options)


class Labelled(Own):
    """Your own file, as `memsys train` reads it: each chat is played alone. --data names the file."""

    _apart = True

    def __init__(self, context: Context, selection: Selection) -> None:
        if not selection.data or selection.data.is_dir():
            raise InputError("`labelled` needs your .jsonl file as --data.")
        super().__init__(context, replace(selection, split=None), selection.data)


def _longest(probe: Probe) -> Output:
    return Output(answer=max(probe.options, key=len, default=""))
