from dataclasses import replace
from datetime import datetime

import pytest
from helpers import memories, scripted, session, values


def backend_with(*sessions, options=""):
    backend = scripted().build("backend", f"embedding:retriever=bm25{options}")
    for turns in sessions:
        backend.observe(turns)
    return backend


def test_a_hit_brings_the_turns_beside_it_but_not_those_of_another_session():
    sessions = (
        session("Hello", "Bye", name="a"),
        session("A: Which instrument do you play?", "The oboe.", name="b"),
    )
    assert values(backend_with(*sessions).recall("instrument", 3))[1:] == ["The oboe.", "Hello"]
    assert (
        values(backend_with(*sessions, options=",neighbour_weight=0").recall("instrument", 2))[1] == "Hello"
    )


def test_speaker_and_date_are_kept_and_searchable():
    [march] = session("I went skiing", name="a", time=datetime(2021, 3, 1))
    [undated] = session("I went diving", name="b")
    backend = backend_with([undated], [replace(march, speaker="Ann")])
    for query in ("Ann", "March 2021"):
        best, other = backend.recall(query, 10)
        assert (best.speaker, best.time, best.evidence) == ("Ann", datetime(2021, 3, 1), ("a0",))
        assert (other.speaker, other.time) == ("user", None)


def test_a_long_turn_is_chunked_whole_and_only_the_users_chunks_are_memories():
    backend = backend_with(session("Filler words here. " * 100 + "I keep newts.", "A: Try fencing."))
    assert len({memory.id for memory in backend.memories()}) == 5
    assert " ".join(values(backend.memories())) == "Filler words here. " * 100 + "I keep newts."
    assert backend.recall("newts", 10)[0].value.endswith("I keep newts.")


def test_loaded_memories_are_one_item_each_without_neighbours():
    loaded = memories("Likes tea", "x " * 900, "Plays the oboe")
    backend = backend_with(session("Earlier"))
    backend.load(loaded)
    assert backend.recall("oboe", 10) == [loaded[2], loaded[0], loaded[1]]


def test_later_turns_are_found_after_a_recall():
    backend = backend_with(session("I keep newts", name="a"))
    backend.recall("newts", 5)
    backend.observe(session("I play the oboe", name="b"))
    assert values(backend.recall("oboe", 1)) == ["I play the oboe"]


def test_a_query_that_names_a_speaker_prefers_what_that_speaker_said():
    said = session("Ann, you paint", "I paint cats and dogs", "Bye")
    turns = [
        replace(turn, speaker=name, session=turn.id)
        for turn, name in zip(said, ("Bo", "Ann", "Bo"), strict=True)
    ]
    assert backend_with(turns, options=",speaker_weight=0").recall("Does Ann paint?", 3)[0].speaker == "Bo"
    assert backend_with(turns).recall("Does Ann paint?", 3)[0].speaker == "Ann"


@pytest.mark.parametrize("spec", ["embedding", "structured"])
def test_a_loaded_memory_is_found_by_its_speaker_and_date(spec):
    backend = scripted().build("backend", f"{spec}:retriever=bm25")
    plain, said = memories("Went diving", "Went skiing")
    backend.load([plain, replace(said, speaker="Ann", time=datetime(2021, 3, 1))])
    assert [backend.recall(query, 2)[0].id for query in ("Ann", "March 2021")] == [said.id] * 2


def test_a_fixed_query_selects_the_same_turns_for_every_question():
    backend = backend_with(session("I own skis.", "I own a kiln."), options=",query=kiln")
    assert values(backend.recall("Do I own skis?", 1)) == ["I own a kiln."]
