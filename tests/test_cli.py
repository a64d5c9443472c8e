import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import TINY_MODEL, item, write_alpsbench, write_jsonl

from memsys import api
from memsys.cli.faults import explained
from memsys.runtime.bridge import Interrupted


def test_help_imports_no_torch():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "memsys", "--help"], capture_output=True, text=True
    )
    assert (shown.returncode, "demo" in shown.stdout) == (0, True)
    assert not re.search(r"\| +(torch|transformers)$", shown.stderr, re.MULTILINE)


def test_list_names_everything_with_its_options(memsys):
    status, shown, _ = memsys("list")
    assert status == 0
    assert all(name in shown for name in ("alpsbench/update", "profile", "oracle", "rerank", "max_lines=12"))
    assert ("url (required)" in shown, "alpsbench_task4  " in shown) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run lifecycel", "Did you mean 'lifecycle'"),
        ("run alpsbench/retreival", "Did you mean 'alpsbench/retrieval'"),
        ("run lifecycle --backend profil", "Did you mean 'profile'"),
        ("run lifecycle --split dve", "Did you mean 'dev'"),
        ("run lifecycle --dtype float23", "Did you mean 'float32'"),
        ("run lifecycle --model ./nothing", "No such model folder"),
        ("run lifecycle --model empty", "holds no model"),
        ("run alpsbench --data missing", "No such data folder"),
        ("run alpsbench --data empty", "No AlpsBench data in empty"),
        ("run alpsbench --data data --split deb", "Did you mean 'dev'"),
        ("run alpsbench/update", "pass the folder as --data"),
        ("run alpsbench/update --data data --stage retrieval", "nothing to score"),
        ("score alpsbench/update missing.jsonl --data data", "No such predictions file"),
        ("score alpsbench missing.jsonl --data data", "Name one of"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(memsys, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_alpsbench(tmp_path / "data")
    (tmp_path / "empty").mkdir()
    status, shown, errors = memsys(
        *arguments.split(), *(["--out", "run"] if arguments.startswith("run") else [])
    )
    assert (status, shown, errors.count("memsys: ")) == (2, "", 1)
    assert message in errors
    assert not (tmp_path / "run" / "manifest.json").exists()


def test_score_prints_the_files_results_as_json(memsys, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSYS_DATA", str(write_alpsbench(tmp_path / "data")))
    row = {
        "benchmark_id": "LEAK_0",
        "memory_items": [item("p", "Loves origami", "Preferences/Entertainment")],
    }
    status, shown, _ = memsys(
        "score", "alpsbench/extraction", write_jsonl(tmp_path / "p.jsonl", [row]), "--json"
    )
    assert status == 0
    assert [
        (r["system"], r["metric"], r["value"], r["n"], r["unscored"]) for r in json.loads(shown)["results"]
    ] == [
        ("p.jsonl", metric, pytest.approx(value), 1, 5)
        for metric, value in (("faithful_f1", 1), ("semantic_f1", 1), ("paper_score", 100), ("exact_f1", 1))
    ]


def test_the_demo_runs_its_backends_and_controls_on_a_real_model(memsys, tmp_path, monkeypatch):
    whole = api.evaluate

    def smaller(*arguments, **settings):
        return whole(*arguments, **settings | {"limit": 2, "stage": "extraction"})

    monkeypatch.setattr(api, "evaluate", smaller)
    status, shown, said = memsys("demo", "--out", tmp_path)
    rows = json.loads((tmp_path / "summary.json").read_text())["results"]
    recall = {row["system"]: row["value"] for row in rows if row["metric"] == "fact_recall"}
    assert (
        status,
        "synthetic" in shown,
    ) == (0, True)
    assert min(recall[name] for name in ("structured", "embedding", "profile", "oracle")) > recall["none"]
    assert "shuffled" in recall
    assert re.search(rf"^On (cpu|cuda|mps): .+ Models: {TINY_MODEL}, .*MiniLM", said, re.MULTILINE)
    assert len(json.loads((tmp_path / "manifest.json").read_text())["models"][TINY_MODEL]) == 40


def test_the_example_backend_runs_as_the_manual_says(memsys, tmp_path):
    spec = f"{Path(__file__).parents[1]}/examples/recent.py:Recent:keep=5"
    status, _, _ = memsys(
        "run", "lifecycle", "--backend", spec, "--stage", "retrieval", "--out", tmp_path / "run"
    )
    rows = json.loads((tmp_path / "run" / "summary.json").read_text())["results"]
    assert status == 0
    assert all(0 < row["value"] < 1 for row in rows if row["system"] == spec)


def test_the_version_is_that_of_the_package(memsys):
    wanted = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]["version"]
    assert memsys("--version")[:2] == (0, f"memsys {wanted}\n")


BROKEN = """import json
class Broken:
    def __init__(self, context): pass
    def observe(self, turns): self.parse(turns[0].text)
    def parse(self, text): json.loads(text)
    def memories(self): return []
    def recall(self, query, budget): return []
"""


def test_a_plug_ins_error_names_its_line_and_no_unused_model_is_announced(memsys, tmp_path):
    (tmp_path / "bad.py").write_text(BROKEN)
    spec, place = f"{tmp_path}/bad.py:Broken", "(bad.py, line 5, in parse)"
    run = ["run", "lifecycle", "--stage", "retrieval", "--limit", 1, "--out", tmp_path / "run"]
    status, _, errors = memsys(*run, "--backend", spec)
    assert (status, place in errors, "Models: none." in errors) == (1, True, True)
    assert place in " ".join(memsys("check-plugin", spec)[1].split())
    _, _, errors = memsys(*run, "--backend", Path(__file__).parents[1] / "examples/recent.py:Recent")
    assert ("bad.py is no longer used" in errors, "recent.py is new" in errors) == (True, True)


def test_help_lists_the_first_commands_first_and_whole(memsys):
    commands = memsys("--help")[1].partition("Commands:")[2]
    assert (commands.split()[0], "..." in commands) == ("demo", False)


def test_an_interrupt_that_lands_in_a_finalizer_prints_nothing(monkeypatch):
    class Finalized:
        def __init__(self, error):
            self.error = error

        def __del__(self):
            raise self.error

    printed = []
    monkeypatch.setattr(sys, "unraisablehook", lambda lost: printed.append(lost.exc_type))
    with explained():
        Finalized(Interrupted), Finalized(KeyError)
    assert printed == [KeyError]
