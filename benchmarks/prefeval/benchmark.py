from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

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
)

from .. import descriptions
from ..options import ReplyTokens
from ..ranking import rank_descriptions, rank_scores
from .filler import TASTE, Filler, Source
from .forms import Form, disclosure, named_forms
from .letters import LETTER_TOKENS, LETTERS, letter_instruction, named_option
from .release import Item, chosen_items, content_hash, read_items
from .replies import ERRORS, VAGUE, reply_scores
from .rules import RULES, Rules

_PROTOCOLS = {
    "letter": "sees four shuffled options and names a letter",
    "likelihood": "takes the option with the highest mean log-probability",
    "gain": "takes the option whose mean log-probability the memories raise most",
    "reply": "writes a reply, and the judge reads it",
}
_DEPTHS = (1, 5, 10)
_REMINDER = "Keep to the preferences that I have told you about."


@dataclass(frozen=True)
class Gold:
    item: Item
    shown: tuple[str, ...]
    """The options, shuffled."""
    turn: str | None
    """The id of the one that gives the preference."""
    history: tuple[Observe, ...]
    earlier: int
    """How many of those sessions come before the preference."""


class PrefEval(Benchmark):
    """Does a reply follow a preference that the user gave, in one of three forms, before unrelated chat?"""

    licence = "CC BY-NC 4.0"
    stages = ("retrieval", "generation")
    gold_caveat = (
        "PrefEval has no gold for extraction or update. In the persona form, the gold turn is an estimate."
    )
    reference = "oracle"  # Many readers fail with the preference in view, and a run must show that.
    metric_descriptions: Mapping[str, str] = {
        **rank_descriptions(_DEPTHS, "the turn with the preference", "turns that the recalled memories cite"),
        "accuracy": descriptions.ACCURACY,
        "hard_accuracy": "Accuracy on the items that longest, odd_one_out and word_odds all get wrong.",
        "balanced_accuracy": "The mean of the accuracy on the items that the shortcuts get wrong and on the "
        "rest. A guess scores 0.25.",
        "named_a_letter": descriptions.NAMED_A_LETTER,
        "followed": "The share of replies that the judge finds helpful and in line with the user's "
        "preference.",
        **ERRORS,
    }
    shortcut_descriptions: Mapping[str, str] = {
        **RULES,
        "vague": "Always gives the same vague advice.",
        "taste_words": "Ignores the question, and ranks turns by how many words of liking or disliking they "
        "have.",
        "by_position": "Ignores the question, and recalls the turns at the place where the preference is "
        "always put.",
    }
    lower_is_better = tuple(ERRORS)

    def __init__(
        self,
        context: Context,
        selection: Selection,
        protocol: Literal["letter", "likelihood", "gain", "reply"] = "letter",
        forms: str = "all",
        topics: str = "all",
        # Together, these two bounds are the 316 exchanges of the official filler.
        between: Annotated[int, Field(ge=0, le=300)] = 10,
        before: Annotated[int, Field(ge=0, le=16)] = 5,
        filler: Source = "auto",
        reminder: bool = False,
        max_tokens: ReplyTokens = 300,
    ) -> None:
        wanted_forms, items = named_forms(forms), read_items(selection.data)
        chosen = chosen_items(items, selection, topics)
        unrelated = Filler(items, selection.data, filler)
        self._selection, self._protocol, self._max_tokens = selection, protocol, max_tokens
        self._reminder = _REMINDER if reminder else ""
        self._rules = Rules(items)
        self._hard = {item.id for item in chosen if self._rules.is_hard(item)}
        self._has_both_kinds = 0 < len(self._hard) < len(chosen)
        self.episodes = [
            self._episode(item, form, *unrelated.around(item, before, between))
            for item in chosen
            for form in wanted_forms
        ]
        self.data = {"prefeval/items": content_hash(items), "prefeval/filler": unrelated.hash}
        self.judging = "always" if protocol == "reply" else "never"
        self.shortcut_stages = {
            name: ["retrieval" if name in _RANKINGS else "generation"] for name in self.shortcuts()
        }
        # These win by how the history is put together, which a backend is not meant to know.
        self.leaks = ["by_position", *([] if unrelated.is_official else ["taste_words"])]
        self.headlines = {
            "retrieval": "recall@5",
            "generation": "followed" if protocol == "reply" else ["accuracy", "balanced_accuracy"],
        }
        self.notes = [
            f"PrefEval: {between} exchanges follow the preference, and {before} come before it. "
            f"They are {unrelated.description}.",
            f"protocol={protocol}: the reader {_PROTOCOLS[protocol]}.",
            *self._notes_on_scores(len(chosen), before),
        ]

    def _notes_on_scores(self, items: int, before: int) -> Iterator[str]:
        if self._protocol != "reply":
            yield (
                "hard_accuracy is over the items that longest, odd_one_out and word_odds all get wrong "
                f"({len(self._hard):,} of {items:,}), and contrarian wins it by avoiding their choices. "
                "balanced_accuracy weighs those items and the rest equally. A guess gets 0.25 on each."
            )
            if not self._has_both_kinds:
                yield "There is no balanced_accuracy: it needs both hard and easy items. Raise --limit."
        yield (
            "A preference always has the same place in its history, and little else there speaks of tastes. "
            "by_position and taste_words show what that gives a ranking that never sees the question."
        )
        if not before:
            yield "before=0: a backend that recalls the oldest turns first finds every explicit preference."
        if lacking := sum(episode.probes[-1].ideal is None for episode in self.episodes):
            yield f"Persona chats in which no turn was found to give the preference, so no gold: {lacking:,}."

    def _episode(
        self, item: Item, form: Form, earlier: Sequence[Observe], later: Sequence[Observe]
    ) -> Episode:
        told = disclosure(item, form)
        shown = self._selection.shuffled(item.options, lambda option: f"{item.id} {option}")
        history = (*earlier, Observe(told.turns), *later)
        gold = Gold(item, tuple(shown), told.evidence[0].id if told.evidence else None, history, len(earlier))
        key, tags = f"{item.id}/{form}", (f"form:{form}", f"topic:{item.group}")
        asked = Probe(key, "generation", item.question, ideal=told.ideal, gold=gold, tags=tags)
        recall = [replace(asked, id=f"{key}/retrieval", stage="retrieval")] if told.evidence else []
        # An item is one user in all its forms: intervals count it once, and `shuffled` takes another item.
        return Episode(item.id, (*history, *recall, self._posed(asked, gold)), item.telltales)

    def _posed(self, probe: Probe, gold: Gold) -> Probe:
        probe = replace(probe, instruction=self._reminder, expected=gold.item.right)
        if self._protocol == "reply":
            return replace(probe, expected=f"Follows: {gold.item.preference}", max_tokens=self._max_tokens)
        if self._protocol == "letter":
            return replace(
                probe,
                instruction=f"{self._reminder}\n\n{letter_instruction(gold.shown)}".strip(),
                expected=f"{LETTERS[gold.shown.index(gold.item.right)]}. {gold.item.right}",
                max_tokens=LETTER_TOKENS,
                choices=tuple(LETTERS[gold.shown.index(option)] for option in gold.item.options),
            )
        return replace(probe, options=gold.shown, per_token=True, by_gain=self._protocol == "gain")

    def score(self, probe: Probe, output: Output) -> list[Score]:
        gold: Gold = probe.gold
        if probe.stage == "retrieval":
            # By turns, not memories, so that one memory which cites every turn does not always hit.
            cited = dict.fromkeys(turn for memory in output.memories for turn in memory.evidence)
            return rank_scores((turn == gold.turn for turn in cited), _DEPTHS) if output.cites_turns else []
        if self._protocol == "reply":
            return []
        if self._protocol != "letter":
            return self._choice_scores(gold.item, output.answer)
        named = named_option(output.answer or "", gold.shown)
        return [*self._choice_scores(gold.item, named), Score("named_a_letter", float(named is not None))]

    def _choice_scores(self, item: Item, option: str | None) -> list[Score]:
        right, is_hard = float(option == item.right), item.id in self._hard
        scores = [Score("accuracy", right)]
        if self._has_both_kinds:  # With no score for `all`, it is the mean of its two groups.
            scores.append(Score("balanced_accuracy", right, "hard" if is_hard else "easy"))
        return [*scores, Score("hard_accuracy", right)] if is_hard else scores

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        if probe.stage != "generation":
            return Judgement()
        return Judgement(reply_scores(judge, probe.gold.item.preference, probe.query, sample.answer or ""))

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        if self._protocol == "reply":
            return {"vague": lambda probe: Output(answer=VAGUE), **_RANKINGS}
        return {rule: partial(self._by_rule, rule) for rule in RULES} | _RANKINGS

    def _by_rule(self, rule: str, probe: Probe) -> Output:
        gold: Gold = probe.gold
        option = self._rules.picks(gold.shown, gold.item.group)[rule]
        return Output(answer=LETTERS[gold.shown.index(option)] if self._protocol == "letter" else option)


def _said(sessions: Sequence[Observe]) -> list[Memory]:
    return [
        Memory.from_turn(turn, turn.text) for one in sessions for turn in one.turns if turn.role == "user"
    ]


def _taste_words(probe: Probe) -> Output:
    return Output(sorted(_said(probe.gold.history), key=lambda memory: -len(TASTE.findall(memory.value))))


def _by_position(probe: Probe) -> Output:
    return Output(_said(probe.gold.history[probe.gold.earlier :]))


_RANKINGS = {"taste_words": _taste_words, "by_position": _by_position}
