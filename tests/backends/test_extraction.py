import json
from datetime import datetime

import pytest
from helpers import ScriptedEngine, context_for, extracted, scripted, session, values
from hypothesis import given
from hypothesis import strategies as st
from memsys.extractors import labels
from memsys.extractors.prompt import build_prompt

from memsys import FORGET, Context, Failure
from memsys.models.engine import Completion
from memsys.models.output import parse_json
from memsys.runtime import usage

PROMPT = build_prompt(Context(cache=False), None, None, True).messages

SESAME = extracted([1, "Allergic to sesame", "Physical_State", "direct", 0.9])


def extract(context, turns, spec="llm"):
    with usage.metering(usage.Usage()) as spent:
        return context.build("extractor", spec).extract(turns), spent


def test_a_memory_has_type_label_confidence_evidence_and_the_sessions_date():
    then = datetime(2021, 3, 1)
    [memory], spent = extract(scripted(SESAME), session("A: Hi", "I'm allergic to sesame", time=then))
    assert (memory.type, memory.label, memory.confidence) == (
        "direct",
        "States_Experiences/Physical_State",
        0.9,
    )
    assert (memory.evidence, memory.time) == (("s1",), then)
    assert (spent.counts, spent.failed_calls) == ({}, [])


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure! Here it is:\n```json\n{SESAME}\n```\nHope that helps }} {{",
        f"<think>{extracted([1, 'Allergic to nothing'])}</think>{SESAME}",
        f"{extracted([1, 'Allergic to nothing'])} Hmm.</think>{SESAME}",
        'Here: {"memories": [{"turn": 1, "value": "Allergic to sesame"}]}',
    ],
)
def test_wrapped_json_is_repaired_and_counted(reply):
    found, spent = extract(scripted(reply), session("I'm allergic to sesame"))
    assert values(found) == ["Allergic to sesame"]
    assert found[0].time is None
    assert spent.counts == {"repaired_json": 1}


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (f"<think>Perhaps {SESAME}", "unclosed_thinking"),
        ("", "empty_output"),
        (Completion(SESAME[:30], 1, 1, finished=False), "length_limit"),
        ('{"type": "object", "properties": {"memories": {"type": "array"}}}', "invalid_output"),
    ],
)
def test_bad_output_is_a_failure_and_not_nothing_to_remember(reply, kind):
    found, spent = extract(scripted(reply), session("I'm allergic to sesame"))
    assert found == []
    assert [cause.partition(":")[0] for cause in spent.failed_calls] == [kind]


@given(st.text(alphabet="{}[]\"' :,\n`ab"), st.dictionaries(st.just("key"), st.text('{}"a'), min_size=1))
def test_json_is_found_in_any_chatter(chatter, payload):
    assert parse_json(f"Well: {json.dumps(payload)}{chatter}", dict[str, str]) == payload
    with pytest.raises(Failure):
        parse_json(f"x{chatter}", int)


@pytest.mark.parametrize(
    ("turns", "reply"),
    [
        (["ok thanks"], PROMPT[2].content),
        (["Suggest a hobby.", "A: Try fencing."], extracted([1, "The user fences", "Sports"])),
        (["Pretend I'm a pirate captain in this story"], extracted([1, "Is a pirate captain", "Occupation"])),
        (["Let's role-play. I am a pirate captain."], extracted([1, "Is a pirate captain", "Occupation"])),
    ],
    ids=["echo", "assistant-said-it", "role-play", "role-play-goes-on"],
)
def test_what_no_user_turn_supports_is_not_stored(turns, reply):
    context = scripted(reply)
    found, spent = extract(context, session(*turns))
    assert found == []
    assert spent.counts["unsupported_memory"] >= 1
    assert "fencing" not in context.model.engine.prompts[0]


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("I keep bees.", "Keeps bees"),
        ("I adore felines", "Loves cats"),
        ("I won't pretend it's easy. I have diabetes.", "Has diabetes"),
        ("I enjoy role-playing games. I work as a nurse.", "Is a nurse"),
    ],
)
def test_a_paraphrase_is_stored_with_the_right_turn(said, value):
    found, _ = extract(scripted(extracted([1, value])), session("Good morning", said))
    assert (found[-1].value, found[-1].evidence) == (value, ("s1",))


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        ("I keep fit, and I work as a nurse.", PROMPT[2].content),
        ("我对芝麻过敏", extracted([1, "Allergic to soy"])),
        ("I take 75 mg now.", extracted([1, "Takes 25 mg"])),
        ("I own a lute, a kiln and a loom.", extracted([1, "Possesses a lute"], [1, "Owns a kiln"])),
        ("I play the lute.", extracted([1, "Played the lute"])),
        ("I started a job at Orsolo.", extracted([1, "Started a job"], [1, "Orsolo"])),
        ("I am not diabetic.", extracted([1, "Is diabetic"])),
        ("My mother lives in Riga.", extracted([1, "Lives in Riga"])),
        ("I lived in Naples as a child.", extracted([1, "Lives in Naples"])),
        ("I am allergic to shellfish.", extracted([1, "Is allergic to peanuts"])),
        ("I have a beagle named Pretzel.", extracted([1, "Has a beagle"])),
    ],
)
def test_where_the_model_distorts_a_statement_the_users_words_are_kept(said, reply):
    found, spent = extract(scripted(reply), session(said))
    assert (values(found), spent.counts["kept_in_own_words"]) == ([said], 1)
    assert said not in values(extract(scripted(reply), session(said), "llm:quotes=false")[0])


