"""A seeded persona, and the hidden plan of each of its sessions."""

from dataclasses import dataclass
from random import Random
from typing import Literal

from . import traits

_LEVELS = range(len(traits.INTENSITIES))
_MIDDLE = 2
_CURT = ("directness", 4), ("length", 0), ("expressiveness", 0), ("follow-up questions", 0)


@dataclass(frozen=True)
class Fact:
    note: str
    said: str
    kind: Literal["explicit", "implicit"]
    """Explicit facts are stated. Implicit ones are likings that a remark only shows."""
    key: str
    """The words without which a message has not conveyed it."""


@dataclass(frozen=True)
class Prior:
    topic: str
    goal: str
    mood: str
    reveals: tuple[tuple[Fact, ...], ...]
    """For each turn."""
    lines: tuple[str, ...]
    """The gist of each turn, before what it reveals."""

    def describe(self) -> str:
        return f"Today you are {self.mood}. You want to {self.goal}, about {self.topic}."

    def scripted(self, turn: int) -> str:
        return " ".join([self.lines[turn], *(fact.said for fact in self.reveals[turn])])


class Persona:
    def __init__(self, name: str, is_social: bool, sessions: int, turns: int) -> None:
        random = Random(name)
        self.kind = "social" if is_social else "anti-social"
        self.facets: dict[str, int] = {}
        for trait, facets in traits.FACETS.items():
            # The facets of a trait go together, and an anti-social user is low on the social traits.
            is_low = not is_social and trait in ("extraversion", "agreeableness")
            centre = 0 if is_low else random.choice(_LEVELS)
            self.facets |= {
                facet: min(max(centre + random.randint(-1, 1), 0), _LEVELS[-1]) for facet in facets
            }
        self.styles = {dimension: random.choice(_LEVELS) for dimension in traits.STYLES}
        if is_social:
            fields = random.sample(list(traits.INTERESTS.values()), 2)
            self.interests = [leaf for field in fields for leaf in random.sample(field, 2)]
        else:
            self.styles |= dict(random.sample(_CURT, 3))
            self.interests = [random.choice(traits.SOLITARY)]
        self.priors = self._priors(random, sessions, turns)

    def describe(self) -> str:
        habits = [
            f"You {intensity} {', '.join(at_level)}."
            for level, intensity in enumerate(traits.INTENSITIES)
            if (
                at_level := [
                    h for f in traits.FACETS.values() for name, h in f.items() if self.facets[name] == level
                ]
            )
        ]
        likings = [
            f"You {traits.STRENGTHS[self.styles[d]]} {pole.liking}." for d, pole in self._poles().items()
        ]
        neutral = [dimension for dimension, level in self.styles.items() if level == _MIDDLE]
        likings += [f"You are easy-going about {', '.join(neutral)}."] if neutral else []
        manner = (
            "You enjoy a chat."
            if self.kind == "social"
            else "You dislike small talk, and are hard to please."
        )
        return " ".join([manner, f"You are into {', '.join(self.interests)}.", *habits, *likings])

    def revealed(self, session: int, turn: int = 0) -> list[Fact]:
        """Before that turn of that session."""
        turns = [facts for prior in self.priors[:session] for facts in prior.reveals]
        turns += [facts for prior in self.priors[session : session + 1] for facts in prior.reveals[:turn]]
        return [fact for facts in turns for fact in facts]

    def _poles(self) -> dict[str, traits.Pole]:
        return {d: traits.STYLES[d][level > _MIDDLE] for d, level in self.styles.items() if level != _MIDDLE}

    def _priors(self, random: Random, sessions: int, turns: int) -> list[Prior]:
        stated = []
        for said, note, values in random.sample(traits.FACTS, len(traits.FACTS)):
            value = random.choice(values)
            stated.append(Fact(f"The user {note.format(value)}.", said.format(value), "explicit", value))
        shown = [
            Fact(f"The user likes {p.liking}.", p.cue, "implicit", p.cue) for p in self._poles().values()
        ]
        random.shuffle(shown)
        priors = []
        for session in range(sessions):
            topic, goal, mood = map(random.choice, (self.interests, list(traits.GOALS), list(traits.MOODS)))
            lines = [f"{traits.MOODS[mood]} {traits.GOALS[goal].format(topic)}"]
            follow_ups = random.sample(traits.FOLLOW_UPS, len(traits.FOLLOW_UPS))
            lines += [follow_ups[turn % len(follow_ups)] for turn in range(turns - 1)]
            if session and turns > 1:
                lines[-1] = traits.CALLBACK
            reveals: list[tuple[Fact, ...]] = [()] * turns
            for fact in (*stated[2 * session : 2 * session + 2], *shown[session : session + 1]):
                reveals[random.randrange(turns)] += (fact,)
            priors.append(Prior(topic, goal, mood, tuple(reveals), tuple(lines)))
        return priors
