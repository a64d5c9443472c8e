import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from synthetic import sample

from memsys.analysis.length_control import Comparisons, length_controlled
from memsys.analysis.statistics import summarize
from memsys.analysis.trends import sample_correlation, session_trend, trend, user_correlation
from memsys.analysis.winrates import GAP, RAW, extrapolation, win_rates
from memsys.logs.samples import Score


def scored(user, *scores, number=0):
    return replace(sample("a", user, number, None), scores=list(scores))


def duel_samples(wins, gaps):
    pairs = enumerate(zip(wins, gaps, strict=True))
    return [
        scored(user, Score(RAW, float(win)), Score(GAP, float(gap), top=None)) for user, (win, gap) in pairs
    ]


def test_the_12_published_alpacaeval_models_are_reproduced(real_data):
    def table(name):
        return list(csv.DictReader((real_data / "alpacaeval" / name).read_text().splitlines()))

    ease = {row["index"]: float(row["instruction_difficulty"]) for row in table("instruction_difficulty.csv")}

    def comparisons(rows, preference="preference"):
        columns = [
            (float(r[preference]) - 1, float(r["len_2"]) - float(r["len_1"]), ease[r["index"]]) for r in rows
        ]
        return Comparisons(*np.array(columns).T)

    anchor_rows, published = table("anchor_reconstructed.csv"), table("published.csv")
    anchors = [
        comparisons([r for r in anchor_rows if r["variant"] == v], "surrogate_preference")
        for v in ("verbose", "concise")
    ]
    assert len(published) == 12
    for row in published:
        own = comparisons(table(f"annotations/{row['model']}.csv"))
        _, _, raw, low, high = next(win_rates(duel_samples(own.wins, own.gaps), []))
        assert 100 * raw == pytest.approx(float(row["win_rate"]), abs=1e-6)
        assert 100 * (high - low) / 2 == pytest.approx(1.96 * float(row["standard_error"]), rel=0.15)
        controlled = 100 * length_controlled(own, anchors)
        assert controlled == pytest.approx(float(row["length_controlled_winrate"]), abs=0.15)
        # The variants for new scenarios, and how far docs/conversation.md says that they are off.
        bare, bare_anchors = replace(own, ease=None), [replace(anchor, ease=None) for anchor in anchors]
        assert 100 * length_controlled(bare) == pytest.approx(float(row["refit_lc_minimal"]), abs=0.15)
        assert 100 * length_controlled(bare, bare_anchors) == pytest.approx(controlled, abs=11)


def test_wins_that_length_alone_explains_are_controlled_away():
    gaps = np.random.default_rng(0).normal(300, 200, 60)
    samples = duel_samples(expit(2 * np.tanh(gaps / gaps.std(ddof=1))), gaps)
    raw, controlled = win_rates(samples, [])
    assert raw[3] > 0.7
    assert controlled[3] < controlled[2] == pytest.approx(0.5, abs=0.01)
    assert "nearly always longer" in extrapolation("a", samples)
    assert extrapolation("a", duel_samples(gaps > 0, gaps - 300)) is None


@given(st.lists(st.tuples(st.sampled_from([0, 0.3, 1]), st.integers(-9999, 9999)), min_size=1, max_size=12))
def test_the_length_control_is_always_a_share_and_swapping_sides_mirrors_it(rows):
    wins, gaps = np.array(rows, dtype=float).T
    rate = length_controlled(Comparisons(wins, gaps))
    assert 0 <= rate <= 1
    assert length_controlled(Comparisons(1 - wins, -gaps)) == pytest.approx(1 - rate, abs=1e-6)


def test_winning_every_scenario_leaves_doubt_and_few_scenarios_leave_all():
    _, _, value, low, high = next(win_rates(duel_samples([1] * 8, range(8)), []))
    assert (value, high) == (1, 1) and 0.5 < low < 0.8
    assert next(win_rates(duel_samples([1] * 3, range(3)), []))[3:] == (0, 1)


def test_the_raw_interval_covers_the_truth_with_12_scenarios():
    intervals = [next(win_rates(duel_samples(np.arange(12) < k, [1] * 12), []))[3:] for k in range(13)]
    for truth in np.arange(0.05, 1, 0.05):
        covered = [k for k, (low, high) in enumerate(intervals) if low <= truth <= high]
        assert stats.binom.pmf(covered, 12, truth).sum() > 0.94


def test_the_trend_of_a_known_curve_a_flat_one_and_a_short_one():
    sessions = np.arange(1, 6)
    assert trend(sessions, np.array([3.0, 3.4, 3.5, 3.3, 3.8])) == pytest.approx(
        (0.15, 0.1875, 0.6618), abs=1e-4
    )
    assert trend(sessions, np.full(5, 3.3)) == (0, None, None)
    assert trend(sessions[:2], np.array([1.0, 2.0])) is None


def test_the_trend_is_fitted_to_the_mean_curve_in_the_order_of_sessions():
    samples = [
        scored(
            user,
            Score("m", 2 + session * (0.1 + 0.02 * (user - 4)), f"session:{session}", 5, 1),
            number=session,
        )
        for user in range(9)
        for session in range(1, 12)
    ]
    rate, normalised, fit = session_trend(samples, "m", {f"session:{n}": n for n in range(20)})
    assert 0 < rate[3] < rate[2] == pytest.approx(0.1) and 0.1 < rate[4] < 0.18
    assert (normalised[2], fit[2]) == pytest.approx((0.1, 1))


def test_correlations_agree_with_scipy():
    x, y = np.random.default_rng(0).integers(1, 6, (2, 2, 20)).tolist()
    samples = [
        scored(i, *(Score(m, v[g][i], f"c:{g}") for m, v in (("x", x), ("y", y)) for g in (0, 1)))
        for i in range(20)
    ]
    found = {(name, group): value for name, group, value, *_ in sample_correlation(samples, "x", "y")}
    for name, oracle in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
        expected = [oracle(x[g], y[g])[0] for g in (0, 1)]
        assert [found[name, g] for g in ("c:0", "c:1", "all")] == pytest.approx(
            [*expected, np.mean(expected)]
        )
    [(_, _, across_users, *_)] = user_correlation(samples, "x", "y")
    assert across_users == pytest.approx(stats.pearsonr(np.mean(x, axis=0), np.mean(y, axis=0))[0])
    assert list(user_correlation([scored(i, Score("x", i), Score("y", 1)) for i in range(9)], "x", "y")) == []


def test_intervals_keep_to_a_scale_that_starts_at_1_and_need_no_bounds():
    lengths = [10, 30, 20, 90]
    samples = [
        scored(i, Score("r", 1, top=5, bottom=1), Score("n", n, top=None)) for i, n in enumerate(lengths)
    ]
    rating, length = summarize(samples)
    assert rating.low == rating.value == 1 < rating.high < 5
    assert (length.low, length.high) == pytest.approx(stats.ttest_1samp(lengths, 0).confidence_interval())
