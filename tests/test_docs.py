"""Runs the manual's examples as they are written, on synthetic data and with stand-ins for the models."""

import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from exports import chatgpt, write_zip
from helpers import ScriptedEngine, write_alpsbench, write_jsonl
from speeds.standins import random_vectors
from synthetic import write_locomo, write_longmemeval, write_personamem
from synthetic_prefeval import write_prefeval

from memsys import Store, cli
from memsys.models import defaults
from memsys.models.encoders import Embedder, PairScorer
from memsys.models.hub import ModelFiles, locate
from memsys.models.runtime import Runtime

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# They need a server, Ray, a real model or a download. Their flags are checked here, and other tests run them.
ELSEWHERE = re.compile(
    r"http://|--workers|--cluster|memsys (train|label|download)|runs/tuned|mt_bench|--check"
)
REPLY = json.dumps(
    {"memories": [[2, "Keeps bees"]], "profile": [], "question": "What do I keep?", "answer": "bees"}
    | {"personality": "Calm", "style": "Brief"}
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").replace(" && ", "\n").splitlines()
    return [line for line in lines if line.startswith("memsys ")]


def check_flags(line):
    """Raises on an unknown command or flag, and on a value of the wrong type."""
    command, (_, *words) = typer.main.get_command(cli.app), shlex.split(line, comments=True)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    command.make_context(command.name, words)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("memsys.models.pool.OnDemandEngine", engine)
    monkeypatch.setattr(Runtime, "files", model_files)
    monkeypatch.setattr(Embedder, "_encode", random_vectors)
    monkeypatch.setattr(PairScorer, "_encode", pair_scores)
    monkeypatch.setattr("sys.stdin", io.StringIO("Hello.\n"))
    monkeypatch.setenv("MEMSYS_DATA", "DIR")
    write_alpsbench(tmp_path / "DIR/alpsbench")
    write_personamem(tmp_path / "DIR/personamem")
    write_locomo(tmp_path / "DIR/locomo")
    write_longmemeval(tmp_path / "DIR/longmemeval")
    write_prefeval(tmp_path / "DIR/prefeval")
    write_jsonl(tmp_path / "hypotheses.jsonl", [{"question_id": "leak0", "hypothesis": "Crimson."}])
    (tmp_path / "DIR/llmbar").mkdir()
    pair = {"input": "Greet me.", "output_1": "Hello.", "output_2": "Go away.", "label": 1}
    (tmp_path / "DIR/llmbar/natural.json").write_text(json.dumps([pair]))
    shutil.copytree(ROOT / "examples", "examples")
    write_zip(tmp_path / "chatgpt-export.zip", {"conversations.json": [chatgpt()]})
    write_jsonl(tmp_path / "task1.jsonl", [{"benchmark_id": "LEAK_0", "memory_items": []}])
    write_jsonl(tmp_path / "task3_d100.jsonl", [{"benchmark_id": "LEAK_0", "selected_memory_id": "m9"}])
    write_jsonl(tmp_path / "answers.jsonl", [{"question_id": "locomo_0_qa0", "prediction": "rowing"}])
    (tmp_path / "answers.csv").write_text("question_id,prediction\nq0-6,(b)\n")
    (tmp_path / "mine.py").write_text("from memsys.extractors.rules import RuleExtractor as Extractor\n")
    return tmp_path


def pair_scores(scorer, pairs):
    return [[0.0] if scorer.name == defaults.RERANKER else [0.0, 0.0, 1.0]] * len(pairs)


def engine(name, runtime):
    made = ScriptedEngine(REPLY)
    made.identity = lambda adapter: name
    return made


def model_files(runtime, name):
    return locate(name) if name.startswith("cross-encoder/") else ModelFiles(name, Path(), name)


def assert_nothing_failed(desk):
    """A run ends with status 0 also where its samples have failed."""
    for log in desk.rglob("samples.jsonl"):
        for sample in map(json.loads, log.read_text().splitlines()):
            causes = [sample.get(key) for key in ("failure", "failed_calls", "judge_failures")]
            assert not any(causes), f"{log}: {sample['system']}: {causes}"


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_run_in_order(page, desk, memsys):
    text = page.read_text().replace("\\\n", " ")
    measured = "".join(re.findall(r"<!-- \{\{.*?<!-- end -->", text, re.DOTALL))  # These take hours.
    for line in commands(page):
        check_flags(line)
        if page.name != "results.md" and line not in measured and not ELSEWHERE.search(line):
            if " ID " in line:
                with Store("me.db") as store:
                    line = line.replace(" ID ", f" {store.memories('me')[0].id} ")
            status, _, errors = memsys(*shlex.split(line, comments=True)[1:])
            assert status == 0, f"{line}\n{errors}"
            assert_nothing_failed(desk)


def test_the_python_examples_run(desk, capsys):
    for code in (code for page in PAGES for code in blocks(page, "python")):
        exec(code, {})
    assert "I keep bees." in capsys.readouterr().out
    assert_nothing_failed(desk)


@pytest.mark.parametrize(
    ("page", "language", "file", "benchmark"),
    [
        ("own-data", "json", "mine.jsonl", "mine.jsonl"),
        ("conversation", "json", "talks.jsonl", "conversation:file=talks.jsonl"),
        ("comparing", "toml", "grid.toml", "grid.toml --limit 1 --seed 0 --budget 256"),
    ],
)
def test_an_example_file_runs(page, language, file, benchmark, desk, memsys):
    [text] = blocks(ROOT / f"docs/{page}.md", language)
    (desk / file).write_text(text)
    assert memsys("run", *benchmark.split(), "--out", "run")[0] == 0
    assert_nothing_failed(desk)


def test_the_full_comparison_runs(desk, memsys):
    assert memsys("run", "examples/full-comparison.toml", "--limit", 2, "--out", "run")[0] == 0
    assert_nothing_failed(desk)


def test_the_tables_are_those_of_the_kept_figures():
    subprocess.run([sys.executable, ROOT / "scripts/results", "--check"], check=True)


def test_every_help_has_an_example_with_flags_that_exist():
    pending = [typer.main.get_command(cli.app)]
    for command in pending:
        pending += getattr(command, "commands", {}).values()
        assert command.epilog.startswith("Example: memsys "), command.name
        check_flags(command.epilog.removeprefix("Example: "))
    assert len(pending) > 20


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}
