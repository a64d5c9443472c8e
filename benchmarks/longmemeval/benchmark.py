from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

from memsys import (
    Benchmark,
    Context,
    Episode,
    InputError,
    Judge,
    Judgement,
    LazyTurns,
    Memory,
    Observe,
    Output,
    Played,
    Probe,
    Sample,
    Score,
    Selection,
    stable_id,
    unknown_name,
)

from .. import descriptions
from ..answers import read_answers
from ..options import ReplyTokens
from .files import SPLITS, smallest_split, split_files
from .metrics import retrieval_descriptions, retrieval_scores
from .release import Question, QuestionType, read_questions
from .verdicts import DECLINED, right_answers, verdict

# The same for every question: one that fitted the type would give the type away.
_INSTRUCTION = (
    "Answer briefly. If I ask for advice, fit it to what the notes say about me. "
    "If I ask for something that the notes do not hold, say that you do not know."
)
_NOTES = (
    "LongMemEval: recall_all is the official metric, and needs all of a question's evidence. recall_any "
    "needs only one piece, and is what is usually advertised as recall. Both rank sessions, unless the name "
    "starts with turn_.",
    "For a large store, the log and the report list only the memories that cite the question's evidence.",
    "flan-t5, the default reader on a CPU, seldom declines and gives no advice, whatever it is handed. For "
    "abstention and preferences, name a chat model as --reader.",
)
_ORACLE_NOTE = "The split `oracle` holds only the evidence sessions, so its recall of sessions tells nothing."


class LongMemEval(Benchmark):
    """500 questions, each about a long dated history of its own with an assistant."""

    licence = "MIT"
    stages = ("retrieval", "generation")
    has_short_answers = True
    gold_caveat = (
        "The release marks only the evidence, so a diagnosis can only separate the memory's errors from the "
        "reader's."
    )
    judging = "answers"
    metric_descriptions: Mapping[str, str] = {
        **retrieval_descriptions(),
        "correct": descriptions.CORRECT,
        "correct_type_mean": "correct, with each type of question weighted equally.",
    }
    shortcut_descriptions: Mapping[str, str] = {
        "always_decline": "Always says that it does not know, which is right for the unanswerable questions.",
        "newest_first": "Ignores the question, and recalls the user's turns from the newest session "
        "backwards.",
    }

    def __init__(
        self,
        context: Context,
        selection: Selection,
        part: Literal["all", "dev", "test"] = "all",
        max_tokens: ReplyTokens = 256,
        histories: bool = True,
    ) -> None:
        self.split = (selection.split or ("s" if histories else smallest_split(selection.data))).lower()
        if self.split not in SPLITS:
            raise unknown_name("split of LongMemEval", self.split, SPLITS)
        paths = split_files(self.split, selection.data)
        self.headlines = {"retrieval": "recall_all@5", "generation": "correct"}
        self.shortcut_stages = {"always_decline": ["generation"], "newest_first": ["retrieval"]}
        self.notes = [*_NOTES, *([_ORACLE_NOTE] if self.split == "oracle" else [])]
        self._questions = read_questions(paths)
        # Of the rows, so that the same data compares in any layout of files.
        self.data = {
            f"longmemeval/{self.split}": stable_id(sorted(q.digest for q in self._questions.values()))
        }
        wanted = [question for question in self._questions.values() if part in ("all", question.part)]
        if not wanted:
            raise InputError(f"No question of {paths[0]} is in the part '{part}'.")
        self.episodes = [
            _episode(question, max_tokens, histories) for question in _sampled(wanted, selection)
        ]
        self._note_types(episode.probes[-1].gold for episode in self.episodes)

    def _note_types(self, questions: Iterable[Question]) -> None:
        self._has_every_type = {question.type for question in questions} == set(get_args(QuestionType))

    def score(self, probe: Probe, output: Output) -> list[Score]:
        is_ranked = probe.stage == "retrieval" and output.cites_turns
        return retrieval_scores(probe.gold, output.memories) if is_ranked else []

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        if probe.stage != "generation":
            return Judgement()
        value = verdict(judge, probe.gold, sample.answer or "")
        # A metric with no score for "all" gets the mean of its groups there.
        by_type = [Score("correct_type_mean", value, probe.gold.type)] if self._has_every_type else []
        return Judgement([Score("correct", value), *by_type])

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        return {"always_decline": lambda probe: Output(answer=DECLINED), "newest_first": _newest_first}

    def submission(self, samples: Sequence[Sample]) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        rows = [
            {"question_id": s.id, "hypothesis": s.answer or ""} for s in samples if s.stage == "generation"
        ]
        return {"hypotheses.jsonl": rows} if rows else {}

    @classmethod
    def submission_options(cls, path: Path) -> Mapping[str, str]:
        return {"histories": "false"}

    def score_submission(self, path: Path) -> Mapping[str, list[Score]]:
        """Every metric of answers is a judge's."""
        return {probe.id: [] for e in self.episodes for probe in e.probes if probe.stage == "generation"}

    def submitted(self, path: Path) -> Mapping[str, Output]:
        answers = read_answers(path, self._questions)
        self._note_types(e.probes[-1].gold for e in self.episodes if e.probes[-1].id in answers)
        return {key: Output(answer=answer) for key, answer in answers.items()}


def _newest_first(probe: Probe) -> Output:
    turns = (turn for session in probe.gold.sessions[::-1] for turn in session.turns() if turn.role == "user")
    return Output([Memory.from_turn(turn, turn.text) for turn in turns])


def _sampled(questions: Iterable[Question], selection: Selection) -> list[Question]:
    """One of each type and one unanswerable first, and then in proportion. The files are ordered by type."""
    shuffled = selection.shuffled(questions, lambda question: question.id)
    strata = [question.type if question.is_answerable else "abstention" for question in shuffled]
    sizes, taken = Counter(strata), Counter[str]()
    shares = {}
    for question, stratum in zip(shuffled, strata, strict=True):
        shares[question.id] = taken[stratum] and (taken[stratum] + 0.5) / sizes[stratum]
        taken[stratum] += 1
    return sorted(shuffled, key=lambda question: shares[question.id])[: selection.limit]


def _episode(question: Question, max_tokens: int, with_history: bool) -> Episode:
    sessions = question.sessions if with_history else ()
    steps: list[Observe | Probe] = [Observe(LazyTurns(one.turns, one.place.size)) for one in sessions]
    has_gold_answer = question.is_answerable and question.type != "single-session-preference"
    answer = Probe(
        question.id,
        "generation",
        question.text,
        ideal=tuple(Memory.from_turn(turn, turn.text) for turn in question.evidence),
        gold=question,
        expected=question.answer,
        gold_answer=right_answers(question)[0] if has_gold_answer else "",
        instruction=_INSTRUCTION,
        max_tokens=max_tokens,
        time=question.time,
        tags=(question.type, "answerable" if question.is_answerable else "abstention"),
    )
    # The official rule: only the user's turns are gold, and questions without any are not ranked.
    by_user = tuple(Memory.from_turn(turn, turn.text) for turn in question.evidence if turn.role == "user")
    if by_user and question.is_answerable:
        recall = replace(answer, id=f"{question.id}/retrieval", stage="retrieval", ideal=by_user)
        steps.append(replace(recall, expected="", gold_answer="", tags=(question.type,)))
    # An unanswerable question may be the twin of another, with the same history. They are one user.
    return Episode(stable_id(question.id.removesuffix("_abs")), (*steps, answer))
