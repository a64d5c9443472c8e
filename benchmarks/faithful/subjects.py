"""Whom an English text is about: the user, or somebody in the user's life."""

import re

# The words of a group may name the same person. A general word, such as "parent", is in several.
_GROUPS = """
    mother mom mum parent, father dad parent, sister sibling twin, brother sibling twin,
    daughter girl child children kid baby toddler teenager, son boy child children kid baby toddler teenager,
    wife spouse partner, husband spouse partner, girlfriend partner, boyfriend partner,
    fiance fiancé fiancee fiancée partner, aunt auntie, uncle, cousin, niece, nephew,
    grandmother grandma granny grandparent, grandfather grandpa grandad grandparent,
    granddaughter grandchild grandchildren grandkid, grandson grandchild grandchildren grandkid,
    friend buddy, neighbor neighbour, roommate flatmate housemate, landlord landlady, classmate,
    colleague coworker co-worker teammate, boss manager supervisor, dog puppy pet, cat kitten pet
"""
_GROUP_WORDS = [group.split() for group in _GROUPS.split(",")]
_RELATIVE = "|".join(sorted({word for group in _GROUP_WORDS for word in group}))
# "A mother of two" and "a dog owner" are the user.
_PERSON = (
    rf"\b(?:(step|ex|former|half)[- ]?)?({_RELATIVE})s?(-in-law)?\b"
    r"(?!-| owner| lover| of (?!mine|the user))"
)
# These are somebody else only after "my": "Teacher at a school" is the user.
_ROLE = (
    "teacher|tutor|coach|mentor|student|doctor|dentist|therapist|patient|client|customer|employee|ex|family"
)
_OWNER = r"(?:one of )?(?:my|our|his|her|their|(?:the )?user['’]s)"
# A word that may stand inside a noun phrase, such as "elderly" in "my elderly aunt".
_MODIFIER = r"(?:(?!(?:and|with|to|for|of|in|as|is|are|was|has|have|i|user)\b)[\w'’-]+ )"
_ADVERB = r"(?:\w{4,}ly|daily|only|also|always|often|sometimes|seldom|never|still|now|just|already)"
_FUNCTION_WORD = "user|s?he|they|we|it|the|an|my|our|his|her|their|can|will|does|did|has|is"
_NAME = rf"(?!(?i:{_ADVERB}|{_FUNCTION_WORD})\b)(?-i:[A-Z][a-z]+(?: [A-Z][a-z]+)?)"
_PERSONAL_VERB = "has|likes|loves|enjoys|hates|dislikes|prefers|wants|lives|works|studies|owns|speaks|plays"
# In order: "My sister is", "My doctor is", "Someone is", "Has a son who", "Wants her son to", "Ann likes".
_SOMEBODY = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"^(?:{_OWNER} {_MODIFIER}{{0,2}}|(?:an?|the) {_MODIFIER}?|(?:\w+er|\w+est|little|big) )?"
        rf"(?P<who>{_PERSON})(?! and (?:I|the user)\b)",
        rf"^{_OWNER} {_MODIFIER}?(?P<who>{_ROLE})s?\b(?! and (?:I|the user)\b)",
        r"^(?P<who>someone|somebody)\b",
        rf"\b(?:has|have) {_MODIFIER}{{0,3}}(?P<who>{_PERSON}) (?:who|whose|that|with)\b",
        rf"\b(?:wants?|likes?) {_OWNER} (?P<who>{_PERSON}) to\b",
        rf"^(?P<who>{_NAME}) (?:{_PERSONAL_VERB})\b",
    )
]
_NOUN_PHRASES = [
    re.compile(rf"^{_NAME} "),
    *(re.compile(rf"(?:\b{_OWNER}|^an?) {_MODIFIER}{{{count}}}", re.IGNORECASE) for count in (1, 2, 3)),
]
_PREDICATE_LENGTH = 100  # Characters: enough for its first words, however long the clause is.
_CLAUSE_END = re.compile(
    r"[.!?;]\s+|,? (?:but|so|because|while) |(?:,|,? and) (?=(?:I|my)\b)"
    r"| (?:says|said|mentions|mentioned|states|stated)(?: that)? ",
    re.IGNORECASE,
)
# A memory often leaves out its subject: "Lives in Cork".
_OPENING_VERB = re.compile(
    rf"(?!{_PERSON}|his\b)(?:\w+s|\w+ed|\w+n['’]t|can|cannot|will|would|no longer|{_ADVERB}"
    r"|did|had|got|went|made|took|gave|bought|sold|won|lost|met|left|quit|grew|broke|wrote|ran)\b"
    r"(?!['’]| (?:is|are|was|has)\b)",
    re.IGNORECASE,
)
_THIRD_PERSON = {
    r"\bI(['’]m| am)\b": "the user is",
    r"\bI(['’]ve| have)\b": "the user has",
    r"\bmy\b": "the user's",
    r"\b(I|me)\b|^(s?he|user)\b": "the user",
    # The entailment model takes a former nurse for a nurse.
    r"\bis an? (former |retired |ex-)": "is no longer a ",
}


