import gzip
import sqlite3
import zipfile

import pytest
from exports import openai, write_zip
from helpers import write_jsonl

from memsys import InputError, has_labels
from memsys.io import json_stream, limits
from memsys.io.chats import reading
from memsys.io.chats.conversation import Skipped
from memsys.io.chats.external_sort import sampled

MESSAGE = '{"role":"user","content":"a"}'


def refusal(path):
    with pytest.raises(InputError) as error:
        sampled([path], None, 0, Skipped())
    return str(error.value)


@pytest.mark.parametrize(
    ("start", "part"), [("[", "{},"), ("[", f"{MESSAGE},"), ("{}", "\n"), ("role,text\n", "user,a\n")]
)
def test_a_small_packed_file_of_countless_records_is_refused_unread(tmp_path, start, part):
    content = (start + part * (700_000 if len(part) < 20 else 250_000)).encode()
    (packed := tmp_path / "chats.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(archive := tmp_path / "chats.zip", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("conversations.json", content)
    assert all("The limit is 500,000" in refusal(path) for path in (packed, archive))


def test_packed_padding_is_limited_for_labelled_files_too(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_FREE_CHARACTERS", 1000)
    (path := tmp_path / "own.jsonl.gz").write_bytes(gzip.compress(b"{}" + b" " * 100_000))
    with pytest.raises(InputError, match="characters"):
        has_labels(path)


@pytest.mark.parametrize(
    "content",
    [
        "[" + "{}," * 200,
        "[]" * 200,
        "{}\n" + "x\n" * 200,
        '{"a":1}\n' * 200,
        '{"messages":[]}\n' * 200,
        '{"messages":[' + "{}," * 200 + "0]}",
        '{"role":"user"}\n' * 200,
        "role,text\n" + "user,\n" * 200,
        "role,text\n" + ",\n" * 200,
        "\n" * 200 + "role,text\n",
    ],
    ids=range(10),
)
def test_a_file_of_nothing_is_refused_at_the_limit(tmp_path, monkeypatch, content):
    for module in (reading, json_stream):
        monkeypatch.setattr(module, "MOST_EMPTY_RECORDS", 100)
    monkeypatch.setattr(limits, "MOST_BLANK_LINES", 100)
    (path := tmp_path / "chats").write_text(content)
    assert "The limit is 100," in refusal(path)


def test_a_long_log_may_leave_out_more_than_a_short_one(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_EMPTY_RECORDS", 10)
    (path := tmp_path / "chats").write_text("role,text\n" + ("user,Hi\n" + "tool,42\n" * 5) * 20)
    assert len(sampled([path], None, 0, Skipped())[0].turns) == 20


def test_the_members_of_an_archive_and_the_parts_of_a_record_are_limited(tmp_path, monkeypatch):
    parts = {f"conversations-{n}.json": [] for n in range(1001)}
    assert "over 1,000 files" in refusal(write_zip(tmp_path / "parts.zip", parts))
    monkeypatch.setattr(json_stream, "_MOST_PARTS", 50)
    monkeypatch.setattr(json_stream, "_CHUNK", 100)
    assert "over 50 objects" in refusal(write_jsonl(tmp_path / "c.jsonl", [{"chat_messages": [{}] * 200}]))


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    def small(name, connect=sqlite3.connect):
        database = connect(name)
        database.execute("PRAGMA max_page_count = 12")
        return database

    monkeypatch.setattr(sqlite3, "connect", small)
    path = write_jsonl(tmp_path / "c.jsonl", [openai([("user", "word " * 20_000)])])
    assert "temporary folder: database or disk is full" in refusal(path)
