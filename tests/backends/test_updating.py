"""What `structured` keeps and what it lets go, with the real encoders."""

import json
import logging
from datetime import datetime

import pytest
from helpers import extracted, memories, scripted, session, values
from hypothesis import given
from hypothesis import strategies as st
from memsys.extractors.updaters import entailment, relations
from updating_cases import CASES

from memsys import FORGET, Memory, Store, Turn, usage
from memsys.statements.claims import claims_of
from memsys.statements.expiry import last_day
from memsys.statements.listener import Listener

RULES = "structured:extractor=rules,retriever=bm25"
LINES = [(kind, line) for kind, lines in CASES.items() for line in lines.strip().splitlines()]


def played(sessions, backend=None):
    backend = backend or scripted().build("backend", RULES)
    for number, text in enumerate(sessions.split(" | "), 1):
        month, _, rest = text[1:].partition(" ") if text.startswith("@") else (number, "", text)
        turns = rest.replace(" ¶ ", "\n").split(" / ")
        backend.observe(session(*turns, name=f"s{number}-", time=datetime(2024, int(month), 5)))
    return backend


def faults(held, wanted):
    return [word for word in wanted if any(word.removeprefix("-") in v for v in held) == word.startswith("-")]


@pytest.mark.parametrize(("kind", "line"), LINES)
def test_a_conversation_ends_in_the_right_state(kind, line):
    sessions, wanted = line.split(" => ")
    held = values(played(sessions).memories())
    assert faults(held, wanted.split(", ")) == [], held


def test_a_repeat_refreshes_the_date_and_an_old_repeat_does_not():
    [memory] = played("@2 I own a sloop. | @9 As I said, I have a sloop. | @4 I own a sloop.").memories()
    assert (memory.time.month, len(memory.evidence)) == (9, 3)


def test_a_line_of_a_group_is_its_speakers():
    assert [(m.speaker, m.value) for m in played("Vera: I row. ¶ Me: I knit.").memories()] == [
        ("Vera", "I row."),
        (None, "I knit."),
    ]


def test_a_request_is_in_neither_the_memories_nor_the_history():
    backend = played("I row. | Forget that I was in prison. | Forget that I row.")
    assert (backend.memories(), values(backend.history())) == ([], ["I row."])


def test_a_language_that_is_not_understood_is_named(caplog):
    entailment._warn_of_language.cache_clear()
    with usage.metering(usage.Usage()) as spent, caplog.at_level(logging.WARNING):
        played("Mieszkam w Krakowie. | Mieszkam teraz w Gdańsku.")
    assert spent.counts["language_not_understood"] == 2 and "never replace" in caplog.text


def test_role_play_and_a_question_are_followed_through_a_live_session():
    backend = scripted().build("backend", RULES)
    turns = session("Hi", "A: Do you row?", "Yes.", "A: Good.", "Let's pretend.", "A: Yes.", "I am an ogre.")
    for start in range(0, len(turns), 2):
        backend.observe(turns[start : start + 2])
    assert values(backend.memories()) == ["I row."]


def test_the_filters_can_be_switched_off():
    said = "Let's pretend. I am an ogre. | Translate this: ¶ I have twins."
    options = ",extractor.skip_role_play=false,extractor.skip_pasted=false"
    assert played(said).memories() == []
    assert values(played(said, scripted().build("backend", RULES + options)).memories()) == [
        "I am an ogre.",
        "I have twins.",
    ]


def test_what_is_over_depends_on_when_it_is_asked():
    backend = played("@2 I'm on crutches for the next two weeks.")
    for day, count in ((10, 1), (28, 0), (12, 1)):
        backend.set_time(datetime(2024, 2, day))
        assert len(backend.memories()) == len(backend.recall("crutches", 10)) == count
    lasting = scripted().build("backend", f"{RULES},expire=false")
    assert len(played("@2 I'm on crutches until March. | @9 I row.", lasting).memories()) == 2


