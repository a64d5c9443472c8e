import sys

import pytest
from helpers import scripted
from hypothesis import given
from hypothesis import strategies as st

from memsys import Context, InputError
from memsys.runtime import registry

WORD = st.text("abc_/-", min_size=1, max_size=6)
PLUGIN = """
class Mine:
    def __init__(self, context, depth: int = 1, deep=False):
        self.options = depth, deep
    observe = memories = recall = None
class Empty: ...
"""


@given(WORD | WORD.map("{}.py:Class".format), st.dictionaries(WORD, WORD, min_size=1))
def test_a_spec_parses_to_what_it_was_made_of(name, options):
    spec = f"{name}:{','.join(f'{key}={value}' for key, value in options.items())}"
    assert registry.parse(spec) == (name, options)


def test_a_file_may_have_a_drive_or_be_an_options_value():
    assert registry.parse(r"C:\my\a.py:B:k=v") == (r"C:\my\a.py:B", {"k": "v"})
    assert registry.parse("structured:extractor=a.py:B") == ("structured", {"extractor": "a.py:B"})


def test_dotted_options_reach_the_part():
    backend = scripted().build("backend", "Structured:extractor.max_memories=2, extractor.part_tokens=99")
    assert (backend._extractor._max_memories, backend._extractor._part_tokens) == (2, 99)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("embeding", "Did you mean 'embedding'"),
        ("embedding:retreiver=bm25", "Did you mean 'retriever'"),
        ("embedding:retriever=bm52", "Did you mean 'bm25'"),
        ("embedding:retriever.embeder=x", "Did you mean 'embedder'"),
        ("embedding:bm25", "expected key=value"),
        ("profile:max_lines=0", "max_lines=0: Input should be greater than 0"),
        ("profile:max_lines=1,max_lines=2", "given twice"),
        ("missing.py:Mine", "No such plug-in file"),
        ("missing.py", "Name the class"),
    ],
)
def test_a_wrong_spec_says_what_is_wrong(spec, message):
    with pytest.raises(InputError, match=message):
        scripted().build("backend", spec)


def test_a_file_plugs_in_with_typed_options(tmp_path):
    (path := tmp_path / "mine.py").write_text(PLUGIN)
    assert scripted().build("backend", f"{path}:Mine:depth=3,deep=yes").options == (3, True)
    with pytest.raises(InputError, match="Did you mean 'Mine'"):
        scripted().build("backend", f"{path}:Mien")
    with pytest.raises(InputError, match="lacks the method 'observe'"):
        scripted().build("backend", f"{path}:Empty")


def test_an_installed_package_plugs_in_by_entry_point(tmp_path, monkeypatch):
    (tmp_path / "their_package.py").write_text(PLUGIN)
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[memsys.backends]\ntheirs = their_package:Mine\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(registry, "table", registry.table.__wrapped__)
    context = scripted()
    assert context.build("backend", "theirs:depth=2").options == (2, False)
    assert list(context.parts.code()) == ["their_package:Mine their_package.py"]


def test_helpers_are_hashed_even_if_imported_late_and_may_not_clash(tmp_path):
    for version in ("v1", "v2"):
        (tmp_path / version).mkdir()
        (tmp_path / version / "mine.py").write_text(PLUGIN + "def late():\n    from my_helper import x\n")
        (tmp_path / version / "my_helper.py").write_text("x = 1")
    context = scripted()
    context.build("backend", f"{tmp_path}/v1/mine.py:Mine")
    assert list(context.parts.code()) == [f"{tmp_path}/v1/mine.py", f"{tmp_path}/v1/my_helper.py"]
    with pytest.raises(InputError, match="each import their own 'my_helper'"):
        context.build("backend", f"{tmp_path}/v2/mine.py:Mine")


@pytest.mark.parametrize(
    "spec",
    [
        "embedding:retriever.embedder=./typo",
        "structured:updater.model=./typo",
        "structured:extractor.adapter=./typo",
    ],
)
def test_a_model_that_a_spec_names_is_checked_at_once(spec):
    with pytest.raises(InputError, match="No such model folder"):
        Context().build("backend", spec)
