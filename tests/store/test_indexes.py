"""The indexes that a store keeps. Blocks are made small here, so that a few hundred turns have many."""

import random
import shutil
import sqlite3
import zlib
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from helpers import MINILM, values
from memsys.retrievers import bm25

from memsys import Store, Turn
from memsys.io.keywords import keywords
from memsys.models import blocks
from memsys.models.encoders import Embedder
from memsys.store import adding, ingestion, pages
from memsys.store.views import View

HYBRID = f"embedding:retriever.embedder={MINILM}"
WORDS = ["bees", "boat", "cello", "garden", "Lima", "chess", "bakery", "tram", "moss", "violin"]
SECRET = "I have narcolepsy."


def vector(text):
    found = np.random.default_rng(zlib.crc32(text.encode())).normal(size=16).astype(np.float32)
    return found / np.linalg.norm(found)


@pytest.fixture(autouse=True)
def work(monkeypatch):
    """The texts that are embedded or split into keywords."""
    done = []
    monkeypatch.setattr(blocks, "MEAN_TEXTS", 4)
    monkeypatch.setattr(adding, "_OVERLAP", 16)
    monkeypatch.setattr(pages, "PAGE_TURNS", 50)
    for module in (adding, ingestion):
        monkeypatch.setattr(module, "INDEX_EVERY", 32)
    monkeypatch.setattr(Embedder, "_encode", lambda _, items: [done.append(t) or vector(t) for _, t in items])
    monkeypatch.setattr(bm25, "keywords", lambda text: done.append(text) or keywords(text))
    return done


