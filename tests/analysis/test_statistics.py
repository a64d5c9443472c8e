import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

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


def test_one_answer_a_user_gives_wilsons_interval():
    _, low, high = mean_interval([[(str(i), float(i < 250)) for i in range(400)]])
    assert (low, high) == pytest.approx(tuple(binomtest(250, 400).proportion_ci(method="wilson")), abs=5e-4)


def test_repeating_a_users_answers_does_not_narrow_the_interval():
    once = [(str(i), float(i % 2)) for i in range(10)]
    assert mean_interval([once * 50]) == pytest.approx(mean_interval([once]))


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
