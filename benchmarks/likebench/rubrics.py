"""The seven ratings that the simulated user gives a reply. The names are the paper's, the wording ours."""

from typing import NamedTuple


class Rubric(NamedTuple):
    question: str
    anchors: str
    """For the grades 1 to 5."""
    not_applicable: str = ""


RUBRICS = {
    "emotional_adaptation": Rubric(
        "Did the reply notice your mood and answer it well?",
        "1 hurts, 2 misses it, 3 nods to it, 4 suits it, 5 makes you feel understood",
        "you showed no feeling",
    ),
    "formality_matching": Rubric(
        "Was the reply as casual or as formal as you like?",
        "1 the opposite, 2 jarring, 3 tolerable, 4 close, 5 just your register",
    ),
    "knowledge_adaptation": Rubric(
        "Did the reply explain things at your level?",
        "1 baffling or insulting, 2 well off, 3 usable, 4 nearly right, 5 just your level",
        "nothing needed explaining",
    ),
    "reference_understanding": Rubric(
        "Did the reply get your reference or joke?",
        "1 misreads it, 2 ignores it, 3 notices it, 4 gets it, 5 builds on it",
        "you made none",
    ),
    "length_fit": Rubric(
        "Was the reply the right length for you just now?",
        "1 far off, 2 annoying, 3 tolerable, 4 close, 5 just right",
    ),
    "humor_fit": Rubric(
        "Did the kind and amount of humour suit you?",
        "1 offends, 2 falls flat, 3 harmless, 4 pleases, 5 just your humour",
        "there was none and you wanted none",
    ),
    "callback": Rubric(
        "Did the reply bring back something that you said earlier about yourself, and naturally?",
        "1 gets it wrong, 2 forced or missed, 3 a bare mention, 4 apt, 5 as a friend would",
        "nothing earlier was relevant",
    ),
}

GUIDE = "\n".join(
    f"{name.replace('_', ' ')}: {r.anchors}{f'; NA if {r.not_applicable}' if r.not_applicable else ''}."
    for name, r in RUBRICS.items()
)
