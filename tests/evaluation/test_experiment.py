import csv
import json
import re
from pathlib import Path

import pytest
from helpers import FAULTY
from synthetic import write_locomo, write_personamem

from memsys.evaluation.grid import cells, read_grid
from memsys.models.cache import Cache
from memsys.models.engine import GenerateRequest

GRID = f"""
benchmarks = ["personamem", {{ name = "lifecycle", limit = 5, stage = "generation" }}]
backends = ["profile", '{FAULTY.replace("Faulty", "Spy")}']
models = ["one", "two"]
budgets = [5, 500]
seeds = [0, 1]
"""


@pytest.fixture
def experiment(memsys, scripted_cli, tmp_path):
    data = write_locomo(write_personamem(tmp_path / "data"))

    def command(text, *flags):
        (tmp_path / "grid.toml").write_text(text, "utf-8-sig", newline="\r\n")
        return memsys("run", tmp_path / "grid.toml", "--data", data, "--out", tmp_path / "out", *flags)

    return command


def rows(tmp_path, benchmark):
    results = json.loads((tmp_path / "out" / "summary.json").read_text())["results"]
    wanted = (benchmark, "accuracy", "all")
    return {r["system"]: r for r in results if (r["benchmark"], r["metric"], r["group"]) == wanted}


def test_every_axis_is_crossed_and_no_model_call_is_made_twice(experiment, scripted_cli, tmp_path):
    assert experiment(GRID, "--no-cache")[0] == 0
    assert len(list((tmp_path / "out" / "cells").glob("*/summary.json"))) == 16
    results = rows(tmp_path, "personamem")
    profiles = {f"profile [{model}, budget {budget}]" for model in ("one", "two") for budget in (5, 500)}
    assert {name for name in results if "Spy" not in name} == {
        *profiles,
        *("none [one]", "none [two]", "longest", "length_rule"),
    }
    spy = {name.rpartition(":")[2]: row["value"] for name, row in results.items()}
    assert spy["Spy [one, budget 5]"] < spy["Spy [one, budget 500]"] == 1
    for engine in scripted_cli.values():
        requests = [request for batch in engine.batches for request in batch]
        assert any(isinstance(request, GenerateRequest) for request in requests)
        assert len(requests) == len(set(map(repr, requests)))
    assert Cache.open().size() == 0
    pairs = list(csv.DictReader((tmp_path / "out" / "differences.csv").open()))
    # Seeds give lifecycle new users, and PersonaMem the same ones again.
    assert {(row["benchmark"], row["users"]) for row in pairs} == {("personamem", "6"), ("lifecycle", "10")}
    assert all("[one," in row["system"] for row in pairs if row["other"] == "none [one]")


def test_a_longer_grid_reuses_finished_cells_and_a_flag_replaces_a_setting(
    experiment, scripted_cli, tmp_path
):
    text = 'Benchmark = "personamem"\nbackend = "profile"\nmodel = "one"\nbudget = 5\nlimit = 1'
    experiment(text, "--limit", 4, "--no-cache")
    assert rows(tmp_path, "personamem")["profile"]["n"] == 4
    scripted_cli["one"].batches.clear()
    experiment(text.replace('"one"', '["one", "two"]'), "--limit", 4, "--no-cache")
    assert (bool(scripted_cli["one"].batches), bool(scripted_cli["two"].batches)) == (False, True)
    assert {"profile [one]", "profile [two]"} < set(rows(tmp_path, "personamem"))


def test_entries_of_one_benchmark_get_tables_of_their_own(experiment, tmp_path):
    entries = "['lifecycle:filler=1', { name = 'lifecycle', split = 'test' }]"
    experiment(f"benchmarks = {entries}\nbackends = '{FAULTY}'\nlimit = 1\nseeds = [1, -1]")
    assert rows(tmp_path, "lifecycle:filler=1")[FAULTY]["n"] == 12
    assert rows(tmp_path, "lifecycle (split test)")[FAULTY]["n"] == 12


def test_a_backend_is_no_rival_of_itself_at_a_stage_that_has_no_budget(experiment, memsys, tmp_path):
    text = f"benchmarks = 'lifecycle'\nbackends = '{FAULTY}'\nlimit = 6\nbudgets = [2, 50]\nseeds = [0, 1]"
    shown = experiment(text)[1]
    assert f"retrieval, by recall@1: {FAULTY} [budget 2] beats its controls" in shown
    assert memsys("compare", tmp_path / "out", next((tmp_path / "out" / "cells").iterdir()))[0] == 0


def test_each_budget_can_be_diagnosed(experiment, tmp_path):
    experiment(
        f"benchmarks = 'lifecycle'\nbackends = '{FAULTY}'\nbudgets = [2, 50]\nlimit = 2\ndiagnose = true"
    )
    losses = csv.DictReader((tmp_path / "out" / "diagnosis.csv").open())
    assert {row["system"] for row in losses if float(row["loss"])} == {f"{FAULTY} [budget 2]"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("benchmarks = [", "not valid TOML"),
        ("benchmarks = " + "[" * 5000, "not valid TOML"),
        ("budgets = [1]", "benchmarks: Field required"),
        ("benchmarks = []", "at least 1 item"),
        ("benchmarks = 'lifecycle'\nbugets = [1]", "Did you mean 'budgets'"),
        ("benchmarks = 'lifecycle'\nbudgets = [64, 0]", "budgets.1"),
        ("benchmarks = 'lifecycle'\nseed = 1\nseeds = [2]", "sets 'seeds' twice"),
        ("benchmarks = [{ name = 'lifecycle', limt = 2 }]", "limt"),
        ("benchmarks = ['lifecycle', 'locmo']", "Did you mean 'locomo'"),
        (f"benchmarks = 'lifecycle'\nseeds = {list(range(1001))}", "The limit is 1,000"),
    ],
    ids=range(10),
)
def test_a_mistake_anywhere_is_reported_before_anything_runs(experiment, tmp_path, text, message):
    status, _, errors = experiment(text)
    assert (status, message in errors) == (2, True), errors
    assert not (tmp_path / "out").exists()


def test_an_experiment_and_a_run_do_not_overwrite_each_other(experiment, memsys, tmp_path):
    plain = ("run", "lifecycle", "--backend", "oracle", "--limit", 1, "--stage", "update", "--out")
    text = "benchmarks = 'lifecycle'\nbackends = 'oracle'\nlimit = 1"
    memsys(*plain, tmp_path / "plain")
    assert "holds an earlier run" in experiment(text, "--out", tmp_path / "plain")[2]
    experiment(text)
    assert "holds an earlier experiment" in memsys(*plain, tmp_path / "out")[2]


def test_the_experiment_in_the_manual_is_valid(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "comparing.md").read_text()
    (tmp_path / "grid.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert len(cells(read_grid(tmp_path / "grid.toml", {}), None)) == 16
