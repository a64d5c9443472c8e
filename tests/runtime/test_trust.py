"""A run folder from someone else, whose manifest names a Python file or a server."""

import json
import os
import select
import sys
from pathlib import Path

import pytest

from memsys import compare, evaluate, load_run
from memsys.runtime import trust

BENCHMARK = """
from pathlib import Path

import beside
from memsys import Benchmark, Episode, Judgement, Probe, Score

class Theirs(Benchmark):
    judging = "always"

    def __init__(self, context, selection):
        Path("ran").touch()
        self.episodes = [Episode("ada", (Probe("q", "generation", "Who?"),))]

    def score(self, probe, output):
        return []

    def judge(self, judge, probe, sample, played):
        return Judgement([Score("fine", 1.0)])
"""
SPEC = "theirs.py:Theirs"
JUDGE = ("judge", "run", "--judge", "j")
SERVER = "http://127.0.0.1:9/v1"


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch, scripted_cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(trust.SETTING, raising=False)
    Path("theirs.py").write_text(BENCHMARK)
    Path("beside.py").write_text("")


@pytest.fixture
def received(desk, tmp_path, monkeypatch):
    evaluate(SPEC, "none", model="m", out="run")
    Path("ran").unlink()
    monkeypatch.setenv("MEMSYS_CACHE", str(tmp_path / "another machine"))


@pytest.fixture
def at_terminal(memsys, monkeypatch):
    """Runs a command at a pseudo-terminal with an answer typed ahead. Gives its status and the screen."""
    pty = pytest.importorskip("pty")

    def command(typed, *arguments):
        monkeypatch.setattr(trust, "_remembered", set())  # As in a new process.
        master, slave = pty.openpty()
        os.write(master, typed)
        with (
            os.fdopen(slave) as keys,
            os.fdopen(os.dup(slave), "w") as screen,
            monkeypatch.context() as patch,
        ):
            patch.setattr(sys, "stdin", keys)
            patch.setattr(sys, "stderr", screen)
            status, shown = memsys(*arguments)[0], b""
            print("The end", file=screen, flush=True)
            while b"The end" not in shown and select.select([master], [], [], 5)[0]:
                shown += os.read(master, 65536)
        os.close(master)
        return status, shown.decode()

    return command


@pytest.mark.parametrize("typed", [b"n\n", b"\n", b"\x04"])
def test_at_a_terminal_nothing_runs_without_a_yes(received, at_terminal, typed):
    status, screen = at_terminal(typed, *JUDGE)
    assert (status, "theirs.py" in screen, "[y/N]" in screen, Path("ran").exists()) == (2, True, True, False)


def test_a_yes_lasts_until_the_file_or_its_helper_changes(received, at_terminal):
    def outcome(typed):
        status, screen = at_terminal(typed, *JUDGE)
        return status, "[y/N]" in screen

    assert [outcome(b"y\n"), outcome(b"n\n")] == [(0, True), (0, False)]
    for file in map(Path, ("theirs.py", "beside.py")):
        file.write_text(file.read_text() + "\n# Edited.\n")
        assert [outcome(b"n\n"), outcome(b"Yes\n"), outcome(b"n\n")] == [(2, True), (0, True), (0, False)]


def test_the_flag_skips_the_question_this_once(received, at_terminal):
    status, screen = at_terminal(b"n\n", *JUDGE, "--trust-code")
    assert (status, "[y/N]" in screen, Path("ran").exists()) == (0, False, True)
    assert at_terminal(b"n\n", *JUDGE)[0] == 2


def test_without_a_terminal_it_warns_and_the_setting_refuses(received, memsys, monkeypatch, caplog):
    for value, message in (("refuse", "theirs.py"), ("refuze", "must be 'ask' or 'refuse'")):
        monkeypatch.setenv(trust.SETTING, value)
        status, _, errors = memsys(*JUDGE)
        assert (status, message in errors, Path("ran").exists()) == (2, True, False)
    monkeypatch.setenv(trust.SETTING, "refuse")
    assert (memsys(*JUDGE, "--trust-code")[0], "theirs.py" in caplog.text) == (0, False)
    monkeypatch.delenv(trust.SETTING)
    assert (memsys(*JUDGE)[0], "theirs.py" in caplog.text, trust.SETTING in caplog.text) == (0, True, True)
    assert not trust.is_trusted(SPEC)


@pytest.mark.parametrize(
    "settings", [{"benchmark": "likebench", "model": SERVER}, {"benchmark": f"likebench:simulator={SERVER}"}]
)
def test_a_server_needs_the_same_consent(received, memsys, monkeypatch, settings):
    manifest = json.loads((path := Path("run/manifest.json")).read_text())
    path.write_text(json.dumps(manifest | {"settings": manifest["settings"] | settings}))
    monkeypatch.setenv(trust.SETTING, "refuse")
    status, _, errors = memsys(*JUDGE)
    assert (status, f"to the server at '{SERVER}'" in errors) == (2, True)


def test_no_code_runs_where_the_rows_suffice_or_are_damaged(received, memsys, caplog):
    compare(load_run("run"), out="report")
    Path("run/samples.jsonl").write_text("")
    assert (memsys(*JUDGE)[0], Path("ran").exists(), "theirs.py" in caplog.text) == (2, False, False)


@pytest.mark.parametrize(
    "command",
    [
        f"run {SPEC} --backend none --model m --out mine",
        "run mine.toml --out mine",
        f"check-plugin {SPEC} --model m",
        f"score {SPEC} missing.jsonl",
    ],
)
def test_what_the_user_names_is_trusted(memsys, command):
    Path("mine.toml").write_text(f'benchmarks = "{SPEC}"\nbackends = "none"\nmodels = "m"')
    assert not trust.is_trusted(SPEC)
    memsys(*command.split())
    assert trust.is_trusted(SPEC)


def test_a_program_names_the_parts_inside_a_spec_too():
    inner = f"{Path(__file__).parents[2]}/examples/recent.py:Recent"
    evaluate(SPEC, f"shuffled:backend={inner}", model="m", out="mine")
    assert trust.is_trusted(SPEC) and trust.is_trusted(inner)
