import csv
import random
import re
from dataclasses import astuple, replace
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import ttest_1samp, zscore
from synthetic import run_of, sample

from memsys.analysis.bootstrap import simultaneous
from memsys.analysis.differences import differences
from memsys.analysis.findings import analyse
from memsys.analysis.statistics import summarize
from memsys.logs.samples import Score
from memsys.reporting.figures import bound
from memsys.reporting.run import Run
from memsys.reporting.verdicts import verdicts
from memsys.reporting.writing import write_reports

TRIALS = 400


def trials(users, size, rates, spread):
    """Each trial's intervals for all pairs of systems, with the true differences.

    A system suits some users more than others, which is what makes one user's samples dependent.
    """
    rng = np.random.default_rng(0)
    pairs = list(combinations(range(len(rates)), 2))
    for _ in range(TRIALS):
        owners = np.repeat(range(users), size or rng.geometric(1 / 20, users))
        chances = np.array(rates)[:, None] + rng.uniform(-spread, spread, (len(rates), users))
        right = (rng.random((len(rates), len(owners))) < chances[:, owners]).astype(float)
        names = list(map(str, owners))
        found = simultaneous(
            [[list(zip(names, (right[a] - right[b]).tolist(), strict=True))] for a, b in pairs]
        )
        yield [(estimate, rates[a] - rates[b]) for estimate, (a, b) in zip(found, pairs, strict=True)]


@pytest.mark.parametrize(
    ("users", "size", "rates", "spread"),
    [
        (6, 6, [0.5, 0.5], 0.25),
        (8, 14, [0.4, 0.4, 0.35, 0.3, 0.3], 0.2),
        (10, None, [0.7, 0.7, 0.6], 0.25),
        (40, 1, [0.1, 0.1, 0.05, 0.02], 0),
        (60, 4, [0.5] * 6, 0.35),
    ],
    ids=["six users", "eight personas", "uneven users", "rare successes", "six equal systems"],
)
def test_all_intervals_of_a_family_cover_the_truth_about_95_times_in_100(users, size, rates, spread):
    covered = [
        all(e.low <= truth <= e.high for e, truth in trial) for trial in trials(users, size, rates, spread)
    ]
    assert 0.93 <= np.mean(covered) <= 0.995


def test_a_real_difference_is_found():
    assert np.mean([estimate.low > 0 for [(estimate, _)] in trials(20, 10, [0.65, 0.4], 0.1)]) > 0.9


def test_pairing_cancels_what_the_systems_share():
    rng = random.Random(0)
    levels = [rng.random() * 0.9 for _ in range(30)]
    samples = [sample(s, u, 0, level + 0.1 * (s == "a")) for s in "ab" for u, level in enumerate(levels)]
    [found] = differences([*samples, sample("a", 99, 0, 0.0)], "accuracy", [("a", "b")])
    assert (found.value, found.n, found.outcome) == (pytest.approx(0.1), 30, "better")
    assert found.reversed().outcome == "worse"


def test_more_questions_to_the_same_users_add_no_certainty():
    def outcome(copies):
        wins = [(user, number, user < 4) for user in range(6) for number in range(copies)]
        samples = [sample(s, u, n, float(won == (s == "a"))) for s in "ab" for u, n, won in wins]
        return differences(samples, "accuracy", [("a", "b")])[0].outcome

    assert outcome(1) == outcome(200) == "not distinguishable"


def test_a_metric_that_is_the_mean_of_its_groups_differs_by_the_mean_of_theirs():
    def scored(system, user):
        scores = [*[Score("m", 1.0, "common")] * 9, Score("m", float(system == "a"), "rare")]
        return replace(sample(system, user, 0, 0), scores=scores)

    [found] = differences([scored(system, user) for system in "ab" for user in range(6)], "m", [("a", "b")])
    assert found.value == 0.5


def verdict_on(users, **rates):
    """Each system gets the same share of every user's 20 questions right, give or take one."""
    rng = random.Random(0)
    samples = [
        sample(system, user, number, float(number < right))
        for system, rate in rates.items()
        for user in range(users)
        for right in [20 * rate + rng.choice((-1, 0, 1))]
        for number in range(20)
    ]
    return verdicts(analyse(run_of(samples)))[0]


