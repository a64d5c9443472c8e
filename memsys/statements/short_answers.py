"""The statement that a short answer makes together with the assistant's question."""

import regex

from memsys.io.text import is_question, sentences, words

from .claims import stems
from .languages.detection import language_of
from .languages.english import ENGLISH
from .languages.language import Language

_MOST_WORDS = 8
_ORDINALS = {"first": 0, "former": 0, "second": 1, "third": 2, "latter": -1, "last": -1}
_AUXILIARY = "are|do|did|have|can|were|would"
_LEAD_IN = r"(?:.*?[,:–—] ?|(?:and|so|also) )??"
_POLAR = regex.compile(
    rf"{_LEAD_IN}(?:(?P<verb>{_AUXILIARY}) you|(?P<verb>is|are|does) (?P<own>your \w+)) (?P<rest>.+)",
    regex.IGNORECASE,
)
_SLOT = regex.compile(
    rf"{_LEAD_IN}(?:what|who|when|where|which)(?:['’]s| is| are) (?P<own>your .+)", regex.IGNORECASE
)
_OPEN = regex.compile(
    f"{_LEAD_IN}(?P<asks>what|which|where|how many"
    rf"|how old)(?P<kind>(?: \w+){{0,3}}?) (?P<verb>{_AUXILIARY}) you\b(?P<rest>.*)",
    regex.IGNORECASE,
)
_EVADES = regex.compile(
    r"(?i)\b(?:your business|rather not|not sure|don['’]t know|dunno|no idea|private|skip|maybe|why)\b"
)
_LASTING = regex.compile(r"(?i)\b(?:your|always|usually|every)\b")
_FIRST_PERSON = {"your": "my", "yours": "mine", "yourself": "myself", "you": "I", "any": ""}


def statement_of(asked: str, answer: str) -> str | None:
    """None unless the assistant has just asked one thing about the user, and the answer depends on it."""
    questions = [one for one in sentences(asked)[-2:] if is_question(one)]
    if len(questions) != 1 or is_question(answer):
        return None
    question, language = questions[0], language_of(questions[0])
    is_polar = _opens_with(language, language.yes, answer) or _opens_with(language, language.no, answer)
    rest = language.without(f"{language.yes}|{language.no}|{language.chatter}", answer)
    stands_alone = language is ENGLISH and language.has(language.first_person, rest) and stems(language, rest)
    if (
        (
            language.has(language.offer, question)
            and not (_LASTING.search(f"{question} {answer}") and _chosen(question, answer))
        )
        or _EVADES.search(answer)
        or (not is_polar and (stands_alone or not (stems(language, rest) or _chosen(question, answer))))
        or (is_polar and stands_alone and set(stems(language, rest)) & set(stems(language, question)))
        or (len(words(answer)) > _MOST_WORDS * (1 if language.is_spaced else 2))
        or language.has(language.request, answer)
    ):
        return None
    if language is not ENGLISH:
        return f"{question} {answer}"
    if not language.has(language.second_person, question):
        return None
    return _in_first_person(question.rstrip("? "), answer.rstrip(".! "), is_polar) or f"{question} {answer}"


def _opens_with(language: Language, source: str, answer: str) -> bool:
    return bool(language.pattern(source).match(answer.lstrip("¡ ")))


def _in_first_person(question: str, answer: str, is_polar: bool) -> str | None:
    if (match := _POLAR.fullmatch(question)) and is_polar and " or " not in question:
        is_denied = _opens_with(ENGLISH, ENGLISH.no, answer) or ENGLISH.has(
            ENGLISH.negation, answer.split(",")[0]
        )
        detail = ENGLISH.without(f"^(?:(?:{ENGLISH.no}|{ENGLISH.yes})\\W*)+", answer).strip()
        said = f"{_opening(match, is_denied)} {_turned(match['rest'])}"
        return _sentence(f"{said}, {detail}" if stems(ENGLISH, detail) else said)
    if match and (choice := _chosen(question, answer)):
        lead, _ = _options(match["rest"])
        return _sentence(f"{_opening(match, False)} {_turned(f'{lead} {choice}')}")
    if is_polar:
        return None
    answer = regex.sub(r"^(?:it['’]s|it is) ", "", answer, flags=regex.IGNORECASE)
    if match := _SLOT.fullmatch(question):
        return _sentence(f"{_turned(match['own'])} is {answer}")
    if match := _OPEN.fullmatch(question):
        rest, asks = _turned(match["rest"]), match["asks"].lower()
        place = (
            "in "
            if asks == "where" and not regex.search(r"\b(?:in|at|from)\b", f"{rest} {answer}", regex.I)
            else ""
        )
        if regex.fullmatch(r"do(?: for (?:a living|work))?", rest):
            return _sentence(f"I work as {answer}")
        return _sentence(
            f"{_opening(match, False)} {rest} {place}{answer}{match['kind'] if asks == 'how many' else ''}"
        )
    return None


def _options(text: str) -> tuple[str, list[str]]:
    """Of "prefer tea, coffee or juice", the words that lead in and the three options."""
    first, *others = regex.split(r",? or |, ", text)
    words_of_first = first.split()
    size = min(len(others[-1].split()), len(words_of_first)) if others else 0
    if size == len(words_of_first) > 1 and regex.match(r"prefer|like|use|have|take|drink", first):
        size -= 1
    cut = len(words_of_first) - size
    return " ".join(words_of_first[:cut]), [" ".join(words_of_first[cut:]), *others]


def _chosen(question: str, answer: str) -> str | None:
    if " or " not in question or not (match := _POLAR.fullmatch(question.rstrip("? "))):
        return None
    options, said = _options(match["rest"])[1], words(answer)
    places = [_ORDINALS[word] for word in said if word in _ORDINALS and _ORDINALS[word] < len(options)]
    named = [option for option in options if set(stems(ENGLISH, option)) & set(stems(ENGLISH, answer))]
    chosen = named or [options[place] for place in places]
    return chosen[0] if len(chosen) == 1 and not ENGLISH.has(ENGLISH.negation, answer) else None


def _opening(match: regex.Match[str], is_denied: bool) -> str:
    verb = match["verb"].lower()
    if own := match.groupdict().get("own"):
        return f"{_turned(own)} {verb}{' not' * is_denied}"
    verb = {"are": "am", "were": "was"}.get(verb, verb)
    return f"I {verb} not" if is_denied else "I" if verb == "do" else f"I {verb}"


def _turned(text: str) -> str:
    return " ".join(filter(None, (_FIRST_PERSON.get(word.lower(), word) for word in text.split())))


def _sentence(text: str) -> str:
    text = " ".join(text.split())
    return f"{text[0].upper()}{text[1:]}."
