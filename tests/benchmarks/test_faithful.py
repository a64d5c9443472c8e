"""The match of `faithful_f1`: its exact checks alone, and the whole on the real encoders."""

import random
import runpy
from pathlib import Path

import pytest
from helpers import chat, context_for, result, scripted, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from memsys.benchmarks.faithful import FaithfulMatcher, faithful_f1, names, numbers, subjects
from memsys.benchmarks.matching import semantic_f1

from memsys import Selection
from memsys.analysis.statistics import summarize
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.training import examples
from memsys.training.scoring import validation_scores
from memsys.training.sources import read_sources

CHECK = runpy.run_path(str(Path(__file__).parents[2] / "scripts/check-match"))
LIAR = f"{Path(__file__).parents[1] / 'faulty.py'}:Liar"
FACTS = ["Account number is 4471", "Dislikes cold soup", "Is travelling in May", "I am a keen cyclist"]


@pytest.fixture(scope="module")
def matcher():
    return FaithfulMatcher(context_for())


def test_false_twins_do_not_match_and_true_rewordings_do(matcher):
    for group, twins in CHECK["read_twins"]("test").items():
        pairs = twins[::3]  # scripts/check-match scores them all.
        close, matched = CHECK["count_matches"](matcher, pairs)
        if group == "true":
            assert matched >= 0.8 * len(pairs)
        else:
            assert matched <= 0.1 * len(pairs) < close, group


def test_sicks_entailments_match_and_its_contradictions_do_not(matcher, real_data):
    if not (path := real_data / "sick" / "SICK_trial.txt.gz").exists():
        pytest.skip("needs sick/ in MEMSYS_DATA")
    groups = CHECK["read_sick"](path)
    entailed, contradicted = (
        CHECK["count_matches"](matcher, random.Random(0).sample(groups[label], 30))
        for label in ("entailment", "contradiction")
    )
    assert entailed[1] >= 25
    assert contradicted[1] <= 2
    assert contradicted[0] >= 25


def test_a_true_memory_is_paired_although_a_false_one_is_closer(matcher):
    gold, false, true = "Has 2 young children", "Has 3 young children", "I have two children"
    assert matcher.embedder.similarity([gold], [false, true]).argmax() == 0
    assert matcher.pairing([gold], [false, true]) == {0: 1}


def test_the_score_is_symmetric_and_at_most_semantic_f1(matcher):
    texts, draw = (
        [*FACTS[:2], "Account number is 4417", "Loves cold soup", "I hate cold soup"],
        random.Random(0),
    )
    for _ in range(40):
        gold, predicted = (draw.choices(texts, k=draw.randrange(4)) for _ in range(2))
        score = faithful_f1(matcher, gold, predicted)
        assert (
            score == faithful_f1(matcher, predicted, gold) <= semantic_f1(matcher.embedder, gold, predicted)
        )
        assert faithful_f1(matcher, gold, gold) == bool(gold)


@pytest.fixture
def facts(tmp_path):
    rows = [
        chat(*FACTS, f"This is chat {number}.", memories=FACTS, user=f"u{number}") for number in range(10)
    ]
    return write_jsonl(tmp_path / "facts.jsonl", rows)


def test_a_backend_that_stores_only_false_memories_scores_nothing(facts, tmp_path):
    results = summarize(run(Plan(str(facts), [LIAR]), scripted(), tmp_path / "run").samples)
    [liar] = {row.system for row in results} - {"none", "oracle"}
    assert [result(results, liar, metric).value for metric in ("semantic_f1", "faithful_f1")] == [1, 0]


def test_an_epoch_is_chosen_by_the_faithful_score(facts):
    environment = scripted()
    [source] = read_sources([str(facts)], Selection(), environment, examples.extraction_examples)
    scores = [validation_scores(spec, [(source, "extraction")], environment) for spec in (LIAR, "oracle")]
    assert scores == [{str(facts): 0}, {str(facts): 1}]


@pytest.mark.parametrize(
    ("gold", "same", "other"),
    [
        ("250,000", "two hundred and fifty thousand", "two hundred and fifteen thousand"),
        ("$1.2M", "1200000 dollars", "$1.2bn"),
        ("21st", "twenty-first", "twenty-second"),
        ("in 1985", "in nineteen eighty-five", "in nineteen fifty-eight"),
        ("555-0142", "555 0142", "555-0124"),
        ("twice a week", "2 times a week", "once a week"),
        ("at 15:30", "at half past three in the afternoon", "at 3:30 am"),
        ("2 years", "24 months", "2 months"),
        ("2 cats and 2 dogs", "2 cats", "2 cats and 3 dogs"),
        ("on Fridays", "on Friday, 3 May", "on Mondays"),
    ],
)
def test_numbers_are_compared_by_value(gold, same, other):
    assert numbers.reconcile(gold, same)
    assert numbers.reconcile(gold, other) is None


@given(
    st.dates().filter(lambda day: day.year > 999),
    st.sampled_from(["%d %B %Y", "%b %d, %Y", "%d/%m/%Y", "%m/%d/%Y"]),
)
def test_a_date_is_the_same_in_any_spelling(day, spelling):
    assert numbers.reconcile(f"Due {day.isoformat()}", f"Due {day:{spelling}}")
    other = day.replace(day=14 if day.day == 13 else 13)
    assert numbers.reconcile(f"Due {other.isoformat()}", f"Due {day:{spelling}}") is None


@given(st.integers(0, 10**30), st.integers(1, 99))
def test_a_number_of_any_length_is_compared_exactly(number, step):
    assert numbers.reconcile(f"Code {number}", f"Code {number:,}")
    assert numbers.reconcile(f"Code {number}", f"Code {number + step:,}") is None


_PIECES = "I my user's sister is has a one hundred k 12 3.5 at : / - pm May Frıday Ann U.S. @ ٣ 猫 . ,"


@given(
    st.one_of(st.text(), st.lists(st.sampled_from([*_PIECES.split(), *[" "] * 20]), max_size=30).map("".join))
)
def test_no_text_differs_from_itself(text):
    assert numbers.reconcile(text, text)
    assert not names.are_swapped(text, text)
    assert not subjects.are_swapped(text, text)


@pytest.mark.parametrize(
    ("gold", "same", "other"),
    [
        ("Lives in New York City", "Lives in NYC", "Lives in New Orleans"),
        ("Lives in São Paulo", "Lives in Sao Paulo, Brazil", "Lives in San Diego"),
        ("Son is called Benjamin", "Son is called Ben", "Son is called Bruno"),
        ("Maria is my manager", "Reports to maria", "Marta is my manager"),
        ("Write to ann@example.com", "Mail to Ann@example.com", "Write to anna@example.com"),
    ],
)
def test_a_name_in_anothers_place_is_seen(gold, same, other):
    assert [names.are_swapped(gold, text) for text in (same, other)] == [False, True]


@pytest.mark.parametrize(
    ("gold", "same", "other"),
    [
        ("Has asthma", "Has asthma, like her son", "Has a son with asthma"),
        ("Drives a taxi", "My wife and I drive a taxi", "The user's accountant drives a taxi"),
        ("Bought a car", "Recently bought a car", "Dave bought a car"),
        ("Mom is a lawyer", "My mother practises law", "My mother-in-law practises law"),
        (
            "Lives in Denver",
            "My sister is away, but I live in Denver",
            "I hear a lot. My sister lives in Denver.",
        ),
    ],
)
def test_another_subject_is_seen(gold, same, other):
    assert [subjects.is_about_another(text, gold) for text in (same, other)] == [False, True]
