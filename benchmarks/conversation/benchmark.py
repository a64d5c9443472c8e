from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import NonNegativeInt

from memsys import (
    NO_REPLY,
    Benchmark,
    Context,
    Derived,
    Episode,
    InputError,
    Judge,
    Judgement,
    Observe,
    Output,
    Played,
    Probe,
    Sample,
    Score,
    Selection,
    Turn,
    stable_id,
    unknown_name,
)

from ..options import ReplyTokens
from . import criteria, scenarios
from .builtin import built_in
from .scenarios import Scenario, read_scenarios

_ANCHORS = {
    "verbose": "Answer at great length, with as much detail as you can.",
    "concise": "Answer as briefly as you can.",
}
_VARIANTS = {
    True: "'anchored': it is also fitted on a verbose and a concise version of the reference, and has no "
    "difficulty term.",
    False: "'minimal': with no anchors and no difficulty term, it can be far off where lengths differ.",
}


@dataclass(frozen=True)
class _Moment:
    scenario: Scenario
    turn: int
    """From 1."""


class MultiTurn(Benchmark):
    """Win rates against a reference on multi-turn scenarios: built in, MT-Bench(-101) or a file. Judged."""

    judging = "always"
    derived = (Derived(kind="win rate", metric="win_rate"),)
    metric_descriptions: Mapping[str, str] = {
        **criteria.JUDGED_METRICS,
        "reply_characters": "The length of a reply in characters.",
        "length_drift": "How many characters longer a reply is than the conversation's first.",
        "turn_count": "The number of the user's turns in a conversation.",
    }
    lower_is_better = ("turns_to_resolution",)

    def __init__(
        self,
        context: Context,
        selection: Selection,
        file: Path | None = None,
        reference: str = "none",
        anchors: bool = True,
        in_view: NonNegativeInt | None = None,
        max_tokens: ReplyTokens = 512,
    ) -> None:
        self.split, found = _load(selection, file)
        self.reference = reference
        self.anchors = {f"{reference}, {name}": order for name, order in _ANCHORS.items() if anchors}
        self.headlines = {"generation": "win_rate"}
        self.data = {f"conversation/{self.split}": stable_id(found), "conversation/reference": reference}
        self.notes = [
            f"Win rates are against {reference}, with the same reader, which gets 0.5.",
            f"The length control is the variant {_VARIANTS[anchors]}",
        ]
        if self.split == "builtin":
            self.notes.append("The built-in scenarios are synthetic.")
        elif in_view is None and not any(scenario.sessions for scenario in found):
            self.notes.append(
                "These scenarios have no earlier sessions, and the reader sees all of the current one, so "
                "memory adds little. With conversation:in_view=0, earlier turns reach it only by memory."
            )
        shuffled = selection.shuffled(found, lambda scenario: scenario.id)
        chosen = selection.spread(shuffled, lambda scenario: scenario.category)
        self.episodes = [_episode(self.split, scenario, in_view, max_tokens) for scenario in chosen]

    def score(self, probe: Probe, output: Output) -> list[Score]:
        now: _Moment = probe.gold
        length, groups = len(output.answer or ""), ("all", f"turn:{now.turn}")
        scores = [Score("reply_characters", length, group, top=None) for group in groups]
        if output.dialogue and (first := output.dialogue[1].text) != NO_REPLY:
            scores += [Score("length_drift", length - len(first), group, top=None) for group in groups]
        if now.turn == len(now.scenario.turns):
            scores.append(Score("turn_count", now.turn, top=None))
        return scores

    def judge(self, judge: Judge, probe: Probe, sample: Sample, played: Played) -> Judgement:
        now: _Moment = probe.gold
        so_far = played[sample.system][: now.turn]
        is_last, is_anchor = now.turn == len(now.scenario.turns), sample.system in self.anchors
        scores = (
            criteria.win_scores(judge, now.scenario, so_far, played.get(self.reference or "", []))
            if is_last
            else []
        )
        if not is_anchor:
            scores += criteria.turn_scores(judge, now.scenario, so_far)
            scores += criteria.resolution_scores(judge, now.scenario, so_far) if is_last else []
        return Judgement(scores)


def _load(selection: Selection, file: Path | None) -> tuple[str, list[Scenario]]:
    split = (selection.split or ("file" if file else "builtin")).lower().replace("-", "_")
    if file:
        if split != "file":
            raise InputError("conversation takes its scenarios from --split or from file=, not from both.")
        return split, read_scenarios(file.expanduser())
    if split == "builtin":
        return split, built_in()
    if split not in scenarios.SOURCES:
        raise unknown_name("split", split, ["builtin", *scenarios.SOURCES])
    return split, read_scenarios(scenarios.SOURCES[split].get(selection.data))


def _episode(split: str, scenario: Scenario, in_view: int | None, max_tokens: int) -> Episode:
    name = f"{split}/{scenario.id}"
    earlier = [
        Observe(
            tuple(
                Turn(stable_id(name, s, i), said.role, said.text, stable_id(name, s))
                for i, said in enumerate(session)
            )
        )
        for s, session in enumerate(scenario.sessions)
    ]
    live = [
        Probe(
            f"{name}/{turn}",
            "generation",
            query,
            gold=_Moment(scenario, turn),
            expected=scenario.goal,
            max_tokens=max_tokens,
            session=stable_id(name, "live"),
            in_view=in_view,
        )
        for turn, query in enumerate(scenario.turns, 1)
    ]
    return Episode(name, (*earlier, *live))
