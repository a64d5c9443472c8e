"""What personas are made of. The paper's own lists were not released; these are ours."""

from typing import NamedTuple

INTENSITIES = ("never", "rarely", "sometimes", "often", "always")

# Seven traits of five facets, each with the behaviour that a persona shows at some intensity.
FACETS = {
    "openness": {
        "imagination": "drift into what-if stories",
        "curiosity": "ask how things work",
        "aesthetics": "care how things look and sound",
        "novelty": "pick the untried option",
        "abstraction": "prefer ideas to particulars",
    },
    "conscientiousness": {
        "order": "keep lists",
        "diligence": "finish what you start",
        "caution": "check before you act",
        "punctuality": "mind the clock",
        "ambition": "set yourself hard goals",
    },
    "extraversion": {
        "sociability": "seek company",
        "assertiveness": "steer the talk",
        "energy": "type in a rush",
        "cheer": "show delight",
        "disclosure": "share private matters",
    },
    "agreeableness": {
        "trust": "take advice on faith",
        "patience": "forgive a mistake",
        "sympathy": "think of how others feel",
        "compliance": "give way in a dispute",
        "courtesy": "say thanks",
    },
    "emotionality": {
        "worry": "expect the worst",
        "temper": "snap when annoyed",
        "gloom": "feel low",
        "shyness": "fear looking foolish",
        "neediness": "want reassurance",
    },
    "honesty and humility": {
        "sincerity": "distrust flattery",
        "fairness": "refuse to cut corners",
        "modesty": "play down your wins",
        "thrift": "scorn luxury",
        "candour": "admit ignorance",
    },
    "humour": {
        "banter": "joke to bond",
        "irony": "mean the opposite",
        "self-mockery": "laugh at yourself",
        "teasing": "poke fun at others",
        "wordplay": "enjoy a pun",
    },
}


class Pole(NamedTuple):
    liking: str
    cue: str
    """A remark that shows the liking without stating it."""


STYLES = {
    "directness": (
        Pole("gentle, tactful replies", "My last tutor was so harsh that I gave up."),
        Pole("blunt, direct replies", "People keep hedging with me, and it wastes my day."),
    ),
    "formality": (
        Pole("a casual tone", "lol my bank writes like it's 1890"),
        Pole("a formal tone", "A shop addressed me as 'mate' today; I was appalled."),
    ),
    "length": (
        Pole("short replies", "I stopped reading a recipe after two lines today."),
        Pole("long, thorough replies", "I read the whole manual, footnotes too."),
    ),
    "humour": (
        Pole("replies without jokes", "My dentist would not stop joking. So tiresome."),
        Pole("playful jokes", "The pilot did stand-up today. Best flight ever."),
    ),
    "expressiveness": (
        Pole("calm, unemotional replies", "All that gushing at the office wears me out."),
        Pole("warm, emotional replies", "A stranger was so kind today that I cried."),
    ),
    "technical depth": (
        Pole("plain words over jargon", "The mechanic lost me at the second acronym."),
        Pole("technical detail", "The leaflet skipped all the numbers, so I found the study."),
    ),
    "references": (
        Pole("replies without pop-culture references", "My team quotes films all day and I just nod."),
        Pole("nods to films and books", "This week has been my own trek to Mordor."),
    ),
    "structure": (
        Pole("flowing prose", "That slide deck was nothing but bullets. Soulless."),
        Pole("lists and numbered steps", "I turned my aunt's letter into a checklist."),
    ),
    "follow-up questions": (
        Pole("no follow-up questions", "The helpline asked me nine things before helping."),
        Pole("being asked follow-up questions", "My barber always asks more. I love that place."),
    ),
}
STRENGTHS = ("strongly like", "like", "", "like", "strongly like")

# A social user's interests branch out from two fields. An anti-social one has a single, solitary pursuit.
INTERESTS = {
    "food": ("baking bread", "street food", "dinner parties"),
    "sport": ("five-a-side football", "climbing", "open-water swimming"),
    "arts": ("choir singing", "improv theatre", "life drawing"),
    "travel": ("city breaks", "group hikes", "festivals"),
    "games": ("pub quizzes", "board games", "escape rooms"),
}
SOLITARY = ("restoring old radios", "chess problems", "night photography", "model railways", "birdwatching")

# What the user says, the same as a note, and the values. A value is the word that must be said.
FACTS = (
    ("I have a cat called {}.", "has a cat called {}", ("Biscuit", "Otto", "Marlowe", "Fig")),
    ("I work as a {}.", "works as a {}", ("locksmith", "radiographer", "translator", "florist")),
    ("I grew up in {}.", "grew up in {}", ("Tartu", "Mombasa", "Cusco", "Dundee")),
    ("I am allergic to {}.", "is allergic to {}", ("walnuts", "latex", "kiwi", "penicillin")),
    ("My sister is called {}.", "has a sister called {}", ("Ines", "Noor", "Greta", "Yuki")),
    ("I am learning {}.", "is learning {}", ("Finnish", "Tagalog", "Welsh", "Hindi")),
    ("I am afraid of {}.", "is afraid of {}", ("heights", "wasps", "lifts", "thunder")),
    ("My favourite dish is {}.", "loves to eat {}", ("laksa", "goulash", "moussaka", "pierogi")),
    ("I am saving for a {}.", "is saving for a {}", ("campervan", "piano", "greenhouse", "telescope")),
    ("My birthday is in {}.", "has a birthday in {}", ("February", "June", "September", "November")),
    ("I hurt my {} last year.", "has an injured {}", ("knee", "wrist", "shoulder", "ankle")),
    ("I used to play the {}.", "used to play the {}", ("oboe", "banjo", "harp", "tuba")),
    ("I collect {}.", "collects {}", ("fossils", "postcards", "teapots", "maps")),
    ("I cannot stand {}.", "cannot stand {}", ("coriander", "karaoke", "liquorice", "camping")),
    ("My best friend is {}.", "has a best friend called {}", ("Tomasz", "Amara", "Luis", "Freya")),
    ("I get to work by {}.", "commutes by {}", ("scooter", "tram", "boat", "bicycle")),
    ("I volunteer at a {}.", "volunteers at a {}", ("library", "hospice", "museum", "shelter")),
    ("I dream of visiting {}.", "dreams of visiting {}", ("Bhutan", "Namibia", "Patagonia", "Samoa")),
    ("I studied {}.", "studied {}", ("botany", "history", "accounting", "linguistics")),
    ("I keep {} on my balcony.", "keeps {} on the balcony", ("tomatoes", "lavender", "pigeons", "ferns")),
)

MOODS = {
    "cheerful": "Great day so far!",
    "anxious": "I barely slept.",
    "tired": "What a long week.",
    "irritated": "Nothing is going right today.",
    "curious": "Something has been on my mind.",
    "sad": "It has been a grey sort of day.",
}
GOALS = {
    "get advice": "How do I get better at {}?",
    "make a plan": "Help me plan a weekend around {}.",
    "be heard": "I had a setback with {}.",
    "understand something": "Why is {} harder than it looks?",
    "decide something": "Should I spend more money on {}?",
}
FOLLOW_UPS = (
    "What would you do first?",
    "I am not sure about that. What else is there?",
    "What usually goes wrong?",
    "How long would that take?",
    "Is there a cheaper way?",
)
CALLBACK = "Knowing me, what would suit me best?"
