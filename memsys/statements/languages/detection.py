"""Which language a sentence is in."""

from functools import lru_cache

import regex

from .chinese import CHINESE
from .english import ENGLISH
from .french import FRENCH
from .german import GERMAN
from .japanese import JAPANESE
from .language import Language
from .spanish import SPANISH

_SPACED = {"en": ENGLISH, "de": GERMAN, "fr": FRENCH, "es": SPANISH}
UNDERSTOOD = (*_SPACED.values(), CHINESE, JAPANESE)

# Of any other language, only a plain request to forget is known: Italian, Portuguese, Dutch, Swedish,
# Polish, Russian, Turkish and Korean ones.
OTHER = Language(
    "another language",
    first_person=r"\w+",
    forget=(
        r"^\W*(?:(?:per favore|por favor|alsjeblieft|snälla|proszę|пожалуйста),? )?(?:dimentica(?:ti)?"
        r"|esque[cç][ae]|vergeet|glöm|zapomnij|забудь(?:те)?)"
        r"(?!.* (?:niet|inte)\b)"
        r"(?P<topic>.*)"
        r"|^(?P<topic>.*) (?:unut|잊어\s?(?:줘|주세요|버려))\W*$"
    ),
    forget_filler=(
        r"\w{1,3}|sono|minha|tenho|mijn|jestem|меня|per favore|por favor|alsjeblieft|пожалуйста|lütfen"
    ),
)

_KANA, _HAN = regex.compile(r"[\p{Hiragana}\p{Katakana}]"), regex.compile(r"\p{Han}")
_LATIN_WORD, _OTHER_LETTER = regex.compile(r"\p{Latin}+"), regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_NAME = regex.compile(r"(?<=\w\W+)\p{Lu}\p{Ll}+")
# "I adore espresso" and "Loves paella" have more foreign letters than English ones.
_OPENS_IN_ENGLISH = regex.compile(
    "(?:I (?!miei|nostri|suoi|dag|går)|I['’]|i['’]?m |i (?:am|have|live|work|like|love|take|drive|use"
    "|don['’]?t) |(?i:my|we|the|user|has|is|loves|likes|lives|works|plays|drives|owns|takes|uses|keeps|enjoys"
    "|speaks|wants|prefers|hates|eats|drinks|studies|collects|reads|needs|allergic|interested) )"
)
_READ = 400
# In log-probability. A short sentence fits many languages about equally, and then these are the likelier.
_HEAD_START = {"en": 6.0, "de": 3.0, "fr": 3.0, "es": 3.0}
# Small languages that a short sentence of their large neighbour often resembles more.
_TAKEN_FOR = {"an": "es", "ast": "es", "ext": "es", "gl": "es", "lb": "de", "wa": "fr", "pcm": "en"}
_PER_COMMON_WORD = 10.0


@lru_cache(maxsize=20_000)
def language_of(text: str) -> Language:
    text = text[:_READ]
    if len(_OTHER_LETTER.findall(text)) > len(_LATIN_WORD.findall(text)):
        return JAPANESE if _KANA.search(text) else CHINESE if _HAN.search(text) else OTHER
    if _OPENS_IN_ENGLISH.match(text) or not ENGLISH.without(ENGLISH.chatter, text).strip(" ,.!"):
        return ENGLISH
    import py3langid  # Slow to import.

    # "I live in São João" is English, so a name counts for less than the other words.
    whole, unnamed = (dict(py3langid.rank(one)) for one in (text, _NAME.sub("", text)))
    starts = {
        code: _HEAD_START[code] + _PER_COMMON_WORD * len(language.pattern(language.common).findall(text))
        for code, language in _SPACED.items()
    }
    code = max(whole, key=lambda code: starts.get(code, 0) + whole[code] / 2 + unnamed[code])
    return _SPACED.get(_TAKEN_FOR.get(code, code), OTHER)
