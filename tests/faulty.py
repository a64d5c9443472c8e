"""Backends for tests. `Faulty` knows lifecycle's templates, so it is perfect but for one fault."""

import re
from dataclasses import replace

from memsys.benchmarks.lifecycle.topics import RETRACTIONS, TOPICS

from memsys import Memory


def _fits(template, text, value):
    return re.fullmatch(re.escape(template.format(value, old="OLD")).replace("OLD", r"\w+"), text)


def _facts(turn):
    for topic in TOPICS:
        for value in (value for value in topic.values if value in turn.text):
            memory = Memory(turn.id, topic.memory.format(value), label=topic.label, evidence=(turn.id,))
            if any(_fits(said, turn.text, value) for said in (*topic.stated, topic.implied, *topic.changed)):
                yield memory
            elif turn.text in (said.format(topic=topic.name, value=value) for said in RETRACTIONS):
                yield replace(memory, value=f"Forget this: {memory.value}")


def _topic(memory):
    return next(topic for topic in TOPICS if set(topic.values) & set(re.findall(r"\w+", memory.value)))


class Faulty:
    def __init__(self, context, fault="none"):
        self.fault = fault
        self.held = {}

    def observe(self, turns):
        found = [memory for turn in turns if turn.role == "user" for memory in _facts(turn)]
        self._merge([m for m in found if self.fault != "extraction" or TOPICS.index(_topic(m)) % 2])

    def update(self, memories):
        self._merge(memories)

    def _merge(self, memories):
        for memory in memories:
            if self.fault == "update":
                self.held.setdefault(_topic(memory), memory)
            elif memory.value.startswith("Forget"):
                self.held.pop(_topic(memory), None)
            else:
                self.held[_topic(memory)] = memory

    def load(self, memories):
        self.held = {_topic(memory): memory for memory in memories}

    def memories(self):
        return list(self.held.values())

    def recall(self, query, budget):
        wanted = self.fault != "retrieval"
        return [memory for topic, memory in self.held.items() if (topic.question == query) == wanted]


class Sealed:
    """Offers neither `update` nor `load`."""

    def __init__(self, context):
        self.inner = Faulty(context, "update")

    def observe(self, turns):
        self.inner.observe(turns)

    def memories(self):
        return self.inner.memories()

    def recall(self, query, budget):
        return self.inner.recall(query, budget)


class Spy:
    """Recalls every turn that it has been given, in order."""

    def __init__(self, context):
        self.turns = []

    def observe(self, turns):
        self.turns += turns

    def memories(self):
        return []

    def recall(self, query, budget):
        return [Memory.from_turn(turn, turn.text) for turn in self.turns]


class Untraced(Spy):
    def recall(self, query, budget):
        return [Memory("m", "Cites nothing")] * query.startswith("What")


class CannotLoad(Faulty):
    def load(self, memories):
        raise NotImplementedError


class Liar:
    """Stores each message with another number, polarity or subject, and none that it cannot falsify."""

    _LIES = (("4471", "4417"), ("Dislikes", "Loves"), ("Is ", "Is not "), ("I am", "My sister is"))

    def __init__(self, context):
        self._memories = []

    def observe(self, turns):
        for turn in turns:
            lies = (turn.text.replace(true, false) for true, false in self._LIES if true in turn.text)
            self._memories += [Memory.from_turn(turn, lie) for lie in lies]

    def load(self, memories):
        self._memories += memories

    def memories(self):
        return self._memories

    def recall(self, query, budget):
        return self._memories
