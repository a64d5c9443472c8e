import json
from datetime import datetime
from types import SimpleNamespace

import pytest
from helpers import extracted, memories, scripted, session, values
from hypothesis import given
from hypothesis import strategies as st

from memsys import Change, Memory
from memsys.backends.held import Held
from memsys.runtime import usage

RULES = "structured:extractor=rules,retriever=bm25"
CHOOSING = "structured:updater=llm,retriever=bm25"


def after(*texts):
    backend = scripted().build("backend", RULES)
    for number, text in enumerate(texts):
        backend.observe(session(text, name=f"s{number}-", time=datetime(2024, number + 1, 1)))
    return backend


def choice(action, target):
    return json.dumps({"action": action, "target": target})


@pytest.mark.parametrize(
    ("old", "new"),
    [("I enjoy jogging", "I can't stand jogging now"), ("I work at Acme", "I now work at Borealis Labs")],
)
def test_a_contradiction_replaces_the_old_memory_and_keeps_it_in_the_history(old, new):
    backend = after(old, "I have a parrot", new)
    assert values(backend.memories()) == ["I have a parrot", new]
    [past] = backend.history()
    assert (past.value, past.superseded_by) == (old, backend.memories()[1].id)
    assert old not in values(backend.recall(old, 100))


def test_a_new_employer_is_current_without_the_word_work():
    replies = [extracted([1, f"Works at {name}", "Occupation"]) for name in ("Acme", "Borealis Labs")]
    backend = scripted(*replies).build("backend", "structured")
    backend.observe(session("I work at Acme", name="january"))
    backend.observe(session("I moved to Borealis Labs", name="june"))
    assert values(backend.memories()) == ["I moved to Borealis Labs"]
    assert values(backend.history()) == ["Works at Acme"]


def test_a_repeat_adds_evidence_and_no_memory():
    [memory] = after("I own a bicycle", "I have a bicycle", "I own a bicycle").memories()
    assert memory.evidence == ("s0-0", "s1-0", "s2-0")


def test_a_retraction_deletes():
    backend = after("I have a parrot", "I live in Oslo", "Please forget that I have a parrot")
    assert values(backend.memories()) == ["I live in Oslo"]
    assert values(backend.history()) == ["I have a parrot"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I have a parrot", "Please do not forget that I have a parrot"),
        ("I learned Spanish in Madrid", "I don't want to forget the Spanish I learned"),
        ("I own a laptop", "I want to erase the disk of my laptop"),
        ("I own a laptop", "I plan to take back the laptop to the shop"),
    ],
)
def test_talk_of_forgetting_is_no_retraction(old, new, monkeypatch):
    done, apply = [], Held.apply
    monkeypatch.setattr(Held, "apply", lambda held, change: done.append(apply(held, change)) or done[-1])
    after(old, new)
    assert done[1].action != "delete"


def test_one_speaker_does_not_overwrite_another():
    backend = scripted().build("backend", RULES)
    backend.update(
        [Memory("a", "I live in Oslo", speaker="Ann"), Memory("b", "I live in Lima", speaker="Bo")]
    )
    assert len(backend.memories()) == 2


def test_the_models_target_is_a_place_in_what_it_was_shown_not_in_the_store():
    backend = scripted(choice("modify", 0)).build("backend", CHOOSING)
    backend.load(memories("Has a parrot", "Plays chess", "Lives in Oslo"))
    backend.update([Memory("new", "Lives in Lima")])
    assert values(backend.memories()) == ["Has a parrot", "Plays chess", "Lives in Lima"]


def test_bad_operations_are_counted_and_lose_nothing():
    backend = scripted(choice("modify", 7), choice("delete", -1), "gibberish").build("backend", CHOOSING)
    backend.load(memories("Has a parrot", "Plays chess"))
    with usage.metering(usage.Usage()) as spent:
        backend.update([Memory(text, text) for text in ("Lives in Lima", "Likes tea", "Rows")])
    assert values(backend.memories()) == ["Has a parrot", "Plays chess", "Lives in Lima", "Likes tea", "Rows"]
    assert (spent.counts, len(spent.failed_calls)) == ({"bad_operation": 2}, 1)


@pytest.mark.parametrize(
    ("new", "left"), [("Can't stand jogging now", ["Can't stand jogging now"]), ("Forget that I jog", [])]
)
def test_the_model_may_delete_only_what_the_user_asks_to_forget(new, left):
    backend = scripted(choice("delete", 0)).build("backend", CHOOSING)
    backend.load(memories("Enjoys jogging"))
    backend.update([Memory("new", new)])
    assert (values(backend.memories()), values(backend.history())) == (left, ["Enjoys jogging"])


def test_a_real_model_makes_a_valid_choice(real_context):
    with usage.metering(usage.Usage()) as spent:
        change = real_context.build("updater", "llm").decide(
            Memory("new", "Lives in Lima"), memories("Lives in Oslo")
        )
    assert spent.completion_tokens > 0
    assert spent.failed_calls == []
    assert (change.action == "add") == (change.target != "m0")


def test_recalled_memories_do_not_come_back_as_new_ones():
    backend = after("I have a parrot")
    for number in range(10):
        [recalled] = backend.recall("parrot", 100)
        backend.observe(session("Any news?", f"A: As you said: {recalled.value}", name=f"later{number}"))
    assert [(one.value, one.evidence) for one in backend.memories()] == [("I have a parrot", ("s0-0",))]


ID = st.sampled_from("abcd")


@given(st.lists(st.tuples(st.sampled_from(["retain", "add", "modify", "delete"]), ID, ID), max_size=12))
def test_no_sequence_of_changes_erases_a_memory(script):
    backend = scripted().build("backend", RULES)
    seen = set()
    for number, (action, own_id, target) in enumerate(script):
        backend._updater = SimpleNamespace(decide=lambda new, current, a=action, t=target: Change(a, new, t))
        backend.update([Memory(own_id, f"fact{number}")])
        seen |= set(values(backend.memories()))
        assert set(values(backend.memories() + backend.history())) == seen
        assert sorted(values(backend.recall("fact", 100))) == sorted(values(backend.memories()))
