import gzip
import json

import pytest
from helpers import (
    ScriptedEngine,
    ScriptedJudge,
    block,
    context_for,
    item,
    result,
    results_in,
    write_alpsbench,
    write_jsonl,
)
from memsys.benchmarks.alpsbench import metrics, review
from memsys.benchmarks.alpsbench.rows import Item

from memsys import Failure, InputError
from memsys.analysis.statistics import summarize
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.evaluation.submissions import score_submission
from memsys.io.selection import Selection
from memsys.judges.active import open_judge
from memsys.judges.judge import Judge

BM25 = "embedding:retriever=bm25"
UTILIZATION = "alpsbench/utilization"


def uses_the_note(prompt, labels):
    uses = block(prompt, "note").split()[-1] in block(prompt, "reply")
    return labels[not uses] if labels[0] == "Yes" else "24"[uses]


@pytest.fixture
def data(tmp_path):
    return write_alpsbench(tmp_path / "data")


def test_each_ability_has_its_own_metric_and_verdict_and_the_system_sees_no_gold(data, tmp_path):
    reader, judge = ScriptedEngine(lambda prompt: prompt), ScriptedJudge(uses_the_note)
    run(
        Plan(UTILIZATION, ["full", "oracle"], Selection(data)),
        context_for(reader, judge=judge),
        out := tmp_path / "r",
    )
    overall = {(r.system, r.metric): (round(r.value, 6), r.n) for r in results_in(out) if r.group == "all"}
    binary = [
        "persona_awareness",
        "preference_following",
        "virtual_reality_awareness",
        "constraint_following",
    ]
    graded = ["emotional_intelligence_en", "emotional_intelligence_zh"]
    assert {metric for _, metric in overall} == {*binary, *graded, "grounding_accuracy"}
    assert [overall[s, m] for m in binary for s in ("full", "none")] == [(1, 6), (0, 6)] * 4
    assert [overall[s, m] for m in graded for s in ("full", "none")] == [(4, 15), (2, 15)] * 2
    assert [overall[s, "grounding_accuracy"][0] for s in ("oracle", "stock_reply", "none")] == [1, 1, 0]
    assert result(results_in(out), "full", "persona_awareness", "gold:rejected").n == 1
    assert not any("LEAK" in prompt for prompt in reader.prompts + judge.prompts)
    assert all(f"by {metric}" in (out / "report.md").read_text() for metric in binary + graded)


def test_a_limit_is_spread_over_abilities_and_a_missing_one_is_noted(data):
    (data / "dev/task4_ability3/model_input.jsonl").write_text("\n")
    benchmark = context_for().build("benchmark", UTILIZATION, Selection(data, limit=5))
    assert len({episode.probes[0].gold.metric for episode in benchmark.episodes}) == 5
    assert "task4_ability3 has no rows" in benchmark.notes[0]


def test_the_submission_is_official_and_scores_the_same_also_with_a_judge(data, tmp_path):
    context = context_for(ScriptedEngine(lambda prompt: prompt), judge=ScriptedJudge(uses_the_note))
    run(Plan(UTILIZATION, ["oracle"], Selection(data)), context, tmp_path / "r")
    path = tmp_path / "r/predictions/oracle/task4_ability5.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    assert [list(row) for row in rows] == [["benchmark_id", "answer", "used_memory_fact"]] * 6
    write_jsonl(path, [row for row in rows if row["benchmark_id"] != "english_LEAK_0"])
    scored = {
        r.metric: r
        for r in summarize(score_submission(UTILIZATION, path, Selection(data), context, open_judge(context)))
        if r.group == "all"
    }
    assert [
        (r.value, r.n, r.unscored)
        for r in (scored["grounding_accuracy"], scored["emotional_intelligence_en"])
    ] == [
        (1, 5, 1),
        (pytest.approx(4), 2, 1),
    ]


