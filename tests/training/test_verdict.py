from types import SimpleNamespace

import pytest

from memsys.analysis.differences import Difference
from memsys.analysis.failures import Failures
from memsys.training.verdict import Gain, verdict

BETTER, WORSE, UNCLEAR, ALONE = (0.1, 0.3), (-0.4, -0.2), (-0.1, 0.3), (None, None)


def gain(interval, baseline="rules", failed=0, is_unseen=False):
    board = SimpleNamespace(metric="f1", failures={"tuned": Failures(failed, 20, "every_call_failed: why")})
    return Gain("mine", board, 0.5, Difference("tuned", baseline, 0.1, *interval, 20, 20), is_unseen)


@pytest.mark.parametrize(
    ("gains", "said"),
    [
        ([gain(BETTER), gain(WORSE)], "worse than rules on mine, in f1"),
        ([gain(BETTER), gain(WORSE, is_unseen=True)], "worse than rules"),
        ([gain(UNCLEAR), gain(ALONE)], "not distinguishable from rules"),
        ([gain(BETTER), gain(UNCLEAR, "llm")], "not distinguishable from llm"),
        ([gain(ALONE)], "too few users"),
        ([gain(WORSE, failed=20)], "failed on 20 of 20 samples (every_call_failed)"),
        ([gain(BETTER, failed=2)], "failed on 2 of 20"),
        ([], "no held-out sample"),
    ],
)
def test_a_model_that_is_not_better_is_not_recommended(gains, said):
    text = verdict(gains, "--backend tuned")
    assert (text.startswith("Not recommended"), said in text, "--backend" in text) == (True, True, False)


def test_a_model_that_beats_each_baseline_somewhere_and_loses_nowhere_is_recommended():
    gains = [gain(BETTER, failed=1), gain(UNCLEAR), gain(BETTER, "llm")]
    assert verdict(gains, "--backend tuned").endswith("Use it with: --backend tuned")


@pytest.mark.parametrize(
    ("unseen", "said"),
    [
        ([], "No --unseen source"),
        ([UNCLEAR], "neither a gain nor a loss"),
        ([BETTER], "carries over to mine"),
    ],
)
def test_a_recommendation_says_whether_the_gain_carries_over(unseen, said):
    assert said in verdict([gain(BETTER), *(gain(one, is_unseen=True) for one in unseen)], "--backend tuned")
