"""From a log with names of its own, through the commands."""

import json
import re

import pytest
from helpers import ScriptedEngine, chat, extracted, write_jsonl

LOG = """\
Customer No,Ticket,Sent,role,text,Channel
c2,4,1717300000,user,I live in Ghent.,web
c1,3,1717210000,user,I live in Narva.,web
c2,2,1704100000,user,I live in Porto.,app
c1,1,1704000000,user,I live in Tartu.,app
"""
OPTIONS = ["--map", "user=Customer No,conversation=ticket,time=sent", "--timezone", "-08:00"]


def teach(prompt):
    if prompt.startswith("Memories:"):
        return json.dumps({"action": "modify", "target": 0})
    return extracted([1, re.findall(r"I live in \w+\.", prompt)[-1]])


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log.csv").write_text(LOG)
    return path


@pytest.mark.parametrize("command", ["label", "draft"])
def test_users_are_not_merged(memsys, log, tmp_path, command):
    status, _, errors = memsys(command, log, "--out", out := tmp_path / "out.jsonl")
    assert (status, "--map 'user=Customer No'" in errors, out.exists()) == (2, True, False)


def test_label_follows_each_mapped_user_in_their_time_zone(memsys, scripted_cli, log, tmp_path):
    scripted_cli["teacher"] = ScriptedEngine(teach)
    status, told, _ = memsys(
        "label", log, "--out", out := tmp_path / "o.jsonl", "--model", "teacher", *OPTIONS
    )
    assert (status, told.count("Channel")) == (0, 1)
    rows = list(map(json.loads, out.read_text().splitlines()))
    assert [(row["user"], row["time"][:10], row["memories"][0].get("replaces")) for row in rows[2:]] == [
        ("c1", "2024-05-31", "I live in Tartu."),
        ("c2", "2024-06-01", "I live in Porto."),
    ]


def test_ingest_stores_nothing_until_the_user_is_mapped(memsys, log, tmp_path):
    store = ["--store", tmp_path / "s.db"]
    ingest = ["ingest", log, *store, "--backend", "embedding:retriever=bm25"]
    assert memsys(*ingest, "--user", "c1")[0] == 2
    assert "Users: 2.\nConversations: 4. New turns: 4." in memsys(*ingest, *OPTIONS)[1]
    assert "New turns: 0" in memsys(*ingest, *OPTIONS[:2])[1]
    listed = memsys("memories", *store, "--user", "c1")[1]
    assert re.findall(r"(\S+) user: I live in (\w+)", listed) == [
        ("2023-12-30", "Tartu"),
        ("2024-05-31", "Narva"),
    ]


def test_a_labelled_file_has_its_unread_keys_named_and_takes_no_map(memsys, scripted_cli, tmp_path):
    row = chat("Hello.", memories=[], source="app")
    row["messages"][0]["sent_at"] = "2024-01-01"
    label = ["label", write_jsonl(tmp_path / "own.jsonl", [row]), "--out", tmp_path / "o.jsonl"]
    assert memsys(*label, "--map", "time=sent_at")[0] == 2
    assert "not read: source, messages.sent_at" in memsys(*label)[1]