def as_sentence(text: str) -> str:
    """With "the user" for "I" and for a subject left out, since an entailment model knows only sentences."""
    if _OPENING_VERB.match(text):
        text = f"the user {text[0].lower()}{text[1:]}"
    for pattern, replacement in _THIRD_PERSON.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text[:1].upper() + text[1:]


def differ(first: str, second: str) -> bool:
    """Whether each text mentions somebody whom the other does not."""
    return _has_stranger(first, second) and _has_stranger(second, first)


def are_swapped(first: str, second: str) -> bool:
    """Whether the subjects are two different people in the user's life."""
    return differ(first, second) and is_about_another(first, second) and is_about_another(second, first)


def is_about_another(text: str, other: str) -> bool:
    """Whether the text's subject is somebody whom the other does not mention.

    Of several clauses, the one that shares most words with the other text counts.
    """
    known = {word for word in _words(other) if len(word) > 2}
    clause = max(_CLAUSE_END.split(text), key=lambda part: len(known.intersection(_words(part))))
    who = next((found["who"] for pattern in _SOMEBODY if (found := pattern.search(clause))), None)
    if who and (_has_stranger(who, other) if _people(who) else not known.intersection(_words(who))):
        return True
    return _takes_users_place(clause, other)


def _takes_users_place(clause: str, other: str) -> bool:
    """Whether what the other text says of the user is said here of a name, or of any noun after "my"."""
    subject = re.match(rf"The user |{_NAME} (?=(?:is|was) )", sentence := as_sentence(other))
    if not subject or (subject[0] != "The user " and subject[0].lower() in clause.lower()):
        return False
    predicate = _words(sentence[subject.end() :])
    predicate = predicate[: 3 if predicate[1:2] in (["a"], ["an"], ["the"]) else 2]
    return any(
        _words(clause[found.end() : found.end() + _PREDICATE_LENGTH])[: len(predicate)] == predicate
        for pattern in _NOUN_PHRASES
        for found in pattern.finditer(clause)
        if predicate
    )


def _has_stranger(text: str, other: str) -> bool:
    known = set().union(*_people(other))
    return any(not readings & known for readings in _people(text))


def _people(text: str) -> list[set[tuple[str, int, str]]]:
    """For each mention, whom it may mean: a prefix such as "step", a group, and "-in-law"."""
    return [
        {
            (prefix.replace("former", "ex"), at, in_law)
            for at, group in enumerate(_GROUP_WORDS)
            if word in group
        }
        for prefix, word, in_law in re.findall(_PERSON, text.lower())
    ]


def _words(text: str) -> list[str]:
    """Without a final s, so that "I play" and "plays" have a word in common."""
    return [word.removesuffix("s") or word for word in re.findall(r"\w+", text.lower())]
