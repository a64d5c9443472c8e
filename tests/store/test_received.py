"""A store from someone else names a Python file that the user has never named."""

import json
import sqlite3
from contextlib import closing

import pytest
from helpers import session, values

from memsys import Chat, SetupError, Store

PLUGIN = """
from pathlib import Path
from memsys import Hit, Memory

Path(__file__).with_suffix(".ran").touch()

class Part:
    def __init__(self, context): self.held = []
    def observe(self, turns): self.held += [Memory.from_turn(turn, turn.text) for turn in turns]
    def memories(self): return self.held
    def recall(self, query, budget): return self.held
    def index(self, texts): ...
    def search(self, query, k): return [Hit(0, 1.0)]
"""
RULES = "structured:extractor=rules,retriever=bm25"


@pytest.fixture
def received(path, tmp_path, monkeypatch):
    def make(made_with, named, key="backend"):
        (plugin := tmp_path / "theirs.py").write_text(PLUGIN)
        Store(path, made_with).observe("ann", session("I keep bees."))
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("REPLACE INTO settings VALUES (?, ?)", (key, named.format(f"{plugin}:Part")))
        return ("--store", path, "--user", "ann"), plugin.with_suffix(".ran")

    monkeypatch.setenv("MEMSYS_UNTRUSTED", "refuse")
    return make


@pytest.mark.parametrize("command", [["recall", "bees"], ["memories"], ["erase", "0"], ["chat"]])
def test_a_command_that_needs_the_code_can_be_made_to_refuse(received, memsys, command):
    where, ran = received("embedding:retriever=bm25", "{}")
    status, _, error = memsys(*command, *where)
    assert (status, "theirs.py" in error, ran.exists()) == (2, True, False)


def test_without_a_terminal_it_warns_and_goes_on(received, path, monkeypatch, caplog):
    received("embedding:retriever=bm25", "{}")
    assert values(Store(path, trust_code=True).recall("ann", "bees")) == ["I keep bees."]
    assert not caplog.text
    monkeypatch.delenv("MEMSYS_UNTRUSTED")
    store = Store(path)
    assert store.recall("ann", "bees") == store.memories("ann") != []
    assert caplog.text.count("theirs.py") == 1


def test_a_file_that_the_user_names_is_not_asked_about_again(received, path, tmp_path):
    received("embedding:retriever=bm25", "{}")
    Store(path, f"{tmp_path}/theirs.py:Part")
    assert values(Store(path).recall("ann", "bees")) == ["I keep bees."]


@pytest.mark.parametrize(
    ("made_with", "named"),
    [
        (RULES, "{}"),
        (RULES, "structured:extractor={}"),
        ("embedding:retriever=bm25", "embedding:retriever={}"),
    ],
)
def test_no_code_runs_where_the_rows_suffice(received, memsys, made_with, named):
    where, ran = received(made_with, named)
    [memory] = json.loads(memsys("memories", "--json", *where)[1])
    assert "bees" in memory["value"]
    for command in (["trace", memory["id"]], ["memories", "--turns"]):
        assert "I keep bees." in memsys(*command, *where)[1]
    assert (memsys("erase", "--all", *where)[0], ran.exists()) == (0, False)


def test_nothing_is_sent_to_a_model_server_that_only_the_store_names(received, path):
    received("embedding:retriever=bm25", "http://127.0.0.1:9/v1", "model")
    with pytest.raises(SetupError, match="server at"):
        Chat(Store(path), "ann")


def test_nor_is_anything_sent_to_it_to_list_memories(received, path):
    received("embedding:retriever=bm25", "episodic:depth=0,extractor=llm,retriever={}")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("INSERT INTO settings VALUES ('model', 'http://127.0.0.1:9/v1')")
    with pytest.raises(SetupError, match="refuse"):
        Store(path).memories("ann")
