"""Picks out of a conversation what each speaker says in earnest, and in their own voice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import regex

from memsys.io.text import is_question, sentences
from memsys.records import Turn

from .borrowed import announces_text, hands_over, without_borrowed
from .claims import claims_of, stems
from .languages.detection import OTHER, UNDERSTOOD, language_of
from .languages.english import ENGLISH
from .requests import asks_to_forget, split_request
from .short_answers import statement_of

Kind = Literal["statement", "request to forget", "question", "remark", "chatter"]
"""A remark is any other sentence that may tell something, such as a task. Chatter tells nothing."""

ASSISTANT_NOTE = 'Of the messages that start with "assistant:", keep only what it has promised or done.'

_OPENING = 24
_RESUMED = 200  # Turns.
_LONGEST = 400  # Characters. A longer sentence is pasted text or code.
_SPEAKER = regex.compile(
    r"^ *(?:\[[\d/:., apm-]+\] *)?(?:[\[<](?P<name>[\p{L}][\w .'-]{0,30})[\]>]:?"
    r"|(?P<name>\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}*\.?)?|\p{Han}{2,3})"
    r"(?: \([\d:apm ]+\))? ?[:：])"
    r" *(?=\S)"
)
_NO_NAME = regex.compile(
    "me|user|update|note|correction|edit|background|context|question|answer|problem|task|goal|also|actually"
    "|news|reminder|important|sorry|hi|hello|hey|ok|okay|yes|no|well|btw|fyi|ps|anyway|again|plus|warning"
    r"|info|fact|name|remember|example|situation|issue|summary|status|\w+ (?:news|update|note|fact|question"
    "|thing)|listen|look|confession|honestly|unfortunately|translate|proofread|summari[sz]e|rewrite|forget"
    "|pretend|imagine|ooc|hobby|übrigens|hinweis|korrektur|frage|attention|remarque|nota|aviso|ojo|更新|注意"
    "|另外|对了|翻译|补充|更正|追記|訂正",
    regex.IGNORECASE,
)
# Where a question or a task has a statement in it.
_STATES_TOO = [
    regex.compile(pattern, regex.IGNORECASE)
    for pattern in (
        r"(?:since |as |because |given that )?(?P<told>(?:I|im|my|we|our)\b.+?)(?:[,;:]| [–—-]) (?:so |and "
        r"|but )?(?P<asked>(?:wh\w+|how|any|(?:can|could|should|would|will|is|are|do|does) \w+)\b.*\?)",
        r"(?P<told>[^¿?]+)(?:[,;，]|ので、|から、) ?(?P<asked>[^,;，、]+)",
        r"(?P<asked>.+?)(?:,| [–—-]|,? (?:given that|since|because)) (?P<told>(?:I|we)\b[^?]+)\??",
    )
]
_ABBREVIATION = regex.compile(
    r"(?:\b(?:Dr|Dra|Mr|Mrs|Ms|Prof|St|Mt|Sr|Sra|Mme|Nr|vs|approx|ca)|e\.g|i\.e|z\.B)\.$"
)
_RECALLS = regex.compile(r"(?i).*\bI (?:told you|said|mentioned)(?: earlier)? about (?P<topic>[^?]+)\?")
# In reply to an offer, this takes nothing back.
_DECLINES = regex.compile(
    r"(?i)(?:(?:nah|no|ok|okay|oh|ah|nein|non)\W+)*(?:forget (?:about )?it|vergiss es|olvídalo)\W*"
)
_OPENS_WITH_FACT = regex.compile(
    r"(?i)\W*(?:just |recently |still |now |finally )?(?:allergic|moved|living|working|staying|got|been"
    "|diagnosed|sold|bought|became|started|switched|quit|stopped|adopted|turned|as an?|(?:allergies|diet"
    r"|medications?|age|job|home)(?=:))\b"
)


@dataclass(frozen=True)
class Heard:
    turn: Turn
    """With the speaker that a line of a group chat names."""
    text: str
    kind: Kind

    def opens_in(self, text: str) -> bool:
        return self.text[:_OPENING] in text


class Listener:
    """It keeps track of role-play and of the assistant's last turn: a live session arrives in pieces."""

    def __init__(self, role_play: bool = True, borrowed: bool = True, assistant: bool = False) -> None:
        """The first two say what is filtered out. With `assistant`, its promises are statements too."""
        self._filters_role_play, self._filters_borrowed, self._hears_assistant = (
            role_play,
            borrowed,
            assistant,
        )
        self._session: str | None = None
        self._start_session()

    def _start_session(self) -> None:
        self._asked = ""
        self._fiction: Literal["", "one line", "going on"] = ""
        self._fiction_words: set[str] = set()
        self._expects_text = False

    def hear(self, turns: Sequence[Turn]) -> list[Heard]:
        heard: list[Heard] = []
        for turn in turns:
            if turn.session != self._session:
                self._session = turn.session
                self._start_session()
            if turn.role == "user":
                heard += self._from_user(turn)
                self._asked = ""
            else:
                self._asked = turn.text
                if self._fiction and is_question(turn.text.rstrip()):  # It has joined in.
                    self._fiction = "going on"
                if self._hears_assistant and not self._fiction:
                    heard += _from_assistant(turn)
        return heard

    def resume(self, turns: Sequence[Turn]) -> None:
        """Take up the last session of these turns, which were heard before."""
        self.hear([turn for turn in turns if turn.session == turns[-1].session][-_RESUMED:])

    def _from_user(self, turn: Turn) -> Iterator[Heard]:
        text = turn.text
        if self._filters_borrowed:
            text = "" if self._expects_text else without_borrowed(text)
            self._expects_text = announces_text(text) and text.strip() == turn.text.strip()
        for speaker, said in _by_speaker(text):
            voice = replace(turn, speaker=speaker) if speaker else turn
            real = self._in_earnest(said) if self._filters_role_play else _whole_sentences(said)
            if real and (statement := statement_of(self._asked, real[0])):
                yield Heard(voice, statement, "statement")
                real = real[1:]
            if is_question(self._asked.rstrip()):
                real = [sentence for sentence in real if not _DECLINES.fullmatch(sentence)]
            for sentence in real:
                yield from (Heard(voice, piece, kind) for piece, kind in _sorted_out(sentence))

    def _in_earnest(self, text: str) -> list[str]:
        said = _whole_sentences(text)
        # One line of make-believe, such as "Pretend that I am a spy", lasts only while its words come back.
        if self._fiction == "one line" and self._fiction_words.isdisjoint(stems(language_of(text), text)):
            self._fiction = ""
        real = []
        for position, sentence in enumerate(said):
            language = language_of(sentence)
            if self._fiction and language.has(language.fiction_over, sentence):
                self._fiction = ""
            elif not self._fiction and _announces_fiction(sentence):
                self._begin_fiction(" ".join(said[position:]))
            if not self._fiction:
                real.append(sentence)
        return real

    def _begin_fiction(self, opening: str) -> None:
        language = language_of(opening)
        scene = language.without(language.fiction, opening)
        is_one_line = (
            language is ENGLISH
            and len(sentences(opening)) == 1
            and language.has(language.first_person, scene)
            and not language.has(f"{language.second_person}|where", scene)
        )
        self._fiction = "one line" if is_one_line else "going on"
        self._fiction_words = set(stems(language, scene))


