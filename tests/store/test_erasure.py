import json
import os
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Thread

import pytest
from helpers import MINILM, ScriptedEngine, session, values

from memsys import Chat, Store
from memsys.store import erasing
from memsys.store.erasure import plan_erasure


def on_disk(path):
    files = [*path.parent.iterdir(), *Path(os.environ["MEMSYS_CACHE"]).rglob("*")]
    return b"".join(file.read_bytes() for file in files if file.is_file()).lower()


def key_of(store, word):
    return next(memory.id for memory in store.memories("ann") if word in memory.value)


def test_an_erased_memory_is_in_no_byte_and_the_same_turns_do_not_bring_it_back(reopen, path):
    secret = session("I have narcolepsy.", "A: Narcolepsy is treatable.", name="b")
    store = reopen()
    for turns in (session("I keep bees.", name="a"), secret, session("I play the oboe.", name="c")):
        store.observe("ann", turns)
    assert b"narcolepsy" in on_disk(path)
    store.erase("ann", key_of(store, "narcolepsy"))
    assert b"narcolepsy" not in on_disk(path)
    assert store.observe("ann", secret) == 0
    store.observe("ann", session("I live in Lima.", name="d"))
    for opened in (store, reopen()):
        assert len(opened.memories("ann")) == 3
        assert "narcolepsy" not in str(opened.recall("ann", "narcolepsy")).lower()
        assert all(memory in opened.recall("ann", memory.value, 3) for memory in opened.memories("ann"))


def test_the_others_find_themselves_and_the_erased_vector_is_gone(path):
    texts = dict(zip("abcd", ["I keep bees.", "I have gout.", "I sail.", "I live in Lima."], strict=True))
    store = Store(path, f"embedding:retriever=dense,retriever.embedder={MINILM}")
    for name in "abc":
        store.observe("ann", session(texts[name], name=name))
    with closing(sqlite3.connect(path)) as database:
        vectors = [vector for (vector,) in database.execute("SELECT value FROM calls")]
    store.erase("ann", key_of(store, "gout"))
    store.observe("ann", session(texts["d"], name="d"))
    assert sum(vector[:64] not in path.read_bytes() for vector in vectors) == 1
    found = {name: values(Store(path).recall("ann", text)) for name, text in texts.items()}
    assert all(found[name][0] == texts[name] for name in "acd")
    assert "gout" not in str(found)


def test_earlier_versions_go_with_it(structured, path):
    store = structured()
    for town in ("Cork", "Lima"):
        store.observe("ann", session(f"I live in {town}.", name=town[0]))
    assert len(store.erase("ann", key_of(store, "Lima")).memories) == 2
    assert (b"cork" in on_disk(path), store.memories("ann", past=True)) == (False, [])


def test_a_reply_that_was_given_the_memory_goes_with_it(path):
    store = Store(path, "embedding:retriever=bm25")
    store.observe("ann", session("I have narcolepsy."))
    Chat(store, "ann", ScriptedEngine("Mind your narcolepsy.")).say("May I drive?")
    store.erase("ann", key_of(store, "narcolepsy"))
    assert (b"narcolepsy" in on_disk(path), values(store.memories("ann"))) == (False, ["May I drive?"])


def test_an_erased_user_is_in_no_byte_and_the_others_stay(reopen, path):
    store = reopen()
    store.observe("zuleika", session("I have narcolepsy."))
    store.observe("bo", session("I keep bees."))
    held = store.memories("bo")
    reopen().erase_user("zuleika")
    assert not [word for word in (b"zuleika", b"narcolepsy") if word in on_disk(path)]
    assert (store.users(), store.recall("zuleika", "narcolepsy"), store.memories("bo")) == (["bo"], [], held)


@pytest.mark.parametrize(
    ("erased", "other", "left"),
    [
        ("I have HIV.", "Remember: I have HIV. What should I eat?", "What should I eat?"),
        ("My son is 1", "My son is 12 and has asthma", "My son is 12 and has asthma"),
        ("Thanks", "Thanks, I keep bees.", "Thanks, I keep bees."),
        ("我有哮喘", "别忘了我有哮喘啊。吃什么？", "吃什么？"),
    ],
)
def test_quotations_go_and_what_only_looks_alike_stays(path, erased, other, left):
    store = Store(path, "embedding:retriever=bm25")
    store.observe("ann", session(erased, other))
    store.erase("ann", store.memories("ann")[0].id)
    assert values(store.memories("ann")) == [left]