@pytest.mark.parametrize(
    ("users", "rates", "tone", "words"),
    [
        (12, {"a": 0.8, "b": 0.5, "none": 0.25}, "clear", "a is best"),
        (
            12,
            {"a": 0.8, "b": 0.8, "none": 0.25},
            "open",
            "beats its controls, but its lead over",
        ),
        (7, {"a": 0.26, "none": 0.25}, "warning", "the gap to none could be chance"),
        (
            12,
            {"a": 0.35, "none": 0.1, "longest": 0.6},
            "warning",
            "longest, a baseline that any backend should beat, leads",
        ),
        (
            5,
            {"a": 0.9, "none": 0.1},
            "warning",
            "a scores better than its controls. Too few users to tell: 5",
        ),
        (1, {"a": 0.3, "longest": 0.6}, "warning", "longest, a baseline that any backend should beat, leads"),
        (12, {"oracle": 0.9, "none": 0.1}, "open", "No backend was scored"),
    ],
)
def test_the_verdict_says_what_can_be_claimed(users, rates, tone, words):
    verdict = verdict_on(users, **rates)
    assert (verdict.tone, words in verdict.heading) == (tone, True), verdict.heading


def heading_of(**scores):
    """Each system's scores are one for each user."""
    samples = [sample(s, user, 0, float(v)) for s, values in scores.items() for user, v in enumerate(values)]
    return verdicts(analyse(run_of(samples)))[0].heading


def test_the_verdict_names_a_tie_before_it_says_how_sure_it_is():
    assert heading_of(a=[1, 0], b=[0, 1], c=[0, 0]).startswith("a and b tie for the lead. Too few users")
    assert heading_of(a=[0] * 8, none=[0] * 8, longest=[0] * 8).startswith(
        "a, none and longest tie for the lead. No backend beats"
    )
    assert heading_of(a=[1, 1, 0] * 9, b=[0, 1, 1] * 9, none=[0] * 27) == (
        "a and b tie for the lead. a beats its controls. The scores are equal, so more users may not help."
    )


@pytest.mark.parametrize(
    ("right", "heading"),
    [
        ({"a": 20, "none": 0}, "a beats its controls."),
        ({"a": 2, "none": 0}, "a scores better than its controls. But the gap to none could be chance."),
        ({"a": 10, "oracle": 20}, "a scores 0.500, with no backend or control to compare it with."),
        ({"a": 20, "b": 0}, "a is best: it beats every other backend."),
        ({"a": 2, "b": 0}, "a leads. But the lead over b could be chance."),
        ({"a": 10, "b": 10}, "a and b tie for the lead. The scores are equal, so more users may not help."),
    ],
)
def test_the_verdict_claims_no_win_over_backends_or_controls_that_did_not_run(right, heading):
    found = heading_of(**{name: [user < count for user in range(20)] for name, count in right.items()})
    assert found.partition(" It would take")[0] == heading


def test_a_backend_is_not_best_if_it_shares_no_sample_with_another():
    samples = [
        sample(s, u, int(s == "c"), float(s == "a")) for s in ("a", "b", "c", "none") for u in range(9)
    ]
    assert verdicts(analyse(run_of(samples)))[0].heading == "a beats its controls and b."


def test_the_verdict_says_how_many_users_would_settle_it():
    scores = {"a": [1, 1, 1, 0] * 10, "b": [0, 0, 1, 1] * 10, "none": [0] * 40}
    assert re.fullmatch(
        r"a leads\. It beats its controls, but its lead over b could be chance\. "
        r"It would take about 1\d0 users to tell\.",
        heading_of(**scores),
    )
    assert heading_of(a=[1, 0.001] * 4, none=[0, 1] * 4).endswith("take over 10,000 users to tell.")


def paired(gaps):
    samples = [sample(s, u, 0, 0.5 + gap * (s == "a")) for s in "ab" for u, gap in enumerate(gaps)]
    return differences(samples, "accuracy", [("a", "b")])[0]


def test_the_users_needed_find_such_a_gap_about_four_times_in_five():
    rng = np.random.default_rng(0)
    pilot = paired(0.05 + 0.2 * zscore(rng.uniform(size=30), ddof=1))
    assert pilot.outcome == "not distinguishable"
    assert pilot.reversed().users_needed == pilot.users_needed
    trials = rng.normal(0.05, 0.2, (4000, pilot.users_needed))
    assert 0.78 < np.mean(ttest_1samp(trials, 0, axis=1).pvalue < 0.05) < 0.87


