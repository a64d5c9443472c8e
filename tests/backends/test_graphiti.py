"""With the real library and a real Kuzu database."""

import json
import re
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta

import psutil
import pytest
from helpers import MINILM, ScriptedEngine, context_for, session, values

from memsys import SetupError
from memsys.backends.outside import graphiti
from memsys.evaluation.conformance import check
from memsys.hosting import Host
from memsys.runtime import usage

SPEC = f"graphiti:embedder={MINILM}"
MARCH, JUNE = datetime(2021, 3, 1), datetime(2021, 6, 1)


def tagged(prompt, name):
    return re.findall(rf"<{name}>(.*?)</{name}>", prompt, re.DOTALL)[-1].strip()


def follow(prompt):
    """Each sentence is a fact about Ann and its last word, and a new home contradicts the others."""
    asked = json.loads(prompt.rpartition("\n")[2])["title"]
    if asked in ("ExtractedEntities", "ExtractedEdges"):
        facts = re.findall(r"\w[\w ]+(?=\.)", tagged(prompt, "CURRENT.MESSAGE").partition(": ")[2])
        things = [fact.split()[-1] for fact in facts]
        entities = [{"name": name, "entity_type_id": 0} for name in ("Ann", *things)]
        edges = [
            {"source_entity_name": "Ann", "target_entity_name": thing, "relation_type": "HAS", "fact": fact}
            for fact, thing in zip(facts, things, strict=True)
        ]
        return json.dumps({"extracted_entities": entities, "edges": edges})
    if asked == "EdgeTimestamps":
        years = dict(re.findall(r"(since|until) (\d{4})", tagged(prompt, "FACT")))
        start, end = (years.get(word) and f"{years[word]}-01-01T00:00:00Z" for word in ("since", "until"))
        return json.dumps({"valid_at": start or tagged(prompt, "REFERENCE.TIME"), "invalid_at": end})
    if asked == "EdgeDuplicate":
        homes = re.findall(r"idx\W+(\d+)\W+fact\W+Ann lives", prompt)
        ended = list(map(int, homes)) if "lives" in tagged(prompt, "NEW.FACT") else []
        return json.dumps({"duplicate_facts": [], "contradicted_facts": ended})
    return json.dumps({"entity_resolutions": [], "summaries": []})


def answering(title, reply):
    return lambda prompt: reply if f'"title": "{title}"' in prompt else follow(prompt)


@pytest.fixture
def opened():
    with ExitStack() as stack:

        def open_one(engine=None, options="", context=None):
            backend = Host(context or context_for(engine or ScriptedEngine(follow)), SPEC + options).open()
            stack.callback(backend.close)
            return backend

        yield open_one


def observed(backend, *texts):
    with usage.metering(usage.Usage()) as spent:
        backend.observe(session(*texts))
    return spent


def test_a_contradicted_fact_ends_and_is_recalled_with_its_dates_and_turns(opened):
    backend = opened()
    backend.observe(session("Ann lives in Bergen.", "Ann keeps bees.", name="a", time=MARCH))
    backend.observe(session("Ann lives in Seville.", "Ann keeps bees.", name="b", time=JUNE))
    assert [(m.value, m.evidence, m.time) for m in backend.memories()] == [
        ("Ann keeps bees", ("a1", "b1"), MARCH),
        ("Ann lives in Seville", ("b0",), JUNE),
    ]
    assert backend.recall("Bergen", 512)[0].value == "Ann lives in Bergen (true until 2021-06-01)"


def test_undated_turns_keep_their_order_and_show_no_made_up_date(opened):
    spent = observed(backend := opened(), "Ann lives in Bergen.", "Ann lives in Seville.")
    assert (spent.model_calls >= 6, spent.prompt_tokens > 3000, spent.failed_calls) == (True, True, [])
    assert values(backend.memories()) == ["Ann lives in Seville"]
    best = backend.recall("Bergen", 512)[0]
    assert (best.value, best.time) == ("Ann lives in Bergen (no longer true)", None)
    observed(backend, "Ann lives since 2021 in Oslo.", "Ann rents until 2090 a boat.")
    assert values(backend.memories()) == ["Ann lives since 2021 in Oslo", "Ann rents until 2090 a boat"]
    assert backend.recall("Seville", 512)[0].value == "Ann lives in Seville (no longer true)"


