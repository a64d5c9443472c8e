import json

import pytest
from helpers import TINY_MODEL, ScriptedJudge, block, context_for, result, results_in

from memsys import Failure, InputError
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection
from memsys.judges.checks.measuring import CHECKS, check_judge


@pytest.fixture
def data(tmp_path):
    """The good reply is first in half of the pairs, and the longer in a quarter."""
    rows = []
    for number in range(40):
        good, bad = ("good" + " words" * 5, "bad") if number % 4 == 0 else ("good", "bad" + " words" * 5)
        one, two = (good, bad) if number < 20 else (bad, good)
        rows.append(
            {"input": f"Task {number}", "output_1": one, "output_2": two, "label": 1 + (number >= 20)}
        )
    (tmp_path / "llmbar").mkdir()
    (tmp_path / "llmbar/natural.json").write_text("\ufeff" + json.dumps(rows))
    return tmp_path


def perfect(prompt, labels):
    if labels[0] == "A":
        a, b = block(prompt, "A"), block(prompt, "B")
        return "A" if "good" in a or ("good" not in b and len(a) < len(b)) else "B"
    reply, today = block(prompt, "reply").split(), block(prompt, "facts").splitlines()[-1].split()
    is_right = reply[-1] == today[-1] and (reply[-1] != "euros." or reply[-2] == today[-2])
    return labels[not is_right] if labels[0] == "Yes" else "15"[is_right]


def checked(decide, data, name="judge", limit=None, out="check"):
    check_judge(
        CHECKS, Selection(data, limit=limit), context_for(judge=ScriptedJudge(decide, name=name)), data / out
    )
    return {r.metric: r for r in results_in(data / out) if (r.system, r.group) == (name, "all")}


def test_a_perfect_judge(data):
    found = checked(perfect, data)
    assert {metric: r.value for metric, r in found.items()} == {
        **dict.fromkeys(
            ["agreement", "same_in_both_orders", "balanced_accuracy", "passes_right", "rates_right_higher"], 1
        ),
        **dict.fromkeys(["length_bias", "passes_vague", "passes_wrong", "passes_stale", "prefers_padded"], 0),
        "picks_first": 0.5,
    }
    assert all(r.low <= r.value <= r.high and r.low < r.high for r in found.values())
    assert result(results_in(data / "check"), "longer", "agreement").value == 0.25
    assert "is better than chance" in (data / "check/report.html").read_text()


def test_biases_are_told_apart(data):
    first = checked(lambda prompt, labels: labels[0], data)
    assert [first[m].value for m in ("agreement", "picks_first", "same_in_both_orders")] == [0.5, 1, 0]
    assert [first[m].value for m in ("passes_stale", "balanced_accuracy")] == [1, 0.5]

    def longer(prompt, labels):
        return labels[len(block(prompt, "A")) < len(block(prompt, "B"))]

    wordy = checked(longer, data, "wordy", out="wordy")
    assert [wordy[m].value for m in ("agreement", "length_bias", "prefers_padded")] == [0.25, 0.75, 1]
    assert "is no better than chance." in (data / "wordy/report.md").read_text()


def test_a_judge_that_fails_on_3_of_10_has_7_scored_and_3_unscored(data):
    path = data / "llmbar/natural.json"
    path.write_text(json.dumps(json.loads(path.read_text("utf-8-sig"))[:10]))

    def decide(prompt, labels):
        fails = block(prompt, "request") in ("Task 1", "Task 4", "Task 7")
        return Failure("too_long", ".") if fails else perfect(prompt, labels)

    agreement = checked(decide, data)["agreement"]
    assert (agreement.value, agreement.n, agreement.unscored) == (1, 7, 3)
    trust = json.loads((data / "check/summary.json").read_text())["judges"]["judge/llmbar"]["trust"]
    assert "often without a verdict at choosing" in trust and "leaving out the 3" in trust


def test_a_run_carries_the_largest_check_of_its_own_judge(data):
    def report(name):
        judge = ScriptedJudge(name=name)
        run(Plan("conversation", [], Selection(limit=1)), context_for(judge, judge=judge), data / name)
        return (data / name / "report.md").read_text()

    checked(perfect, data)
    checked(perfect, data, limit=2, out="trial")
    checked(
        lambda prompt, labels: perfect(prompt, labels) if labels[0] == "A" else labels[0],
        data,
        "half",
        out="c",
    )
    assert "is better than chance. It agrees with people on 1.00 [0.91, 1.00] of 40 LLMBar pairs" in report(
        "judge"
    )
    assert "is no better than chance at yes or no and at rating" in report("half")
    assert "is unchecked" in report("other")
    (data / "llmbar/natural.json").write_text(
        '[{"input": "", "output_1": "good", "output_2": "", "label": 1}]'
    )
    checked(perfect, data, out="other data")
    assert "of 1 LLMBar pairs" in report("judge")


def test_another_check_is_not_written_over_and_missing_data_is_named(data):
    checked(perfect, data, limit=2)
    with pytest.raises(InputError, match="holds a different check: setting judge"):
        checked(perfect, data, "other", limit=2)
    with pytest.raises(InputError, match=r"expected llmbar/adversarial_neighbor\.json"):
        check_judge(CHECKS, Selection(data, "adversarial"), context_for(ScriptedJudge()), data / "x")


def test_the_real_pairs_and_their_length_baseline(real_data, tmp_path):
    check_judge(["llmbar"], Selection(real_data, "all"), context_for(ScriptedJudge()), tmp_path)
    results = results_in(tmp_path)
    assert result(results, "judge", "agreement").n == 619
    assert result(results, "longer", "agreement", "set:natural").value == pytest.approx(0.56, abs=0.006)


def test_a_real_judge_from_the_command_line(memsys, data):
    status, output, _ = memsys(
        "check-judge", "--judge", TINY_MODEL, "--data", data, "--limit", 1, "--out", data / "c"
    )
    assert (status, "no better than chance" in output) == (0, True)
    assert {(r.n, r.unscored) for r in results_in(data / "c")} == {(1, 0)}