def test_the_users_needed_settle_a_small_gap_that_every_user_shows():
    needed = paired([0.02] * 12).users_needed
    assert paired([0.02] * needed).outcome == "better"
    assert paired([0.02] * (needed // 2)).outcome == "not distinguishable"


@pytest.mark.parametrize(
    "gaps", [[0.3] * 12, [0.2, -0.2] * 6, [0.2, -0.1]], ids=["settled", "no gap", "too few users"]
)
def test_only_an_open_gap_has_users_needed(gaps):
    assert paired(gaps).users_needed is None


def test_users_needed_is_the_last_column_of_the_differences(tmp_path):
    scores = {"a": [1, 1, 0] * 4, "b": [0, 0, 1] * 4}
    run = run_of([sample(s, u, 0, float(v)) for s in scores for u, v in enumerate(scores[s])])
    write_reports(run, tmp_path)
    header, row = csv.reader((tmp_path / "differences.csv").read_text().splitlines())
    [difference] = Run(run, None).differences
    assert header[-3:] == ["verdict", "judge", "users_needed"]
    assert int(row[-1]) == astuple(difference)[-1] > 12


def test_the_verdict_says_when_even_gold_does_not_help_the_reader():
    assert "Even oracle" in verdict_on(8, a=0.3, oracle=0.3, none=0.3).details[-1]
    assert "Even oracle" not in verdict_on(8, a=0.3, oracle=0.9, none=0.3).details[-1]


def test_the_same_questions_under_another_seed_narrow_nothing():
    once = [
        sample(s, u, n, float(s == "a" and u < 4 and n == 0))
        for s in "ab"
        for u in range(10)
        for n in range(6)
    ]
    twice = [*once, *(replace(repeat, seed=1) for repeat in once if repeat.user < "user 3")]
    assert differences(twice, "accuracy", [("a", "b")]) == differences(once, "accuracy", [("a", "b")])
    assert summarize(twice) == summarize(once)


def test_a_win_over_a_system_that_crashed_is_a_warning():
    samples = [sample(s, user, 0, float(s == "a")) for s in ("a", "none") for user in range(8)]
    samples += [sample("b", user, 0, 0.0, failure="MemoryError: full") for user in range(8)]
    [verdict] = verdicts(analyse(run_of(samples)))
    assert (verdict.tone, verdict.heading.endswith("But b failed on many samples.")) == ("warning", True)
    assert "b failed on 8 of 8 samples (MemoryError), which score worst." in verdict.details


def test_each_backend_is_held_against_the_controls_of_its_own_reader():
    rates = {("a", "small"): 6, ("none", "small"): 2, ("a", "big"): 7, ("none", "big"): 8}
    run = run_of(
        [
            sample(" ".join(k), u, n, float(n < r))
            for k, r in rates.items()
            for u in range(8)
            for n in range(10)
        ]
    )
    for name, system_info in run.manifest.benchmarks["made-up"].systems.items():
        system_info.role = "control" if name.startswith("none") else "backend"
        system_info.settings = {"model": name.split()[1]}
    heading = (
        "none big, a baseline that any backend should beat, leads (0.800 against 0.700 for a big). "
        "The controls are beaten only by a small."
    )
    assert verdicts(analyse(run))[0].heading == heading


def test_backends_that_always_fail_get_no_verdict():
    samples = [sample("none", user, 0, 0.0) for user in range(8)]
    samples += [sample("a", user, 0, 0.0, failure="MemoryError: full") for user in range(8)]
    [verdict] = verdicts(analyse(run_of(samples)))
    assert str(verdict).endswith("no verdict: a failed on every sample. The first error: MemoryError: full")


def test_tied_leaders_are_said_to_beat_the_other_backends():
    heading = heading_of(a=[1, 1, 0] * 9, b=[0, 1, 1] * 9, c=[0] * 27, none=[0] * 27)
    assert heading.startswith("a and b tie for the lead. a beats its controls and c.")


def test_a_bound_that_rounds_to_zero_keeps_its_sign():
    assert [bound(value) for value in (-0.0001, -1e-17, 0.0001)] == ["-0.000", "+0.000", "+0.000"]
