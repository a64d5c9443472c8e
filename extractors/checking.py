"""Holds what a model has written against what was said. Where they differ, the speaker's words are kept."""

from collections.abc import Collection, Sequence

import regex

from memsys import FORGET, Context, Memory, Turn, usage
from memsys.backends.grounding import content_words, supporting
from memsys.models import defaults
from memsys.statements.claims import Claim, all_words, claims_of
from memsys.statements.languages.detection import language_of
from memsys.statements.languages.english import ENGLISH
from memsys.statements.listener import Heard
from memsys.statements.requests import asks_to_forget

from .labels import UNMAPPED, is_biographical
from .prompt import Row
from .rules import in_own_words, said_in
from .small_talk import without_small_talk

_INTEREST = regex.compile(r"(?i)\b(?:interest|curious|enjoys|role-?play|asks|asked)")
_ASKS = r"^(?:what|which|who|where|when|why|how|(?:should|can|could|would|do) (?:I|you))"
_MAY_RETRACT = regex.compile(
    r"(?i)\b(?:lied|untrue|not true|off the record|rather you|your memory|never said)\b"
)


class Checker:
    def __init__(self, context: Context, examples: Collection[str], grounding: bool, quotes: bool) -> None:
        self._context, self._examples, self._grounds, self._quotes = context, examples, grounding, quotes

    def is_supported(self, row: Row, part: Sequence[Turn]) -> bool:
        texts = [turn.text for turn in part]
        return supporting(self._context, row.value, texts, self._examples, cited=row.turn - 1) is not None

    def memories(self, rows: Sequence[Row], part: Sequence[Turn], heard: Sequence[Heard]) -> list[Memory]:
        """In the order in which they were said."""
        if self._quotes:
            heard = without_small_talk(self._context.embedder(defaults.MULTILINGUAL_EMBEDDER), heard)
        written: dict[Heard, list[Row]] = {}
        interests, is_reliable = [], True
        for row in rows:
            if source := self._source(row, part, heard):
                written.setdefault(source, []).append(row)
            elif turn := self._shows_interest(row, part):
                interests.append(said_in(turn, row._replace(type="indirect")))
            elif not (row.label == FORGET and any(one.kind == "request to forget" for one in heard)):
                usage.count("unsupported_memory")
                is_reliable = False
        faithful = {one: self._faithful(one, found, heard) for one, found in written.items()}
        is_reliable = is_reliable and faithful == written
        cited = {one.turn.id for one in written}
        memories = []
        for one in heard:
            kept = faithful.get(one, [])
            # A model that has just erred is not believed when it says that the rest is worth nothing.
            is_wanted = one.turn.id in cited or not is_reliable or (rows and _changes_something(one))
            is_quoted = (
                self._quotes and one.kind == "statement" and is_wanted and not _covers(kept, one, written)
            )
            if one.kind == "request to forget":
                memories.append(in_own_words(one, FORGET))
            elif is_quoted:
                usage.count("kept_in_own_words")
                label = next((row.label for row in written.get(one, ()) if row.label != FORGET), UNMAPPED)
                memories.append(in_own_words(one, label))
            else:
                memories += [said_in(one.turn, _as_said(row, one)) for row in kept]
        return [*interests, *memories]

    def wording_of(self, statement: Heard, rows: list[Row], heard: Sequence[Heard]) -> list[Row]:
        """The rows, if they say all that the statement does and nothing else. Otherwise none."""
        kept = self._faithful(statement, rows, heard)
        return [_as_said(row, statement) for row in kept] if kept and _covers(kept, statement, ()) else []

    def _source(self, row: Row, part: Sequence[Turn], heard: Sequence[Heard]) -> Heard | None:
        """The sentence that a row rests on."""
        own = [one for one in heard if one.kind not in ("chatter", "request to forget")]
        if asks_to_forget(row.value):
            own = [one for one in own if _MAY_RETRACT.search(one.text)]
        cited = part[row.turn - 1].id if 1 <= row.turn <= len(part) else None
        words = content_words(row.value)
        if self._grounds:
            turns = list(dict.fromkeys(one.turn for one in own))
            texts = [" ".join(one.text for one in own if one.turn == turn) for turn in turns]
            # Such a word comes from role-play, from pasted text or from a request to forget.
            if words & content_words(" ".join(turn.text for turn in part)) - content_words(" ".join(texts)):
                return None
            place = next((n for n, turn in enumerate(turns) if turn.id == cited), None)
            if (place := supporting(self._context, row.value, texts, self._examples, place)) is None:
                return None
            own = [one for one in own if one.turn == turns[place]]
        source = max(
            own,
            key=lambda one: (
                len(words & content_words(one.text)),
                one.turn.id == cited,
                one.kind == "statement",
            ),
            default=None,
        )
        # "Do bees keep warm?" has all the words of "Keeps bees", and says nothing of who asks.
        if self._grounds and source and source.kind == "question" and not _is_personal(source):
            is_echo = any(words == content_words(example) for example in self._examples)
            return None if is_echo or not _INTEREST.search(row.value) else source
        return source

    def _shows_interest(self, row: Row, part: Sequence[Turn]) -> Turn | None:
        """Role-play and pasted text show tastes, though never facts of a life."""
        if is_biographical(row.label) or row.label == FORGET or not _INTEREST.search(row.value):
            return None
        place = supporting(
            self._context, row.value, [turn.text for turn in part], self._examples, row.turn - 1
        )
        return None if place is None or asks_to_forget(part[place].text) else part[place]

    def _faithful(self, source: Heard, rows: list[Row], heard: Sequence[Heard]) -> list[Row]:
        if not self._quotes:
            return rows
        if source.kind != "statement":  # A single word is no memory, nor is a task or a question copied out.
            return [row for row in rows if not ENGLISH.has(f"{ENGLISH.request}|{_ASKS}|^\\S*$", row.value)]
        stems = [all_words(claims_of(row.value)) for row in rows]
        rows = [row for row, own in zip(rows, stems, strict=True) if not any(own < other for other in stems)]
        said = claims_of(source.text)
        if said[0].language is not ENGLISH:  # A translation cannot be checked.
            return []
        turn = all_words(claim for one in heard if one.turn == source.turn for claim in claims_of(one.text))
        return [row for row in rows if asks_to_forget(row.value) or self._says_no_more(row, source, turn)]

    def _says_no_more(self, row: Row, source: Heard, turn: Collection[str]) -> bool:
        said, claims = claims_of(source.text), claims_of(row.value)
        standings = {_standing(claim) for claim in said}
        if any(_standing(c) not in standings or not {*c.names, *c.numbers}.issubset(turn) for c in claims):
            return False
        if all_words(claims).issubset(turn) or all_words(said) <= all_words(claims):
            return True
        entailment = self._context.pair_scorer(defaults.ENTAILMENT_MODEL)
        return bool(entailment.probabilities([(source.text, row.value)], "entailment")[0] > 0.5)