def test_turns_keep_their_order_if_they_are_a_second_apart_and_an_older_one_ends_nothing(opened):
    *first, last = session("Ann rows.", "Ann lives in Bergen.", "Ann lives in Seville.", time=JUNE)
    (backend := opened()).observe([*first, replace(last, time=JUNE + timedelta(seconds=1))])
    backend.observe(session("Ann lives in Oslo.", name="older", time=MARCH))
    assert values(backend.memories()) == ["Ann rows", "Ann lives in Seville"]


@pytest.mark.parametrize(("options", "query"), [("", "honey"), (",threshold=1", "bee")])
def test_it_finds_a_fact_by_meaning_alone_and_by_keyword_alone(opened, options, query):
    observed(backend := opened(options=options), "Ann studies algebra. Ann keeps bees.")
    assert values(backend.recall(query, 512)) == ["Ann keeps bees"]


def test_the_same_turns_give_the_same_prompts_whatever_was_recalled_in_between(opened):
    owned = " ".join(f"Ann owns {thing}." for thing in ("cats", "maps", "skis", "drums", "kites"))
    results = []
    for _ in range(2):
        backend = opened(engine := ScriptedEngine(follow), ",top_k=2")
        observed(backend, owned, "Ann owns boats.")
        results.append((sorted(engine.prompts), backend.memories(), backend.recall("owns", 512)))
    assert results[0] == results[1]
    assert len(results[0][2]) == 2


@pytest.mark.parametrize(
    ("reply", "window", "kinds", "counts", "held"),
    [
        ("No idea.", 8192, ["invalid_output"], {"turn_not_stored": 1}, 0),
        (follow, 2048, ["too_long"], {"turn_not_stored": 1}, 0),
        (answering("EdgeTimestamps", "Soon."), 8192, ["invalid_output"], {"graphiti_warning": 1}, 1),
        (answering("EdgeTimestamps", '{"valid_at": "soon"}'), 8192, [], {"graphiti_warning": 1}, 1),
    ],
)
def test_what_the_model_gets_wrong_is_shown(opened, reply, window, kinds, counts, held):
    spent = observed(backend := opened(ScriptedEngine(reply, window=window)), "Ann keeps bees.")
    assert [cause.partition(":")[0] for cause in spent.failed_calls] == kinds
    assert (spent.counts, len(backend.memories())) == (counts, held)


def test_a_failed_turn_books_all_its_calls_and_later_turns_are_stored(opened):
    backend = opened(ScriptedEngine("No idea.", answering("EdgeDuplicate", "No idea.")))
    spent = observed(backend, "Ann rows.", "Ann keeps bees.", "Ann owns cats. Ann owns maps. Ann owns skis.")
    assert (len(spent.failed_calls), spent.counts["turn_not_stored"]) == (4, 2)
    assert values(backend.memories()) == ["Ann keeps bees"]


def test_a_user_reserves_little_address_space_and_no_write_waits_for_another_to_open(opened, monkeypatch):
    before, backend = psutil.Process().memory_info().vms, opened()
    monkeypatch.delattr("memsys.backends.outside.graphiti_graph._OPENING")
    observed(backend, "Ann keeps bees.")
    assert psutil.Process().memory_info().vms - before < 2**40


def test_a_real_model_is_held_to_the_fields_of_a_schema(opened, real_context):
    """The test model cannot extract, so it is only asked for the dates. Left free, it echoes the schema."""
    written = []

    def dating(prompt):
        if '"title": "EdgeTimestamps"' not in prompt:
            return follow(prompt)
        written.extend(real_context.model.engine.generate(engine.batches[-1]))
        return written[-1]

    backend = opened(engine := ScriptedEngine(dating), ",max_tokens=80")
    spent = observed(backend, "Ann keeps bees.")
    assert list(json.loads(written[0].text)) == ["valid_at", "invalid_at"]
    assert (spent.failed_calls, len(backend.recall("bees", 512))) == ([], 1)


def test_it_conforms():
    _, problems = check(SPEC, context_for(ScriptedEngine(follow)))
    assert problems
    assert not any(problems.values()), problems


def test_a_missing_extra_is_named(monkeypatch, opened):
    monkeypatch.setattr(graphiti, "find_spec", lambda name: name != "kuzu")
    monkeypatch.setattr(graphiti, "_import_offline", graphiti._import_offline.__wrapped__)
    with pytest.raises(SetupError, match=r"pip install 'memsys\[graphiti\]'"):
        opened()
