"""The same chats, in a file that another program has saved again."""

import csv
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from helpers import values, write_jsonl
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
        for table in ("blocks", "packed", "pages", "erased", "unscrubbed"):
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


def log(folder, *rows, name="log.csv"):
    with (folder / name).open("w", newline="") as file:
        csv.writer(file).writerows([("conversation", "timestamp", "role", "text"), *rows])
    return folder / name


def talk(said, conversation="007", day="2024-03-04", hour=9, seconds=""):
    return [
        (conversation, day and f"{day} {hour:02}:{n:02}{seconds}", "user", text)
        for n, text in enumerate(said)
    ]


@pytest.mark.parametrize(
    ("secret", "before", "after", "saved_as"),
    [
        ("I'm gay.", {"day": ""}, {"day": "", "conversation": "7"}, None),
        ("我怀孕了", {}, {"hour": 10}, None),
        ("I take lithium 💊", {}, {}, "I take lithium ??"),
        ("Tomo ácido fólico.", {"seconds": ":15"}, {}, "Tomo ?cido f?lico."),
        ("У меня астма", {}, {}, "? ???? ?????"),
    ],
)
@pytest.mark.parametrize("place", range(3))
def test_an_erased_turn_stays_out_when_more_than_its_seconds_change(
    path, tmp_path, secret, before, after, saved_as, place
):
    store, others = Store(path, KEYWORDS), ["I row on Sundays.", "My sister bakes."]
    store.ingest("ann", log(tmp_path, *talk([*others[:place], secret, *others[place:]], **before)))
    erase(store, secret)
    store.ingest("ann", log(tmp_path, *talk([*others[:place], saved_as or secret, *others[place:]], **after)))
    assert texts(store) == others


def test_a_much_later_turn_does_not_take_an_erased_ones_place(path, tmp_path):
    store, said = Store(path, KEYWORDS), ["I row.", "I bake.", "I have gout."]
    store.ingest("ann", log(tmp_path, *talk(said, seconds=":15")))
    erase(store, "gout")
    store.ingest("ann", log(tmp_path, *talk(said[:2]), *talk(["I moved to Lima."], day="2024-06-04")))
    assert texts(store) == [*said[:2], "I moved to Lima."]


def test_what_is_kept_out_on_a_likeness_is_counted(path, tmp_path):
    store = Store(path, KEYWORDS)
    store.ingest("ann", log(tmp_path, *talk(["I took my insulin.", "I row.", "I bake."])))
    erase(store, "insulin")
    done = store.ingest("ann", log(tmp_path, *talk(["Good morning.", "I took my insulin."], "b", hour=20)))
    assert (done.turns, "words of an erased one" in done.skipped.lines()[0]) == (1, True)


def test_one_shared_turn_or_another_speakers_does_not_make_a_chat_a_known_one(path, tmp_path):
    store = Store(path, KEYWORDS)
    store.ingest("ann", log(tmp_path, *talk(["I live in Cork."])))
    moved_back = talk(["I have moved back.", "I live in Cork.", "It rains."], "b", day="")
    assert store.ingest("ann", log(tmp_path, *moved_back)).turns == 3
    for name in ("Kim", "Lou"):
        said = {"role": "user", "name": name, "content": "I am vegan.", "time": "2024-05-05"}
        assert store.ingest(
            "ann", write_jsonl(tmp_path / "group.jsonl", [{"id": name, "messages": [said]}])
        ).turns


def test_a_later_reply_to_a_partly_erased_turn_stays_out(path, tmp_path):
    store, long = Store(path, f"{KEYWORDS},chunk_bytes=32"), "I row on most Sundays. I take lithium daily."
    store.ingest("ann", log(tmp_path, *talk([long])))
    erase(store, "lithium")
    store.ingest(
        "ann", log(tmp_path, *talk([long]), ("007", "2024-03-04 09:05", "assistant", "Lithium, noted."))
    )
    assert texts(store) == ["I row on most Sundays."]