def test_the_chunks_of_a_turn_can_be_erased_by_the_ids_first_listed(path):
    store = Store(path, "embedding:retriever=bm25,chunk_bytes=20")
    store.observe("ann", session("I keep many bees. I sail on Sundays. I play the oboe."))
    for memory in store.memories("ann")[:2]:
        store.erase("ann", memory.id)
    assert values(store.memories("ann")) == ["I play the oboe."]


def test_a_turn_that_says_it_again_goes_too_and_a_late_reply_stays_out(structured, path):
    store = structured()
    store.observe("ann", session("I take lithium daily.", "Daily, as you know, I take lithium."))
    store.erase("ann", key_of(store, "lithium"))
    store.observe(
        "ann", session("I take lithium daily.", "Daily, as you know, I take lithium.", "A: Lithium?")
    )
    assert b"lithium" not in on_disk(path)


def test_an_open_chat_does_not_write_erased_text_back(path):
    store = Store(path, "embedding:retriever=bm25")
    engine = ScriptedEngine("Noted.", "No idea.", "Noted.", "It is zebra88.")
    chat = Chat(store, "ann", engine)
    chat.say("My code is zebra77.")
    store.erase("ann", key_of(store, "zebra77"))
    chat.say("What was it?")
    assert "zebra77" not in str(engine.batches[-1])
    chat.say("My code is zebra88.")
    chat.say("What was it?", lambda piece: Store(path).erase_user("ann"))
    assert b"zebra" not in on_disk(path)


def test_a_busy_writer_makes_an_erasure_start_again_once_and_say_so(path, monkeypatch, caplog):
    store, plans, writers = Store(path, "embedding:retriever=bm25"), [], []
    store.observe("ann", session("I have narcolepsy."))

    def interrupted(*arguments):
        turns = session(f"I walked {len(plans)} miles.", name=str(len(plans)))
        writers.append(Thread(target=lambda: Store(path).observe("ann", turns)))
        writers[-1].start()
        writers[-1].join(0.3 if plans else None)  # The second has to wait for the lock.
        plans.append(plan_erasure(*arguments))
        return plans[-1]

    monkeypatch.setattr(erasing, "plan_erasure", interrupted)
    store.erase("ann", key_of(store, "narcolepsy"))
    writers[-1].join()
    assert values(store.memories("ann")) == ["I walked 0 miles.", "I walked 1 miles."]
    assert (len(plans), "Starting again" in caplog.text) == (2, True)


@pytest.mark.parametrize("is_whole_user", [False, True])
def test_a_rewrite_that_finds_no_room_says_what_is_done_and_the_same_command_finishes_it(
    path, memsys, monkeypatch, is_whole_user
):
    store, rewrites = Store(path, "embedding:retriever=bm25"), []
    store.observe("ann", session("I have narcolepsy."))

    class Full(sqlite3.Connection):
        def execute(self, statement, *arguments):
            if statement == "VACUUM" and (rewrites.append(statement) or len(rewrites) == 1):
                raise sqlite3.OperationalError("database or disk is full")
            return super().execute(statement, *arguments)

    command = ["erase", "--all" if is_whole_user else key_of(store, "narcolepsy")]
    command += ["--store", path, "--user", "ann"]
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Full))
    status, _, error = memsys(*command)
    assert (status, store.memories("ann")) == (2, [])
    assert all(part in " ".join(error.split()) for part in ("It is erased", "disk is full", "finishes it"))
    assert (memsys(*command)[0], len(rewrites)) == (0, 2)
    assert memsys(*command)[0] == 2


@pytest.mark.parametrize(
    "backend", ["embedding:retriever=bm25", "episodic:retriever=bm25,depth=0", "profile"]
)
def test_all_that_is_kept_can_be_listed_and_erased(path, memsys, backend):
    store = Store(path, backend, ScriptedEngine())
    store.observe("ann", session("Which town is nice?", "A: Try Valparaiso."))
    where = ["--store", path, "--user", "ann", "--json"]
    listed = {memory["id"] for memory in json.loads(memsys("memories", *where)[1])}
    assert listed >= {memory.id for memory in store.recall("ann", "Valparaiso")}
    _, reply = json.loads(memsys("memories", "--turns", *where)[1])
    store.erase("ann", reply["id"])
    assert (b"valparaiso" in on_disk(path), len(store.turns("ann"))) == (False, 1)
