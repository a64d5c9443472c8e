import gzip
import json
import tracemalloc
from datetime import UTC, datetime

import pytest
from exports import SAID, START, chatgpt, claude, node, openai, sharegpt, write_json, write_zip
from helpers import write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from memsys import InputError
from memsys.io import files, json_stream
from memsys.io.chats.conversation import Skipped
from memsys.io.chats.external_sort import sampled
from memsys.io.chats.reading import read_chats


def read(path):
    found = list(read_chats(path, skipped := Skipped()))
    return [[(turn.role, turn.text) for turn in one.turns] for one in found], dict(skipped)


@pytest.mark.parametrize("layout", [chatgpt, claude, openai, sharegpt])
@pytest.mark.parametrize(
    "save",
    [
        lambda row: json.dumps([row], indent=2).encode(),
        lambda row: json.dumps(row, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda row: f"\n{json.dumps(row, ensure_ascii=False)}\n\n".encode("utf-16"),
        lambda row: gzip.compress(json.dumps({"conversations": [row]}).encode()),
    ],
)
def test_the_layout_is_told_from_the_content(tmp_path, layout, save):
    (path := tmp_path / "chats.txt").write_bytes(save(layout()))
    assert read(path) == ([SAID], {})


@pytest.mark.parametrize("layout", [chatgpt, claude])
def test_an_archive_gives_all_its_parts_with_their_dates(tmp_path, layout):
    parts = {f"export/conversations-00{n}.json": [layout([("user", f"Part {n}")])] for n in (1, 0)}
    path = write_zip(tmp_path / "export", parts | {"user.json": {"email": "nobody@example.org"}})
    turns = [one.turns[0] for one in read_chats(path, Skipped())]
    assert [(t.text, t.time) for t in turns] == [
        (f"Part {n}", datetime(2021, 3, 1, 9, tzinfo=UTC)) for n in (0, 1)
    ]


def test_chatgpt_gives_what_was_on_the_screen_and_counts_the_rest(tmp_path):
    voice = {"content_type": "audio_transcription", "text": "I row."}
    mapping = {
        "a": node(None, "system", "Be kind."),
        "b": node("a", "user", kind="user_editable_context"),
        "dead": node("b", "user", "I box."),
        "c": node("b", "user", {"content_type": "image_asset_pointer"}, voice, kind="multimodal_text"),
        "d": node("c", "assistant", "The user rows.", recipient="bio"),
        "e": node("d", "assistant", "Hmm.", channel="analysis"),
        "f": node("e", "assistant", "Fine.\ue200cite\ue202turn0\ue201"),
        "g": node("f", "assistant", "Often?【3†L5-L9】"),
    }
    path = write_json(tmp_path / "c.json", [{"mapping": mapping, "current_node": "g"}, {"mapping": {}}, 7])
    found, skipped = read(path)
    assert found == [[("user", "I row."), ("assistant", "Fine.\n\nOften?")]]
    assert (len(skipped), sum(skipped.values())) == (8, 8)


def test_a_missing_leaf_gives_the_latest_branch_and_a_loop_ends(tmp_path):
    edited = {"a": node(None, "user", "New", time=START + 1), "b": node(None, "user", "Old", time=START)}
    loop = {"a": node("b", "user", "One"), "b": node("a", "user", "Two")}
    rows = [{"mapping": edited, "current_node": "gone"}, {"mapping": loop, "current_node": "b"}]
    assert read(write_json(tmp_path / "c.json", rows))[0] == [
        [("user", "New")],
        [("user", "One"), ("user", "Two")],
    ]


def test_claude_gives_one_branch_without_reasoning_or_attachments(tmp_path):
    row = claude([("user", "Hi"), ("assistant", "First try"), ("assistant", "Second try")])
    question, *replies = row["chat_messages"]
    question["attachments"] = [{"extracted_content": "I am a document."}]
    for reply in replies:
        reply |= {"parent_message_uuid": "m0", "text": "Secret thoughts"}
        reply["content"].insert(0, {"type": "thinking", "thinking": "Secret thoughts"})
    found, skipped = read(write_json(tmp_path / "c.json", [row]))
    assert (found, sum(skipped.values())) == ([[("user", "Hi"), ("assistant", "Second try")]], 3)


def test_tools_page_residue_and_broken_lines_are_counted(tmp_path):
    called = [
        {"Role": "USER", "Content": [{"type": "text", "text": "A\u2028B"}, {"type": "image_url"}]},
        {"role": "assistant", "content": None, "tool_calls": [{}]},
        {"role": "tool", "content": "42"},
    ]
    scraped = sharegpt(
        [("user", "Is 1 < 2?"), ("assistant", "2 / 2<div><button>Copy</button><p>1 &lt; 2</p></div>")]
    )
    path = write_jsonl(tmp_path / "c.jsonl", [{"messages": called}, scraped])
    path.write_text(
        '{"messages": oops}\n' + path.read_text() + '{"messages": [{"role": "user", "content": "\\ud83d"}]}'
    )
    found, skipped = read(path)
    assert found == [
        [("user", "A\u2028B")],
        [("user", "Is 1 < 2?"), ("assistant", "1 < 2")],
        [("user", "\ufffd")],
    ]
    assert (skipped["tool call or result"], skipped["line that is not valid JSON"]) == (2, 1)


def test_messages_that_stand_alone_are_grouped_by_their_user(tmp_path):
    rows = [{"role": "user", "content": f"I am {user}.", "user": user} for user in ("ann", "bo")]
    path = write_jsonl(tmp_path / "log.jsonl", [*rows, {"role": "assistant", "content": "Hi, Bo."}])
    assert [(one.user, len(one.turns)) for one in read_chats(path, Skipped())] == [("ann", 1), ("bo", 2)]


def test_a_request_log_gives_each_message_once_and_exports_come_oldest_first(tmp_path):
    log = write_jsonl(tmp_path / "log.jsonl", [openai(SAID[:1]), openai(SAID)])
    [only] = sampled([log], None, 0, skipped := Skipped())
    assert (len(only.turns), skipped.total()) == (3, 1)
    export = [chatgpt([("user", str(day))], str(day), START + day * 86400) for day in (3, 1, 2)]
    found = sampled([write_json(tmp_path / "c.json", export)], None, 0, Skipped())
    assert [one.turns[0].text for one in found] == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no chat"),
        (b'[{"title": "x"}]', "no known layout"),
        (json.dumps([openai()]).encode()[:-9], "cut short"),
        (json.dumps([openai()]).encode()[:-1], "cut short"),
        (b'[{"role": "user", "content": "K\xf6ln"}]', "line 1: not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"PK\x03\x04 and no more", "cut short"),
        (b"name,age\nAnn,4\n", "lacks a column: 'role'"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (path := tmp_path / "chats").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(path)


def test_a_record_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE", 100)
    monkeypatch.setattr(json_stream, "_CHUNK", 10)
    with pytest.raises(InputError, match="a record of over 100"):
        read(write_json(tmp_path / "c.json", [openai([("user", "x" * 1000)])]))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(st.text(max_size=3), JSON, max_size=3)), st.integers(1, 9), st.booleans())
def test_streaming_equals_parsing_wherever_the_reads_end(tmp_path_factory, rows, chunk, as_lines):
    path = tmp_path_factory.getbasetemp() / "streamed.json"
    write_jsonl(path, rows) if as_lines else write_json(path, rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_CHUNK", chunk)
        assert [record.value for record in json_stream.json_records(path)] == rows


def test_an_export_is_never_in_memory_whole(tmp_path):
    rows = [chatgpt([("user", "word " * 20_000)], str(n)) for n in range(300)]
    path = write_zip(tmp_path / "export.zip", {"conversations.json": rows})
    tracemalloc.start()
    found = sampled([path], 2, 0, Skipped())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(found), peak < 10e6) == (2, True)
