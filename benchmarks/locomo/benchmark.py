import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from memsys import (
    Benchmark,
    Context,
    DataFile,
    Episode,
    InputError,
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
    read_json,
    sha256,
    unknown_name,
)

from .. import descriptions
from ..answers import answer_rows, read_answers
from ..ranking import evidence_descriptions, evidence_scores, evidence_share
from .metrics import answer_f1
from .release import Dialogue, Flag, Question, read_conversations

_COMMIT = "3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376"
_AUDIT_COMMIT = "9493fb4b4af4256ed17a18e8fd0b3cfdeec29539"
DATA = DataFile(
    "LoCoMo",
    "locomo10.json",
    f"https://raw.githubusercontent.com/snap-research/locomo/{_COMMIT}/data/locomo10.json",
    _COMMIT,
    "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4",
)
AUDIT = DataFile(
    "LoCoMo",
    "audit_errors.json",
    f"https://raw.githubusercontent.com/dial481/locomo-audit/{_AUDIT_COMMIT}/errors.json",
    _AUDIT_COMMIT,
    "f298ef46263fada20688a1d672be37d4f488c6da3b19343eea55ae5c1b5fe55e",
)

# With their numbers, because papers disagree on which name belongs to which.
_CATEGORIES = {1: "1-multi-hop", 2: "2-temporal", 3: "3-open-domain", 4: "4-single-hop"}
_TEMPORAL = 2
_DEPTH = 10
_OTHER_DEPTHS = (1, 5, 25)
_ANSWER_TOKENS = 32
_INSTRUCTION = "Answer in as few words as you can, and in the notes' own words where possible."
_DATE_HINT = " Work out any date from the dates of the notes, and write it like 3 June 2021."


class LoCoMo(Benchmark):
    """Questions about months of chat between two people, with the turns that answer them."""

    licence = "CC BY-NC 4.0"
    has_short_answers = True
    gold_caveat = "The gold for extraction and update is the release's model-made observations."
    judging = "answers"
    metric_descriptions: Mapping[str, str] = {
        **{f"recall@{k}": evidence_descriptions(k)[f"evidence_share@{k}"] for k in (_DEPTH, *_OTHER_DEPTHS)},
        **evidence_descriptions(_DEPTH),
        f"recall@{_DEPTH}_audited": f"recall@{_DEPTH} without the questions whose answer or evidence an "
        "outside audit found to be wrong.",
        "correct": descriptions.CORRECT,
        "f1": "LoCoMo's official score: F1 between the stemmed words of the answer and of the gold answer.",
        "correct_audited": "correct without the questions whose gold answer an outside audit found to be "
        "wrong.",
        "f1_audited": "f1 without the questions whose gold answer an outside audit found to be wrong.",
    }

    def __init__(self, context: Context, selection: Selection, conversations: str = "all") -> None:
        if selection.split:
            raise InputError("LoCoMo has no splits. To pick conversations: locomo:conversations=26+30")
        path = DATA.get(selection.data)
        self.data = {"locomo/locomo10.json": sha256(path)}
        self.headlines = {"retrieval": f"recall@{_DEPTH}", "generation": "correct"}
        self.notes: list[str] = []
        everyone = read_conversations(path)
        self._questions = {question.id: question for c in everyone for question in c.questions}
        self._flags = self._read_audit(selection.data)
        wanted = _named(everyone, conversations)
        questions = [q for c in wanted for q in c.questions if q.category in _CATEGORIES]
        if not questions:
            raise InputError(f"{path} has no questions of categories 1 to 4.")
        questions = selection.shuffled(questions, lambda question: question.id)
        chosen = {question.id: question for question in selection.spread(questions, lambda q: q.user)}
        episodes = (_episode(c, [q for q in c.questions if q.id in chosen]) for c in wanted)
        self.episodes = [episode for episode in episodes if episode.probes]
        self.notes.append("LoCoMo: category 5 (adversarial) is left out, as in most papers.")
        if bad := sum(question.bad_citations for question in chosen.values()):
            self.notes.append(f"LoCoMo cites turns that do not exist ({bad} here). Recall leaves them out.")

    def _read_audit(self, data: Path | None) -> dict[str, str] | None:
        """The kind of error by question id."""
        try:
            path = AUDIT.get(data)
        except InputError as error:
            self.notes.append(f"There are no `_audited` metrics. {error}")
            return None
        flags = read_json(path, list[Flag])
        for flag in flags:
            question = self._questions.get(flag.question_id)
            if question and question.text.strip() != flag.question.strip():
                raise InputError(f"{path}: {flag.question_id} is another question in {DATA.name}.")
        self.data = {**self.data, "locomo/audit_errors.json": sha256(path)}
        self.notes.append(
            "correct_audited and f1_audited leave out the questions whose answer an outside audit flags, "
            f"and recall@{_DEPTH}_audited also those whose evidence it flags."
        )
        return {flag.question_id: flag.error_type.upper() for flag in flags}

    def score(self, probe: Probe, output: Output) -> list[Score]:
        if probe.stage == "retrieval":
            return self._recall_scores(probe.gold, output.memories) if output.cites_turns else []
        return self._answer_scores(probe.gold, output.answer or "")

    def _answer_scores(self, question: Question, answer: str | None) -> list[Score]:
        value = None if answer is None else answer_f1(answer, question.answer, question.category)
        return _by_category(question, "f1", value, self._has_sound_answer(question))

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        if probe.stage != "generation":
            return Judgement()
        verdict = judge.correct(probe.query, probe.expected, sample.answer or "")
        return Judgement(_by_category(probe.gold, "correct", verdict, self._has_sound_answer(probe.gold)))

    def _has_sound_answer(self, question: Question) -> bool:
        return self._flags is not None and self._flags.get(question.id) in (None, "WRONG_CITATION")

    def _recall_scores(self, question: Question, memories: Sequence[Memory]) -> list[Score]:
        gold = [turn.id for turn in question.evidence]
        is_sound = self._flags is not None and question.id not in self._flags
        if not gold:  # The official scorer gives these full marks.
            return _by_category(question, f"recall@{_DEPTH}", None, is_sound)
        return [
            *_by_category(question, f"recall@{_DEPTH}", evidence_share(memories, gold, _DEPTH), is_sound),
            *(Score(f"recall@{k}", evidence_share(memories, gold, k)) for k in _OTHER_DEPTHS),
            *(score for score in evidence_scores(memories, gold, _DEPTH) if "share" not in score.metric),
        ]

    def submission(self, samples: Sequence[Sample]) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        return answer_rows((s, s.answer or "") for s in samples if s.stage == "generation")

    def score_submission(self, path: Path) -> Mapping[str, list[Score]]:
        answers = read_answers(path, self._questions)
        if ignored := sum(self._questions[key].category not in _CATEGORIES for key in answers):
            logging.getLogger("memsys").warning("%s: %d rows of category 5 are not scored.", path, ignored)
        return {
            probe.id: self._answer_scores(probe.gold, answers.get(probe.id))
            for episode in self.episodes
            for probe in episode.probes
            if probe.stage == "generation"
        }

    def submitted(self, path: Path) -> Mapping[str, Output]:
        return {key: Output(answer=answer) for key, answer in read_answers(path, self._questions).items()}


