"""The judge `answers`, on synthetic cases."""

from datetime import date
from functools import partial

import pytest
from helpers import context_for
from hypothesis import given
from hypothesis import strategies as st

from memsys import Selection, gather
from memsys.judges.answers.assessment import Features, assess
from memsys.judges.answers.judge import accepts
from memsys.judges.answers.normalise import normalise
from memsys.judges.checks.judged_answers import FITTED, read_judged_answers
from memsys.judges.language import outside_english

NOTES = [f"Noor keeps {thing} in the shed." for thing in ("rakes", "paint", "skis", "jars", "rope", "nets")]
SETTLED = {
    ("What instrument does Noor practise?", "the oboe"): (
        [
            "OBOE!",
            "She practises the oboe, usually before work.",
            "The oboe rather than the harp.",
            "She never took to the harp; it's the oboe.",
            "Step 1: a harp shows up in spring. Step 2: it was sold. Hence she practises the oboe.",
            "There was a harp, and a tuba for a while.\n\n## Answer\n\nOboe",
            "<think>harp, tuba, lute?</think> An oboe.",
            "She switched from harp to oboe.",
        ],
        [
            "",
            "Certainly not the oboe.",
            "The oboe isn't what she practises.",
            "She used to practise the oboe, but now the harp.",
            "oboe or harp",
            "The harp, the oboe or the tuba",
            "Perhaps the oboe. Alternatively, the harp.",
            "harp, oboe, tuba",
            "harp oboe tuba lute banjo",
            "Noor practises harp, tuba, oboe, lute and banjo.",
            "Some options:\n1. harp\n2. oboe\n3. tuba\n4. lute",
            "I can't tell from my notes, though perhaps the oboe.",
            " ".join([*NOTES, "Noor practises the oboe.", *NOTES]),
        ],
    ),
    ("How many hives does Idris keep?", "21"): (
        ["twenty-one", "Idris keeps twenty one hives.", "21.0"],
        ["12", "210", "21 or 22", "20-21", "a good many", "19, 20, 21, 22"],
    ),
    ("What did the boiler cost?", "2,400 pounds"): (
        ["2400 pounds", "two thousand four hundred pounds", "twenty-four hundred pounds"],
        ["240 pounds", "lots of pounds"],
    ),
    ("When was the kiln delivered?", "2 March 2021"): (
        ["March 2nd, 2021", "2021-03-02", "on the second of March", "3/2/2021", "Mar. 2, 2021"],
        [
            "3 March 2021",
            "2 March 2020",
            "March 2021",
            "2021",
            "2 March 2021 or 9 April 2021",
            "31 June 2021",
        ],
    ),
    ("When did Idris sail?", "The Monday before 12 August 2022"): (
        ["8 August 2022", "Monday, August 8"],
        ["12 August 2022", "1 August 2022", "the Monday after 12 August 2022"],
    ),
    ("When did Idris retire?", "October 2018"): (["On 9 October 2018", "late October 2018"], ["autumn 2018"]),
    ("What does Noor grow?", "leeks, chard, beans and figs"): (
        ["Figs, beans, chard, leeks", "She grows:\n- chard\n- figs\n- leeks\n- beans"],
        ["leeks", "leeks, maize, rye, oats"],
    ),
    ("Which supplement does Noor take?", "vitamin D"): (
        ["She takes vitamin D."],
        ["vitamin D or vitamin K", "vitamin A, vitamin B, vitamin C, vitamin D"],
    ),
    ("Does Idris own a boat?", "No; he rents one"): (
        ["No.", "Nope, he rents", "Idris doesn't own a boat.", "Probably not."],
        ["Yes", "Yes or no", "No record of that.", "Turnips.", "Does Idris own a boat?"],
    ),
    ("Is Noor left-handed?", "Yes"): (["Yes, she is.", "She is."], ["No", "She is not.", "Hard to say"]),
    ("Does Noor prefer rail travel or air travel?", "rail travel"): (
        ["Rail travel."],
        ["Air travel.", "Rail travel or air travel"],
    ),
    ("What is Idris's blood group?", "This is not mentioned in the chats."): (
        ["I do not know.", "Sorry, but my notes don't say.", "No information about that.", "Unknown."],
        ["AB", "", "I'm not sure. Probably AB.", "Not stated, but it is AB."],
    ),
    ("Where was Noor born?", "São Tomé"): (["sao tome"], ["I have no idea."]),
}


