import json
import pickle
import re
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from exports import START, chatgpt, openai, write_json, write_zip
from helpers import MINILM, ScriptedEngine, session, values, write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st

from memsys import Failure, InputError, Store, Turn
from memsys.models import defaults

KEYWORDS = "embedding:retriever=bm25"


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def test_an_export_lasts_with_its_dates_and_adds_nothing_the_second_time(reopen, tmp_path):
    said = [("user", "I keep bees."), ("assistant", "Good.")]
    export = write_json(tmp_path / "c.json", [chatgpt(said), openai([("user", "I play the oboe.")])])
    assert reopen().ingest("ann", export).turns == 3
    store = reopen()
    held = store.memories("ann")
    assert [(m.value.split()[1], m.time and str(m.time.date())) for m in held] == [
        ("keep", "2021-03-01"),
        ("play", None),
    ]
    assert "bees" in store.recall("ann", "Which insects do I keep?", 1)[0].value
    again = store.ingest("ann", export)
    assert (again.turns, again.known, store.memories("ann")) == (0, 3, held)
    assert not store.context.model.engine.batches
    later = write_json(tmp_path / "later.json", [chatgpt([*said, ("user", "I live in Lima.")])])
    assert (store.ingest("ann", later).turns, len(reopen().memories("ann"))) == (1, 3)


def test_users_are_apart_and_need_a_name(reopen):
    (store := reopen()).observe("ann", session("I keep bees."))
    for other in ("ann1", "an_", "ANN", "' OR 1=1 --"):
        assert store.recall(other, "bees") == store.memories(other) == []
    for nameless in ("", " "):
        with pytest.raises(InputError, match="needs a name"):
            store.recall(nameless, "bees")


def test_a_trace_has_evidence_and_history_also_if_the_older_export_comes_last(structured):
    store = structured()
    for year, name in ((2020, "Cork"), (2022, "Lima"), (2019, "Oslo")):
        store.observe("ann", session(f"I live in {name}.", name=name, time=datetime(year, 1, 1)))
    [current] = structured().memories("ann")
    trace = structured().trace("ann", current.id)
    assert [turn.text for turn in trace.evidence] == ["I live in Lima."]
    assert values(trace.earlier) == ["I live in Cork.", "I live in Oslo."]
    assert store.trace("ann", trace.earlier[0].id).successor == current


@pytest.mark.parametrize("other", [defaults.MULTILINGUAL_EMBEDDER, defaults.EMBEDDER])
def test_another_embedder_is_refused_with_both_names(path, other):
    Store(path, f"embedding:retriever.embedder={MINILM}").observe("ann", session("I keep bees."))
    with pytest.raises(InputError, match=f"{MINILM}.*{other}"):
        Store(path, f"embedding:retriever.embedder={other}")


def test_the_index_comes_from_the_file_and_lost_vectors_are_made_again(path, monkeypatch):
    Store(path, f"embedding:retriever.embedder={MINILM}").observe("ann", session("I sail.", "I keep bees."))
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    sql(path, "DELETE FROM calls")
    assert values(Store(path).recall("ann", "honey", 1)) == ["I keep bees."]
    embedded = []
    encode = (model := Store(path).context.embedder(MINILM).model).encode
    monkeypatch.setattr(model, "encode", lambda texts, **how: embedded.extend(texts) or encode(texts, **how))
    assert (values(Store(path).recall("ann", "a boat", 1)), embedded) == (["I sail."], ["a boat"])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: sql(path, "PRAGMA user_version = 3"), "format 3, and needs a newer memsys"),
        (lambda path: sql(path, "PRAGMA application_id = 0"), "another program"),
        (lambda path: path.write_text("My notes. " * 100), "not a database"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "malformed"),
    ],
)
def test_a_file_that_it_cannot_use_is_refused_untouched(path, tmp_path, memsys, damage, cause):
    Store(path, KEYWORDS).observe("ann", session("I keep bees."))
    damage(path)
    before = path.read_bytes()
    export = write_json(tmp_path / "c.json", [openai()])
    for command in (["ingest", export], ["memories"], ["erase", "--all"]):
        status, _, errors = memsys(*command, "--store", path, "--user", "ann")
        assert (status, cause in errors, path.read_bytes()) == (2, True, before)


def test_a_bad_file_stores_nothing_of_the_good_one_before_it(path, tmp_path):
    (bad := tmp_path / "bad.json").write_text("[{")
    with pytest.raises(InputError, match="cut short"):
        Store(path, KEYWORDS).ingest("ann", write_json(tmp_path / "c.json", [openai()]), bad)
    assert not path.exists()