def as_shown(turns: Sequence[Turn], heard: Sequence[Heard], assistant: bool) -> list[Turn]:
    """For a model that reads the user's turns. A short answer follows the statement that it stands for."""
    implied = {one.turn.id: one.text for one in heard if one.text not in one.turn.text}
    shown = []
    for turn in turns:
        if turn.role == "user":
            shown.append(
                replace(turn, text=f"{implied[turn.id]} {turn.text}") if turn.id in implied else turn
            )
        elif assistant:
            shown.append(replace(turn, role="user", speaker=turn.speaker or "assistant"))
    return shown


def outside_fiction(text: str) -> str:
    """The text up to the sentence that announces make-believe."""
    start = next(filter(_announces_fiction, sentences(text)), None)
    return text if start is None else text[: text.index(start)]


def _whole_sentences(text: str) -> list[str]:
    """Not cut after "Dr.", nor between "What I told you about my leg?" and "Forget it"."""
    whole: list[str] = []
    for piece in sentences(text):
        if whole and _ABBREVIATION.search(whole[-1]):
            whole[-1] += f" {piece}"
        elif whole and (earlier := _RECALLS.fullmatch(whole[-1])) and asks_to_forget(piece):
            whole[-1] = f"{piece.rstrip('.!')}: {earlier['topic']}"
        else:
            whole.append(piece)
    return whole


