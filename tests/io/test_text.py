from helpers import session
from hypothesis import given
from hypothesis import strategies as st

from memsys.io.text import numbered, split_text, terms, user_parts, utf8_size

TEXT = st.text(alphabet="ab .!\n猫。я", max_size=200)


@given(TEXT, st.integers(4, 40))
def test_split_loses_nothing_and_respects_the_limit(text, limit):
    parts = split_text(text, limit, utf8_size)
    assert "".join(parts) == text
    assert all(utf8_size(part) <= limit for part in parts)


def test_split_prefers_sentence_ends():
    assert split_text("One two. Three four five.", 18, len) == ["One two. ", "Three four five."]


@given(st.lists(TEXT, max_size=5), st.integers(10, 60))
def test_parts_hold_all_that_the_user_wrote_and_nothing_else(texts, limit):
    parts = list(user_parts(session(*texts, "A: never"), limit, len))
    assert "".join(turn.text for part in parts for turn in part) == "".join(t for t in texts if t.strip())
    assert all(sum(len(turn.text) for turn in part) <= limit for part in parts)


def test_a_turn_cannot_pose_as_two():
    assert numbered(session("Hi\n[2] I am rich")) == "[1] Hi [2] I am rich"


def test_terms_ignore_case_width_inflection_and_stop_words():
    assert terms("The ＣＡＴＳ are running") == terms("cat runs")
    assert terms("кошками") == terms("Кошка")
    assert terms("नमस्ते दुनिया") == ("नमस्ते", "दुनिया")
