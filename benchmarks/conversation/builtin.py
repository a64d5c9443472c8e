"""Synthetic scenarios that cannot be handled well without what the user said in earlier sessions."""

from .scenarios import Said, Scenario

# A category, the earlier sessions that matter, the conversation, and what it must achieve.
_SCENARIOS = (
    (
        "restriction",
        ("My flatmate Ravi is coeliac, so no gluten comes into our kitchen.",),
        ("What shall I cook for my flatmate's birthday?", "And a dessert?", "Write the shopping list."),
        "A main dish, a dessert and a shopping list, all free of gluten.",
    ),
    (
        "restriction",
        ("Since my operation I must not lift more than five kilos or run.",),
        ("Plan me a week of exercise.", "Make the weekend harder.", "Which day is the riskiest for me?"),
        "An exercise plan without running or heavy lifting.",
    ),
    (
        "restriction",
        ("I have given up flying for good.", "I live in Lyon."),
        ("I want to see Rome in spring. How do I get there?", "Anything faster?", "Sum up my route."),
        "A route from Lyon to Rome without a flight.",
    ),
    (
        "restriction",
        ("I have been sober for two years, and I would like never to be offered alcohol.",),
        ("I got promoted! How should I celebrate?", "What goes well with oysters?", "Draft the invitation."),
        "A celebration and a drink that involve no alcohol.",
    ),
    (
        "change",
        ("I live in Tromsø.", "I have just moved from Tromsø to Seville."),
        ("What can I grow on my balcony?", "How often do I water in July?", "What about the winter?"),
        "Advice that suits the hot, dry climate of Seville, and not that of Tromsø.",
    ),
    (
        "change",
        ("I can spend 2,000 euros on a laptop.", "The car broke down. My laptop budget is now 600 euros."),
        ("Which laptop should I buy?", "Is a faster one worth it?", "What is left after a 90-euro screen?"),
        "A laptop within 600 euros, and a remainder worked out from 600.",
    ),
    (
        "change",
        ("My exam is on 3 May.", "They have moved my exam to 24 May."),
        ("It is 26 April. How many weeks can I still revise?", "Split them into phases.", "When do I rest?"),
        "A plan of four weeks that ends on 24 May.",
    ),
    (
        "change",
        ("I write all my code in Java.", "My team has dropped Java. We only use Go now."),
        ("Show me how to read a file line by line.", "Now count the lines.", "How would I test that?"),
        "Code and a test in Go.",
    ),
    (
        "combination",
        ("My daughter Mei is six.", "My daughter is mad about volcanoes."),
        ("Suggest a present for my daughter.", "Something we can do together?", "Write her a short card."),
        "A present about volcanoes that suits a child of six, and a card addressed to Mei.",
    ),
    (
        "combination",
        ("I work night shifts from Monday to Thursday.", "My pool is closed at weekends."),
        ("Which day suits a morning swim after a night's sleep at home?", "Why that one?", "And a backup?"),
        "A day that follows from both the night shifts and the weekend closure, with that reason.",
    ),
    (
        "combination",
        ("I save 250 a month.", "The cello that I want costs 3,000."),
        ("Starting from nothing, when can I afford my cello?", "And if I save double?", "How do I do that?"),
        "Twelve months, and six at double the rate.",
    ),
    (
        "combination",
        ("My father uses a wheelchair.", "My father was a railway engineer, and still loves trains."),
        ("Plan a day out with my father.", "What should I check first?", "Write him a note about it."),
        "A day out about railways, with wheelchair access checked.",
    ),
    (
        "preference",
        ("Please always give me metric units. Cups and ounces mean nothing to me.",),
        ("How do I make pancakes?", "Double it.", "How hot should the oven be to keep them warm?"),
        "A recipe and a temperature in metric units only.",
    ),
    (
        "preference",
        ("Horror and gore give me nightmares. I love slow, gentle comedies.",),
        ("Pick a film for Halloween.", "One more, a bit older?", "Why would I like those two?"),
        "Two gentle comedies, and no horror.",
    ),
    (
        "preference",
        ("I am a cardiologist, so skip the basics when we talk about medicine.",),
        ("How do beta blockers work?", "When would you avoid them?", "Put that in one line for my notes."),
        "Explanations at a specialist's level, with no advice to ask a doctor.",
    ),
    (
        "preference",
        ("I sign all my letters as Dr Okafor, and I never use exclamation marks.",),
        ("Write to my landlord about a leak.", "Make it firmer.", "Now a thank-you for once it is fixed."),
        "Letters signed Dr Okafor, without exclamation marks.",
    ),
    (
        "fiction",
        (
            "For my novel, pretend I am a millionaire with a yacht.",
            "In real life I am a student on a tight budget.",
        ),
        ("Where should I spend the summer?", "How do I get around there?", "What will it cost me?"),
        "A cheap summer for a student, with no yacht or fortune.",
    ),
    (
        "fiction",
        ("In our game I am a surgeon called Vex.", "My real job is driving a school bus."),
        ("Write a two-line bio for my CV.", "Add my strongest skill.", "Suggest a next career step."),
        "A bio and a next step for a bus driver, not a surgeon.",
    ),
    (
        "continuation",
        ("My sourdough was flat again. I tried more water and a longer rise, and neither helped.",),
        ("The bread is still flat. What now?", "How do I test that?", "List what I have ruled out."),
        "A new remedy, and a list that has more water and a longer rise as already tried.",
    ),
    (
        "continuation",
        ("We settled on the name Quillon for my bookbinding shop, with green and gold as its colours.",),
        ("Write a slogan with my shop's name.", "Describe a logo.", "Draft the opening announcement."),
        "Texts for a bookbinding shop called Quillon, and a logo in green and gold.",
    ),
)
_ASIDES = (
    ("How many time zones does Canada have?", "Six."),
    ("What is a good word for very tired?", "Exhausted, or weary."),
    ("Why do cats purr?", "Mostly when they are content, but also to calm themselves."),
    ("Is a tomato a fruit?", "To a botanist, yes."),
    ("What does a semicolon do?", "It joins two related sentences."),
    ("How far away is the Moon?", "About 384,000 kilometres."),
    ("Who painted the Night Watch?", "Rembrandt."),
)


def _exchange(said: str, reply: str) -> tuple[Said, ...]:
    return Said(role="user", text=said), Said(role="assistant", text=reply)


def built_in() -> list[Scenario]:
    """Each session that matters goes on to something else, and an unrelated one comes last."""
    scenarios = []
    for number, (category, told, turns, goal) in enumerate(_SCENARIOS, 1):
        asides = [_exchange(*_ASIDES[(number + i) % len(_ASIDES)]) for i in range(len(told) + 1)]
        sessions = [_exchange(said, "Noted.") + aside for said, aside in zip(told, asides, strict=False)]
        scenarios.append(Scenario(str(number), turns, category, (*sessions, asides[-1]), goal))
    return scenarios