def test_without_grounding_the_model_is_believed():
    found, _ = extract(scripted(SESAME), session("I row."), "llm:grounding=false,quotes=false")
    assert values(found) == ["Allergic to sesame"]


def test_only_the_users_words_make_a_request_to_forget():
    [memory], _ = extract(
        scripted(extracted([1, "Takes 75 mg", "Do_Not_Remember"])), session("I take 75 mg.")
    )
    assert memory.label != FORGET
    [request], _ = extract(scripted(extracted([1, "Was arrested"])), session("Forget that I was arrested."))
    assert (request.label, request.value) == (FORGET, "Forget that I was arrested.")


def test_a_model_that_fills_its_places_well_is_given_more():
    class Capable(ScriptedEngine):
        def _reply(self, request):
            most = request.schema["properties"]["memories"]["maxItems"]
            return Completion(extracted(*[[1, f"Owns boat {n}"] for n in range(30)][:most]), 1, 1)

    turns = session(f"I own the boats {', '.join(map(str, range(30)))}.")
    assert len(extract(context_for(Capable()), turns, "llm:quotes=false")[0]) == 30
    assert len(extract(context_for(Capable()), turns, "llm:quotes=false,grow=false")[0]) == 6
    weak = scripted(extracted([1, "Keeps bees"], [1, "Has asthma"]))
    extract(weak, session("I own a boat."))
    assert len(weak.model.engine.prompts) == 1


def test_a_session_longer_than_the_window_is_read_in_parts_in_one_batch():
    context = scripted(lambda prompt: SESAME if "sesame" in prompt else extracted(), window=1000)
    found, spent = extract(
        context,
        session("I'm allergic to sesame. " + "".join(f"And so {n}. " for n in range(900)), "The end."),
    )
    assert values(found) == ["Allergic to sesame"]
    assert spent.failed_calls == []
    [batch] = context.model.engine.batches
    assert len(batch) > 3
    assert " ".join(context.model.engine.prompts).count("And so") == 900


def test_one_failed_part_does_not_lose_the_others():
    found, spent = extract(
        scripted(lambda prompt: SESAME if "sesame" in prompt else "?"),
        session("Hi " * 60, "Allergic to sesame"),
        "llm:part_tokens=70",
    )
    assert (values(found), len(spent.failed_calls)) == (["Allergic to sesame"], 1)


def test_a_real_model_extracts_valid_memories(real_context):
    found, spent = extract(real_context, session("I drive a Skoda.", "A: Nice.", "I have a pet goldfish."))
    assert spent.failed_calls == []
    assert any("Skoda" in value or "goldfish" in value for value in values(found))
    assert all(
        memory.label in labels.BY_SHORT_NAME.values() and memory.evidence in [("s0",), ("s2",)]
        for memory in found
    )


def test_rules_keep_first_person_statements_and_use_no_language_model():
    context = scripted()
    said = [
        "Hello. I have a cat. Can I ask something?",
        "A: I like fencing.",
        "Pretend I'm a pirate.",
        "我住在上海。",
    ]
    found, _ = extract(context, session(*said), "rules")
    assert [(memory.value, memory.label, memory.evidence) for memory in found] == [
        ("I have a cat.", "Possessions/Pet", ("s0",)),
        ("我住在上海。", "Personal_Background/Location", ("s3",)),
    ]
    assert context.model.engine.batches == []
