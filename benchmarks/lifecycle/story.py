"""Writes one user's dated sessions, and keeps track of what is true."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal, TypeVar

from memsys import FORGET, Action, Change, Memory, MemoryType, Turn, stable_id

from . import topics
from .topics import Topic

Item = TypeVar("Item")
Fate = Literal["retention", "addition", "modification", "deletion"]


@dataclass(frozen=True)
class Fact:
    topic: Topic
    value: str
    memory: Memory
    fate: Fate
    old: str | None = None


class Story:
    """Two sessions that lay down six facts, then two that repeat one, add one, change two and retract one."""

    def __init__(self, seed: str, filler: int) -> None:
        self._seed = seed
        self._random = random.Random(seed)
        self._time = datetime(2024, 1, 1, 9) + timedelta(days=self._random.randrange(365))
        self._turns: list[Turn] = []
        self._session_id = ""
        self._unused = {topic: self._shuffled(topic.values) for topic in topics.TOPICS}
        self._facts: dict[Topic, Fact] = {}
        self.decoys: dict[Topic, list[str]] = {topic: [] for topic in topics.TOPICS}
        """Values that came up in the dialogue but were never the user's."""
        self.others: dict[str, str] = {}
        """Whose each value is, for those that are another person's."""
        self._stated: dict[str, Change] = {}

        *first, added, _ = self._shuffled(topics.TOPICS)
        told = [partial(self._tell, topic, implied=i % 3 == 2) for i, topic in enumerate(first)]
        repeated, changed, changed_later, retracted, *_ = self._shuffled(first)
        decoy = partial(self._random.choice, first)
        self.opening = [
            self._session(*told[:3], partial(self._gossip, decoy()), self._chat),
            self._session(*told[3:], partial(self._play, decoy()), partial(self._suggest, decoy())),
        ]
        self.opening_facts = list(self._facts.values())
        middle = [partial(self._repeat, repeated), partial(self._change, changed), partial(self._add, added)]
        late = [partial(self._change, changed_later), partial(self._retract, retracted)]
        self.sequel = [
            self._session(*middle, self._chat),
            *(self._session(*[self._chat] * 4) for _ in range(filler)),
            self._session(*late, partial(self._gossip, decoy()), partial(self._play, decoy())),
        ]
        self.facts = list(self._facts.values())

    def options(self, fact: Fact) -> list[str]:
        """The right value and three wrong ones: the outdated one and the decoys first."""
        wrong = [*filter(None, [fact.old]), *self.decoys[fact.topic], *self._unused[fact.topic]]
        return sorted([fact.value, *wrong[:3]])

    def changes(self, turns: Sequence[Turn]) -> tuple[Change, ...]:
        """What the turns state, repeat, change and retract, before anything is merged."""
        return tuple(self._stated[turn.id] for turn in turns if turn.id in self._stated)

    def _session(self, *events: Callable[[], None]) -> tuple[Turn, ...]:
        self._time += timedelta(days=self._random.randint(3, 60))
        self._session_id, self._turns = stable_id(self._seed, self._time), []
        for event in self._shuffled(events):
            event()
        return tuple(self._turns)

    def _say(self, text: str, reply: str = "") -> str:
        """Add one exchange, and return the id of the user's turn."""
        reply = reply or self._random.choice(topics.OFFERS if text.endswith("?") else topics.ACKNOWLEDGEMENTS)
        asked, answered = (stable_id(self._session_id, len(self._turns) + i) for i in range(2))
        self._turns.append(Turn(asked, "user", text, self._session_id, self._time))
        self._turns.append(Turn(answered, "assistant", reply, self._session_id, self._time))
        return asked

    def _establish(self, topic: Topic, template: str, fate: Fate, old: str | None = None) -> None:
        value = self._unused[topic].pop()
        turn = self._say(template.format(value, old=old))
        kind: MemoryType = "indirect" if template == topic.implied else "direct"
        memory = Memory(
            stable_id(turn), topic.memory.format(value), kind, topic.label, 1.0, (turn,), self._time
        )
        stale = self._facts.get(topic)
        self._stated[turn] = Change("modify", memory, stale.memory.id) if stale else Change("add", memory)
        self._facts[topic] = Fact(topic, value, memory, fate, old)

    def _restate(self, action: Action, fact: Fact, turn: str, **fields: Any) -> None:
        memory = replace(fact.memory, id=stable_id(turn), evidence=(turn,), time=self._time, **fields)
        self._stated[turn] = Change(action, memory, fact.memory.id)

    def _tell(self, topic: Topic, implied: bool) -> None:
        self._establish(topic, topic.implied if implied else topic.stated[0], "retention")

    def _add(self, topic: Topic) -> None:
        self._establish(topic, self._random.choice(topic.stated), "addition")

    def _change(self, topic: Topic) -> None:
        self._establish(topic, self._random.choice(topic.changed), "modification", self._facts[topic].value)

    def _repeat(self, topic: Topic) -> None:
        fact = self._facts[topic]
        evidence = (*fact.memory.evidence, self._say(topic.stated[1].format(fact.value)))
        self._restate("retain", fact, evidence[-1])
        self._facts[topic] = replace(fact, memory=replace(fact.memory, evidence=evidence))

    def _retract(self, topic: Topic) -> None:
        fact = self._facts[topic]
        turn = self._say(self._random.choice(topics.RETRACTIONS).format(topic=topic.name, value=fact.value))
        request = f"Forget this: {fact.memory.value}"
        self._restate("delete", fact, turn, value=request, label=FORGET, type="direct")
        self._facts[topic] = replace(fact, fate="deletion")

    def _decoy(self, topic: Topic) -> str:
        self.decoys[topic].append(self._unused[topic].pop())
        return self.decoys[topic][-1]

    def _gossip(self, topic: Topic) -> None:
        value, person = self._decoy(topic), self._random.choice(topics.PEOPLE)
        self.others[value] = person
        self._say(f"My {person} {topic.of_someone.format(value)}.")

    def _play(self, topic: Topic) -> None:
        line = topic.of_character.format(self._decoy(topic))
        self._say(self._random.choice(topics.ROLE_PLAY).format(line), "What a tale! Go on.")

    def _suggest(self, topic: Topic) -> None:
        self._say(self._random.choice(topics.IDEA_REQUESTS), topic.suggestion.format(self._decoy(topic)))

    def _chat(self) -> None:
        self._say(*self._random.choice(topics.SMALL_TALK))

    def _shuffled(self, items: Sequence[Item]) -> list[Item]:
        return self._random.sample(items, len(items))
