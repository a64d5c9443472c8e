import itertools
import json
from dataclasses import replace

import pytest
from helpers import ScriptedEngine, context_for, result, scripted, values, write_alpsbench
from synthetic import write_personamem

from memsys import Failure, InputError
from memsys.analysis.statistics import summarize
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection

KEYWORD = "embedding:retriever=bm25"
PLAN = Plan("lifecycle", [KEYWORD, "profile"], Selection(limit=3))
FLAKY = """
from memsys import Memory
from memsys.backends.embedding import Embedding

class Flaky(Embedding):
    made = closed = 0
    def __init__(self, context, fault):
        super().__init__(context, "bm25")
        self.fault = fault if Flaky.made % 10 < 3 else None
        Flaky.made += 1
    def observe(self, turns):
        if self.fault == "observe":
            raise ValueError("<script>[red]\\x1b[2J")
        super().observe(turns)
    def memories(self):
        return {"strings": ["text"], "fields": [Memory(1, None)]}.get(self.fault) or super().memories()
    def close(self):
        Flaky.closed += 1

class NoLoad:
    def __init__(self, context): ...
    def observe(self, turns): ...
    def memories(self): return []
    def recall(self, query, budget): return []
"""


@pytest.fixture
def plugin(tmp_path):
    (path := tmp_path / "flaky.py").write_text(FLAKY)
    return path


def test_a_run_folder_has_the_contracts_files_and_fields(tmp_path):
    run(PLAN, scripted(), tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["format"] == 1
    fields = ["benchmark", "system", "metric", "group", "value", "low", "high", "n", "unscored", "stage"]
    assert all(list(row) == fields for row in summary["results"])
    assert {row["system"] for row in summary["results"]} == {KEYWORD, "profile", "none"}
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["format"], manifest["settings"]["seed"], manifest["settings"]["device"]) == (1, 0, "cpu")
    assert manifest["versions"]["torch"] and manifest["data"]["lifecycle/dev/seed-0"]
    samples = [json.loads(line) for line in (tmp_path / "samples.jsonl").read_text().splitlines()]
    assert all(
        {"prompt_tokens", "completion_tokens", "seconds", "failure"} <= set(sample) for sample in samples
    )
    assert all(s["completion_tokens"] for s in samples if (s["system"], s["stage"]) == ("profile", "update"))
    assert "fact_f1" in (tmp_path / "report.html").read_text()


def test_users_share_batches(tmp_path):
    context = scripted()
    run(replace(PLAN, stage="update"), context, tmp_path)
    assert [len(batch) for batch in context.model.engine.batches] == [3, 3, 3, 3]


def test_the_retrieval_stage_needs_no_language_model(tmp_path):
    finished = run(replace(PLAN, stage="retrieval"), context_for("./no-such-model"), tmp_path)
    assert {sample.stage for sample in finished.samples} == {"retrieval"}
    assert finished.manifest.notes[-1].startswith("n/a: profile is not run on lifecycle (retrieval)")