def _by_category(question: Question, metric: str, value: float | None, is_sound: bool) -> list[Score]:
    metrics = [metric, f"{metric}_audited"] if is_sound else [metric]
    return [
        Score(name, value, group) for name in metrics for group in ("all", _CATEGORIES[question.category])
    ]


def _named(conversations: Sequence[Dialogue], option: str) -> list[Dialogue]:
    if option.lower() == "all":
        return list(conversations)
    known = {conversation.name.lower().removeprefix("conv-"): conversation for conversation in conversations}
    names = [name.strip().removeprefix("conv-") for name in option.lower().split("+")]
    if unknown := [name for name in names if name not in known]:
        raise unknown_name("conversation", unknown[0], known)
    return [conversation for name, conversation in known.items() if name in names]


def _episode(conversation: Dialogue, questions: Sequence[Question]) -> Episode:
    extracted = _ideal_extraction(conversation)
    state = None if extracted is None else tuple(memory for found in extracted for memory in found)
    steps: list[Observe | Probe] = [
        Observe(turns, None if extracted is None else extracted[number])
        for number, turns in enumerate(conversation.sessions)
    ]
    for question in questions:
        ideal = tuple(Memory.from_turn(turn, turn.text) for turn in question.evidence) or None
        recall = Probe(
            f"{question.id}/retrieval", "retrieval", question.text, ideal=ideal, gold=question, state=state
        )
        answer = replace(
            recall,
            id=question.id,
            stage="generation",
            expected=question.answer,
            gold_answer=question.answer,
            instruction=_INSTRUCTION + (_DATE_HINT if question.category == _TEMPORAL else ""),
            max_tokens=_ANSWER_TOKENS,
        )
        steps += [recall, answer]
    return Episode(conversation.name, tuple(steps))


def _ideal_extraction(conversation: Dialogue) -> list[tuple[Memory, ...]] | None:
    """For each session, the release's model-made observations, and the evidence turns that they miss."""
    if not conversation.observations:
        return None
    by_turn: dict[str, list[Memory]] = {}
    for memory in conversation.observations:
        by_turn.setdefault(memory.evidence[-1], []).append(memory)
    cited = {turn for memory in conversation.observations for turn in memory.evidence}
    for question in conversation.questions:
        by_turn |= {t.id: [Memory.from_turn(t, t.text)] for t in question.evidence if t.id not in cited}
    return [tuple(m for turn in turns for m in by_turn.get(turn.id, ())) for turns in conversation.sessions]
