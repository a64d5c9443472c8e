import csv
import json
import shutil
from dataclasses import replace

import pytest
from helpers import FAULTY, scripted, write_alpsbench
from synthetic import write_personamem

from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection
from memsys.logs.folder import RunFolder

STALE = f"{FAULTY}:fault=update"
PLAN = Plan("lifecycle", [FAULTY], Selection(limit=8), "generation")


@pytest.fixture
def made(tmp_path):
    def make(name, context=None, **changes):
        run(replace(PLAN, **changes), context or scripted(), tmp_path / name)
        return tmp_path / name

    return make


def differences(folder):
    return {(row["system"], row["other"]): row for row in csv.DictReader((folder / "differences.csv").open())}


def test_runs_are_paired_on_the_samples_that_they_share(memsys, made, tmp_path):
    first, second = made("first"), made("second", backends=[STALE], selection=Selection(limit=6))
    before = {path: path.read_bytes() for path in first.iterdir()}
    status, shown, _ = memsys("compare", first, second, "--out", tmp_path / "both")
    rows = differences(tmp_path / "both")
    assert set(rows) == {(STALE, FAULTY), (FAULTY, "none"), (STALE, "none")}
    row = rows[STALE, FAULTY]
    assert (float(row["value"]), row["n"], row["users"], row["verdict"]) == (
        pytest.approx(-1 / 3),
        "36",
        "6",
        "worse",
    )
    assert (status, f"{FAULTY} is best" in shown, "12 samples of first are not scored" in shown) == (
        0,
        True,
        True,
    )
    assert before == {path: path.read_bytes() for path in first.iterdir()}
    assert (
        memsys("compare", tmp_path / "both")[0]
        == memsys("compare", first, "--out", tmp_path / "both")[0]
        == 0
    )


def test_systems_are_named_by_the_settings_that_differ(memsys, made, tmp_path):
    memsys("compare", made("small", budget=2), made("large", budget=50), "--out", tmp_path / "both")
    small, large = f"{FAULTY} [budget 2]", f"{FAULTY} [budget 50]"
    assert set(differences(tmp_path / "both")) == {(large, small), (small, "none"), (large, "none")}


def test_an_option_at_its_default_is_no_difference(memsys, made, tmp_path):
    memsys("compare", made("a"), made("b", benchmark="lifecycle:filler=0"), "--out", tmp_path / "both")
    assert set(differences(tmp_path / "both")) == {(FAULTY, "none")}


@pytest.mark.parametrize("change", [{"scores": [{"metric": "accuracy", "value": 0.0}]}, {"prompt_tokens": 1}])
def test_the_same_spec_with_other_scores_or_costs_is_named_by_its_run(memsys, made, tmp_path, change):
    before, after = made("before"), made("after")
    log = after / "samples.jsonl"
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    next(row for row in rows if row["system"] == FAULTY).update(change)
    log.write_text("\n".join(map(json.dumps, rows)))
    memsys("compare", before, after, "--out", tmp_path / "both")
    row = differences(tmp_path / "both")[f"{FAULTY} in after", f"{FAULTY} in before"]
    assert row["verdict"] == "not distinguishable"


@pytest.mark.parametrize("old_users", [8, 10])
def test_a_system_that_is_one_row_has_the_newest_runs_times(memsys, made, old_users):
    old, new = made("old", selection=Selection(limit=old_users)), made("new")
    for folder, seconds in ((old, 9.0), (new, 1.0)):
        log = RunFolder(folder).samples
        log.replace(
            [replace(s, recalls=[replace(c, seconds=seconds) for c in s.recalls]) for s in log.read()]
        )
    for runs, seconds in (((old, new), 1.0), ((new, old), 9.0)):
        printed = json.loads(memsys("compare", *runs, "--json")[1])
        [cost] = [row for row in printed["costs"] if row["work"] == "recalling"]
        assert (cost["system"], cost["median_seconds"], cost["p95_seconds"]) == (FAULTY, seconds, seconds)
        assert any("the times of the newest" in note for note in printed["notes"])


def test_too_few_users_and_another_metric(memsys, made):
    folder = made("few", selection=Selection(limit=3), stage="retrieval")
    status, shown, _ = memsys("compare", folder, "--metric", "mrr")
    assert (status, "by mrr: " in shown, ". Too few users to tell: 3" in shown) == (0, True, True)
    assert "Did you mean 'mrr'" in memsys("compare", folder, "--metric", "mr")[2]


@pytest.mark.parametrize(
    "changes",
    [
        {"selection": Selection(limit=8, seed=1)},
        {"selection": Selection(limit=8, split="test")},
        {"benchmark": "lifecycle:filler=1"},
        {"turn_cap": 20},
        {"stage": "update"},
    ],
)
def test_runs_on_different_data_are_refused(memsys, made, tmp_path, changes):
    status, shown, errors = memsys("compare", made("a"), made("b", **changes), "--out", tmp_path / "both")
    assert (status, shown, "different data" in errors) == (2, "", True)
    assert not (tmp_path / "both").exists()


def test_changed_files_and_other_distractors_are_different_data(memsys, made, tmp_path):
    def on(name, benchmark, data, seed=0):
        return made(name, benchmark=benchmark, backends=[], selection=Selection(data, seed=seed), stage=None)

    first = on("a", "personamem", write_personamem(tmp_path / "one"))
    second = on("b", "personamem", write_personamem(tmp_path / "two", correct_answer="(d)"))
    assert "questions_32k.csv differs" in memsys("compare", first, second)[2]
    assert memsys("compare", first, on("c", "personamem", tmp_path / "one", seed=1))[0] == 0
    data = write_alpsbench(tmp_path / "alps")
    pools = [on(f"seed{seed}", "alpsbench/retrieval:distractors=300", data, seed) for seed in (0, 1)]
    assert "different data" in memsys("compare", *pools)[2]


def test_what_is_no_finished_run_is_refused_and_no_run_is_overwritten(memsys, made, tmp_path):
    folder = made("run")
    assert "is not a run folder" in memsys("compare", tmp_path / "missing")[2]
    assert "holds an earlier run" in memsys("compare", folder, "--out", folder)[2]
    shutil.copytree(folder, tmp_path / "cut")
    (tmp_path / "cut" / "summary.json").unlink()
    assert "is not finished" in memsys("compare", folder, tmp_path / "cut")[2]
