"""The same chats, in a file that another program has saved again."""

import csv
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from helpers import values
from hypothesis import given, settings
from hypothesis import strategies as st

from memsys import Store

KEYWORDS = "embedding:retriever=bm25"
START = datetime(2024, 5, 6, 21, 14, 41, 250000)
SAID = [
    ("user", "I take lithium every morning."),
    ("assistant", "Noted, lithium it is."),
    ("user", "My sister runs a bakery."),
    ("assistant", "How lovely."),
    ("user", "I row on Sundays."),
]
SPELLINGS = {
    "as it was": datetime.isoformat,
    "without fractions": lambda time: f"{time:%Y-%m-%d %H:%M:%S}",
    "without seconds": lambda time: f"{time:%Y-%m-%d %H:%M}",
    "rounded": lambda time: f"{time + timedelta(seconds=30):%Y-%m-%d %H:%M}",
    "the day alone": lambda time: f"{time:%Y-%m-%d}",
    "in words": lambda time: f"{time:%d %b %Y %I:%M %p}",
    "in Unix time": lambda time: int(time.replace(tzinfo=UTC).timestamp()),
    "with no time": lambda time: "",
}


def export(folder, spell=datetime.isoformat, said=SAID, start=START, name="chats.csv"):
    with (folder / name).open("w", newline="") as file:
        rows = [(spell(start + timedelta(seconds=70 * n)), *turn) for n, turn in enumerate(said)]
        csv.writer(file).writerows([("timestamp", "role", "text"), *rows])
    return folder / name


def erase(store, word):
    store.erase("ann", next(memory.id for memory in store.memories("ann") if word in memory.value))


def texts(store):
    return [turn.text for turn in store.turns("ann")]


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("is_coarse_first", [False, True])
def test_it_adds_nothing_and_brings_nothing_erased_back(path, tmp_path, spell, is_coarse_first):
    first, second = (spell, datetime.isoformat) if is_coarse_first else (datetime.isoformat, spell)
    store = Store(path, KEYWORDS)
    store.ingest("ann", export(tmp_path, first))
    erase(store, "lithium")
    assert store.ingest("ann", export(tmp_path, second, name="copy.csv")).turns == 0
    assert texts(store) == [text for _, text in SAID[2:]]
    assert b"lithium" not in path.read_bytes()


def test_only_what_the_conversation_has_gained_is_added(path, tmp_path):
    store = Store(path, KEYWORDS)
    store.ingest("ann", export(tmp_path))
    erase(store, "lithium")
    longer = [*SAID, ("user", "I row on Sundays."), ("user", "I have a new boat.")]
    store.ingest("ann", export(tmp_path, SPELLINGS["without seconds"], longer))
    assert texts(store) == [text for _, text in longer[2:]]


def test_the_same_words_on_another_day_are_new_even_if_they_were_erased(path, tmp_path):
    store = Store(path, KEYWORDS)
    store.ingest("ann", export(tmp_path))
    erase(store, "lithium")
    assert store.ingest("ann", export(tmp_path, start=START + timedelta(days=9))).turns == len(SAID)


def test_a_file_and_its_copy_in_one_call_are_stored_once(path, tmp_path):
    copy = export(tmp_path, SPELLINGS["without seconds"], name="copy.csv")
    assert Store(path, KEYWORDS).ingest("ann", export(tmp_path), copy).turns == len(SAID)


def test_what_format_1_erased_is_known_by_its_place(path, tmp_path):
    store = Store(path, KEYWORDS)
    store.ingest("ann", export(tmp_path))
    erase(store, "lithium")
    with closing(sqlite3.connect(path)) as database:
        for table in ("blocks", "packed", "erased", "unscrubbed"):
            database.execute(f"DROP TABLE {table}")
        database.execute("PRAGMA user_version = 1")
    old = Store(shutil.copy(path, tmp_path / "old.db"))
    assert old.ingest("ann", export(tmp_path, SPELLINGS["without seconds"])).turns == 0


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(["Yes.", "I keep bees.", "I have gout.", "Tell me more."]), min_size=1),
    st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1)),
    st.lists(st.sampled_from(sorted(SPELLINGS.keys() - {"with no time"})), min_size=1, max_size=3),
)
def test_any_conversation_is_held_once_with_its_repeats(tmp_path_factory, said, start, spellings):
    store = Store((folder := tmp_path_factory.mktemp("resaved")) / "memory.db", KEYWORDS)
    for name in ["as it was", *spellings]:
        store.ingest("ann", export(folder, SPELLINGS[name], [("user", text) for text in said], start))
    assert values(store.memories("ann")) == said
