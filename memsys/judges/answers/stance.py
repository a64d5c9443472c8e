"""Whether a normalised text denies, abstains, or says yes or no."""

import re

_CLAUSE_END = re.compile(
    r"[;()—\n]|[,.:](?!\d)| - |\b(?:but|and|though|although|however|because|since|so|while|yet|which|who)\b"
    r"|(?=\b(?:rather than|instead of)\b)"
)
_DENIAL = re.compile(
    r"\b(?:not(?! only| just| until)|never|neither|nor|rather than|instead of|anything but|unlikely)\b"
    r"|\bno (?=[a-z])"
)
_COPULA = re.compile(r"\b(?:is|was|are|were|be)\s*$")
_OUTDATED = re.compile(
    r"\b(?<!is )(?<!are )(?:used to|formerly|previously)\b.*?(?=[,;.)]|\b(?:but|now)\b|$)"
    r"|(?:(?<=moved )|(?<=switched )|(?<=changed ))from [^,;.]*? to\b"
    r"|\b(?:was|were|had|\w+ed)\b[^;.]*?(?=\bbut (?:\w+ ){0,2}now\b)"
)
_PRESENT = re.compile(r"\b(?:is|are|am|do|does|now|currently|current)\b")
_PAST = re.compile(r"\b(?:did|was|were|had|from|before|previous|former|old|used|first)")

_SOURCE = r"i|we|you|notes?|memor(?:y|ies)|records?|context|conversations?|chats?|text|information|it|that"
_ABSTENTIONS = [
    r"(?:not|never) (?:\w+ ){0,2}?"
    r"(?:mentioned|specified|stated|provided|recorded|indicated|discussed|determined)",
    rf"(?:^|(?:{_SOURCE})(?:'\w+)? (?:\w+ ){{0,2}}?)(?:do |can )?(?:not|never|unable to) (?:\w+ )?"
    r"(?:know|known|sure|certain|clear|recall|remember|tell|told|say|said|answer|find|determine|mention|specify"
    r"|state|provide|record|indicate|contain|include)",
    r"(?:no|not (?:have|see)(?: any| that| enough| an?)?|not enough|insufficient) (?:\w+ )?"
    r"(?:information|info|record|mention|memory|idea|evidence|data|details|notes)",
    r"nothing (?:about|on|in (?:the|my|your) \w+)|(?:say|says|said) nothing",
    r"information (?:\w+ ){0,3}not (?:enough|available)",
    r"unanswerable|not (?:be )?(?:answered|answerable)|no way to (?:know|tell)",
    r"(?:^|is )(?:unknown|unclear|unspecified|n/a)(?! \w)",
]
_ABSTAINS = re.compile("|".join(rf"\b(?:{pattern})\b" for pattern in _ABSTENTIONS))
_GUESSES = re.compile(
    r"\b(?:maybe|perhaps|probably|possibly|likely|guess|(?:might|could|may) be|i think)\b"
    r"|(?:[.,;]|but) it(?: is| was|'s) (?!not|un|im)|\bbut \w+\W*$"
)
_APOLOGY = re.compile(r"^(?:i'm |i am )?(?:sorry|afraid|i apologi[sz]e)\W*(?:but )?")

_LEAD_IN = re.compile(r"^(?:based on|according to|from|given|judging by|going by) [^,.]*, ")
_LIKELY = r"(?:most |very )?(?:likely|probably|definitely|certainly)"
_YES = re.compile(rf"\W*(?:(?:{_LIKELY},? )?(?:yes|yeah|yep)\b|(?:true|correct|{_LIKELY})\W*$)")
_NO = re.compile(
    rf"\W*(?:{_LIKELY} not?\b|unlikely\b|(?:no|nope|not really|false)"
    r"(?:\s*[,;:!—\n]|\.(?! ?\d)| -|$| (?:since|because|i|you|s?he|it|we|they)\b))"
)
_BOTH = re.compile(
    r"\byes\W+(?:(?:or|and|maybe|perhaps) )*no\b(?! \w)|\bno\W+(?:(?:or|and|maybe|perhaps) )*yes\b"
)


def denies(text: str) -> bool:
    return bool(_DENIAL.search(text))


def affirmed(text: str) -> str:
    """The text without what it denies."""
    for clause in _CLAUSE_END.split(text):
        if denial := _DENIAL.search(clause):
            # "Oslo is not her home" denies its subject; "she lives in Lima not Oslo" only what follows.
            start = 0 if _COPULA.search(clause[: denial.start()]) else denial.start()
            text = text.replace(clause, clause[:start] + " ", 1)
    return text


def without_past(text: str) -> str:
    """The text without what it gives as outdated."""
    return _OUTDATED.sub(" ", text)


def asks_about_present(question: str) -> bool:
    return bool(_PRESENT.search(question)) and not _PAST.search(question)


def abstains(text: str) -> bool:
    """Only its start counts: an answer may go on to say what else is not known."""
    start = re.split(r"[;(—\n]|\. |, (?=i )|\bbut\b|\b(?:al)?though\b", _opening(text))[0]
    return bool(_ABSTAINS.search(start))


def _opening(text: str) -> str:
    return re.sub(r"^\w+, ", "", without_lead_in(_APOLOGY.sub("", text)))  # Such as "Unfortunately, ".


def without_lead_in(text: str) -> str:
    return _LEAD_IN.sub("", text)


def only_lacks_information(text: str) -> bool:
    """Such a reply as "No, I have no information about that" denies nothing."""
    return text.startswith("no, i ") and abstains(text)


def guesses(text: str) -> bool:
    return bool(_GUESSES.search(text))


def says_yes_and_no(text: str) -> bool:
    return bool(_BOTH.search(text))


def yes_or_no(text: str) -> bool | None:
    """None unless the text opens with one of them."""
    return False if _NO.match(text) else True if _YES.match(text) else None
