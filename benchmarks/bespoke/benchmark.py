from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from memsys import (
    Benchmark,
    Context,
    Episode,
    Judge,
    Judgement,
    Memory,
    Observe,
    Output,
    Played,
    Probe,
    Sample,
    Score,
    Selection,
    stable_id,
)

from ..options import ReplyTokens
from . import rating, release
from .history import as_turns
from .release import Question, Release
from .search import Documents

_INSTRUCTION = "Answer directly, and ask me nothing back."
_POINTS = 20  # The paper's scale, for each grade.


class Bespoke(Benchmark):
    """Replies to a user's queries, rated by that user's rubric, and their recall of gold claims. Judged."""

    judging = "always"
    metric_descriptions: Mapping[str, str] = {
        "average": "The mean of the four ratings and claim_recall, each scaled to at most 100.",
        **{
            name: f"The judge's rating of a reply, from 1 to 5, for {gloss}."
            for name, gloss in rating.CRITERIA.items()
        },
        "claim_recall": "The share of the gold claims that the judge finds in the reply.",
    }

    def __init__(
        self,
        context: Context,
        selection: Selection,
        history: Literal["all", "chat", "search"] = "all",
        documents: Path | None = None,
        retriever: str = "hybrid",
        passages: PositiveInt = 3,
        shots: NonNegativeInt = 6,
        feedback: bool = True,
        max_tokens: ReplyTokens = 512,
    ) -> None:
        found = release.load(selection)
        self.split, self.headlines = found.split, {"generation": "average"}
        self._shots, self._feedback = shots, feedback
        library = Documents(context, documents.expanduser(), retriever) if documents else None
        self.data = found.hashes | ({"bespoke/documents": library.hash} if library else {})
        search = library.note if library else "Replies had no search."
        self.notes = [
            *found.notes,
            f"{search} The paper's systems searched the web, so its figures do not compare.",
        ]
        probes: dict[str, list[Probe]] = {}
        for question in selection.sample(found.questions, lambda question: question.user):
            results = library.results(question.query, passages) if library else ""
            probes.setdefault(question.user, []).append(_probe(question, results, max_tokens))
        kinds = [kind for kind in release.HISTORIES if history == "all" or kind.startswith(history)]
        self.episodes = [
            Episode(user, (*_sessions(found, user, kinds), *asked)) for user, asked in probes.items()
        ]
        if bare := [episode.user for episode in self.episodes if isinstance(episode.steps[0], Probe)]:
            self.notes.append(
                f"{len(bare)} of {len(probes)} users, such as {bare[0]}, have no history to remember."
            )

    def score(self, probe: Probe, output: Output) -> list[Score]:
        return []

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        question: Question = probe.gold
        shown = rating.material(question, question.shots.response_list[: self._shots], sample.answer or "")
        ratings = rating.rate(judge, shown)
        written = rating.feedback(judge, shown, ratings) if self._feedback else {}
        recall = rating.claim_recall(judge, question.claims, sample.answer or "")
        points = [_POINTS * given for given in ratings.values() if given is not None]
        average = (
            fmean([*points, 100 * recall]) if len(points) == len(ratings) and recall is not None else None
        )
        scores = [
            Score("average", average, top=100, bottom=fmean([*[_POINTS] * len(ratings), 0])),
            *(Score(name, given, top=5, bottom=1) for name, given in ratings.items()),
            Score("claim_recall", recall),
        ]
        return Judgement(scores, written)


def _probe(question: Question, results: str, max_tokens: int) -> Probe:
    return Probe(
        question.id,
        "generation",
        question.query,
        ideal=(Memory(stable_id(question.id, "need"), question.need),),
        gold=question,
        instruction=f"{results}\n\n{_INSTRUCTION}".strip(),
        max_tokens=max_tokens,
    )


def _sessions(found: Release, user: str, kinds: list[str]) -> Iterator[Observe]:
    for kind in kinds:
        for number, text in enumerate(found.histories[kind].get(user, ())):
            if turns := as_turns(stable_id(user, kind, number), kind, text):
                yield Observe(turns)