def _covers(rows: Sequence[Row], source: Heard, written: Collection[Heard]) -> bool:
    """Whether the rows keep what an updater needs: names, numbers, whose fact, and any change."""
    if any(asks_to_forget(row.value) for row in rows):
        return True
    said = [claim for claim in claims_of(source.text) if claim.words]
    if not rows:  # It may only add to a sentence beside it, as "It is a nice town" does.
        is_beside = any(one.turn == source.turn for one in written if one != source)
        return is_beside and not any(
            c.names or c.numbers or c.values or c.subject or c.has("I") for c in said
        )
    claims = [claim for row in rows for claim in claims_of(row.value)]
    if len(claims) > len(said) and not any(claim.has(claim.language.list_break) for claim in said):
        return False  # It has cut one fact into pieces.
    words, standings = all_words(claims), {_standing(claim) for claim in claims}
    may_reword = not words <= all_words(said) or all(claim.values for claim in said)
    return all(
        {*claim.names, *claim.numbers} <= words
        and _standing(claim) in standings
        and claim.values.keys() <= {name for one in claims for name in one.values}
        and (set(claim.words) <= words or (may_reword and not claim.has(claim.language.list_break)))
        and (not claim.cue or claim.cue == claims[0].cue or (claim.cue != "also" and bool(claim.values)))
        for claim in said
    )


def _standing(claim: Claim) -> tuple[object, ...]:
    return claim.standing, claim.has(claim.language.event)


def _changes_something(heard: Heard) -> bool:
    return any(
        claim.values or claim.polarity == "ends" or claim.cue == "switch" for claim in claims_of(heard.text)
    )


def _is_personal(heard: Heard) -> bool:
    language = language_of(heard.text)
    return language.has(language.first_person, heard.text)


def _as_said(row: Row, source: Heard) -> Row:
    if asks_to_forget(row.value):
        return row._replace(label=FORGET)
    label = UNMAPPED if row.label == FORGET else row.label  # A label alone takes nothing back.
    language = language_of(source.text)
    if source.kind == "question" or language.has(language.request, source.text):
        return row._replace(label=label, type="indirect")
    is_said = all_words(claims_of(row.value)) <= all_words(claims_of(source.text))
    return row._replace(label=label, type="direct" if is_said else row.type)
