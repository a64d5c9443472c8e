"""Splitting text into sentences, parts and search terms, in any script."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

import regex
import Stemmer

from memsys.records import Memory, Turn

_SENTENCE_END = regex.compile(r"(?<=[.!?؟।]\s|[。！？\n])")
_WORD_END = regex.compile(r"(?<=\s)")
_BREAK = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}]+")
_SIZE_PER_TURN = 6  # A turn's number and line break in a prompt.

# These scripts put no space between words or, in Korean, between a word and its particles.
UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"([[{UNSPACED}]&&\w]+)|([\w--[{UNSPACED}_]]+)", regex.V1)
SPACED_LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}\d]"  # Of the scripts whose words always stand apart.
_STEMMERS = {"latin": Stemmer.Stemmer("english"), "cyrillic": Stemmer.Stemmer("russian")}
_CYRILLIC = regex.compile(r"\p{Cyrillic}")


def sentences(text: str) -> list[str]:
    """Split a text into sentences."""
    return [sentence for piece in _SENTENCE_END.split(text) if (sentence := piece.strip())]


def is_question(text: str) -> bool:
    return text.endswith(("?", "？", "؟"))


def utf8_size(text: str) -> int:
    """Return a text's length in UTF-8 bytes, which needs no tokenizer and is roughly fair to every script."""
    return len(text.encode())


def split_text(text: str, limit: int, size: Callable[[str], int]) -> list[str]:
    """Split a text into parts whose `size` is at most `limit`, between sentences where possible.

    Joined together, the parts are the original text.
    """
    if size(text) <= limit or len(text) == 1:
        return [text]
    for boundary in (_SENTENCE_END, _WORD_END):
        pieces = [piece for piece in boundary.split(text) if piece]
        if len(pieces) > 1:
            break
    else:
        pieces = [text[: len(text) // 2], text[len(text) // 2 :]]
    parts: list[str] = []
    for piece in pieces:
        for part in split_text(piece, limit, size):
            if parts and size(parts[-1] + part) <= limit:
                parts[-1] += part
            else:
                parts.append(part)
    return parts


def turn_chunks(turn: Turn, most_bytes: int) -> Iterator[Memory]:
    """The turn's own words. An id does not depend on the chunk's place, which erasing changes."""
    return (Memory.from_turn(turn, text, repeat) for text, repeat in text_chunks(turn.text, most_bytes))


@lru_cache(maxsize=4096)  # A store cuts its latest turns again to index them, and again for its pages.
def text_chunks(text: str, most_bytes: int) -> tuple[tuple[str, int], ...]:
    """Each with the number of equal ones before it."""
    chunks: list[tuple[str, int]] = []
    repeats: dict[str, int] = {}
    for part in split_text(text, most_bytes, utf8_size):
        if chunk := part.strip():
            repeats[chunk] = repeat = repeats.get(chunk, -1) + 1
            chunks.append((chunk, repeat))
    return tuple(chunks)


def user_parts(turns: Iterable[Turn], limit: int, size: Callable[[str], int]) -> Iterator[list[Turn]]:
    """All that the user wrote, in groups of at most `limit`. A longer turn spans several groups."""
    group: list[Turn] = []
    used = 0
    for turn in turns:
        if turn.role != "user" or not turn.text.strip():
            continue
        for text in split_text(turn.text, max(1, limit - _SIZE_PER_TURN), size):
            needed = size(text) + _SIZE_PER_TURN
            if group and used + needed > limit:
                yield group
                group, used = [], 0
            group.append(replace(turn, text=text))
            used += needed
    if group:
        yield group


def one_line(name: str) -> str:
    """So that a name cannot pose as a line of its own."""
    return str(_BREAK.sub(" ", name))


def searchable(text: str, speaker: str | None, time: datetime | None) -> str:
    """What to index, so that a query can ask by whom and when it was said."""
    date = _spelt(time.year, time.month, time.day) if time else ""
    return f"{one_line(speaker)}: {text}{date}" if speaker else text + date


@lru_cache(maxsize=1024)
def _spelt(year: int, month: int, day: int) -> str:
    return f" ({day} {datetime(year, month, day):%B %Y})"


def indexed_text(memory: Memory, with_label: bool) -> str:
    text = searchable(memory.value, memory.speaker, memory.time)
    topic = memory.label.rpartition("/")[2].replace("_", " ")
    return f"{topic}: {text}" if with_label and memory.label != "UNMAPPED" else text


def byline(memory: Memory) -> str:
    """What goes before a memory's text when it is shown: its date and speaker, where known."""
    date = f"{memory.time:%Y-%m-%d} " if memory.time else ""
    return f"{date}{one_line(memory.speaker)}: " if memory.speaker else date


def note(memory: Memory) -> str:
    """A memory as it is counted, and as the built-in readers show it."""
    return f"- {byline(memory)}{' '.join(memory.value.split())}\n"


def numbered(turns: Iterable[Turn]) -> str:
    """Turns for a prompt, one to a line so that no text can pose as another turn."""
    return "\n".join(
        f"[{number}] {f'{one_line(turn.speaker)}: ' if turn.speaker else ''}{' '.join(turn.text.split())}"
        for number, turn in enumerate(turns, 1)
    )


def words(text: str) -> list[str]:
    """Split a text into lower-case words. In a script without spaces, each character is a word."""
    return [one for unspaced, word in _WORD.findall(text.casefold()) for one in unspaced or [word]]


@lru_cache(maxsize=100_000)
def terms(text: str) -> tuple[str, ...]:
    """Return a text's search terms: its stemmed words, without English stop words.

    In a script without spaces, the terms are the characters and their pairs.
    """
    found: list[str] = []
    for unspaced, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if unspaced:
            found += characters_and_pairs(unspaced)
        elif word not in stop_words():
            found.append(stem(word))
    return tuple(found)


def characters_and_pairs(unspaced: str) -> list[str]:
    return [*unspaced, *(unspaced[i : i + 2] for i in range(len(unspaced) - 1))]


def stem(word: str) -> str:
    return str(_STEMMERS["cyrillic" if _CYRILLIC.match(word) else "latin"].stemWord(word))


@lru_cache(maxsize=1)
def stop_words() -> frozenset[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS  # Importing bm25s is slow.

    return frozenset(STOPWORDS_EN_PLUS)
