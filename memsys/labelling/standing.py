"""Which of a user's statements still hold when their chats end.

A probe with an outdated answer punishes the right memory, and a dropped statement costs little. So, unlike
a backend, this gives a statement up when it is in doubt.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from memsys.backends.held import Held, MergingUpdater
from memsys.context import Context
from memsys.io.chats.conversation import Conversation
from memsys.io.dates import moment
from memsys.labelling.speakers import sole_writer
from memsys.models import defaults
from memsys.records import FORGET, Memory, Turn, stable_id
from memsys.statements.claims import Claim, all_words, claims_of, stems
from memsys.statements.expiry import last_day
from memsys.statements.languages.detection import OTHER, language_of
from memsys.statements.listener import Heard, Listener

_MOST_CHECKED = 8  # Sentences, since each costs a call of the entailment model.
_MIN_COSINE = 0.25
_ANSWERS_TOO = 0.5  # The cosine with the question from which a sentence may be another answer to it.
_SURE = 0.8
_PRONOUNS = ("he", "she", "they", "it")
_ASKS_OF_NOW = re.compile(r"\b(?:do|does|am|is|are)\b|['’]s\b", re.IGNORECASE)
_ASKS_OF_PAST = re.compile(r"^(?:\w+ ){1,3}(?:did|was|were) (?:I|we|my|our)\b", re.IGNORECASE)


class Sentence(NamedTuple):
    chat: int
    message: int
    heard: Heard


class Standing:
    """Of one user's chats, by their numbers."""

    def __init__(self, context: Context, chats: Mapping[int, Conversation], assistant: bool) -> None:
        self._context = context
        self.sentences = _in_order_of_time(chats, assistant)
        self.ended = self._ended(chats)
        """The positions of the statements that were replaced or taken back, or whose time is over."""

    def _ended(self, chats: Mapping[int, Conversation]) -> set[int]:
        updater, held = cast(MergingUpdater, self._context.build("updater", "nli")), Held()
        times = [turn.time for chat in chats.values() for turn in chat.turns if turn.time]
        today = max(times, key=moment).date() if times else None
        stands_for: dict[int, str] = {}
        noted = None
        for position, (chat, _, heard) in enumerate(self.sentences):
            if chat != noted:
                held.note_turns(chats[noted := chat].turns)
            if heard.kind not in ("statement", "request to forget"):
                continue
            new = _memory(position, heard.turn, heard.text)
            changes = updater.merge(new if heard.kind == "statement" else replace(new, label=FORGET), held)
            done = [held.apply(change) for change in changes]
            if heard.kind == "statement":
                is_over = today and (day := last_day(new)) and day < today
                same = next((change.target for change in done if change.action == "retain"), None)
                stands_for[position] = "" if is_over else same or new.id
        return {position for position, key in stands_for.items() if key not in held.current}

    def is_in_doubt(self, position: int, question: str, answer: str) -> bool:
        """Whether the answer may be outdated, in words that the updater's rules do not know."""
        heard = self.sentences[position].heard
        words = set(stems(language_of(heard.text), answer))
        # The statement itself may end it, as with "Cork" in "I moved from Cork to Lima".
        if _ASKS_OF_NOW.search(question) and any(
            words and words <= set(claim.words) and (claim.polarity == "ends" or not claim.is_present)
            for claim in claims_of(heard.text)
        ):
            return True
        # An earlier sentence with the answer counts too: "I gave my ferret away" only ends having one.
        rivals = [
            other.text
            for place, (_, _, other) in enumerate(self.sentences)
            if other.kind in ("statement", "remark")
            and (other.turn.role, other.turn.speaker) == (heard.turn.role, heard.turn.speaker)
            and other.text != heard.text
            and (place > position or answer.strip().casefold() in other.text.casefold())
        ]
        if not rivals:
            return False
        embedder = self._context.embedder(defaults.MULTILINGUAL_EMBEDDER)
        to_statement, to_question = embedder.similarity([heard.text, question], rivals)
        cosines = np.maximum(to_statement, to_question)
        # Entailment models call any two unrelated facts a contradiction, so the topic must match first.
        near = [
            rivals[n]
            for n in (-cosines).argsort()
            if cosines[n] >= _MIN_COSINE
            and not _is_about_someone_else(rivals[n], heard.text)
            and (to_question[n] >= _ANSWERS_TOO or _may_outdate(rivals[n], heard.text, question, words))
        ][:_MOST_CHECKED]
        if not near:
            return False
        entailment = self._context.pair_scorer(defaults.ENTAILMENT_MODEL)
        pairs = [pair for text in near for pair in ((heard.text, text), (text, heard.text))]
        chances = entailment.probabilities(pairs, "contradiction").reshape(-1, 2)
        # In both directions, since in one "I also have a dog" contradicts "I keep a ferret". One is enough
        # for a sentence that names the answer, as "Siemens laid me off" does.
        return any(
            forward > _SURE and (backward > _SURE or _names(text, words))
            for text, (forward, backward) in zip(near, chances, strict=True)
        )


def _may_outdate(text: str, statement: str, question: str, answer: set[str]) -> bool:
    """Not if it only adds a fact, as "I am learning Spanish" does to "I speak French"."""
    claims, stated = claims_of(text), claims_of(statement)
    if any(claim.language is OTHER for claim in (*claims, *stated)):
        return True
    if not all_words(claims).isdisjoint(answer | set(stems(language_of(statement), question))):
        return True
    if any(
        one.subject == other.subject and one.values.keys() & other.values
        for one in claims
        for other in stated
    ):
        return True
    return not _ASKS_OF_PAST.search(question) and any(map(_tells_of_a_change, claims))


def _tells_of_a_change(claim: Claim) -> bool:
    return claim.has_changed or not claim.holds or (claim.is_present and claim.has(claim.language.event))


def _names(text: str, answer: set[str]) -> bool:
    return bool(answer) and answer <= all_words(claims_of(text))


def _is_about_someone_else(text: str, statement: str) -> bool:
    """As "My daughter is called Mia" is, beside "My son is called Teo"."""
    claims, stated = claims_of(text), claims_of(statement)
    subjects = {word for claim in stated for word in (*claim.subject, *claim.names)}
    return (
        any(claim.subject for claim in stated)
        and all(claim.subject and claim.subject.isdisjoint(_PRONOUNS) for claim in claims)
        and subjects.isdisjoint(all_words(claims))
    )


def _memory(position: int, turn: Turn, text: str) -> Memory:
    return Memory(stable_id(position), text, evidence=(turn.id,), time=turn.time, speaker=turn.speaker)


def _in_order_of_time(chats: Mapping[int, Conversation], assistant: bool) -> list[Sentence]:
    """An old chat may be taken up again after a newer one. What has no date stays where it is."""
    writer = sole_writer(turn for chat in chats.values() for turn in chat.turns)
    timed, latest = [], -math.inf
    for number, chat in chats.items():
        for sentence in _sentences(number, chat, assistant, writer):
            latest = moment(time) if (time := sentence.heard.turn.time) else latest
            timed.append((latest, sentence))
    return [sentence for _, sentence in sorted(timed, key=lambda pair: pair[0])]


def _sentences(number: int, chat: Conversation, assistant: bool, writer: str | None) -> Iterator[Sentence]:
    listener = Listener(assistant=assistant)
    for message, turn in enumerate(chat.turns, 1):
        named = replace(turn, speaker=turn.speaker or writer) if turn.role == "user" else turn
        yield from (Sentence(number, message, heard) for heard in listener.hear([named]))
