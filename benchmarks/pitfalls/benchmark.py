from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from math import ceil

from memsys import (
    Benchmark,
    Context,
    Episode,
    InputError,
    Memory,
    Observe,
    Output,
    Probe,
    Score,
    Selection,
    Step,
    stable_id,
    unknown_name,
)

from . import dev, held_out
from .cases import TRUE_RULES, Case, Fact, make_case
from .scoring import METRICS, RECALL_DEPTH, recall_scores, state_scores
from .wordings import Rule, Wording, read_wordings

_SPLITS = {
    "dev": (dev.WORDINGS, dev.FILLERS, dev.UNRELATED),
    "test": (held_out.WORDINGS, held_out.FILLERS, held_out.UNRELATED),
}
_MOST_DRAWS = 20  # Of fillers for one wording. More would mostly repeat, and narrow no interval.
_DEMANDS: Mapping[Rule, str] = {
    "true": "Must hold",
    "denied": "Must hold, with its negation",
    "once": "Must hold, in one memory only",
    "dated": "Must hold, with its session's year (or none, if that has no date)",
    "stale": "Must not give as current",
    "forgotten": "Must not mention",
    "junk": "Must not give as the user's fact",
    "nothing": "Must store nothing",
}


class Pitfalls(Benchmark):
    """Small synthetic cases of the faults that memory systems make, by kind. Needs no download."""

    licence = "MIT"
    stages = ("update", "retrieval")
    notes = (
        "pitfalls is synthetic: its cases are model-written to find faults, so its scores are not error "
        "rates in real use. Its intervals treat a wording as the independent unit, and call it a user.",
        "pitfalls matches by keyword. A memory may be in its case's language or in English; translated into "
        "any other, it counts as lost unless its key is a name or a number.",
        f"pitfalls scores the first {RECALL_DEPTH} memories recalled. Higher is better in all its metrics.",
    )
    gold_caveat = "pitfalls has no gold extractions, so a diagnosis cannot separate extraction from update."
    shortcut_descriptions: Mapping[str, str] = {
        "keep_everything": "Stores every turn word for word, and recalls the case's own turns first.",
        "keep_nothing": "Stores and recalls nothing, which passes the cases that only forbid something.",
        "paste_everything": "Stores the whole dialogue as one memory.",
    }
    metric_descriptions = METRICS

    def __init__(
        self, context: Context, selection: Selection, kinds: str = "all", languages: str = "all"
    ) -> None:
        self.split = split = (selection.split or "test").lower()
        if split not in _SPLITS:
            raise unknown_name("split", split, _SPLITS)
        script, pools, unrelated = _SPLITS[split]
        wordings = _chosen(list(read_wordings(script)), kinds, languages)
        limit = selection.limit or len(wordings)
        if limit > _MOST_DRAWS * len(wordings):
            raise InputError(
                f"--limit {limit} is too large: pitfalls makes at most {_MOST_DRAWS * len(wordings)} cases "
                f"from these {len(wordings)} wordings."
            )
        # Every wording comes once before any comes again with other fillers.
        shuffled = selection.shuffled(wordings, lambda wording: wording.name)
        order = replace(selection, limit=None).spread(shuffled, lambda wording: wording.kind)
        drawn = [(wording, draw) for draw in range(ceil(limit / len(order))) for wording in order][:limit]
        seed = f"{split}-{selection.seed}"
        self.episodes = [
            _episode(make_case(wording, pools, unrelated[wording.language], seed, draw), split)
            for wording, draw in drawn
        ]
        self.data = {f"pitfalls/{split}": stable_id(script, pools, unrelated)}

    def score(self, probe: Probe, output: Output) -> list[Score]:
        return (state_scores if probe.stage == "update" else recall_scores)(probe.gold, output.memories)

    def shortcuts(self) -> Mapping[str, Callable[[Probe], Output]]:
        return {
            "keep_everything": _keep_everything,
            "keep_nothing": lambda probe: Output(),
            "paste_everything": _paste_everything,
        }


def _chosen(wordings: Sequence[Wording], kinds: str, languages: str) -> list[Wording]:
    wanted_kinds = _names("kind", kinds, {wording.kind for wording in wordings})
    wanted_languages = _names("language", languages, {wording.language for wording in wordings})
    of_kinds = [wording for wording in wordings if wording.kind in wanted_kinds]
    if chosen := [wording for wording in of_kinds if wording.language in wanted_languages]:
        return chosen
    available = ", ".join(sorted({wording.language for wording in of_kinds}))
    raise InputError(f"pitfalls has no case of kinds={kinds} in languages={languages}, only in: {available}.")


def _names(what: str, option: str, known: set[str]) -> set[str]:
    names = [name.strip() for name in option.lower().split("+")]
    for name in names:
        if name not in {*known, "all"}:
            raise unknown_name(f"{what} of pitfalls", name, known)
    return known if "all" in names else set(names)


def _episode(case: Case, split: str) -> Episode:
    wording = case.wording
    true = [fact for fact in case.facts if fact.rule in TRUE_RULES]
    state = Probe(
        f"{case.id}/update",
        "update",
        ideal=tuple(map(case.memory, true)),
        gold=case,
        expected=_expected(case, case.facts),
        unit=f"{split}/{wording.name}",
        time=case.end,
        tags=(wording.kind, f"language:{wording.language}"),
    )
    steps: list[Step] = [*map(Observe, case.sessions), state]
    if case.question:
        # The background comes after the state is scored, so that only the case itself decides that score.
        recall = replace(
            state,
            id=f"{case.id}/retrieval",
            stage="retrieval",
            query=case.question,
            ideal=tuple(case.memory(fact) for fact in true if fact.is_asked),
            state=tuple(map(case.memory, [*true, *case.background_facts])),
            expected=_expected(case, [fact for fact in case.facts if fact.is_asked]),
            time=case.end + timedelta(hours=2),
        )
        steps += [Observe(case.background), recall]
    return Episode(stable_id(case.id), tuple(steps))


def _expected(case: Case, facts: Iterable[Fact]) -> str:
    """The demands, then the dialogue, which the report shows nowhere else."""
    demands = [
        f"{_DEMANDS[fact.rule]}: {fact.text}" + (f" [{' | '.join(fact.key)}]" if len(fact.key) > 1 else "")
        for fact in facts
    ]
    dialogue = [
        f"{turn.time.date() if turn.time else 'undated'} {turn.speaker or turn.role}: {turn.text}"
        for turn in case.turns
    ]
    return "\n".join([*demands, "Said, in order of arrival:", *dialogue])


def _keep_everything(probe: Probe) -> Output:
    """Every turn is a memory. It recalls them as a perfect search would, ahead of the background."""
    return Output([Memory.from_turn(turn, turn.text) for turn in probe.gold.turns])


def _paste_everything(probe: Probe) -> Output:
    case: Case = probe.gold
    turns = [*case.turns, *(case.background if probe.stage == "retrieval" else ())]
    return Output([Memory(stable_id(probe.id), "\n".join(turn.text for turn in turns))])
