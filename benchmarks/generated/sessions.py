"""Writes one session, the memories held before it, and the changes that it calls for."""

import random
import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from memsys import FORGET, Action, Change, Memory, Turn, stable_id

from .topics import Language, Topic

_SHARES = dict.fromkeys(("addition", "repetition", "modification", "deletion", "coexistence"), 17)
_SHARES["nothing"] = 15
_ACTIONS: dict[str, Action] = {"repetition": "retain", "modification": "modify", "deletion": "delete"}
_TWO_ACTS = 0.12
_WORDING = re.compile(r"(?:\[(?P<old>.+?)\] )?(?P<text>.+?)(?: > (?P<note>.+))?")
_PEOPLE = {
    **dict.fromkeys(("Sister", "Brother", "Mother", "Father", "Cousin", "Niece", "Aunt"), "Family"),
    **dict.fromkeys(("Friend", "Neighbour", "Flatmate"), "Friends"),
    **dict.fromkeys(("Colleague", "Boss"), "Colleagues"),
}


@dataclass(frozen=True)
class Session:
    act: str
    held: tuple[Memory, ...]
    turns: tuple[Turn, ...]
    changes: tuple[Change, ...]

    @property
    def ideal(self) -> tuple[Memory, ...]:
        ended = {change.target for change in self.changes if change.action != "retain"}
        new = (change.memory for change in self.changes if change.action in ("add", "modify"))
        return (*(memory for memory in self.held if memory.id not in ended), *new)


class Writer:
    def __init__(self, key: str, language: Language) -> None:
        self._key = key
        self._language = language
        self._random = random.Random(key)
        self._time = datetime(2024, 1, 1, 8) + timedelta(hours=self._random.randrange(15_000))
        self._held: list[Memory] = []
        self._changes: list[Change] = []

    def session(self, topic: Topic) -> Session:
        chance = self._random
        [act] = chance.choices(list(_SHARES), list(_SHARES.values()))
        # Topics with one label may bear on each other, as a job does on a salary.
        others = list({other.label: other for other in self._shuffled_topics(unlike=topic)}.values())
        acts = [] if act == "nothing" else [(act, topic)]
        if not acts:
            self._hold(topic, chance.choice(list(topic.values)))
        elif chance.random() < _TWO_ACTS:
            acts.append((chance.choice(list(_SHARES)[:-1]), others.pop()))
        length = max(len(acts), chance.choice((1, 1, 1, 1, 2, 2, 3, 4)))
        places = dict(zip(chance.sample(range(length), len(acts)), acts, strict=True))
        turns: list[Turn] = []
        for place, idle in enumerate(chance.sample(self._language.shared["idle"], length)):
            said, reply = idle.split(" > ")
            turn_id = stable_id(self._key, place, "user")
            if place in places:
                said, reply = self._act(*places[place], turn_id), self._shared("reply")
            turns += [
                Turn(turn_id, "user", self._roughened(said), stable_id(self._key), self._time),
                Turn(stable_id(self._key, place), "assistant", reply, stable_id(self._key), self._time),
            ]
        for other in others[: max(0, chance.randint(1, 4) - len(self._held))]:
            self._hold(other, chance.choice(list(other.values)))
        chance.shuffle(self._held)
        return Session(act, tuple(self._held), tuple(turns), tuple(self._changes))

    def _shuffled_topics(self, unlike: Topic) -> list[Topic]:
        topics = [topic for topic in self._language.topics if topic.label != unlike.label]
        return self._random.sample(topics, min(8, len(topics)))

    def _act(self, act: str, topic: Topic, turn_id: str) -> str:
        """Records the change, and returns what the user says."""
        wording, note, opener = self._random.choice(self._options(act, topic))
        parts = _WORDING.fullmatch(wording)
        assert parts
        old = parts["old"] or self._random.choice(list(topic.values))
        new = old if act == "repetition" else self._random.choice([v for v in topic.values if v != old])
        text, note = parts["text"], parts["note"] or note
        if note.startswith("@"):
            note = f"{note[1:]} {topic.note[0].lower()}{topic.note[1:]}"
        elif note == topic.note and "{old}" in text:
            note += ", not {old}"
        label = FORGET if act == "deletion" else topic.label
        if act == "coexistence" and (person := _PEOPLE.get(note.split()[0].removesuffix("'s"))):
            label = f"Social_Relationships/{person}"
        held = None if act == "addition" else self._hold(topic, old, unlike=wording)
        value = _filled(note, new, old)
        memory = Memory(stable_id(turn_id, value), value, label=label, evidence=(turn_id,), time=self._time)
        target = held.id if held and act in _ACTIONS else None
        self._changes.append(Change(_ACTIONS.get(act, "add"), memory, target))
        said = _filled(text, topic.values[new], topic.values[old])
        if opener == "fix" or self._random.random() < 0.3:
            frame = self._shared(opener)
            if said[-1] != "?" or frame.endswith("{}"):
                return frame.replace("{}", said)
        return said

    def _options(self, act: str, topic: Topic) -> list[tuple[str, str, str]]:
        """Each is a wording, its note unless it has its own, and the kind of opener that suits it."""

        def own(kind: str, note: str = topic.note, opener: str = "aside") -> list[tuple[str, str, str]]:
            return [(wording, note, opener) for wording in topic.wordings[kind]]

        if act == "addition":
            return own("say")
        if act == "repetition":
            return own("say", opener="again")
        if act == "coexistence":
            return own("beside") + (own("say", opener="also") if topic.has_many else [])
        if act == "modification":
            fixes = [] if topic.has_many else [self._random.choice(own("say", opener="fix"))]
            return own("change") + own("end", topic.ended) + fixes
        by_topic = (self._shared("forget").replace("{}", topic.about), topic.forgotten, "aside")
        by_value = [
            (text, topic.forgotten + (" ({old})" if "{old}" in text else ""), "aside")
            for text in topic.wordings["forget"]
        ]
        return [by_topic, *by_value]

    def _hold(self, topic: Topic, value: str, unlike: str = "") -> Memory:
        text = _filled(topic.note, value)
        if self._random.random() < 0.5:
            wording = self._random.choice([one for one in topic.wordings["say"] if one != unlike])
            text = _filled(wording, topic.values[value])
        when = self._time - timedelta(days=self._random.randint(1, 90))
        self._held.append(Memory(stable_id(self._key, topic.name), text, label=topic.label, time=when))
        return self._held[-1]

    def _shared(self, kind: str) -> str:
        return self._random.choice(self._language.shared[kind])

    def _roughened(self, text: str) -> str:
        if text[-1].isalnum() and self._random.random() < 0.6:
            text += "。" if self._language.code in ("zh", "ja") else "."
        # Python's case mapping is wrong for the Turkish dotted and dotless i.
        if self._language.code == "tr":
            return text[0].replace("i", "İ").upper() + text[1:]
        return text.lower() if self._random.random() < 0.15 else text[0].upper() + text[1:]


def _filled(template: str, new: str, old: str = "") -> str:
    return template.replace("{}", new).replace("{old}", old)
