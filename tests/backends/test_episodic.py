import json
import random
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from helpers import TINY_MODEL, ScriptedEngine, context_for, extracted, memories, scripted, session, values

from memsys import Failure, Store, Turn
from memsys.models.encoders import Embedder, PairScorer
from memsys.runtime.usage import Usage, metering

KEYWORDS = "episodic:retriever=bm25,depth=0"
MAY = datetime(2023, 5, 8, 12)
FILLER = [f"We talked about the {topic} for a while." for topic in ("rain", "news", "bus", "rent", "match")]


def backend(spec, *sessions, context=None):
    built = (context or scripted()).build("backend", spec)
    for turns in sessions:
        built.observe(turns)
    return built


def apart(*texts):
    """A session for each text."""
    return [session(text, name=f"s{number}-") for number, text in enumerate(texts)]


def best(built, query):
    return built.recall(query, 1)[0].value


def test_the_default_finds_a_meaning_and_calls_no_language_model():
    engine = ScriptedEngine()
    built = backend("episodic", *apart(*FILLER, "I play the cello."), context=context_for(engine))
    assert best(built, "What is my musical instrument?") == "I play the cello."
    assert engine.batches == []


def test_the_reranker_reorders_english():
    texts = apart("It is a blue van that I drive.", "It is the cello that I play.")
    query = "Which musical instrument?"
    assert "van" in best(backend(KEYWORDS, *texts), query)
    assert "cello" in best(backend("episodic:retriever=bm25", *texts), query)


@pytest.mark.parametrize(
    ("query", "texts"),
    [
        ("我对什么过敏？", ["我住在上海", "我对花生过敏"]),
        ("Was ist in meinem Garten?", ["Ich wohne in Bonn.", "Mein Garten hat einen Teich."]),
    ],
)
def test_other_languages_are_found_and_not_reranked(query, texts):
    with metering(Usage()) as usage:
        assert best(backend("episodic", *apart(*texts)), query) == texts[1]
    assert usage.counts == {"not_english_so_not_reranked": 1}


def test_dates_are_resolved_in_the_speakers_zone_and_only_in_what_is_recalled():
    late = datetime(2023, 5, 8, 23, 30, tzinfo=timezone(timedelta(hours=-8)))
    turns = [
        *session("I swam yesterday.", "A: I can draft it today.", name="a", time=late),
        *session("I ran yesterday.", name="b", time=datetime(2023, 1, 1)),
        *session("I rowed yesterday.", name="c"),
    ]
    built = backend(KEYWORDS, turns)
    assert set(values(built.recall("What did I do in May?", 9))) == {
        "I swam 7 May 2023 (yesterday).",
        "I can draft it today.",
        "I ran 31 December 2022 (yesterday).",
        "I rowed yesterday.",
    }
    assert values(built.memories()) == ["I swam yesterday.", "I ran yesterday.", "I rowed yesterday."]
    assert best(backend(f"{KEYWORDS},dates=false", turns), "swam") == "I swam yesterday."


def test_a_query_finds_what_was_said_in_its_time_or_about_it():
    said = {
        "I bought a hat.": MAY - timedelta(90),
        "I bought a kite.": MAY,
        "I bought a saw last month.": MAY,
    }
    sessions = [session(text, name=text, time=time) for text, time in said.items()]
    built = backend(KEYWORDS, *sessions)
    assert "saw" in best(built, "What was bought in April 2023?")
    assert "hat" in best(built, "What was bought in February?")
    assert "hat" in best(backend(f"{KEYWORDS},time_weight=0", *sessions), "What was bought in April 2023?")
    assert "hat" not in best(built, "What was bought three months ago?")
    built.set_time(MAY)
    assert "hat" in best(built, "What was bought three months ago?")


def test_an_answer_is_found_by_its_question_and_cites_only_itself():
    turns = session(*FILLER, "A: Which instrument do you play?", "The cello.", *FILLER)
    found = backend(KEYWORDS, turns).recall("instrument", 2)
    assert ("The cello.", ("s6",)) in [(memory.value, memory.evidence) for memory in found]
    assert "The cello." not in values(backend(f"{KEYWORDS},neighbours=false", turns).recall("instrument", 2))


def test_a_chunk_is_lifted_by_the_rest_of_its_session():
    other = session("The rent is high.", name="a")
    trip = session("The rent was low.", *FILLER[:2], "That was in Lisbon.", name="b")
    for option, first in (("true", "The rent was low."), ("false", "The rent is high.")):
        found = values(backend(f"{KEYWORDS},sessions={option}", other, trip).recall("rent Lisbon", 9))
        assert next(text for text in found if "rent" in text) == first


def test_a_named_speaker_is_preferred_to_one_who_says_the_name():
    turns = [Turn("1", "user", "Will, I keep bees.", "a", speaker="Ann")]
    turns += [Turn("2", "user", "I keep hens.", "b", speaker="Will"), *session(*FILLER)]
    assert best(backend(KEYWORDS, turns), "What does Will keep?") == "I keep hens."
    assert best(backend(KEYWORDS, turns), "What will Ann keep?") == "Will, I keep bees."
    assert "bees" in best(backend(f"{KEYWORDS},speaker_weight=0", turns), "What does Will keep?")


def test_a_sentence_is_found_in_a_turn_about_other_things():
    long = "The train to work was late again and my boss was cross. Taxes are due soon. I own a grey parrot."
    texts = apart("The zoo was full of animals.", long, *FILLER)
    assert best(backend("episodic:depth=0", *texts), "What pet do I have?") == long
    assert best(backend("episodic:depth=0,sentences=false", *texts), "What pet do I have?") != long


