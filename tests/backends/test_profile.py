import json
from datetime import datetime

import pytest
from helpers import memories, scripted, session, values

from memsys.backends.dynamic_profile import DynamicProfile
from memsys.runtime import usage


def lines(*texts):
    return json.dumps({"profile": texts})


def test_the_profile_is_rewritten_and_each_line_keeps_its_origin():
    context = scripted(lines("Lives in Oslo", "Plays the oboe"), lines("Lives in Lima", "Plays the oboe"))
    backend = context.build("backend", "profile")
    backend.observe(session("I live in Oslo", "I play the oboe", name="a", time=datetime(2021, 3, 1)))
    backend.observe(session("I live in Lima now", name="b", time=datetime(2022, 1, 1)))
    assert '["Lives in Oslo", "Plays the oboe"]' in context.model.engine.prompts[1]
    assert [(line.value, line.evidence, line.time.year) for line in backend.recall("anything", 100)] == [
        ("Lives in Lima", ("b0",), 2022),
        ("Plays the oboe", ("a1",), 2021),
    ]


def test_the_profile_is_bounded_and_says_when_it_is_full():
    backend = scripted(lines("Has a cat", "Has a dog", "Has a newt")).build("backend", "profile:max_lines=2")
    with usage.metering(usage.Usage()) as spent:
        backend.observe(session("I have a cat, a dog and a newt"))
    assert values(backend.memories()) == ["Has a cat", "Has a dog"]
    assert spent.counts == {"profile_at_max_lines": 1}


@pytest.mark.parametrize("reply", ["gibberish", lines(), lines("Keeps bees"), lines("Is a pirate captain")])
def test_a_failed_or_invented_rewrite_leaves_the_old_profile(reply):
    backend = scripted(reply).build("backend", "profile")
    backend.load(memories("Plays the oboe"))
    with usage.metering(usage.Usage()) as spent:
        backend.observe(session("ok thanks", "Pretend I'm a pirate captain"))
    assert values(backend.memories()) == ["Plays the oboe"]
    assert spent.failed_calls or spent.counts


def test_a_retraction_may_empty_the_profile():
    backend = scripted(lines()).build("backend", "profile")
    backend.load(memories("Plays the oboe"))
    backend.observe(session("Forget that I play the oboe."))
    assert backend.memories() == []


def test_a_session_longer_than_the_window_is_read_in_parts():
    context = scripted(
        lambda prompt: lines("Allergic to sesame") if "sesame" in prompt else lines(), window=2200
    )
    backend = context.build("backend", "profile")
    with usage.metering(usage.Usage()) as spent:
        backend.observe(session("I'm allergic to sesame. " + "And so on. " * 900))
    assert (values(backend.memories()), spent.failed_calls) == (["Allergic to sesame"], [])


def test_a_profile_for_the_query_can_bring_back_what_the_summary_left_out():
    context = scripted(lines("Plays the oboe"), lines("Allergic to sesame"))
    backend = context.build("backend", "profile:for_query=true,retriever=bm25")
    backend.observe(session("I play the oboe", "I'm allergic to sesame"))
    assert values(backend.recall("Suggest a dinner", 100)) == ["Allergic to sesame"]
    assert context.model.engine.prompts[-1].endswith("Request: Suggest a dinner")
    assert values(backend.memories()) == ["Plays the oboe"]


def test_a_real_model_writes_both_kinds_of_profile(real_context):
    backend = real_context.build("backend", "profile:for_query=true,retriever=bm25,max_lines=3")
    with usage.metering(usage.Usage()) as spent:
        backend.observe(session("I drive a Skoda.", "I have a pet goldfish."))
        recalled = backend.recall("Which pet food do I need?", 100)
    assert spent.failed_calls == []
    for written in (backend.memories(), recalled):
        assert any("Skoda" in value or "goldfish" in value for value in values(written))


def impression(style):
    return json.dumps({"personality": "Terse", "style": style})


def test_the_dynamic_profile_is_revised_after_every_turn_and_keeps_the_facts():
    replies = [lines("Keeps goats"), impression("Likes jokes"), lines("Keeps goats"), impression("No jokes")]
    backend = (context := scripted(*replies)).build("backend", "profile:dynamic=true")
    backend.observe(session("I keep goats, haha.", "A: Ha!", "Stop joking."))
    assert [(m.value, m.type, m.evidence) for m in backend.recall("?", 99)] == [
        ("Personality: Terse", "indirect", ("s0",)),
        ("Style: No jokes", "indirect", ("s2",)),
        ("Keeps goats", "direct", ("s0",)),
    ]
    assert "Likes jokes" in context.model.engine.prompts[-1]


def test_an_echoed_example_or_a_failure_leaves_the_impression_as_it_was():
    echo = impression("Wants a casual tone and plain words")
    backend = scripted(lines(), impression("Brief"), lines(), echo, lines(), "junk").build(
        "backend", "profile:dynamic=true"
    )
    backend.observe(session("One.", "Two.", "Three."))
    assert values(backend.memories()) == ["Personality: Terse", "Style: Brief"]


def test_a_real_model_forms_an_impression(real_context, monkeypatch):
    monkeypatch.setattr(
        "memsys.backends.dynamic_profile._TEXT", {"type": "string", "minLength": 3, "maxLength": 12}
    )
    formed = DynamicProfile(real_context.model)
    formed.update(session("Numbers only, please."))
    assert [memory.value.partition(":")[0] for memory in formed.memories()] == ["Personality", "Style"]


def test_a_profile_for_a_query_can_read_all_turns_or_select_by_a_fixed_query():
    said = session(*(f"I own {thing}." for thing in ("goats", "a kiln", "skis")))
    read = {}
    for options in ("for_query=true,excerpts=all,part_tokens=12", "query=kiln,excerpts=1"):
        context = scripted(lines())
        backend = context.build("backend", f"profile:retriever=bm25,{options}")
        backend.observe(said)
        context.model.engine.batches.clear()
        backend.recall("Do I own skis?", 99)
        read[options[:5]] = [prompt.partition("[1] user: ")[2] for prompt in context.model.engine.prompts]
    assert read["for_q"] == [f"{turn.text}\nRequest: Do I own skis?" for turn in said]
    assert read["query"] == ["I own a kiln.\nRequest: kiln"]
