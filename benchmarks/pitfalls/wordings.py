"""Reads the notation in which a split's wordings are written.

`# kind` or `# kind language` opens a section, and a blank line ends a wording. A wording's lines are:

    > text          The user opens a session, three months after the one before.
    2> text         The same, but it is the second by date, wherever it arrives. `0>` has no date.
    U: text         The user goes on. An opening or a `U:` may start with a speaker: `(Ann) text`.
    A: text         The assistant replies.
      text          A further line of the turn above.
    ? text          The question for recall. Without one, only the state is scored.
    + text; - text  What must be so at the end. `MARKS` has the signs.

`{city}` and `{city2}` are two different fillers of the pool `city`. `{aside}` is an unrelated true fact,
which must be in the state. A fact is recognised by its key: `[word|synonym|stem*]`, or else its last filler.
`<person>` says whose a true fact is, and `<word|word>` after junk gives words that make a mention harmless.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Rule = Literal["true", "denied", "once", "dated", "stale", "forgotten", "junk", "nothing"]
MARKS: Mapping[str, Rule] = {
    "+": "true",
    "!": "denied",  # True, with its negation.
    "=": "once",  # True, and in one memory only.
    "@": "dated",  # True, with the year of its session.
    "-": "stale",
    "x": "forgotten",
    "~": "junk",
    "/": "nothing",  # The store stays empty.
}

_OPENING = re.compile(r"([0-3]?)> ")
_SPEAKER = re.compile(r"\((.+?)\) ")


@dataclass(frozen=True)
class Line:
    role: Literal["user", "assistant"]
    text: str
    speaker: str | None


@dataclass(frozen=True)
class Session:
    rank: int
    """Its place by date, from 1. With 0 it has no date."""
    lines: list[Line]


@dataclass(frozen=True)
class Wording:
    name: str
    kind: str
    language: str
    sessions: Sequence[Session]
    question: str
    facts: Sequence[tuple[Rule, str]]


def read_wordings(script: str) -> Iterator[Wording]:
    for section in script.split("\n# ")[1:]:
        heading, _, body = section.partition("\n")
        kind, _, language = heading.partition(" ")
        language = language or "en"
        for number, block in enumerate(body.strip().split("\n\n"), 1):
            yield _wording(f"{kind}/{language}-{number}", kind, language, block)


def _wording(name: str, kind: str, language: str, block: str) -> Wording:
    sessions: list[Session] = []
    facts: list[tuple[Rule, str]] = []
    question = ""
    for line in (line.replace("\n  ", "\n") for line in re.split(r"\n(?!  )", block)):
        mark, _, text = line.partition(" ")
        if opening := _OPENING.match(line):
            sessions.append(Session(int(opening[1] or len(sessions) + 1), [_line("user", text)]))
        elif mark in ("U:", "A:") and sessions:
            sessions[-1].lines.append(_line("user" if mark == "U:" else "assistant", text))
        elif mark == "?":
            question = text
        elif all(fact[:1] in MARKS and fact[1:2] == " " for fact in line.split("; ")):
            facts += [(MARKS[fact[0]], fact[2:]) for fact in line.split("; ")]
        else:
            raise ValueError(f"The wording {name} has a line that cannot be read: {line!r}.")
    if not (sessions and facts):
        raise ValueError(f"The wording {name} needs a session and a fact.")
    return Wording(name, kind, language, sessions, question, facts)


def _line(role: Literal["user", "assistant"], text: str) -> Line:
    speaker = _SPEAKER.match(text)
    return Line(role, text[speaker.end() :], speaker[1]) if speaker else Line(role, text, None)
