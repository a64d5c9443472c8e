"""The labels of structured memories. The names are AlpsBench's; the examples are synthetic."""

from memsys.records import FORGET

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
LABELS = [*EXAMPLES, UNMAPPED]
BY_SHORT_NAME = {label.split("/", 1)[-1]: label for label in LABELS}


def is_biographical(label: str) -> bool:
    """Whether the label states a fact of the user's life. Role-play shows tastes, but never such facts."""
    return not label.startswith(("Preferences/", "Thoughts/", "Constraints_and_Boundaries/"))
