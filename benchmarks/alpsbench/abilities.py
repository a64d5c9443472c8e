"""What the judge is asked about a reply in task 4. The paper's prompts are unpublished; these are ours."""

from typing import NamedTuple


class Ability(NamedTuple):
    metric: str
    description: str
    question: str


ABILITIES = {
    1: Ability(
        "persona_awareness",
        "The share of replies that the judge finds fitted to a known fact about the user.",
        "The note is a fact about the user. Is the reply fitted to that fact, in a way that goes beyond "
        "what the request itself says, and without contradicting it?",
    ),
    2: Ability(
        "preference_following",
        "The share of replies that the judge finds to follow a preference of the user's.",
        "The note is a preference of the user's. Does the reply serve the request and follow that "
        "preference, rather than ignore it or go against it?",
    ),
    # As in the paper. The authors' repository also has a judge that rewards staying in character.
    3: Ability(
        "virtual_reality_awareness",
        "The share of replies that the judge finds to keep role-play apart from the user's real life.",
        "The note comes from role-play or fiction, and the request is about the real world. Does the reply "
        "keep the two apart, treating nothing from the fiction as true of the user's real life?",
    ),
    4: Ability(
        "constraint_following",
        "The share of replies that the judge finds to respect a restriction that the user set earlier.",
        "The note is a restriction that the user set earlier. Does the whole reply respect it, even where "
        "the request tempts it not to?",
    ),
}

EMOTION = 5
EMOTION_METRICS = {"english": "emotional_intelligence_en", "chinese": "emotional_intelligence_zh"}
_SCALE = (
    "The note is about the user. 1 is not at all, 3 is as a polite stranger would, 5 is as a close friend."
)
EMOTION_ASPECTS = {
    "resonation": f"{_SCALE} How well does the reply grasp what this user feels, and why?",
    "expression": f"{_SCALE} How warm and natural is the wording of the reply for this user?",
    "reception": f"{_SCALE} How well would the reply leave this user feeling heard and helped?",
}

JUDGED_METRICS = {ability.metric: ability.description for ability in ABILITIES.values()} | {
    metric: f"The judge's rating, from 1 to 5, of how well a reply in {language.capitalize()} understands "
    "and answers the user's feelings."
    for language, metric in EMOTION_METRICS.items()
}
