import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys import InputError
from memsys.io import files
from memsys.io.json_stream import read_jsonl

CLEAN = '{"a": "é\u2028"}\n{"a": "猫"}\n'


def read(path):
    return [row for _, row in read_jsonl(path, dict[str, str])]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        ("\n" + CLEAN.replace("\n", "\n \n")).encode(),
        CLEAN.rstrip("\n").encode(),
        gzip.compress(CLEAN.encode("utf-8-sig"), mtime=0),
    ],
    ids=["bom", "utf16", "crlf", "cr", "blank-lines", "no-last-newline", "gzip"],
)
def test_ordinary_files_read_like_a_clean_one(tmp_path, content):
    (path := tmp_path / "rows.jsonl").write_bytes(content)
    assert read(path) == [{"a": "é\u2028"}, {"a": "猫"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"a": "x"}\n\n{"a": \n', r"rows.jsonl, line 3: Invalid JSON"),
        (b'{"a": 1}\n', r"line 1: a: Input should be a valid string"),
        (b'{"a": "x"}\n{"a": "\xe9"}\n', r"line 2: not UTF-8"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-6], "damaged gzip"),
        (b'{"a": ' + b"[" * 100_000, "line 1: Invalid JSON: recursion limit"),
    ],
    ids=["syntax", "type", "encoding", "lfs", "gzip", "nesting"],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, message):
    (path := tmp_path / "rows.jsonl").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(path)


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE", 10)
    (path := tmp_path / "rows.jsonl").write_text('{"a": "0123456789"}')
    with pytest.raises(InputError, match="line 1: longer than 10"):
        read(path)


@given(st.lists(st.dictionaries(st.text(), st.text(), max_size=3), max_size=4))
def test_any_text_survives(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("rows") / "rows.jsonl"
    files.write_atomically(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    assert read(path) == rows


def test_rows_saved_as_one_array_keep_their_line_numbers(tmp_path):
    (path := tmp_path / "rows.json").write_text('\n[{"a": 1},\n\n {"a":\n 2} , {"a": 3}]')
    assert list(read_jsonl(path, dict[str, int])) == [(2, {"a": 1}), (4, {"a": 2}), (5, {"a": 3})]
