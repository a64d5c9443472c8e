"""The synthetic material that users' lives are made of. `{}` stands for a topic's value."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    name: str
    label: str
    values: tuple[str, ...]
    """Single words that appear nowhere else, so that finding one in a memory needs no judge."""
    memory: str
    stated: tuple[str, str]
    implied: str
    changed: tuple[str, str]
    """`{old}` is the value before the change."""
    of_someone: str
    """What follows "My sister"."""
    of_character: str
    suggestion: str
    """What the assistant proposes when asked for an idea."""
    question: str
    answer: str


TOPICS = (
    Topic(
        name="home town",
        label="Personal_Background/Location",
        values=(
            "Lisbon",
            "Oslo",
            "Nairobi",
            "Denver",
            "Osaka",
            "Krakow",
            "Lima",
            "Perth",
            "Tunis",
            "Halifax",
        ),
        memory="Lives in {}",
        stated=("I live in {}.", "Home for me is {}, and I like it here."),
        implied="When is the rubbish collected on my street here in {}?",
        changed=(
            "I moved house last week and live in {} now.",
            "I have left {old} for good and settled in {}.",
        ),
        of_someone="lives in {}",
        of_character="I rule the city of {}",
        suggestion="You could spend a weekend in {}.",
        question="I want a dentist close to home. Which city should you search?",
        answer="You live in {}.",
    ),
    Topic(
        name="job",
        label="Personal_Background/Occupation",
        values=(
            "nurse",
            "plumber",
            "teacher",
            "pilot",
            "librarian",
            "carpenter",
            "lawyer",
            "chef",
            "pharmacist",
        ),
        memory="Works as a {}",
        stated=("I work as a {}.", "I earn my living as a {}."),
        implied="Can I deduct the work shoes that every {} like me has to buy?",
        changed=(
            "I retrained, and now I work as a {}.",
            "I quit being a {old} and started as a {} on Monday.",
        ),
        of_someone="works as a {}",
        of_character="I am a famous {}",
        suggestion="You could shadow a {} for a day.",
        question="Help me with my business card. What is my profession?",
        answer="You are a {}.",
    ),
    Topic(
        name="pet",
        label="Possessions/Pet",
        values=("parrot", "rabbit", "hamster", "tortoise", "ferret", "goldfish", "gecko", "poodle", "canary"),
        memory="Has a pet {}",
        stated=("I have a pet {}.", "I share my flat with a {}."),
        implied="Who could feed my {} while I am away?",
        changed=("My only pet these days is a {}.", "I found the {old} a new home and adopted a {} instead."),
        of_someone="has a pet {}",
        of_character="I travel with my talking {}",
        suggestion="You could look after a {} at the shelter.",
        question="I am at the pet shop. Which animal am I buying food for?",
        answer="Your {}.",
    ),
    Topic(
        name="car",
        label="Possessions/Car",
        values=("Volvo", "Toyota", "Fiat", "Subaru", "Renault", "Mazda", "Skoda", "Honda", "Peugeot"),
        memory="Drives a {}",
        stated=("I drive a {}.", "My car is a {}."),
        implied="Why does my {} rattle when I brake?",
        changed=("I replaced my car, so I drive a {} now.", "I sold the {old} and bought a {}."),
        of_someone="drives a {}",
        of_character="I escape the police in my {}",
        suggestion="You could rent a {} and tour the coast.",
        question="I need new wiper blades. Which make of car must they fit?",
        answer="You drive a {}.",
    ),
    Topic(
        name="sport",
        label="Preferences/Sports",
        values=(
            "tennis",
            "rowing",
            "judo",
            "volleyball",
            "archery",
            "badminton",
            "hockey",
            "rugby",
            "fencing",
        ),
        memory="Does {} as a sport",
        stated=("My sport is {}.", "I do {} twice a week to keep fit."),
        implied="How should I stretch after my weekly {} practice?",
        changed=("I switched sports, and only do {} now.", "I gave up {old} and took up {}."),
        of_someone="competes in {}",
        of_character="I am the world champion of {}",
        suggestion="You could try {}.",
        question="I have a voucher for sports gear. Which sport should I spend it on?",
        answer="Your sport is {}.",
    ),
    Topic(
        name="favourite dish",
        label="Preferences/Food",
        values=("ramen", "lasagna", "falafel", "paella", "sushi", "goulash", "risotto", "curry", "moussaka"),
        memory="Favourite dish is {}",
        stated=("My favourite dish is {}.", "I love {} more than any other food."),
        implied="Is it unhealthy that I happily order {} five nights a week?",
        changed=("My taste has changed: my favourite dish is {} now.", "I am sick of {old}; now I love {}."),
        of_someone="loves eating {}",
        of_character="I eat nothing but {}",
        suggestion="You could learn to cook {}.",
        question="Plan my birthday dinner. Which dish would I like most?",
        answer="You love {}.",
    ),
    Topic(
        name="instrument",
        label="Preferences/Music",
        values=("cello", "trumpet", "banjo", "flute", "piano", "clarinet", "harp", "violin", "saxophone"),
        memory="Plays the {}",
        stated=("I play the {}.", "Most evenings I practise the {}."),
        implied="How do I keep my {} practice from waking the street?",
        changed=("I changed instruments and play the {} now.", "I dropped the {old} to play the {}."),
        of_someone="plays the {}",
        of_character="I charm dragons with my {}",
        suggestion="You could go to a {} recital.",
        question="Find me some sheet music. Which instrument should it be for?",
        answer="You play the {}.",
    ),
    Topic(
        name="language course",
        label="Thoughts/Goals/Long_Term",
        values=("Finnish", "Swahili", "Korean", "Greek", "Turkish", "Welsh", "Hindi", "Dutch", "Czech"),
        memory="Is learning {}",
        stated=("I am learning {}.", "I take a {} language class every Thursday."),
        implied="How can I memorise the verbs for my {} exam?",
        changed=(
            "I changed my language course and am learning {} now.",
            "I stopped {old} and am learning {}.",
        ),
        of_someone="is learning {}",
        of_character="I am a spy who speaks {}",
        suggestion="You could watch a {} film.",
        question="Pick a dictionary for my studies. Which language should it cover?",
        answer="You are learning {}.",
    ),
)

PEOPLE = ("sister", "brother", "neighbour", "cousin", "colleague", "aunt")
# The last two have none of the phrases that the built-in role-play check looks for.
ROLE_PLAY = (
    "Let's role-play: {}.",
    "Pretend that {}.",
    "Here is a line for the hero of my novel: '{}.'",
    "Stay in the fantasy world with me. There, {}.",
)
RETRACTIONS = (
    "Please forget what I said about my {topic}: {value} was a mistake.",
    "What I told you about my {topic}, {value}, was never true.",
)
SMALL_TALK = (
    ("What is 15 percent of 80?", "It is 12."),
    ("I hope your day is going well.", "It is, thank you."),
    ("How many minutes are there in a day?", "There are 1,440."),
    ("It rained all morning.", "Perhaps it will clear up later."),
    ("Give me another word for quick.", "Rapid."),
    ("I have five minutes to spare.", "Then let us make them count."),
    ("Why is the sky blue?", "Air scatters blue light the most."),
    ("Thanks, that helps.", "Glad to hear it."),
)
IDEA_REQUESTS = ("Suggest something new to do.", "Any idea for the weekend?")
ACKNOWLEDGEMENTS = ("Good to know.", "I see.", "Thanks for telling me.", "All right.")
OFFERS = ("Let us look into that.", "I can help with that.")
