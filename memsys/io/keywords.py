"""The words that keyword search compares. Judges and metrics use `terms`, so that their verdicts stay."""

import unicodedata
from functools import cache, lru_cache

import regex

from memsys.io.text import UNSPACED, characters_and_pairs, stem, stop_words

VERSION = 1  # Raise it when a change here or in `stem` alters keywords, so that stores index again.

_LETTER = rf"[\w--[{UNSPACED}_]]"
_TOKEN = regex.compile(
    rf"(?P<unspaced>[[{UNSPACED}]&&\w]+)"
    r"|(?:\p{Latin}\.){2,}(?!\w)|U\.S\b"  # Initials.
    rf"|(?:(?<!\.)\.(?=[a-zA-Z]))?{_LETTER}+"  # A dot may open a word, as in .NET.
    rf"(?:\+\+|[+#](?!{_LETTER})|(?<=\b(?:[a-zA-Z]|AB|ab))-(?![\w-])|(?i:'(?:t|s|d|m|ll|re|ve))+(?!{_LETTER}))?",
    regex.V1,
)
_SIGNS = {"’": "'", "♯": "#", "−": "-", "\u00ad": ""}
# Other marks make another letter, as in й, が and the vowels of Hindi and Thai.
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}]\p{M}*)\p{M}")
_OPTIONAL_MARK = regex.compile(r"(?<=[\p{Cyrillic}\p{Arabic}\p{Hebrew}]\p{M}*)\p{Mn}")
# Unicode gives these no base letter.
_PLAIN = str.maketrans(
    dict(zip("øłđðħŧıŋəɓɗƙё", "olddhtinebdkе", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)
_LONGEST_CACHED = 40

# The list of stop words has these as pieces of contractions. Alone, they are names, letters or verbs.
_NO_STOP_WORDS = frozenset({"d", "m", "o", "s", "t", "y", "don", "won", "ma", "haven", "shan", "ain"})
# As likely a name or a noun as a function word, so they count in any case, and more when written as a name.
_AMBIGUOUS = frozenset({"will", "may", "us"})
_OPENS_CLAUSE = regex.compile(r"(?<=(?:^|[.!?:;\n。！？])\W*)")
_AFTER_ARTICLE = regex.compile(r"(?<=\b(?:the|an|my) )")
_BEFORE_STOP = regex.compile(r" ?(?:[.,;!?)]|$)| (?:is|was|and|or)\b")
_AFTER_AUXILIARY = regex.compile(r" (?:I|i|you|he|she|it|we|they|the|this|that|there|my|your|be|do)\b")
_CHOSEN_CAPITAL = regex.compile(r"(?<=\w[^\w.!?]*)(?!I\b)\p{Lu}")


def keywords(text: str) -> list[str]:
    """Stems without case and accents. A stop word counts, in capitals, only where it is written as a name."""
    text = unicodedata.normalize("NFKC", text)
    for sign, usual in _SIGNS.items():
        text = text.replace(sign, usual)
    is_shouted = text.isupper() and len(text.split()) > 3
    found: list[str] = []
    for match in _TOKEN.finditer(text):
        token = match[0]
        if match.lastgroup:
            found += characters_and_pairs(token)
            continue
        stems, stop_word = (_read if len(token) <= _LONGEST_CACHED else _read.__wrapped__)(token)
        found += stems
        if stop_word and not is_shouted and _is_name(stop_word, token, text, match.start()):
            found.append(stop_word)
    return found


def possible_names(query: str) -> list[str]:
    """The stop words of a query that was typed without capitals: the "it" of "it jobs" may be IT."""
    if _CHOSEN_CAPITAL.search(query):
        return []
    return [stop_word for match in _TOKEN.finditer(query) if (stop_word := _read.__wrapped__(match[0])[1])]


@lru_cache(maxsize=100_000)  # About 35 MB when it is full.
def _read(token: str) -> tuple[tuple[str, ...], str]:
    """The token's keywords, and the one that it adds if it is a stop word written as a name."""
    word, _, ending = _folded(token).partition("'")
    if ending.startswith("t"):  # "don't" and "won't" hold neither Don nor a win.
        return (), ""
    bare = word.rstrip("+#-").replace(".", "")
    if word[-1:] in ("+", "#", "-"):  # Disney+ is also Disney, but C++ is not C.
        return ((word,) if len(bare) == 1 else (word, stem(bare))), ""
    if bare in _AMBIGUOUS:
        return (bare,), bare.upper()
    if bare in _stop_words():
        return (), bare.upper()
    return ((word, stem(bare)) if word.startswith(".") else (stem(bare),)), ""


def _folded(token: str) -> str:
    if token.isascii():
        return token.lower()
    letters = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", token.casefold())))
    return str(_OPTIONAL_MARK.sub("", letters)).translate(_PLAIN)


def _is_name(stop_word: str, token: str, text: str, start: int) -> bool:
    end = start + len(token)
    if len(stop_word) == 1 and _BEFORE_STOP.match(text, end):  # "plan a", "World War I."
        return stop_word == "A" or not text.startswith((" was", " and", " or"), end)
    if stop_word == "I":
        return False
    if token.islower():
        return stop_word in ("US", "IT", "WILL", "CAN", "WHO") and bool(_AFTER_ARTICLE.match(text, start))
    if len(stop_word) > 1 and token.removesuffix("'s").isupper():
        return True
    if token[0] != "." and not _OPENS_CLAUSE.match(text, start):
        return True
    return stop_word.lower() in _AMBIGUOUS and not _AFTER_AUXILIARY.match(text, end)


@cache
def _stop_words() -> frozenset[str]:
    return stop_words() - _NO_STOP_WORDS
