"""With real processes, signals and write errors."""

import json
import resource
import signal
import subprocess
import sys
import time

import pytest

PLUGIN = """
import pathlib, time
import gate_helper
from memsys.backends.embedding import Embedding

class Gated(Embedding):
    made = 0
    def __init__(self, context):
        super().__init__(context, "bm25")
        Gated.made += 1
        if Gated.made == 6 and pathlib.Path("hold").exists():
            pathlib.Path("held").touch()
            time.sleep(120)
"""
COMMAND = [sys.executable, "-m", "memsys", "run", "lifecycle", "--backend", "gated.py:Gated"]
COMMAND += ["--stage", "retrieval", "--limit", "8", "--out", "run"]
SAMPLES = 8 * 6 * 2


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gated.py").write_text(PLUGIN)
    (tmp_path / "gate_helper.py").write_text("")


def attempt(**settings):
    return subprocess.run(COMMAND, capture_output=True, text=True, timeout=100, **settings)


@pytest.fixture
def held(tmp_path):
    """A run that has logged some samples and hangs."""
    (tmp_path / "hold").touch()
    # A shell's background jobs, such as a test run, inherit an ignored SIGINT.
    with subprocess.Popen(
        COMMAND,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "held").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        (tmp_path / "hold").unlink()
        yield process
        process.kill()


def assert_resumes(log):
    kept = log.read_bytes().rpartition(b"\n")[0]
    assert 0 < kept.count(b"\n") < SAMPLES - 1
    assert attempt().returncode == 0
    assert log.read_bytes().startswith(kept)
    rows = [json.loads(line) for line in log.read_bytes().splitlines()]
    assert len({(row["system"], row["id"]) for row in rows}) == len(rows) == SAMPLES


def test_a_second_run_is_refused_and_a_killed_one_resumes(held, tmp_path):
    second = attempt()
    assert (second.returncode, "Another run is writing" in second.stderr) == (2, True)
    held.kill()
    held.wait()
    assert_resumes(tmp_path / "run/samples.jsonl")


def test_ctrl_c_says_how_to_resume_and_changed_plugin_code_is_refused(held, tmp_path):
    held.send_signal(signal.SIGINT)
    errors = held.communicate()[1]
    assert (held.returncode, "resumes the run" in errors, "Traceback" in errors) == (1, True, False)
    (tmp_path / "gated.py").write_text(PLUGIN + "# edited")
    (tmp_path / "gate_helper.py").write_text("# edited")
    refused = attempt()
    assert refused.returncode == 2
    assert all(f"the code of {name} has changed" in refused.stderr for name in ("gated.py", "gate_helper.py"))
    (tmp_path / "gated.py").write_text(PLUGIN)
    (tmp_path / "gate_helper.py").write_text("")
    assert_resumes(tmp_path / "run/samples.jsonl")


def test_a_run_resumes_after_running_out_of_room(tmp_path):
    cramped = attempt(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)))
    assert (cramped.returncode, "Make room" in cramped.stderr, "Traceback" in cramped.stderr) == (
        1,
        True,
        False,
    )
    assert_resumes(tmp_path / "run/samples.jsonl")