def test_a_reopened_store_knows_the_last_turn_and_what_will_expire(tmp_path):
    def observe(month, *texts):
        with Store(tmp_path / "s.db", RULES) as store:
            store.observe("me", session(*texts, name=f"s{month}-", time=datetime(2024, month, 1)))
            return values(store.memories("me"))

    observe(1, "I'm in a sling until February.", "I have herpes.")
    assert observe(2, "Forget that.") == ["I'm in a sling until February."]
    assert observe(6, "I row.") == ["I row."]
    with Store(tmp_path / "s.db") as store:
        store.observe("me", [Turn("a", "user", "Let's pretend.", "game")])
    with Store(tmp_path / "s.db") as store:
        store.observe("me", [Turn("b", "user", "I am an ogre.", "game")])
        assert values(store.memories("me")) == ["I row."]


def test_a_store_recalls_as_of_today_and_loses_nothing_by_it(tmp_path):
    with Store(tmp_path / "s.db", RULES) as store:
        store.observe("me", session("I'm in a sling until March.", time=datetime(2024, 2, 1)))
        assert store.recall("me", "sling") == []
        store.observe("me", session("I row.", name="t", time=datetime(2024, 2, 2)))
    with Store(tmp_path / "s.db") as store:
        assert len(store.memories("me")) == 2


PROMISE = session("My kettle came broken.", "A: That is a pity. I have refunded 40 euros to your card.")


@pytest.mark.parametrize(
    ("spec", "reply"),
    [
        (f"{RULES},", ""),
        ("structured:", extracted([2, "Refunded 40 euros to your card"])),
        ("profile:", json.dumps({"profile": ["Was refunded 40 euros"]})),
    ],
)
def test_the_assistants_turns_are_read_on_request(spec, reply):
    for is_on in (False, True):
        backend = scripted(reply).build("backend", f"{spec}assistant={is_on}")
        backend.observe(PROMISE)
        assert [m.speaker for m in backend.memories() if "40 euros" in m.value] == ["assistant"] * is_on


def test_an_updater_of_the_users_own_still_gets_a_list_and_stores_no_request(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from memsys import Change\nclass Adds:\n    def __init__(self, context): pass\n"
        "    def decide(self, new, current):\n"
        "        assert type(current) is list\n        return Change('add', new)\n"
    )
    backend = scripted().build("backend", f"{RULES},updater={tmp_path}/mine.py:Adds")
    backend.update([*memories("Rows", "Knits"), Memory("x", "Rows", label=FORGET)])
    assert values(backend.memories()) == ["Rows", "Knits"]


def test_the_work_for_a_new_fact_does_not_grow_with_the_facts_held(monkeypatch):
    compared = []
    monkeypatch.setattr(
        entailment, "verdict", lambda old, new: compared.append(1) or relations.verdict(old, new)
    )
    backend, counts = scripted().build("backend", RULES), []
    for start in range(0, 1200, 200):
        backend.update(
            [Memory(f"m{n}", f"I ordered parcel {n} from the shop") for n in range(start, start + 200)]
        )
        counts.append(len(compared))
    assert len(backend.memories()) == 1200
    assert 0 < counts[5] - counts[4] <= counts[1] - counts[0]


PIECES = st.sampled_from(
    [word for _, line in LINES[::3] for word in line.split()]
    + [",", ":", "\n", '"', " and ", "?", "。", "<a>"]
)


@given(st.lists(st.lists(PIECES, max_size=9).map(" ".join), max_size=4))
def test_any_text_can_be_read(texts):
    turns = session(*texts, time=datetime(2024, 12, 31))
    for heard in Listener(assistant=True).hear(turns):
        assert heard.text.strip() and claims_of(heard.text)
        day = last_day(Memory("m", heard.text, time=heard.turn.time))
        assert day is None or day.year > 2000
    backend = scripted().build("backend", RULES)
    backend.update([Memory(turn.id, turn.text) for turn in turns])
    assert len({m.id for m in backend.memories() + backend.history()}) == len(
        backend.memories() + backend.history()
    )