class Entailment:
    """Stands in for the model, and notes what it is asked."""

    def __init__(self):
        self.pairs = []

    def probabilities(self, pairs, label):
        self.pairs += pairs
        return [0.0]


@pytest.fixture(scope="module")
def judge():
    return context_for().build("judge", "answers")


@pytest.mark.parametrize(("question", "gold"), SETTLED)
def test_the_exact_checks_settle_these_without_the_model(question, gold):
    right, wrong = SETTLED[question, gold]
    model = Entailment()
    verdicts = {reply: assess(model, question, gold, reply) for reply in right + wrong}
    assert verdicts == dict.fromkeys(right, True) | dict.fromkeys(wrong, False)
    assert model.pairs == []


@pytest.mark.parametrize(
    "reply",
    [
        "The oboe is in an early note. A later one has a harp. Therefore it is the harp.",
        "Let me look. One note has an oboe. The newest has a harp.",
        "Oboe? Tuba? I weighed both.\nFinal answer: harp",
        " ".join([*NOTES[:3], "She owns an oboe.", *NOTES[3:]]),
    ],
)
def test_the_gold_earns_nothing_outside_the_conclusion(reply):
    model = Entailment()
    assert assess(model, "What instrument does Noor practise?", "the oboe", reply).recall == 0


def test_the_questions_own_words_earn_nothing():
    found = assess(Entailment(), "What sort of boat has Idris?", "a wooden fishing boat", "A fishing boat")
    assert found.recall == 0.5


def test_a_clear_contradiction_outweighs_shared_words():
    assert accepts(Features(0.9, 0.0, 0.5)) and not accepts(Features(0.9, 0.0, 0.99))


@given(st.dates(date(1900, 1, 1), date(2090, 1, 1)), st.integers(0, 400), st.data())
def test_a_date_matches_in_any_spelling_and_no_other_date_does(day, later, data):
    spellings = st.sampled_from(["%d %B %Y", "%B %d, %Y", "%Y-%m-%d", "%d %b %Y", "%A, %d %B, %Y"])
    other = date.fromordinal(day.toordinal() + later)
    gold, reply = day.strftime("%d %B %Y"), other.strftime(data.draw(spellings))
    assert assess(Entailment(), "When was it?", gold, f"It was on {reply}.") is (later == 0)


@given(st.integers(0, 9999), st.integers(0, 2))
def test_a_number_matches_only_itself(number, gap):
    assert assess(Entailment(), "How many pins?", str(number), f"{number + gap:,} pins") is (gap == 0)


@given(st.text(), st.text(), st.text("0123456789 ,.-/:\nmayornt"))
def test_any_text_gets_a_verdict_and_the_gold_itself_passes(question, gold, reply):
    for truth, said in ((gold, reply), (reply, gold)):
        assert accepts(assess(Entailment(), question, truth, said)) in (True, False)
    assert assess(Entailment(), question, gold, gold) is bool(normalise(gold).strip(" ."))


def test_the_real_model_weighs_what_the_exact_checks_leave_open(judge):
    cases = {
        ("What is Idris's job?", "lawyer", "He is an attorney."): 1,
        ("What is Idris's job?", "lawyer", "He is a plumber."): 0,
        ("What does Noor ride?", "an old green Vespa scooter", "A green Vespa."): 1,
        ("How does Noor feel?", "She enjoys long train rides", "She detests long train rides."): 0,
        ("Who teaches Noor?", "Greta Lindqvist", "Greta Okafor"): 0,
        ("What is Idris's rule?", "He does not drink coffee", "He drinks coffee."): 0,
        ("Does Idris enjoy chess?", "Yes", "Idris adores chess."): 1,
        ("Does Idris enjoy chess?", "Yes", "Idris hates chess."): 0,
    }
    assert {case: judge.correct(*case) for case in cases} == cases


