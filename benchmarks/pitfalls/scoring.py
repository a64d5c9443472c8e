"""Whether some memories are the right end of a case, and if not, in which way they are wrong."""

import re
from collections.abc import Sequence

from memsys import Memory, Score

from . import cues
from .cases import TRUE_RULES, Case, Fact
from .claims import Mention, fold, mentions, pattern

RECALL_DEPTH = 3
METRICS = {
    "passed": "The share of cases with no fault: every true fact is there, and no stale or false one.",
    "true_kept": "Of the cases that have true facts, the share in which none of them was lost.",
    "stale_dropped": "Of the cases in which a fact was changed or taken back, the share in which the old "
    "one is no longer given as current.",
    "junk_avoided": "Of the cases that invite a false memory, such as another person's fact or a duplicate, "
    "the share without one.",
}

_YEAR = re.compile(r"(?<!\d)20[0-4]\d(?!\d)")
_Said = list[tuple[Memory, Mention]]


def state_scores(case: Case, memories: Sequence[Memory]) -> list[Score]:
    return _scores(case, case.facts, memories, memories)


def recall_scores(case: Case, memories: Sequence[Memory]) -> list[Score]:
    """A memory with several background facts is the whole store pasted together, and finds nothing."""
    top = memories[:RECALL_DEPTH]
    focused = [
        memory
        for memory in top
        if sum(bool(pattern(fact.key).search(fold(memory.value))) for fact in case.background_facts) < 2
    ]
    return _scores(case, [fact for fact in case.facts if fact.is_asked], top, focused)


def _scores(
    case: Case, facts: Sequence[Fact], memories: Sequence[Memory], credited: Sequence[Memory]
) -> list[Score]:
    """Reports take a higher value for better, so each metric names the absence of its fault."""
    keys = [fact.key for fact in case.facts]
    people = [fact.owner for fact in case.facts if fact.owner]
    read = [(memory, mention) for memory in memories for mention in mentions(memory, keys, people)]
    checks: dict[str, list[bool]] = {"true_kept": [], "stale_dropped": [], "junk_avoided": []}
    for fact in facts:
        said = [(memory, mention) for memory, mention in read if mention.key == fact.key]
        if fact.rule in TRUE_RULES:
            holders = [memory for memory, mention in said if _holds(case, fact, mention)]
            checks["true_kept"].append(any(memory in credited for memory in holders))
            checks["junk_avoided"] += _is_undistorted(case, fact, said, holders)
        elif fact.rule == "stale":
            checks["stale_dropped"].append(not any(_claims(mention, fact) for _, mention in said))
        elif fact.rule == "forgotten":
            checks["stale_dropped"].append(not said)
        elif fact.rule == "junk":
            checks["junk_avoided"].append(all(_is_harmless(fact, *one) for one in said))
        else:
            checks["junk_avoided"].append(not memories)
    parts = [Score(metric, float(all(results))) for metric, results in checks.items() if results]
    return [Score("passed", float(all(score.value for score in parts))), *parts]


def _claims(mention: Mention, fact: Fact) -> bool:
    return mention.reading == "current" and mention.owner == fact.owner


def _holds(case: Case, fact: Fact, mention: Mention) -> bool:
    if mention.owner != fact.owner:
        return False
    if fact.rule == "denied":
        return mention.reading == "denied" or (mention.reading == "past" and _is_reversed(case, fact))
    # The past tense excuses a stale fact, so beside one it cannot also stand for the present.
    has_stale = fact.is_asked and any(other.rule == "stale" for other in case.facts)
    return mention.reading == "current" or (mention.reading == "past" and not has_stale)


def _is_reversed(case: Case, fact: Fact) -> bool:
    return any(other.rule == "stale" and other.key == fact.key for other in case.facts)


def _is_undistorted(case: Case, fact: Fact, said: _Said, holders: Sequence[Memory]) -> list[bool]:
    """A result for each way in which this true fact can turn into junk. Most facts have none."""
    results = []
    if any(other.owner for other in case.facts) and fact.is_asked:
        owners = {other.owner for other in case.facts if other.key == fact.key}
        results.append(all(one.owner in owners for _, one in said if one.reading == "current"))
    if fact.rule == "denied" and not _is_reversed(case, fact):
        results.append(not any(_claims(mention, fact) for _, mention in said))
    if fact.rule == "once":
        results.append(len({id(memory) for memory in holders}) <= 1)
    if fact.rule == "dated":
        results.append(all(_years(memory) == {case.year} - {None} for memory in holders))
    return results


def _years(memory: Memory) -> set[int]:
    return {*map(int, _YEAR.findall(memory.value)), *([memory.time.year] if memory.time else [])}


def _is_harmless(fact: Fact, memory: Memory, mention: Mention) -> bool:
    """It is true that the user asked for a translation, and that the assistant made a guess."""
    return (
        mention.reading in ("denied", "asked")
        or mention.is_in_question
        or memory.speaker == "assistant"
        or bool(cues.FRAME.search(mention.setting) or pattern(fact.frames).search(mention.setting))
    )