def test_a_log_cut_at_any_point_resumes_to_the_same_result(tmp_path):
    run(PLAN, scripted(), tmp_path)
    log, summary = (tmp_path / "samples.jsonl").read_bytes(), (tmp_path / "summary.json").read_text()
    for cut in (0, 5, log.index(b"\n"), log.index(b"\n") + 1, len(log) // 2, len(log) - 1):
        (tmp_path / "samples.jsonl").write_bytes(log[:cut])
        (tmp_path / "summary.json").unlink()
        run(PLAN, scripted(), tmp_path)
        resumed = (tmp_path / "samples.jsonl").read_bytes()
        assert resumed.startswith(log[: log.rfind(b"\n", 0, cut) + 1])
        assert resumed.count(b"\n") == log.count(b"\n")
        assert (tmp_path / "summary.json").read_text() == summary


def test_a_finished_run_computes_nothing_again(tmp_path):
    first = run(PLAN, scripted(), tmp_path)
    context = scripted()
    assert run(PLAN, context, tmp_path).samples == first.samples
    assert context.model.engine.batches == []


def test_other_settings_are_refused_by_name_and_change_nothing(tmp_path):
    run(PLAN, scripted(), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    with pytest.raises(InputError, match="setting budget was 512, now 9"):
        run(replace(PLAN, budget=9), scripted(), tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.glob("*.*")}


def test_changed_data_is_refused_and_moved_data_is_not(tmp_path):
    def attempt(data):
        run(Plan("alpsbench/retrieval:distractors=100", [], Selection(data)), scripted(), tmp_path / "run")

    attempt(write_alpsbench(tmp_path / "here"))
    attempt(write_alpsbench(tmp_path / "there"))
    with pytest.raises(InputError, match="data of alpsbench/dev/task3/d100/model_input has changed"):
        attempt(write_alpsbench(tmp_path / "other", release="v4"))


def test_a_changed_model_is_refused(tmp_path):
    (model := tmp_path / "model").mkdir()
    (model / "config.json").write_text("{}")
    context = scripted()
    context.runtime.files(str(model))
    run(PLAN, context, tmp_path / "run")
    (model / "config.json").write_text("{ }")
    with pytest.raises(InputError, match=r"revision of .*model was"):
        run(PLAN, scripted(), tmp_path / "run")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("thesis.txt", "mine", "holds files but no run"),
        ("manifest.json", '{"format": 2}', "needs a newer memsys"),
        ("manifest.json", "{", "is damaged"),
    ],
)
def test_a_folder_that_is_not_this_runs_is_left_alone(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        run(PLAN, scripted(), tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.glob("[!.]*")] == [(name, content)]


def test_a_misspelt_model_does_not_block_the_corrected_command(tmp_path):
    with pytest.raises(InputError, match="No such model folder"):
        run(PLAN, context_for("./no-such-model"), tmp_path)
    assert run(PLAN, scripted(), tmp_path).samples


@pytest.mark.parametrize(
    ("fault", "cause"), [("observe", "ValueError"), ("strings", "bad_output"), ("fields", "bad_output")]
)
def test_three_failures_in_ten_count_as_wrong_and_are_shown(tmp_path, plugin, memsys, fault, cause):
    spec = f"{plugin}:Flaky:fault={fault}"
    out = tmp_path / "run"
    status, shown, _ = memsys(
        "run", "lifecycle", "--backend", spec, "--stage", "extraction", "--limit", 10, "--out", out
    )
    rows = json.loads((out / "summary.json").read_text())["results"]
    [row] = [row for row in rows if (row["system"], row["metric"]) == (spec, "fact_recall")]
    assert (status, row["value"], row["n"], row["unscored"]) == (0, 0.7, 10, 0)
    assert f"3 samples failed like this: {cause}" in shown
    if fault == "observe":
        assert r"<script>[red]\x1b[2J" in shown
        assert "&lt;script&gt;" in (out / "report.html").read_text()
        assert "<script>" not in (out / "report.html").read_text()


def test_every_backend_is_closed(tmp_path, plugin):
    context = scripted()
    spec = f"{plugin}:Flaky:fault=observe"
    run(replace(PLAN, backends=[spec]), context, tmp_path / "run")
    flaky = type(context.build("backend", spec))
    assert flaky.closed == flaky.made - 1 >= 3


def test_a_backend_that_cannot_load_is_not_applicable_rather_than_zero(tmp_path, plugin):
    plan = Plan("alpsbench", [f"{plugin}:NoLoad"], Selection(write_alpsbench(tmp_path / "data"), limit=1))
    samples = run(plan, scripted(), tmp_path / "run").samples
    assert {sample.stage for sample in samples if "NoLoad" in sample.system} == {"extraction", "generation"}


def test_a_reader_that_cannot_fit_the_prompt_is_a_failure_that_names_the_setting(tmp_path):
    engine = ScriptedEngine()
    engine.score = lambda requests: [Failure("too_long", "Too long.")] * len(requests)
    samples = run(
        Plan("lifecycle", ["oracle"], Selection(limit=2), "generation"), context_for(engine), tmp_path
    ).samples
    assert all("Lower --budget" in sample.failure for sample in samples)
    assert result(summarize(samples), "oracle", "accuracy").value == 0


def test_a_turn_cap_is_applied_and_stated(tmp_path):
    finished = run(replace(PLAN, backends=[KEYWORD], stage="extraction", turn_cap=5), scripted(), tmp_path)
    assert max(len(memory.value) for sample in finished.samples for memory in sample.memories) == 5
    assert "Every turn was cut to its first 5 characters." in finished.manifest.notes


def test_a_backend_whose_every_call_fails_earns_nothing_for_what_it_was_loaded_with(tmp_path):
    plan = Plan("alpsbench/update", ["profile", "structured"], Selection(write_alpsbench(tmp_path / "data")))
    samples = run(plan, scripted(Failure("out_of_memory", "No room.")), tmp_path / "run").samples
    for system in plan.backends:
        assert result(summarize(samples), system, "paper_score").value == 0
        assert all("part_tokens" in sample.failure for sample in samples if sample.system == system)


def test_a_late_error_keeps_the_finished_samples(tmp_path, monkeypatch):
    monkeypatch.setattr("memsys.runtime.usage.clock", itertools.count(step=10).__next__)
    with pytest.raises(InputError):
        run(replace(PLAN, backends=["oracle", "profile"], stage="update"), context_for("./gone"), tmp_path)
    assert '"oracle"' in (tmp_path / "samples.jsonl").read_text()


def test_naming_the_default_split_is_the_same_run(tmp_path):
    first = run(PLAN, scripted(), tmp_path)
    assert run(replace(PLAN, selection=Selection(split="dev", limit=3)), scripted(), tmp_path) == first


def test_the_log_has_each_stored_memory_once_and_says_when_it_went(tmp_path):
    data = write_personamem(tmp_path / "data")
    plan = Plan("personamem:personas=1", [KEYWORD, "profile"], Selection(data))
    context = scripted(
        *[json.dumps({"profile": [line]}) for line in ["Tester", "Hello again", "Only sailing"]]
    )
    samples = run(plan, context, tmp_path / "run").samples
    assert [len(sample.stored) for sample in samples if sample.system == KEYWORD] == [3, 1]
    first, second = (sample for sample in samples if sample.system == "profile")
    assert (values(second.stored), second.dropped) == (["Only sailing"], [first.stored[0].id])
