from itertools import permutations

import pytest
from helpers import MINILM, item, scripted
from hypothesis import given
from hypothesis import strategies as st
from memsys.benchmarks.alpsbench import metrics
from memsys.benchmarks.alpsbench.rows import Item, StoredItem
from memsys.benchmarks.faithful import FaithfulMatcher
from memsys.benchmarks.matching import one_to_one

ANYTHING = st.none() | st.floats() | st.text("ab/ ", max_size=5) | st.lists(st.integers(), max_size=1)
ITEMS = st.lists(
    st.builds(Item, value=ANYTHING, label=ANYTHING, type=ANYTHING, confidence=ANYTHING), max_size=4
)


def stored(**by_id):
    return [StoredItem(**item(key, value)) for key, value in by_id.items()]


def predicted(*texts):
    return [Item(value=text) for text in texts]


@given(ITEMS, ITEMS)
def test_scores_stay_in_range_for_any_json(gold, other):
    assert 0 <= metrics.paper_score(gold, other) <= 100 + 1e-9
    assert 0 <= metrics.exact_f1(gold, other) == metrics.exact_f1(other, gold) <= 1
    assert metrics.exact_f1(gold, gold[::-1]) == 1


@given(st.lists(st.lists(st.floats(-1, 1), min_size=4, max_size=4), min_size=1, max_size=4))
def test_the_matching_is_as_large_as_brute_force_finds(matrix):
    best = max(
        sum(row[column] >= 0.6 for row, column in zip(matrix, order, strict=False))
        for order in permutations(range(4))
    )
    matching = one_to_one(matrix, 0.6)
    assert len(set(matching.values())) == len(matching) == best


def test_exact_f1_ignores_case_and_spacing_and_counts_duplicates():
    assert metrics.exact_f1(predicted("Likes  tea"), predicted(" likes TEA", "likes tea")) == pytest.approx(
        2 / 3
    )
    assert metrics.exact_f1(predicted("Likes tea"), predicted("Likes tea.")) == 0


def test_paper_score_of_a_worked_example():
    gold = [Item(value="Likes tea", label="Preferences/Food", type="direct", confidence=0.9), *predicted("x")]
    guess = [Item(value="likes, cats", label="Preferences/Pets", confidence=0.3)]
    # "likes tea" and "likes cats" share one of three words, and seven of their 19 characters twice over.
    pair = 0.4 * 0.5 + 0.4 * (0.6 / 3 + 0.4 * 14 / 19) + 0.1 + 0.1 * 0.5
    assert metrics.paper_score(gold, guess) == pytest.approx(100 * (0.6 * pair + 0.4 * 2 / 3))
    assert metrics.paper_score([], []) == 0


def test_faithful_f1_leaves_out_rejected_gold_and_false_memories():
    matcher = FaithfulMatcher(scripted())
    gold = [
        StoredItem(memory_id="m1", value="Has 2 kayaks"),
        StoredItem(memory_id="m2", value="Rows [ERROR]"),
    ]
    scores = [metrics.faithful_f1(matcher, gold, predicted(f"Has {n} kayaks")) for n in ("two", "three")]
    assert scores == [1, 0]
    assert metrics.faithful_f1(matcher, gold[1:], predicted("Rows")) is None


def test_semantic_f1_leaves_out_rejected_gold():
    embedder = scripted().embedder(MINILM)
    gold = stored(m1="Owns a red kayak", m2="Is a pirate [ERROR: role-play]")
    assert metrics.semantic_f1(embedder, gold, predicted("Has a red kayak")) == 1
    assert metrics.semantic_f1(embedder, gold, predicted("Has a red kayak", "Has a kayak")) == pytest.approx(
        2 / 3
    )
    assert metrics.semantic_f1(embedder, gold, predicted("some outdoor gear")) == 0
    assert metrics.semantic_f1(embedder, gold[1:], predicted("Is a pirate")) is None


@pytest.mark.parametrize(
    ("final", "expected"),
    [
        (["Has a cat", "Dislikes jogging", "Plays the oboe"], [1, 1, 1]),
        (["Has a cat", "Enjoys jogging"], [1, 0, 0]),
        (["Has a cat", "Enjoys jogging", "Dislikes jogging"], [1, 0, 0]),
        (["Has a cat", "Dislikes jogging", "Plays the oboe", "Tax", "Rain", "Glue"], [0.5, 0.5, 0.5]),
        ([], [0, 0, 0]),
    ],
    ids=["right", "unchanged", "old-not-gone", "padded", "empty"],
)
def test_action_accuracy(final, expected):
    before = stored(m1="Has a cat", m2="Enjoys jogging")
    gold = stored(m1="Has a cat", m2_updated="Dislikes jogging", m_new_1="Plays the oboe")
    outcomes = metrics.action_accuracy(scripted().embedder(MINILM), before, gold, predicted(*final))
    assert outcomes == list(zip(["retention", "modification", "addition"], expected, strict=True))
