"""What `memsys train extractor` wrote: a tuned model reads a session, and lists its memories."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from pydantic import NonNegativeInt, PositiveInt

from memsys import FORGET, Context, Failure, Memory, Turn, gather, usage, utf8_size
from memsys.backends.grounding import content_words, supporting
from memsys.statements.listener import Heard, Listener
from memsys.statements.requests import asks_to_forget

from .. import labels
from ..checking import Checker
from ..prompt import Row
from ..rules import in_own_words, said_in
from . import picker, prompts
from .alignment import MIN_COSINE
from .format_1.extractor import PassageExtractor
from .passages import ENDS
from .session import Session, parts
from .tuned import TunedModel

_REPEAT = 0.8  # A cosine.
_WORTH_KEEPING = 0.3  # A probability below a half, since a lost fact costs more than a needless one.
_SHORT_TURN = 120  # Bytes.


class _Written(NamedTuple):
    row: Row
    turn: Turn
    sentence: Heard | None
    """The one that it rests on. None if that is role-play or pasted text."""


def _is_short(turn: Turn) -> bool:
    """The rules read such a turn better than a small model. A longer one's sentences rest on each other."""
    return utf8_size(turn.text) <= _SHORT_TURN


def _may_stand(written: _Written) -> bool:
    """A question or an instruction may show a taste, but no fact of a life. Small talk shows neither."""
    kind = written.sentence and written.sentence.kind
    return kind == "statement" or (kind in ("question", "remark") and not _is_of_a_life(written.row))


def _sentences(piece: Turn, session: Session) -> list[Heard]:
    """Those that start in a turn, or in a passage of one, whose spaces have been tidied."""
    text = " ".join(piece.text.split())
    own = (one for one in session.heard if one.turn.id == piece.id)
    return [one for one in own if replace(one, text=" ".join(one.text.split())).opens_in(text)]


def _is_of_a_life(row: Row) -> bool:
    return labels.is_biographical(row.label) and (row.label, row.type) != (labels.UNMAPPED, "indirect")


def _picker(context: Context, tuned: TunedModel) -> picker.Picker | None:
    return picker.Picker(tuned.folder, tuned.embedder) if tuned.recipe.has_picker else None


class TrainedExtractor:
    def __init__(
        self,
        context: Context,
        folder: Path,
        ends: PositiveInt = ENDS,
        spare: NonNegativeInt = 4,
        max_tokens: PositiveInt = 160,
        quotes: bool = True,
    ) -> None:
        self._context, self._ends, self._max_tokens, self._quotes = context, ends, max_tokens, quotes
        self._tuned = tuned = context.shared(TunedModel, folder)
        self._listener = Listener()
        self._checker = Checker(context, (), grounding=True, quotes=True)
        self._of_format_1 = None
        if tuned.recipe.format == 1:
            self._of_format_1 = PassageExtractor(context, tuned, ends, spare, max_tokens)
            self.changes = self._of_format_1.changes
        else:
            self._picker = context.shared(_picker, tuned)

    def resume(self, turns: Sequence[Turn]) -> None:
        self._listener.resume(turns)

    def extract(self, turns: Sequence[Turn]) -> list[Memory]:
        if self._of_format_1:
            return self._of_format_1.extract(turns)
        session, model = Session.of(turns, self._listener), self._tuned.model
        shown = self._picker.passages(session, self._ends) if self._picker else session.turns
        jobs = [
            partial(self._read, part, session)
            for part in parts(shown, model.engine.window, model.count_tokens)
        ]
        written = [one for found in gather(jobs) for one in found]
        facts: list[Heard] = []
        if self._picker and self._quotes:
            if all(map(_is_short, shown)):  # Otherwise the model may have read a fact in another turn.
                for _ in filterfalse(_may_stand, written):
                    usage.count("unsupported_memory")
                written = list(filter(_may_stand, written))
                facts = self._picker.facts(session, self._ends, _WORTH_KEEPING)
                facts += [
                    one.sentence for one in written if one.sentence and one.sentence.kind == "statement"
                ]
            else:
                facts = self._picker.facts(session, self._ends)
            facts = [one for one in facts if _is_short(one.turn)]
        others = [one for one in written if one.sentence not in facts]
        if self._picker:  # A small model tends to say the same again.
            others = self._distinct(others)
        memories = [said_in(one.turn, one.row) for one in others if not one.sentence]
        for sentence in session.heard:
            if sentence.kind == "request to forget":
                memories.append(in_own_words(sentence, FORGET))
            elif sentence in facts:
                memories += self._kept(
                    sentence, [one.row for one in written if one.sentence == sentence], session
                )
            else:
                memories += [said_in(sentence.turn, one.row) for one in others if one.sentence == sentence]
        places = {turn.id: place for place, turn in enumerate(turns)}
        return sorted(
            {memory.id: memory for memory in memories}.values(), key=lambda one: places[one.evidence[0]]
        )

    def _read(self, part: Sequence[Turn], session: Session) -> list[_Written]:
        # Memories may be as long as the text that states them.
        room = self._max_tokens + sum(self._tuned.model.count_tokens(turn.text) for turn in part) // 2
        try:
            rows, malformed = prompts.parse(self._tuned.reply(prompts.prompt(part), room))
        except Failure as failure:
            usage.report(failure)
            return []
        if malformed and not rows:
            usage.report(Failure("bad_output", "The tuned model's reply is not in its format."))
        elif malformed:
            usage.count("malformed_memory")
        found = [self._traced(row, part, session) for row in rows]
        for _ in range(found.count(None)):
            usage.count("unsupported_memory")
        return list(filter(None, found))

    def _traced(self, row: Row, part: Sequence[Turn], session: Session) -> _Written | None:
        """None if nothing that the user said supports it."""
        if row.label == FORGET or asks_to_forget(row.value):  # Only the user's own words make a request.
            return None
        support = partial(supporting, self._context, row.value, examples=(), min_cosine=MIN_COSINE)
        if (place := support([turn.text for turn in part], cited=row.turn - 1)) is None:
            return None
        turn = part[place]
        said = _sentences(turn, session)
        # Role-play and pasted text show tastes, but never the facts of a life.
        borrowed = content_words(turn.text) - content_words(" ".join(one.text for one in session.heard))
        borrowed -= content_words(" ".join(one.turn.speaker or "" for one in said))
        if _is_of_a_life(row) and len(borrowed) > 1 and borrowed & content_words(row.value):
            return None
        said = [one for one in said if one.turn.speaker and one.turn.speaker in row.value] or said
        if (place := support([one.text for one in said])) is None:
            return None if _is_of_a_life(row) else _Written(row, turn, None)
        return None if said[place].kind == "request to forget" else _Written(row, turn, said[place])

    def _distinct(self, written: Sequence[_Written]) -> list[_Written]:
        values = [one.row.value for one in written]
        cosines = self._tuned.embedder.similarity(values, values)
        return [
            one
            for place, one in enumerate(written)
            if not any(
                cosine >= _REPEAT and earlier.turn.speaker == one.turn.speaker
                for earlier, cosine in zip(written[:place], cosines[place], strict=False)
            )
        ]

    def _kept(self, fact: Heard, rows: list[Row], session: Session) -> list[Memory]:
        """In the model's words if they are true to it, and else in the speaker's."""
        if faithful := self._checker.wording_of(fact, rows, session.heard):
            return [said_in(fact.turn, row) for row in faithful]
        usage.count("kept_in_own_words")
        return [in_own_words(fact, rows[0].label if rows else labels.guess(self._tuned.embedder, fact.text))]