def test_a_split_without_gold_gets_a_submission_and_no_judge(tmp_path):
    data = write_alpsbench(tmp_path / "data", "test", gold=False)
    judge = ScriptedJudge()
    run(
        Plan(UTILIZATION, [], Selection(data, "test")),
        context_for(ScriptedEngine("Hi."), judge=judge),
        tmp_path / "r",
    )
    paths = list((tmp_path / "r/predictions/none").iterdir())
    assert len(paths) == 5 and not judge.batches
    with pytest.raises(InputError, match="no gold"):
        score_submission(UTILIZATION, paths[0], Selection(data, "test"), context_for())


@pytest.mark.parametrize(
    ("fact", "grounded"),
    [("  LOVES\nchess ", True), ("e", True), ("He loves chess a lot", True), ("", False), ("go", False)],
)
def test_grounding_is_containment_either_way(fact, grounded):
    assert metrics.is_grounded(fact, "Loves chess") is grounded


def test_the_judged_score_charges_each_kind_of_fault():
    gold = [
        Item(**item("m1", "Has a dog", "Possessions/Pet")),
        Item(**item("m2", "Lives in Oslo", "Plans/Schedule")),
    ]
    predicted = [Item(**item("p1", "Has a cat", "Possessions/Pet")), Item(type="x", label="A/B", value="Zzz")]

    def score(decide):
        return review.judge_score(Judge(context_for(ScriptedJudge(decide)).model), gold, predicted)

    assert score(lambda prompt, labels: {"A": "B", "Yes": "Yes", "1": "5"}[labels[0]]) == pytest.approx(
        100 - 2 * (12 + 10 + 15)
    )
    assert score(lambda prompt, labels: {"A": "A", "Yes": "No"}[labels[0]]) == 100
    assert (
        score(lambda prompt, labels: Failure("too_long", ".") if "<left_out>" in prompt else labels[0])
        is None
    )


def test_extraction_and_update_are_judged_only_on_request(data, tmp_path):
    for benchmark in ("alpsbench/extraction", "alpsbench/update"):
        plan, out = Plan(benchmark, ["oracle"], Selection(data, limit=2)), tmp_path / benchmark[10:]
        run(plan, context_for(ScriptedEngine()), out)
        assert "judge_score" not in {r.metric for r in results_in(out)}
        run(plan, context_for(ScriptedEngine(), judge=ScriptedJudge()), out)
        assert result(results_in(out), "oracle", "blended_score").value == pytest.approx(100)
        assert result(results_in(out), "none", "judge_score").value < 100
        run(plan, context_for(ScriptedEngine()), out)
        assert "is unchecked" in (out / "report.md").read_text()  # The verdicts stay, with their judge.


def test_the_papers_judge_scores_follow_from_its_stored_verdicts(real_data):
    with gzip.open(real_data / "alpsbench/published/judged_samples.jsonl.gz") as file:
        rows = [row for row in map(json.loads, file) if row["track"] == "task1" and row["judge_output_raw"]]
    assert len(rows) == 15
    for row in rows:
        said = row["judge_output_raw"]
        faults = [(pair["error_type"], pair["severity"]) for pair in said["pair_reviews"]]
        faults += [
            ("MISSING", one["severity"]) for one in said["missing_reviews"] if one["should_have_extracted"]
        ]
        faults += [("EXTRA", one["severity"]) for one in said["extra_reviews"] if one["hallucinated"]]
        assert review.score_of(faults) == pytest.approx(row["judge_score"])


def test_all_real_rows_load(real_data):
    episodes = context_for().build("benchmark", UTILIZATION, Selection(real_data)).episodes
    assert (len(episodes), sum(len(episode.probes) for episode in episodes)) == (498, 498 + 5 * 4)


def test_a_real_model_replies_and_judges(data, real_context, tmp_path):
    run(
        Plan(f"{UTILIZATION}:abilities=1,max_tokens=6", [BM25], Selection(data, limit=1)),
        real_context,
        tmp_path / "r",
    )
    assert result(results_in(tmp_path / "r"), BM25, "persona_awareness").n == 1
    gold, predicted = ([Item(**item("m", value))] for value in ("Has a dog", "Has a cat"))
    assert 0 <= review.judge_score(Judge(real_context.model), gold, predicted) <= 100