def fill(path, backend=HYBRID):
    draw = random.Random(0)
    said = [f"{' '.join(draw.sample(WORDS, 3))} {n}" for n in range(320)]
    said[150] = SECRET
    turns = [Turn(str(n), "user", text, str(n // 8)) for n, text in enumerate(said)]
    for start in range(0, len(turns), 40):
        Store(path, backend).observe("ann", turns[start : start + 40])
    return said


def run(path, *statements):
    with closing(sqlite3.connect(path)) as database, database:
        return [database.execute(statement).fetchall() for statement in statements][-1]


@pytest.mark.parametrize("backend", [HYBRID, "embedding:retriever=bm25"])
def test_a_new_process_reads_the_indexes_and_ranks_as_without_them(path, work, backend):
    said = fill(path, backend)
    work.clear()
    kept = Store(path).recall("ann", "cello in Lima", 50)
    assert len(set(work) & set(said)) < 40
    run(path, "DELETE FROM blocks", "DELETE FROM packed", "DELETE FROM calls", "DELETE FROM pages")
    assert Store(path).recall("ann", "cello in Lima", 50) == kept
    assert set(work) >= set(said)
    work.clear()
    assert Store(path).recall("ann", "cello in Lima", 50) == kept
    assert len(set(work) & set(said)) < 40


def test_erasing_clears_the_indexes_of_one_turn_and_keeps_the_others(path, work):
    said = fill(path)
    [secret] = Store(path).recall("ann", "narcolepsy", 1)
    traces = [vector(SECRET).tobytes(), bm25._hashed(keywords(SECRET)[-1]), b"narcolepsy"]
    assert all(trace in path.read_bytes() for trace in traces)
    work.clear()
    Store(path).erase("ann", secret.id)
    assert not any(trace in path.read_bytes() for trace in traces)
    assert all(values(Store(path).recall("ann", text, 1)) == [text] for text in (said[149], said[151]))
    assert len(set(work) & set(said)) < 60
    Store(path).erase_user("ann")
    assert run(path, "SELECT (SELECT count(*) FROM blocks) + (SELECT count(*) FROM packed)") == [(0,)]


def test_a_vector_is_held_once(path):
    said = fill(path)
    Store(path).recall("ann", "moss")
    query = "SELECT (SELECT count(*) FROM calls) + (SELECT total(length(value)) / 64 FROM blocks {})"
    [(held,)] = run(path, query.format("WHERE kind LIKE 'vectors%'"))
    assert held == len(said) + 1  # And that of the query with which a store has it index.


def test_format_1_is_read_untouched_and_upgraded_whole_by_a_write(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[1] / "formats/1/store.db", tmp_path))
    before, tables = path.read_bytes(), ("settings", "turns", "memories")
    rows = [run(path, f"SELECT * FROM {table}") for table in tables]
    held = Store(path).memories("ada", past=True)
    assert (len(held), path.read_bytes()) == (3, before)
    Store(path).observe("cy", [Turn("t", "assistant", "Hello.")])
    assert (run(path, "PRAGMA user_version"), Store(path).memories("ada", past=True)) == ([(2,)], held)
    for table, earlier in zip(tables, rows, strict=True):
        assert run(path, f"SELECT * FROM {table}")[: len(earlier)] == earlier


@pytest.mark.parametrize("template", ["Order {} has shipped.", "My step count today is {} steps", "{}"])
def test_texts_from_one_template_are_cut_into_blocks_like_any_others(template, monkeypatch):
    monkeypatch.setattr(blocks, "MEAN_TEXTS", 256)
    assert 50 < len(list(blocks.split([template.format(n) for n in range(20_000)]))) < 110


def test_a_block_that_was_cut_is_made_again(path):
    fill(path)
    whole = Store(path).recall("ann", "cello in Lima", 50)
    run(path, *(f"UPDATE {table} SET value = substr(value, 4)" for table in ("blocks", "pages")))
    assert Store(path).recall("ann", "cello in Lima", 50) == whole
    assert run(path, "SELECT count(*) FROM blocks WHERE length(value) != size") == [(0,)]


def test_a_recall_does_not_wait_for_a_writer_to_save_its_indexes(path):
    fill(path)
    run(path, "DELETE FROM blocks")
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert values(Store(path).recall("ann", "narcolepsy", 1)) == [SECRET]


def test_a_reply_that_an_erasure_overtakes_leaves_no_vector(path, monkeypatch):
    store, reply = Store(path, HYBRID), Turn("r", "assistant", f"You told me: {SECRET}")
    store.observe("ann", [Turn("s", "user", SECRET)])
    [secret], index = store.memories("ann"), View.index

    def overtaken(view):
        monkeypatch.setattr(View, "index", index)
        index(view)
        store.erase("ann", secret.id)

    monkeypatch.setattr(View, "index", overtaken)
    assert Store(path).observe("ann", [Turn("q", "user", "And?"), reply], era=store.era("ann")) == 1
    assert vector(reply.text).tobytes() not in path.read_bytes()


def test_pages_hold_what_the_journal_does_beside_another_user_and_after_erasing_a_part(path):
    store, when = Store(path, "embedding:retriever=bm25,chunk_bytes=32"), datetime.now().astimezone()
    for n in range(4):
        for user in ("ann", "bo"):
            said = (f"{user} walked {n}-{k} miles. Then came moss {n}-{k}." for k in range(30))
            store.observe(user, [Turn(text, "user", text, str(n), when, "Kim") for text in said])
    store.erase("ann", store.recall("ann", "ann walked 1-7 miles", 1)[0].id)
    assert run(path, "SELECT user, count(*) FROM pages WHERE length(value) GROUP BY 1") == [
        ("ann", 2),
        ("bo", 2),
    ]
    paged = [Store(path).memories(user) for user in ("ann", "bo")]
    run(path, "DELETE FROM pages")
    assert paged == [Store(path).memories(user) for user in ("ann", "bo")]
    assert list(map(len, paged)) == [239, 240]


def test_a_subclass_that_observes_in_its_own_way_gets_every_turn(path, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from memsys.backends.embedding import Embedding\n"
        "class Discreet(Embedding):\n"
        "    def observe(self, turns): super().observe([t for t in turns if 'narcolepsy' not in t.text])\n"
    )
    said = fill(path, f"{tmp_path}/mine.py:Discreet:retriever=bm25")
    assert values(Store(path).memories("ann")) == [text for text in said if text != SECRET]


def test_a_long_indexing_is_announced_and_an_interrupt_keeps_what_is_done(path, work, monkeypatch, caplog):
    said, encode = fill(path), Embedder._encode
    run(path, "DELETE FROM blocks WHERE kind LIKE 'vectors%'", "DELETE FROM packed", "DELETE FROM calls")

    def interrupted(embedder, items):
        if len(work) > 250:
            raise KeyboardInterrupt
        return encode(embedder, items)

    work.clear()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Embedder, "_encode", interrupted)
        Store(path).recall("ann", "moss")
    assert caplog.text.count("lacks part of its index of 320 texts") == 1
    work.clear()
    assert values(Store(path).recall("ann", "narcolepsy", 1)) == [SECRET]
    assert len(set(work) & set(said)) < 120
