"""On a real local Ray, in processes of their own."""

import json
import subprocess
import sys

from helpers import results_in

PLUGIN = """
import os, pathlib
from memsys.backends.embedding import Embedding

class Mortal(Embedding):
    def __init__(self, context):
        super().__init__(context, "bm25")
    def observe(self, turns):
        pathlib.Path(f"pid-{os.getpid()}").touch()
        try:
            os.remove("die-once")
        except FileNotFoundError:
            return super().observe(turns)
        os.kill(os.getpid(), 9)
"""
# The second run joins the first one's Ray by its address.
DRIVER = """
import json, subprocess, sys, psutil
from memsys import cli

command, sys.argv = sys.argv[1:], [*sys.argv, "--workers", "2", "--out", "spread"]
try:
    cli.main()
except SystemExit as stop:
    assert not stop.code
import ray
address = ray.get_runtime_context().gcs_address
joined = [sys.executable, "-m", "memsys", *command, "--cluster", address, "--out", "joined"]
subprocess.run(joined, check=True)
family = [psutil.Process(), *psutil.Process().children(recursive=True)]
sockets = [socket for process in family if process.is_running() for socket in process.net_connections()]
hosts = {end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}
json.dump([sorted(hosts), [" ".join(p.cmdline()) for p in family[1:]]], open("seen.json", "w"))
"""
COMMAND = ["run", "lifecycle", "--backend", "mortal.py:Mortal", "--stage", "retrieval", "--limit", "8"]


def test_workers_give_the_scores_of_one_process_though_one_is_killed(tmp_path, monkeypatch, memsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mortal.py").write_text(PLUGIN)
    assert memsys(*COMMAND, "--out", "alone")[0] == 0
    (tmp_path / "die-once").touch()
    done = subprocess.run(
        [sys.executable, "-c", DRIVER, *COMMAND], capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr
    assert (
        results_in(tmp_path / "spread") == results_in(tmp_path / "joined") == results_in(tmp_path / "alone")
    )
    assert not (tmp_path / "die-once").exists()
    assert len(list(tmp_path.glob("pid-*"))) >= 5
    hosts, programs = json.loads((tmp_path / "seen.json").read_text())
    assert {host.removeprefix("::ffff:") for host in hosts} <= {"127.0.0.1", "::1"}
    assert not [line for line in programs if "UsageStatsHead" in line]