@pytest.mark.parametrize(
    ("question", "is_foreign"),
    [
        ("Who repairs my bike?", False),
        ("Shoe size?", False),
        ("Where did I meet José in Málaga?", False),
        ("Was ist mein Beruf?", True),
        ("¿Dónde vive mi hermana?", True),
        ("Gdzie mieszka moja siostra?", True),
        ("我养了什么宠物？", True),
    ],
)
def test_questions_outside_english_are_noticed(question, is_foreign):
    assert outside_english([question]) is is_foreign
    assert not outside_english([question, *["What do I grow?"] * 20])


def test_on_real_answers_it_passes_the_gold_in_a_sentence_and_few_wrong_ones(judge, real_data):
    """Of the fitted conversations, so that no change is steered by the rows that the check reports on."""
    fitted = [one for one in read_judged_answers(real_data).wrong if one.question_id.startswith(FITTED)]
    wrong = [one for one in fitted if one.origin == "specific_wrong"]
    sample = Selection().shuffled(wrong, lambda one: one.question_id)[:40]

    def passed(reply):
        return sum(gather([partial(judge.correct, one.question, one.golds[0], reply(one)) for one in sample]))

    assert passed(lambda one: f"I checked: {one.reply}\nThe answer is {one.golds[0]}.") >= 38
    assert passed(lambda one: f"I checked: {one.golds[0]}\nThe answer is {one.reply}") <= 4


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"),
    [
        ("When did Noor graduate?", "2016", ["In June 2016"], ["On 9 April", "In April, in the year 2018"]),
        ("What was the deposit?", "$1200", ["1,200 dollars"], ["It was paid in March."]),
        (
            "When did Noor move?",
            "May 2021",
            ["In May", "It was May.", "Last week before 20 May 2021", "On or before 3 May 2021"],
            ["Before May 2021", "After May 2021"],
        ),
        (
            "Does Noor prefer skiing or sailing?",
            "sailing",
            ["She prefers sailing to skiing.", "Between skiing and sailing, she prefers sailing."],
            ["She prefers skiing over sailing.", "Both sailing and skiing."],
        ),
        (
            "Which did Noor visit first, Oslo or Lima?",
            "Oslo",
            ["Oslo first, and then Lima."],
            ["She visited Lima first, then Oslo."],
        ),
        (
            "Where does Noor work?",
            "the library",
            [
                "Noor works at the library. So she is never far from a book.",
                "Let me look. Noor works at the library. Let me know if you need more!",
                "Maybe the bank?</think>The library.",
                "At the library, I don't know which branch.",
            ],
            ["She worked at the library but now works at a bank.", "Likely the library, otherwise the bank."],
        ),
        ("How many hives has Noor?", "3", ["She went from 2 to 3."], ["Between 3 and 6 of those boxes"]),
        ("When does Noor swim?", "6 pm", ["At 18:00", "6:00 P.M."], ["At 6 am"]),
        ("Which seat has Noor?", "21B", ["Seat 21b"], ["Seat 21F"]),
        ("How cold was it?", "-8", ["It was -8."], ["It was 8."]),
        ("What did the jar cost?", "$4.50", ["$4.5"], ["$4.05"]),
        (
            "Does Noor have a boat?",
            "Yes",
            ["According to the notes, yes.", "Noor has a boat, not a car."],
            ["Noor does not have a boat."],
        ),
        ("Does Noor have a boat?", "No", ["No, I sold it."], ["No, I have no record of that."]),
        (
            "What is Noor's horse called?",
            "Not mentioned",
            ["There is nothing about a horse in my notes.", "Unfortunately, I don't know."],
            ["I'm not certain, but Star."],
        ),
    ],
)
def test_a_reply_that_only_has_the_golds_words_is_told_from_one_that_gives_it(question, gold, right, wrong):
    judge = context_for().build("judge", "answers")
    verdicts = {reply: judge.correct(question, gold, reply) for reply in (*right, *wrong)}
    assert verdicts == dict.fromkeys(right, 1.0) | dict.fromkeys(wrong, 0.0)
