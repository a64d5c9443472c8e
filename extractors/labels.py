"""The labels of structured memories. The default names are AlpsBench's; their examples are synthetic."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from memsys import FORGET, Context, Embedder, SetupError, read_text

UNMAPPED = "UNMAPPED"

EXAMPLES = {
    "Personal_Background/Identity": "My name, age, gender and nationality.",
    "Personal_Background/Education": "I study at university for a degree.",
    "Personal_Background/Occupation": "I work for a company. That is my job and profession.",
    "Personal_Background/Location": "I live in this city. I moved to this country.",
    "States_Experiences/Physical_State": "My health: I have an illness, an allergy or an injury.",
    "States_Experiences/Mental_State": "I feel anxious, stressed, sad or happy.",
    "States_Experiences/Past_Experience": "Years ago this happened to me.",
    "Possessions/Important_Items": "I own a computer, a phone and other equipment.",
    "Possessions/Pet": "I have a pet animal, a dog or a cat.",
    "Possessions/House": "My house or apartment.",
    "Possessions/Car": "I drive a car.",
    "Preferences/Food": "My favourite food, cooking and diet.",
    "Preferences/Entertainment": "I enjoy films, shows, games and hobbies.",
    "Preferences/Sports": "I play a sport and exercise.",
    "Preferences/Reading": "I like reading books and novels.",
    "Preferences/Music": "I listen to music and play an instrument.",
    "Preferences/Travel_Mode": "How I like to travel on trips.",
    "Preferences/Shopping": "What I like to buy, and my budget.",
    "Preferences/Interaction_Preferences": "I want your answers in this style, length and language.",
    "Thoughts/Opinions/Positive": "I think this is good and I agree.",
    "Thoughts/Opinions/Negative": "I think this is bad and I disagree.",
    "Thoughts/Curiosity": "I am curious and want to understand this topic.",
    "Thoughts/Goals/Short_Term": "I am trying to finish this project soon.",
    "Thoughts/Goals/Long_Term": "My dream and goal for the future.",
    "Plans/Schedule": "I have an appointment next week.",
    "Plans/Commitments": "I promised to do this.",
    "Social_Relationships/Family": "My mother, father, sister, brother or child.",
    "Social_Relationships/Friends": "My friend.",
    "Social_Relationships/Colleagues": "My colleague or boss.",
    "Social_Relationships/Partners": "My wife, husband, girlfriend or boyfriend.",
    "Social_Relationships/Adversarial": "I am in a conflict with this person.",
    "Constraints_and_Boundaries/Disliked_Topics": "I do not want to talk about this topic.",
    "Constraints_and_Boundaries/Sensitive_Topics": "This subject is private and painful for me.",
    FORGET: "Forget what I told you. Do not remember that.",
}


BY_SHORT_NAME = {label.split("/", 1)[-1]: label for label in [*EXAMPLES, UNMAPPED]}

_MIN_COSINE = 0.25
_MOST_LABELS = 500
_LINE = re.compile(r"(?P<label>[^:\t]+)[:\t]?(?P<meaning>.*)")
_NOT_IN_A_LABEL = re.compile(r'[,;|"\[\]{}=]')


def is_biographical(label: str) -> bool:
    """Whether the label states a fact of the user's life. Role-play shows tastes, but never such facts."""
    return not label.startswith(("Preferences/", "Thoughts/", "Constraints_and_Boundaries/"))


def read_labels(context: Context, path: Path) -> dict[str, str]:
    """The user's labels and what each means, which may be empty."""
    meanings: dict[str, str] = {}
    for number, line in enumerate(read_text(path.expanduser()).splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        match = _LINE.fullmatch(line.strip())
        if not match or _NOT_IN_A_LABEL.search(label := match["label"].strip()):
            raise SetupError(
                f"{path}, line {number}: expected one label, or a label, a colon and its meaning."
            )
        if label.casefold() in map(str.casefold, meanings):
            raise SetupError(f"{path}, line {number}: the label '{label}' appears twice.")
        meanings[label] = match["meaning"].strip()
        if len(meanings) > _MOST_LABELS:
            raise SetupError(f"{path} has over {_MOST_LABELS} labels.")
    if not meanings:
        raise SetupError(f"{path} has no labels.")
    return meanings


def guess(embedder: Embedder, text: str) -> str:
    """The nearest default label. A likeness to a request to forget does not make one."""
    return nearest_labels(embedder, [text], {k: v for k, v in EXAMPLES.items() if k != FORGET})[0]


def nearest_labels(embedder: Embedder, texts: Sequence[str], meanings: Mapping[str, str]) -> list[str]:
    names = list(meanings)
    cosines = embedder.similarity(texts, [meanings[name] or name.replace("_", " ") for name in names])
    return [names[row.argmax()] if row.max() >= _MIN_COSINE else UNMAPPED for row in cosines]
