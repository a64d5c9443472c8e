from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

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
    Turn,
    stable_id,
    unknown_name,
)

from .. import descriptions
from ..matching import f1, one_to_one
from ..ranking import evidence_descriptions, evidence_scores, rank_descriptions, rank_scores
from .claims import claims, current_values
from .story import Fact, Story

_USERS = 50
_SESSIONS = 4
# Every story is held in memory.
_MOST_USERS = 20_000
_MOST_SESSIONS = 250_000
_SPLITS = ("train", "dev", "test")
_EVIDENCE_DEPTH = 3


class Lifecycle(Benchmark):
    """Synthetic users who state, imply, repeat, change and retract facts. Needs no download."""

    licence = "MIT"
    notes = ("lifecycle is synthetic: its users, dialogues and labels come from templates.",)
    metric_descriptions: Mapping[str, str] = {
        "fact_f1": "The harmonic mean of fact_precision and fact_recall: high if a system stores the user's "
        "facts and little else.",
        "fact_precision": "The share of stored memories that each give a different true fact about the user.",
        "fact_recall": "The share of the user's facts that are stored.",
        "action_accuracy": "The share of facts that were rightly kept, added, changed or deleted, with each "
        "of these actions weighted equally.",
        "state_f1": "F1 between the stored memories and the facts that are true of the user now.",
        **rank_descriptions((1,), "a memory with the current fact"),
        **evidence_descriptions(_EVIDENCE_DEPTH),
        "accuracy": descriptions.ACCURACY,
    }

    def __init__(
        self, context: Context, selection: Selection, filler: Annotated[int, Field(ge=0, le=4_000)] = 0
    ) -> None:
        self.split = split = (selection.split or "dev").lower()
        if split not in _SPLITS:
            raise unknown_name("split", split, _SPLITS)
        count = selection.limit or _USERS
        if count > (most := min(_MOST_USERS, _MOST_SESSIONS // (_SESSIONS + filler))):
            raise InputError(f"lifecycle makes at most {most:,} users with filler={filler}. Lower --limit.")
        users = [f"{split}-{selection.seed}-{number}" for number in range(count)]
        self.episodes = [_episode(user, Story(user, filler)) for user in users]
        # The same users whatever the limit, so that runs of different sizes can be paired.
        stories = (Story(f"{split}-{selection.seed}-{number}", filler) for number in range(_USERS))
        said = [turn.text for story in stories for turns in story.opening + story.sequel for turn in turns]
        self.data = {f"lifecycle/{split}/seed-{selection.seed}": stable_id(said)}

    def score(self, probe: Probe, output: Output) -> list[Score]:
        if probe.stage == "extraction":
            return _extraction_scores(probe.gold, output.memories)
        if probe.stage == "update":
            return _update_scores(probe.gold, output.memories)
        fact: Fact = probe.gold
        if probe.stage == "retrieval":
            ranks = rank_scores((claims(memory.value, fact.value) for memory in output.memories), (1,))
            traced = evidence_scores(output.memories, fact.memory.evidence, _EVIDENCE_DEPTH)
            return [*ranks, *traced] if output.cites_turns else ranks
        right = float(output.answer == fact.topic.answer.format(fact.value))
        return [Score("accuracy", right), Score("accuracy", right, fact.fate)]


def _episode(user: str, story: Story) -> Episode:
    current = [fact for fact in story.facts if fact.fate != "deletion"]
    opening = tuple(fact.memory for fact in story.opening_facts)
    state = tuple(fact.memory for fact in current)
    steps: list[Observe | Probe] = [
        *(_observe(story, turns) for turns in story.opening),
        Probe(f"{user}/extraction", "extraction", ideal=opening, gold=story),
        *(_observe(story, turns) for turns in story.sequel),
        Probe(f"{user}/update", "update", ideal=state, gold=story),
    ]
    for fact in current:
        topic = fact.topic
        recall = Probe(
            f"{user}/retrieval/{topic.name}",
            "retrieval",
            topic.question,
            ideal=(fact.memory,),
            gold=fact,
            state=state,
        )
        answer = replace(
            recall,
            id=f"{user}/generation/{topic.name}",
            stage="generation",
            options=tuple(map(topic.answer.format, story.options(fact))),
            expected=topic.answer.format(fact.value),
        )
        steps += [recall, answer]
    return Episode(user, tuple(steps))


def _observe(story: Story, turns: tuple[Turn, ...]) -> Observe:
    changes = story.changes(turns)
    return Observe(turns, tuple(change.memory for change in changes), changes)


def _about_user(story: Story, memories: Sequence[Memory]) -> list[str]:
    """The memories' texts. One that gives another person's fact as theirs is neither right nor wrong."""

    def is_fair_gossip(text: str) -> bool:
        values = current_values(text)
        owners = [person for value, person in story.others.items() if values == {value.lower()}]
        return bool(owners) and owners[0] in text.lower()

    return [memory.value for memory in memories if not is_fair_gossip(memory.value)]


def _held(facts: Sequence[Fact], texts: Sequence[str]) -> dict[int, int]:
    return one_to_one([[float(claims(text, fact.value)) for text in texts] for fact in facts], 1.0)


def _extraction_scores(story: Story, memories: Sequence[Memory]) -> list[Score]:
    facts, texts = story.opening_facts, _about_user(story, memories)
    found = len(_held(facts, texts))
    return [
        Score("fact_f1", f1(found, len(facts), len(texts))),
        Score("fact_precision", found / len(texts) if texts else 0.0),
        Score("fact_recall", found / len(facts)),
    ]


def _update_scores(story: Story, memories: Sequence[Memory]) -> list[Score]:
    current = [fact for fact in story.facts if fact.fate != "deletion"]
    texts = _about_user(story, memories)
    held = {current[row].value for row in _held(current, texts)}
    standing = {value for text in texts for value in current_values(text)}
    scores = []
    for fact in story.facts:
        if fact.fate == "deletion":  # A store that holds nothing has not deleted anything.
            right = bool(held) and fact.value.lower() not in standing
        else:
            right = fact.value in held and (fact.old or "").lower() not in standing
        scores.append(Score("action_accuracy", float(right), fact.fate))
    return [*scores, Score("state_f1", f1(len(held), len(current), len(texts)))]
