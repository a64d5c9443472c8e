from collections.abc import Mapping

from pydantic import NonNegativeInt

from memsys import Check, CheckItem, Context, Derived, InputError, Judge, Score, Selection, ask_each, tagged

from . import rating, release


class MetaEvaluation(Check):
    """BESPOKE's meta-evaluation: how the judge's ratings correlate with the users' own."""

    headline = "within_one_point"
    metric_descriptions: Mapping[str, str] = {
        "within_one_point": "How often the judge's rating is within one point of the user's own.",
        "judge_rating": "The judge's mean rating, from 1 to 5.",
        "user_rating": "The users' own mean rating, from 1 to 5.",
        "feedback_accuracy": "How often the judge finds that its feedback makes the same point as the "
        "user's.",
    }
    derived = (Derived(kind="sample correlation", metric="judge_rating", other="user_rating"),)

    def __init__(
        self, context: Context, selection: Selection, shots: NonNegativeInt = 6, feedback: bool = True
    ) -> None:
        found = release.load(selection, with_meta=True)
        items = [
            CheckItem(
                f"{q.id}/{number}",
                q.user,
                f"{q.query}\n\n{response.contents}",
                rating.listed(response),
                (q, response),
            )
            for q in found.questions
            for number, response in enumerate(q.meta.response_list if q.meta else (), 1)
        ]
        if not items:
            raise InputError("BESPOKE's meta_test has no responses.")
        items = selection.shuffled(items, lambda item: item.id)
        self.items = selection.spread(items, lambda item: item.group)
        self.subject = f"{len(self.items)} {'synthetic' if found.notes else 'BESPOKE'} responses"
        self.data, self.notes = found.hashes, found.notes
        if feedback:
            self.notes = [
                *self.notes,
                "feedback_accuracy is the judge's own opinion of whether its feedback agrees.",
            ]
        self._shots, self._feedback = shots, feedback

    def judge(self, judge: Judge, item: CheckItem) -> tuple[list[Score], str]:
        question, response = item.gold
        # A response that is also a shot would come with its answer.
        shots = [s for s in question.shots.response_list if s.contents.split() != response.contents.split()]
        shown = rating.material(question, shots[: self._shots], response.contents)
        ratings = rating.rate(judge, shown)
        written = rating.feedback(judge, shown, ratings) if self._feedback else {}
        comparisons = {
            name: f"{tagged('first', rating.opinion(response, name).feedback)}\n{tagged('second', text)}\n"
            "Do they make the same point?"
            for name, text in written.items()
        }
        agrees = ask_each(judge.affirms, "Here are two comments on one response.", comparisons)
        scores = []
        for name, given in ratings.items():
            truth, group = rating.opinion(response, name).score, f"criterion:{name}"
            scores += [
                Score("within_one_point", None if given is None else float(abs(given - truth) <= 1), group),
                Score("judge_rating", given, group, 5, 1),
                Score("user_rating", truth, group, 5, 1),
            ]
            if self._feedback:
                scores.append(Score("feedback_accuracy", agrees.get(name), group))
        lines = [f"{name}: {given:.1f}. {written.get(name, '')}" for name, given in ratings.items() if given]
        return scores, "\n".join(lines)
