import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from interval_coverage import cells, coverage
from scipy.stats import binomtest, ttest_1samp

from memsys.analysis.statistics import mean_interval, summarize
from memsys.logs.samples import Sample, Score


def sample(number, *scores):
    return Sample("b", "s", str(number), str(number), "update", list(scores), 0, 0, 0.0, None)


@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from("abc"), st.floats(0, 100)), min_size=1), min_size=1, max_size=3
    )
)
def test_an_interval_holds_its_mean_and_stays_in_range(strata):
    mean, low, high = mean_interval(strata, top=100)
    assert 0 <= low <= mean <= high <= 100 + 1e-9


@pytest.mark.parametrize(("right", "users"), [(0, 8), (3, 40), (250, 400), (12, 12)])
def test_one_answer_a_user_gives_the_clopper_pearson_interval(right, users):
    _, low, high = mean_interval([[(str(i), float(i < right)) for i in range(users)]])
    # Not exactly, because the estimated variance divides by one user fewer.
    assert (low, high) == pytest.approx(tuple(binomtest(right, users).proportion_ci()), abs=3e-3)


def test_repeating_a_users_answers_does_not_narrow_the_interval():
    once = [(str(i), float(i % 2)) for i in range(10)]
    (_, low, high), (_, repeated_low, repeated_high) = mean_interval([once]), mean_interval([once * 50])
    assert repeated_low <= low < high <= repeated_high


def answers_of(rights, questions):
    return [(str(user), float(n < right)) for user, right in enumerate(rights) for n in range(questions)]


def test_the_interval_follows_the_spread_between_users():
    for rights in ([90, 97, 100, 102, 104, 105, 107, 109, 111, 115], range(30, 130, 10)):
        _, low, high = mean_interval([answers_of(rights, 150)])
        clustered = ttest_1samp(np.array(rights) / 150, 0).confidence_interval()
        assert 0.95 < (high - low) / (clustered.high - clustered.low) < 1.2


@pytest.mark.parametrize("right", [0, 45, 150])
def test_users_who_all_score_the_same_count_as_no_more_than_independent_samples(right):
    _, low, high = mean_interval([answers_of([right] * 10, 150)])
    independent = binomtest(right * 10, 1500).proportion_ci()
    assert 1 < (high - low) / (independent.high - independent.low) < 1.4


def test_two_users_say_little_however_many_answers_they_give():
    assert mean_interval([answers_of([100, 100], 100)])[1] < 0.5


def test_a_small_group_that_weighs_as_much_as_a_large_one_keeps_the_interval_wide():
    assert mean_interval([answers_of([100] * 10, 100), answers_of([1] * 3, 1)])[1] < 0.8


def test_intervals_cover_the_truth_from_eight_users_on():
    """Not where a few users hold nearly all of a rare score: docs/statistics.md has those figures."""
    grid = cells(users=[8], samples=[1, 4, 150], correlations=[0.01, 0.3], means=[0.3, 0.5])
    grid += cells(users=[8], samples=[4, 150], correlations=[0.01], means=[0.02, 0.98])
    grid += cells(users=[8], samples=[4, 150], correlations=[0.1], means=[0.2, 0.8])
    covered = {cell: coverage(cell, trials=2000) for cell in grid}
    assert {cell: rate for cell, rate in covered.items() if rate < 0.93} == {}


def test_a_few_perfect_users_do_not_give_certainty():
    assert mean_interval([[(user, 1.0) for user in "abcde"]])[1] < 0.5
    assert mean_interval([[("a", 0.5)]]) == (0.5, 0, 1)


@pytest.mark.parametrize(("users", "most"), [(6, 999), (40, 985)])
def test_intervals_cover_the_truth_when_users_differ(users, most):
    random = np.random.default_rng(0)
    covered = 0
    for _ in range(1000):
        skills = random.beta(3, 1.5, users)
        answers = [
            (str(user), float(x < skill)) for user, skill in enumerate(skills) for x in random.random(6)
        ]
        _, low, high = mean_interval([answers])
        covered += low <= 2 / 3 <= high
    assert 925 <= covered <= most


def test_intervals_cover_the_truth_when_a_few_users_score_far_above_the_rest():
    random = np.random.default_rng(0)
    covered = 0
    for _ in range(1000):
        scores = np.where(random.random(40) < 0.05, 1, random.uniform(0, 0.05, 40))
        _, low, high = mean_interval([[(str(user), score) for user, score in enumerate(scores)]])
        covered += low <= 0.05 + 0.95 * 0.025 <= high
    assert covered >= 940


def test_all_is_the_mean_of_the_groups_however_large_they_are():
    samples = [
        sample(0, *[Score("m", 1.0, "big")] * 9, Score("m", 0.0, "small")),
        sample(1, Score("m", 1.0, "big")),
    ]
    assert [(r.group, r.value, r.n) for r in summarize(samples)] == [
        ("all", 0.5, 2),
        ("big", 1, 2),
        ("small", 0, 1),
    ]


def test_unscored_is_not_wrong():
    [row] = summarize([sample(i, Score("m", None if i < 3 else 1.0)) for i in range(10)])
    assert (row.value, row.n, row.unscored) == (1, 7, 3)
    [row] = summarize([sample(0, Score("m", None))])
    assert (row.value, row.n, row.unscored) == (None, 0, 1)
