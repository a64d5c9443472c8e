"""Judging as a part of a run, through the command line."""

import csv
import json

import pytest
from helpers import ScriptedEngine, ScriptedJudge, block, result, results_in, write_alpsbench

from memsys import Failure

BM25 = "embedding:retriever=bm25"


@pytest.fixture
def models(monkeypatch):
    """The engines by name, and the order in which they were used and unloaded."""
    made = {
        "reader": ScriptedEngine("Some reply."),
        "kind": ScriptedJudge(lambda prompt, labels: "Yes", name="kind"),
        "harsh": ScriptedJudge(lambda prompt, labels: "No", name="harsh"),
    }
    monkeypatch.setattr("memsys.models.pool.OnDemandEngine", lambda name, runtime: made[name])
    return made


@pytest.fixture
def run(memsys, models, tmp_path):
    data = write_alpsbench(tmp_path / "data")

    def command(judge, out="run", *more, benchmark="alpsbench/utilization:abilities=1+2"):
        flags = [
            "--backend",
            BM25,
            "--model",
            "reader",
            "--data",
            data,
            "--no-cache",
            "--out",
            tmp_path / out,
        ]
        return memsys("run", benchmark, *flags, *(["--judge", judge] if judge else []), *more)

    return command


def awareness(out, system=BM25):
    return result(results_in(out), system, "persona_awareness")


def test_another_judge_needs_no_generation_and_the_first_ones_results_are_kept(run, memsys, models, tmp_path):
    out = tmp_path / "run"
    assert run("kind")[0] == 0
    first = (out / "samples.jsonl").read_bytes()
    assert awareness(out).value == 1
    models["reader"].batches.clear()
    models["kind"].batches.clear()
    assert run("harsh")[0] == 0
    assert awareness(out).value == 0
    del models["reader"]  # Not even looked for.
    status, output, _ = memsys("judge", out, "--judge", "kind", "--data", tmp_path / "data", "--no-cache")
    assert (status, "The judge, kind, is unchecked" in output) == (0, True)
    assert (out / "samples.jsonl").read_bytes() == first
    assert models["kind"].batches == []


def test_all_replies_are_written_and_the_reader_is_unloaded_before_the_judge_starts(run, models):
    events = []
    models["reader"].replies = [lambda prompt: events.append("reply") or "Some reply."]
    models["reader"].unload = lambda: events.append("unload")
    models["kind"].decide = lambda prompt, labels: events.append("verdict") or "Yes"
    run("kind")
    assert [event for i, event in enumerate(events) if [event] != events[i - 1 : i]] == [
        "reply",
        "unload",
        "verdict",
    ]


def test_a_judges_failures_are_unscored_and_are_tried_again(run, models, tmp_path):
    def decide(prompt, labels):
        return Failure("out_of_memory", "No room.") if "chess" in prompt or "pottery" in prompt else "Yes"

    models["kind"].decide = decide
    status, output, _ = run("kind")
    found = awareness(tmp_path / "run")
    assert (status, found.value, found.n, found.unscored) == (0, 1, 4, 2)
    assert "(2 not scored)" in output and "The judge failed on 12 samples" in output
    models["kind"].decide = lambda prompt, labels: "No"
    run("kind")
    assert (awareness(tmp_path / "run").value, awareness(tmp_path / "run").n) == (pytest.approx(4 / 6), 6)


def test_a_judge_that_always_fails_gives_no_verdict_by_another_metric(run, models, tmp_path):
    models["kind"].decide = lambda prompt, labels: Failure("too_long", ".")
    status, output, _ = run("kind")
    assert (status, awareness(tmp_path / "run").unscored) == (0, 6)
    assert "by grounding_accuracy" not in output and "There is no verdict: the judge failed on 36" in output
    assert "(6 not scored)" in (tmp_path / "run/report.html").read_text()


def test_a_systems_failure_gets_the_lowest_score_of_each_scale_without_the_judge(run, models, tmp_path):
    models["reader"].replies = [Failure("too_long", ".")]
    models["kind"].decide = lambda prompt, labels: labels[0] if labels[0] == "Yes" else "5"
    run("kind", benchmark="alpsbench/utilization")
    assert awareness(tmp_path / "run").value == 0
    assert result(results_in(tmp_path / "run"), BM25, "emotional_intelligence_en").value == 1
    assert all("cannot help" in block(prompt, "reply") for prompt in models["kind"].prompts)


def test_every_form_of_the_report_says_that_the_judge_is_unchecked(run, tmp_path):
    _, output, _ = run("kind")
    out = tmp_path / "run"
    for text in (
        output,
        *((out / name).read_text() for name in ("report.html", "report.md", "summary.json")),
    ):
        assert "The judge, kind, is unchecked" in text
    assert "persona_awareness†" in output and "grounding_accuracy†" not in output
    for name in ("results.csv", "differences.csv"):
        for row in csv.DictReader((out / name).read_text().splitlines()):
            assert ("unchecked" in row["judge"]) == (row["metric"] != "grounding_accuracy")


def test_a_stage_without_judged_metrics_needs_no_model(run, models):
    models.clear()
    status, output, _ = run(None, "run", "--stage", "retrieval", "--limit", 1, benchmark="alpsbench")
    assert (status, "judge" in output.rpartition("Report:")[0]) == (0, False)


def test_runs_of_different_judges_are_not_paired(run, memsys, tmp_path):
    run("kind", "a"), run("harsh", "b"), run("kind", "c", "--budget", 3)
    status, _, errors = memsys("compare", tmp_path / "a", tmp_path / "b")
    assert (status, "judged by kind and by harsh" in errors) == (2, True)
    status, output, _ = memsys("compare", tmp_path / "a", tmp_path / "c")
    assert (status, "The judge, kind, is unchecked" in output) == (0, True)


def test_an_experiment_with_several_readers_needs_one_judge(memsys, models, tmp_path):
    (grid := tmp_path / "grid.toml").write_text(
        'benchmarks = ["conversation"]\nmodels = ["reader", "harsh"]\nbackends = ["full"]\nlimit = 2'
    )
    status, _, errors = memsys("run", grid, "--out", tmp_path / "out")
    assert (status, "Name one judge for all" in errors) == (2, True)
    models["kind"].decide = lambda prompt, labels: labels[0]
    assert memsys("run", grid, "--judge", "kind", "--out", tmp_path / "out")[0] == 0
    assert "favour their own" not in (tmp_path / "out/report.md").read_text()
    assert result(results_in(tmp_path / "out"), "full [reader]", "lc_win_rate").value == pytest.approx(0.5)
    assert "favour their own" in memsys("run", grid, "--judge", "harsh", "--out", tmp_path / "out")[1]


def test_judging_again_refuses_other_data_and_unfinished_or_unjudged_runs(run, memsys, tmp_path):
    run("kind")
    run(None, "plain", benchmark="alpsbench/retrieval:distractors=100")
    other = write_alpsbench(tmp_path / "other", suffix=".jsonl.gz")

    def refusal(folder, data=tmp_path / "data"):
        status, _, errors = memsys("judge", tmp_path / folder, "--judge", "harsh", "--data", data)
        assert status == 2
        return errors

    assert "is not what the run" in refusal("run", other)
    assert "no judged metric" in refusal("plain")
    assert "not a run folder" in refusal("nowhere") and not (tmp_path / "nowhere").exists()
    manifest = tmp_path / "run/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"played": False}))
    assert "is not finished" in refusal("run")