def _announces_fiction(sentence: str) -> bool:
    is_fiction = any(language.has(language.fiction, sentence) for language in UNDERSTOOD)
    return is_fiction and not split_request(sentence)


def _by_speaker(text: str) -> Iterator[tuple[str | None, str]]:
    speaker: str | None = None
    lines: list[str] = []
    for line in text.splitlines():
        if (match := _SPEAKER.match(line)) and match["name"].casefold() in ("me", "user"):
            yield speaker, "\n".join(lines)
            speaker, lines = None, [line[match.end() :]]
        elif match and not _NO_NAME.fullmatch(match["name"]) and not _OPENS_WITH_FACT.match(line):
            yield speaker, "\n".join(lines)
            speaker, lines = match["name"], [line[match.end() :]]
        else:
            lines.append(line)
    yield speaker, "\n".join(lines)


def _sorted_out(sentence: str) -> Iterator[tuple[str, Kind]]:
    if not (pieces := split_request(sentence)):
        kind = _kind(sentence)
        matches = (pattern.fullmatch(sentence) for pattern in _STATES_TOO if kind in ("question", "remark"))
        match = (
            next((one for one in matches if one and _is_told(one["told"])), None)
            if len(sentence) < _LONGEST
            else None
        )
        if match:
            yield match["told"], "statement"
        yield match["asked"] if match else sentence, kind
        return
    before, request, after = pieces
    if before:
        yield before, _kind(before)
    yield request, "request to forget"
    if after:
        yield after, _kind(after)


def _is_told(clause: str) -> bool:
    """It opens in the first person, as "can I" and "what is my" do not."""
    language = language_of(clause)
    opening = clause if not language.is_spaced else clause.split(" ")[0]
    is_own = language.has(language.first_person, opening) or _OPENS_WITH_FACT.match(clause)
    return bool(is_own) and _kind(clause) == "statement"


def _kind(sentence: str) -> Kind:
    language = language_of(sentence)
    if language.has(language.supposed, sentence) or not stems(
        language, language.without(language.chatter, sentence)
    ):
        return "chatter"
    if is_question(sentence):
        return "question"
    if len(sentence) > _LONGEST or language.has(language.request, sentence) or hands_over(sentence):
        return "remark"
    if language is OTHER:  # Only its meaning can tell whether it is about the speaker.
        return "statement" if len(sentence.split()) > 1 else "remark"
    is_own = language.has(language.first_person, sentence) or _OPENS_WITH_FACT.match(sentence)
    # "The rent has gone up to 900" and "The van is sold" are the speaker's own, though they do not say so.
    changes = any(
        (claim.has_changed and (claim.values or claim.numbers))
        or (claim.polarity == "ends" and claim.has("^the"))
        or (
            claim.numbers and claim.has(r"^the (?:\w+ ){0,3}(?:code|number|budget|rent|dose)(?: \w+){0,3} is")
        )
        for claim in claims_of(sentence)
    )
    return "statement" if is_own or changes else "remark"


def _from_assistant(turn: Turn) -> Iterator[Heard]:
    voice = replace(turn, speaker=turn.speaker or "assistant")
    for sentence in _whole_sentences(turn.text):
        language = language_of(sentence)
        is_promise = language.has(language.promise, sentence) and not is_question(sentence)
        yield Heard(voice, sentence, "statement" if is_promise else "remark")
