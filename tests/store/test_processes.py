"""With real processes. MEMSYS_KILLS sets how many writers are killed."""

import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from memsys import Store

PARTS = """
from memsys import Change, Memory

class Verbatim:
    def __init__(self, context): ...
    def extract(self, turns):
        return [Memory.from_turn(turn, turn.text) for turn in turns]
    def decide(self, memory, current):
        return Change("add", Memory(memory.id, memory.value, label=str(len(current))))
"""
WRITER = """
import sys
from memsys import Store, Turn

path, backend, name, count = sys.argv[1:]
store = Store(path, backend)
store.memories("ann")
print("ready", flush=True)
sys.stdin.readline()
for number in range(int(count)):
    key = f"{name}-{number}"
    store.observe("ann", [Turn(f"{key}/{half}", "user", f"{key}/{half}") for half in "ab"])
    print(key, flush=True)
"""


@pytest.fixture
def backends(tmp_path):
    (tmp_path / "parts.py").write_text(PARTS)
    part = f"{tmp_path}/parts.py:Verbatim"
    return {
        "embedding": "embedding:retriever=bm25",
        "structured": f"structured:extractor={part},updater={part},retriever=bm25",
    }


def writers(path, backend, names, count):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    started = [
        subprocess.Popen([sys.executable, "-c", WRITER, path, backend, n, str(count)], **pipes) for n in names
    ]
    assert all(writer.stdout.readline() == "ready\n" for writer in started)
    for writer in started:
        print(file=writer.stdin, flush=True)
    return started


@pytest.mark.parametrize("kind", ["embedding", "structured"])
def test_a_killed_writer_loses_nothing_acknowledged_and_leaves_nothing_half_done(path, backends, kind):
    acknowledged, in_a_commit, delays = set(), 0, random.Random(0)
    for number in range(kills := int(os.environ.get("MEMSYS_KILLS", 4))):
        [writer] = writers(path, backends[kind], [f"w{number}"], 10**6)
        acknowledged.add(writer.stdout.readline().strip())
        time.sleep(delays.random() / 10)
        writer.kill()
        acknowledged.update(writer.communicate()[0].split("\n")[:-1])
        in_a_commit += path.with_name(f"{path.name}-journal").exists()
        held = [memory.value for memory in Store(path).memories("ann")]
        sessions = {value.partition("/")[0] for value in held}
        assert acknowledged <= sessions
        assert len(held) == 2 * len(sessions)
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    print(f"{kind}: {kills} kills, {in_a_commit} inside a write, {len(acknowledged)} sessions acknowledged")


def test_two_processes_write_one_user_and_each_sees_the_others_memories(path, backends):
    both = writers(path, backends["structured"], "xy", 40)
    assert [(len(writer.communicate()[0].split()), writer.returncode) for writer in both] == [(40, 0)] * 2
    # Each label is the number of memories that its writer saw.
    assert [memory.label for memory in Store(path).memories("ann")] == list(map(str, range(160)))