def test_a_rare_name_leads_to_the_second_fact():
    texts = apart("My landlord is called Petra.", *FILLER, "Today Petra came in a Volvo.")
    query = "What does my landlord drive?"
    assert "Volvo" in str(backend(KEYWORDS, *texts).recall(query, 4))
    assert "Volvo" not in str(backend(f"{KEYWORDS},hop=none", *texts).recall(query, 4))


def test_the_model_writes_a_second_query_from_what_was_found():
    engine = ScriptedEngine(json.dumps({"search": "janitor"}), Failure("too_long", "No room."))
    texts = apart("My landlord is the janitor.", *FILLER, "The janitor has a van.")
    built = backend(f"{KEYWORDS},hop=model", *texts, context=context_for(engine))
    assert values(built.recall("landlord", 2)) == ["My landlord is the janitor.", "The janitor has a van."]
    assert "My landlord is the janitor." in engine.prompts[0]
    with metering(Usage()) as usage:
        assert built.recall("my landlord", 9) == backend(KEYWORDS, *texts).recall("my landlord", 9)
    assert len(usage.failed_calls) == 1


def test_an_extracted_fact_is_a_key_of_its_chunk_and_is_not_shown():
    turn = session("We talked about the rain for a while. Peanuts make me ill.")
    spec = f"{KEYWORDS},chunk_bytes=40,extractor=llm"
    built = backend(spec, turn, context=scripted(extracted([1, "Peanuts make them ill: allergy"])))
    assert best(built, "allergy") == "Peanuts make me ill."
    failed = backend(spec, turn, context=scripted(Failure("too_long", "No room.")))
    assert failed.memories() == built.memories()
    assert best(failed, "allergy") != "Peanuts make me ill."


def test_a_real_model_serves_both_roles():
    texts = apart("My landlord is called Petra.")
    with metering(Usage()) as usage:
        spec = f"{KEYWORDS},hop=model,extractor=llm,extractor.examples=false,extractor.max_memories=1"
        built = backend(spec, *texts, context=context_for(TINY_MODEL))
        assert best(built, "What does my landlord drive?") == "My landlord is called Petra."
    assert usage.model_calls >= 2
    assert not usage.failed_calls


@pytest.fixture
def embedded(monkeypatch):
    texts, passages = [], Embedder.passages
    monkeypatch.setattr(Embedder, "passages", lambda self, new: texts.extend(new) or passages(self, new))
    return texts


def test_a_session_that_recurs_on_another_day_makes_the_same_calls(embedded):
    calls = []
    for time in (MAY, MAY + timedelta(40)):
        engine = ScriptedEngine()
        turns = session("I swam yesterday. The water was very cold.", time=time)
        backend("episodic:depth=0,extractor=llm", turns, context=context_for(engine)).recall("swim", 1)
        calls.append((engine.prompts, embedded.copy()))
        embedded.clear()
    assert calls[0] == calls[1]
    assert all(calls[0])


def test_the_assistants_long_reply_is_found_without_being_embedded(embedded):
    reply = " ".join([*FILLER * 20, "Book a table at Roscioli.", *FILLER])
    sessions = [session("Where can I eat in Rome?", f"A: {reply}"), *apart(*FILLER)]
    built = backend("episodic", *sessions)
    assert "Roscioli" in best(built, "Where did you tell me to book a table?")
    assert "Roscioli" not in str(embedded) + str(built.memories())
    assert "Roscioli" not in str(backend("episodic:assistant=none", *sessions).recall("Roscioli", 99))
    backend("episodic:assistant=embedded,depth=0", *sessions).recall("table", 1)
    assert "Roscioli" in str(embedded)


def test_load_replaces_the_state():
    built = backend(KEYWORDS, session("I keep bees."))
    built.recall("bees", 1)
    loaded = [replace(memory, time=MAY) for memory in memories("Drives a van", "Swam yesterday")]
    built.load(loaded)
    assert built.memories() == loaded
    assert built.recall("swam", 1) == [replace(loaded[1], value="Swam 7 May 2023 (yesterday)")]
    built.load([])
    assert built.recall("swam", 1) == []


def test_a_smaller_budget_gets_the_start_of_the_same_ranking(monkeypatch):
    monkeypatch.setattr(PairScorer, "logits", lambda _, pairs: np.array([[len(text)] for _, text in pairs]))
    draw = random.Random(0)
    texts = [" the ".join(f"word{n}" for n in draw.sample(range(60), 3)) for _ in range(4200)]
    built = backend("episodic:retriever=bm25", session(*texts))
    whole = built.recall("word1 word2", 10**6)
    assert len({memory.id for memory in whole}) == len(texts)
    assert all(built.recall("word1 word2", budget) == whole[:budget] for budget in (1, 20, 4150))


def test_an_erased_memory_survives_in_no_key(tmp_path):
    def note(prompt):
        return (
            extracted([1, "Diagnosed with narcolepsy, drowsiness"]) if "narcolepsy" in prompt else extracted()
        )

    secret = "I was diagnosed with narcolepsy yesterday."
    store = Store(path := tmp_path / "me.db", "episodic:extractor=llm", ScriptedEngine(note))
    store.observe("me", session("I keep bees.", name="a", time=MAY))
    store.observe("me", session(secret, "A: Narcolepsy is treatable.", "I sail.", name="b", time=MAY))
    store.observe("me", session(f"I like figs. {secret}", name="c"))
    dated = next(memory for memory in store.recall("me", "drowsiness", 2) if memory.time)
    assert "7 May 2023 (yesterday)" in dated.value
    assert b"drowsiness" in path.read_bytes()
    store.erase("me", dated.id)
    assert not any(word in path.read_bytes().lower() for word in (b"narcolepsy", b"drowsiness"))
    assert sorted(values(store.recall("me", "narcolepsy"))) == ["I keep bees.", "I like figs.", "I sail."]