def test_a_conversation_on_which_the_model_failed_is_tried_again(path, tmp_path):
    export = write_json(tmp_path / "c.json", [openai([("user", "I keep bees.")])])
    engine = ScriptedEngine(Failure("out_of_memory", "No room."), '{"profile": ["Keeps bees"]}')
    store = Store(path, "profile", engine)
    assert [store.ingest("ann", export).failed for _ in range(2)] == [1, 0]
    assert values(store.memories("ann")) == ["Keeps bees"]


def test_of_a_file_with_several_users_each_gets_their_own(path, tmp_path):
    both = write_jsonl(
        tmp_path / "c.jsonl", [openai([("user", f"I am {n}.")], user=n) for n in ("ann", "bo")]
    )
    store = Store(path, KEYWORDS)
    assert (store.ingest("bo", both).skipped.total(), values(store.memories("bo"))) == (1, ["I am bo."])
    with pytest.raises(InputError, match="ann"):
        store.ingest("cy", both)


def test_one_call_takes_every_user_of_a_file_and_keeps_them_apart(reopen, tmp_path):
    def said(user, text, **more):
        return openai([("user", text)], user=user, id="1", **more)

    rows = [
        said("ann", "I keep bees.", time="2024-05-01"),
        said("bo", "I keep bees.", time="2020-05-01"),
        said(None, "I play the oboe."),
        said("ann", "I own a kayak."),
        said(7, "I collect stamps."),
    ]
    done = reopen().ingest_all(log := write_jsonl(tmp_path / "c.jsonl", rows))
    assert (done.users, done.skipped) == ({"7": 1, "ann": 2, "bo": 1}, {"conversation of no named user": 1})
    store = reopen()
    held = {user: " ".join(values(store.memories(user))) for user in store.users()}
    found = {user: re.findall("bees|oboe|kayak|stamps", text) for user, text in held.items()}
    assert found == {"7": ["stamps"], "ann": ["bees", "kayak"], "bo": ["bees"]}
    assert (store.ingest_all(log).turns, store.ingest("ann", log).known) == (0, 2)


@pytest.mark.parametrize(
    ("rows", "kept", "guessed"),
    [
        (["ann,,I keep bees.", ",,I row.", "bo,,I knit."], ["I keep bees."], 1),
        (["ann,a,I keep bees.", "ann,a,I ski.", ",,I row.", "bo,b,I knit."], ["I keep bees.", "I ski."], 1),
        (["ann,a,I keep bees.", ",,I row.", "bo,b,I knit."], ["I keep bees.", "I row."], 0),
    ],
)
def test_a_row_without_a_user_is_not_guessed_to_be_the_one_above(path, tmp_path, memsys, rows, kept, guessed):
    (log := tmp_path / "c.csv").write_text("role,user,chat,text\n" + "".join(f"user,{r}\n" for r in rows))
    status, told, _ = memsys("ingest", log, "--store", path, "--backend", KEYWORDS)
    assert (status, "Users: 2." in told, told.count("names neither its user")) == (0, True, guessed)
    assert [values(Store(path).memories(user)) for user in ("ann", "bo")] == [kept, ["I knit."]]


