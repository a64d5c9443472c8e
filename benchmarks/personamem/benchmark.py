from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt

from memsys import Benchmark, Context, Episode, Memory, Observe, Output, Probe, Sample, Score, Selection

from .. import descriptions
from ..answers import answer_rows, read_answers
from .choices import by_length, letter_instruction, longest, named_letters
from .history import History, without_role
from .release import LETTERS, Question, Release

_PROTOCOLS = {
    "likelihood": "takes the option with the highest mean log-probability",
    "gain": "takes the option whose mean log-probability the memories raise most",
    "letter": "names a letter",
}


class PersonaMem(Benchmark):
    """Choose the reply that suits a persona whose tastes change over many sessions. Splits: 32k, 128k, 1M."""

    licence = "MIT"
    gold_caveat = (
        "PersonaMem's gold is one noisy message, on 32k only. Many questions need more than that, so the "
        "reader's loss includes what a better memory could have supplied."
    )
    metric_descriptions: Mapping[str, str] = {
        "accuracy": descriptions.ACCURACY,
        "hard_accuracy": "Accuracy on the questions that both length shortcuts get wrong.",
        "named_a_letter": descriptions.NAMED_A_LETTER,
    }
    shortcut_descriptions: Mapping[str, str] = {
        "longest": descriptions.LONGEST,
        "length_rule": "Chooses the shortest option if it is far shorter than the rest, and else the "
        "longest.",
    }

    def __init__(
        self,
        context: Context,
        selection: Selection,
        protocol: Literal["likelihood", "gain", "letter"] = "likelihood",
        biography: bool = True,
        personas: PositiveInt | None = None,
    ) -> None:
        self._release = release = Release(selection)
        self._by_letter, self._by_gain = protocol == "letter", protocol == "gain"
        self._miscounted: list[str] = []
        by_context: dict[str, list[Question]] = {}
        for question in _chosen(release.questions, selection, personas):
            by_context.setdefault(question.context, []).append(question)
        self.episodes = [
            self._episode(History(key, release.contexts[key], biography), questions)
            for key, questions in by_context.items()
        ]
        self.split, self.data = release.split, release.hashes
        self.headlines = {"generation": "accuracy"}
        self.notes = [
            f"protocol={protocol}: the reader {_PROTOCOLS[protocol]}.",
            "biography=true: the persona's biography was given once, as a user turn."
            if biography
            else "biography=false: the persona's biography was withheld.",
            "hard_accuracy is over the questions that both length shortcuts get wrong.",
        ]
        if protocol == "likelihood":
            self.notes.append(
                "With a small reader, protocol=gain separates a backend from the `shuffled` control better."
            )
        if self._miscounted:
            self.notes.append(
                f"For {len(self._miscounted)} questions, such as {self._miscounted[0]}, the history does not "
                "have as many letters as the questions file says. The two files may not belong together."
            )

    def _episode(self, history: History, questions: Sequence[Question]) -> Episode:
        """The context is read once, and each question is asked at its cut, before what follows it."""
        steps: list[Observe | Probe] = []
        read = 0
        for question in sorted(
            questions, key=lambda question: (self._release.visible(question), question.id)
        ):
            end = self._release.visible(question)
            if history.letters(end) != question.letters:
                self._miscounted.append(question.id)
            steps += [*history.between(read, end), self._probe(question, history, end)]
            read = end
        return Episode(f"persona {questions[0].persona_id}", tuple(steps))

    def _probe(self, question: Question, history: History, end: int) -> Probe:
        # In a longer history, estimated token counts would drift by more than a message.
        reference = history.reference(question, end) if self._release.split == "32k" else None
        return Probe(
            question.id,
            "generation",
            without_role(question.text),
            options=() if self._by_letter else question.options,
            instruction=letter_instruction(question) if self._by_letter else "",
            per_token=True,
            by_gain=self._by_gain,
            ideal=(Memory.from_turn(reference, reference.text),) if reference else None,
            expected=f"({question.letter}) {question.right_option}",
            gold=question,
            choices=()
            if self._by_letter
            else tuple(dict.fromkeys([question.right_option, *question.options])),
        )

    def score(self, probe: Probe, output: Output) -> list[Score]:
        question: Question = probe.gold
        if not self._by_letter:
            return _scores(question, float(output.answer == question.right_option))
        return _letter_scores(question, output.answer or "")

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        def answering(rule: Callable[[Question], str]) -> Callable[[Probe], Output]:
            if self._by_letter:
                return lambda probe: Output(answer=_letter_of(probe.gold, rule(probe.gold)))
            return lambda probe: Output(answer=rule(probe.gold))

        return {"longest": answering(longest), "length_rule": answering(by_length)}

    def submission(self, samples: Sequence[Sample]) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        questions = {question.id: question for question in self._release.questions}
        return answer_rows(
            (s, _letter_of(questions[s.id], s.answer) if s.answer and not self._by_letter else s.answer or "")
            for s in samples
        )

    def score_submission(self, path: Path) -> Mapping[str, list[Score]]:
        answers = read_answers(path, {question.id for question in self._release.questions})
        return {
            question.id: _letter_scores(question, answers[question.id])
            if question.id in answers
            else [replace(score, value=None) for score in _letter_scores(question, "")]
            for question in self._release.questions
        }


def _chosen(questions: Sequence[Question], selection: Selection, personas: int | None) -> list[Question]:
    """A persona's questions come from as few of its contexts as will do, because reading one is costly."""
    questions = replace(selection, limit=personas).sample(questions, lambda question: question.persona_id)
    shuffled = selection.shuffled(questions, lambda question: question.id)
    contexts = list(dict.fromkeys(question.context for question in shuffled))
    shuffled.sort(key=lambda question: contexts.index(question.context))
    return selection.spread(shuffled, lambda question: question.persona_id)


def _letter_of(question: Question, option: str) -> str:
    """Some questions list the right reply twice. Choosing it is right under either letter."""
    is_right = option == question.right_option
    return f"({question.letter if is_right else LETTERS[question.options.index(option)]})"


def _letter_scores(question: Question, reply: str) -> list[Score]:
    letters = named_letters(reply)
    return [
        *_scores(question, float(question.letter in letters)),
        Score("named_a_letter", float(bool(letters))),
    ]


def _scores(question: Question, right: float) -> list[Score]:
    scores = [Score("accuracy", right, group) for group in ("all", question.type, _distance(question))]
    is_hard = question.right_option not in (longest(question), by_length(question))
    return [*scores, Score("hard_accuracy", right)] if is_hard else scores


def _distance(question: Question) -> str:
    """How many sessions back the reference lies: 1, 2, 3-4, 5-8 and so on."""
    if question.sessions_back <= 2:
        return f"distance:{question.sessions_back}"
    high = 1 << (question.sessions_back - 1).bit_length()
    return f"distance:{high // 2 + 1}-{high}"