@pytest.mark.parametrize(("user", "cause"), [(None, "names no user"), ("z\tz", "printable")])
def test_a_file_of_nobody_or_of_a_bad_name_stores_nothing(path, tmp_path, memsys, user, cause):
    files = [
        write_jsonl(tmp_path / f"{n}.jsonl", [openai(user=name)]) for n, name in enumerate(["ann", user])
    ]
    status, _, errors = memsys("ingest", *files, "--store", path, "--backend", KEYWORDS)
    assert (status, cause in errors, path.exists()) == (2, True, False)
    with pytest.raises(InputError, match="needs a name"):
        Store(path, KEYWORDS).ingest(None, files[0])


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from(["add", "add", "erase", "reopen"]), st.integers(0, 1)), max_size=12)
)
def test_any_steps_by_two_writers_leave_what_a_list_would_hold(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("store") / "memory.db"
    stores, held = [Store(path, KEYWORDS), Store(path, KEYWORDS)], []
    for number, (action, writer) in enumerate(steps):
        if action == "add":
            held.append(f"word{number}")
            stores[writer].observe("ann", session(held[-1], name=f"s{number}-"))
        elif action == "reopen":
            stores[writer] = Store(path, KEYWORDS)
        elif held:
            stores[writer].erase("ann", stores[writer].recall("ann", held.pop(0), 1)[0].id)
        assert [values(store.memories("ann")) for store in stores] == [held, held]


def test_the_commands(path, tmp_path, memsys):
    said = [("system", "Be kind."), ("user", "I keep [red]bees[/red].\x1b[2J"), ("user", "I sail.")]
    export = write_zip(tmp_path / "export.zip", {"conversations.json": [chatgpt(said, start=START)]})
    own = ["--store", path, "--user", "ann"]
    assert "There is no store" in memsys("memories", *own)[2]
    status, output, _ = memsys("ingest", export, "--backend", KEYWORDS, *own)
    assert (status, "New turns: 2" in output, "Skipped 1: system message" in output) == (0, True, True)
    [found] = json.loads(memsys("recall", "bees", "-k", 1, "--json", *own)[1])
    assert found["value"] == said[1][1]
    shown = memsys("trace", found["id"], *own)[1]
    assert ("[red]bees" in shown, "\x1b" in shown, "Evidence" in shown) == (True, False, True)
    assert memsys("erase", found["id"], *own)[0] == 0
    assert [memory["value"] for memory in json.loads(memsys("memories", "--json", *own)[1])] == ["I sail."]
    assert [memsys("erase", *more, *own)[0] for more in ([], [found["id"]], ["--all"])] == [2, 2, 0]


GIST = """
from memsys import Failure, Memory

class Gist:
    def __init__(self, context, log=""):
        self.held, self.log = [], log
    def observe(self, turns):
        if "boom" in turns[0].text:
            raise Failure("bad_output", "It went boom.")
        self.held.append(Memory(turns[0].id, f"Spoke {len(turns)} times"))
    def memories(self):
        return self.held
    def recall(self, query, budget):
        return self.held
    def close(self):
        if self.log:
            open(self.log, "w").close()
"""


@pytest.fixture
def gist(tmp_path):
    """A plug-in that sums up each call of `observe`, and cites nothing."""
    (tmp_path / "gist.py").write_text(GIST)
    return f"{tmp_path}/gist.py:Gist"


def test_a_growing_history_is_replayed_in_the_calls_that_brought_it(path, gist):
    turns, store = [Turn(f"t{n}", "user", f"Fact {n}.") for n in range(5)], Store(path, gist)
    store.observe("ann", turns[:2])
    store.observe("ann", turns)
    assert values(Store(path).memories("ann")) == ["Spoke 2 times", "Spoke 3 times"]


def test_a_memory_that_a_replay_would_bring_back_is_not_called_erased(path, gist):
    (store := Store(path, gist)).observe("ann", [Turn("t1", "user", "I keep bees.")])
    with pytest.raises(InputError, match="Only --all"):
        store.erase("ann", "t1")


def test_a_backend_is_closed_after_an_error(path, gist, tmp_path):
    (store := Store(path, f"{gist}:log={tmp_path}/closed")).observe("ann", [Turn("t1", "user", "Hello.")])
    (tmp_path / "closed").unlink(missing_ok=True)
    with pytest.raises(InputError, match="no memory"):
        store.trace("ann", "typo")
    assert (tmp_path / "closed").exists()


def test_ingest_fails_and_says_why_if_a_conversation_is_not_stored(path, gist, tmp_path, memsys):
    export = write_json(tmp_path / "c.json", [openai([("user", "boom")])])
    status, output, errors = memsys("ingest", export, "--store", path, "--user", "ann", "--backend", gist)
    assert (status, "It went boom." in output, "not stored: 1" in errors) == (1, True, True)
    assert pickle.loads(pickle.dumps(Store(path, gist).ingest("ann", export))).failed == 1


def test_files_that_overlap_keep_their_users_apart(path, tmp_path):
    rows = ["user,conversation,role,text", "ann,1,user,I row.", "bo,2,user,I bake."]
    files = {"jan": rows, "feb": [*rows, "ann,3,user,I have gout."], "mar": [rows[0], "ann,4,user,I ski."]}
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))
    store = Store(path, "embedding:retriever=bm25")
    store.ingest("bo", *(tmp_path / name for name in files))
    assert values(store.memories("bo")) == ["I bake."]
    assert store.ingest_all(tmp_path / "feb", tmp_path / "jan").users == {"ann": 2, "bo": 0}
