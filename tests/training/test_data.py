"""From sources to examples and parts."""

import json
from collections import Counter
from dataclasses import replace

import pytest
from helpers import chat, context_for, labelled_chats, session, values, write_alpsbench, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from memsys import InputError
from memsys.evaluation.benchmark import Episode, Load, Observe
from memsys.evaluation.overlap import marks
from memsys.io.chats.labelled import read_labelled
from memsys.io.selection import Selection
from memsys.training import examples
from memsys.training.loop import batches
from memsys.training.sources import read_sources
from memsys.training.split import split


def talk(number):
    return tuple(session(f"This is conversation {number}, which is long enough to be told from any other."))


def lessons_of(name, selection):
    return list(examples.extraction_examples(context_for().build("benchmark", name, selection).episodes))


@given(st.integers(10, 150), st.integers(0, 9))
def test_a_conversation_is_in_one_part_whatever_its_ids(count, seed):
    first = [Episode(f"a{n}", (Observe(talk(n)),)) for n in range(count)]
    second = [Episode(f"b{n}", (Load((), talk(n)), Observe(talk(-n - 1)))) for n in range(count)]
    parts = split({"one": ("x", first), "two": ("y", second)}, seed)
    assert all(parts["one"][f"a{n}"] == parts["two"][f"b{n}"] for n in range(count))
    sizes = Counter(parts["one"].values())
    assert sizes["training"] > sizes["held out"] + sizes["validation"]
    assert len(sizes) == 3
    assert parts == split({"two": ("y", second[::-1]), "one": ("x", first[::-1])}, seed)


def test_too_few_conversations_are_refused():
    copies = [Episode(f"u{n}", (Observe(talk(n % 2)),)) for n in range(20)]
    with pytest.raises(InputError, match="too few unrelated"):
        split({"mine": ("x", copies)}, 0)


def test_no_real_conversation_is_in_two_parts(real_data):
    names = ["alpsbench/extraction", "alpsbench/update"]
    sources = read_sources(names, Selection(real_data), context_for(), examples.extraction_examples)
    parts = {}
    for source in sources:
        for episode in source.benchmark.episodes:
            first = episode.steps[0]
            opening = "".join(t.text for t in (first.origin if isinstance(first, Load) else first.turns)[:2])
            parts.setdefault(opening, []).append((source.name, source.parts[episode.user]))
    shared = [places for text, places in parts.items() if len(text) > 500 and len(dict(places)) == 2]
    assert len(shared) > 20
    assert all(len({part for _, part in places}) == 1 for places in shared)


def test_no_real_memory_is_both_taught_and_sought_by_a_set_aside_user(real_data):
    names = ["alpsbench/retrieval:distractors=100", "alpsbench/utilization"]
    sources = read_sources(names, Selection(real_data), context_for(), examples.searches)

    def wanted(*parts):
        searches = examples.searches(episode for source in sources for episode in source.episodes(*parts))
        return {memory.value.partition(" [ERROR")[0] for search in searches for memory in search.wanted}

    assert len(wanted("held out")) > 100
    assert not wanted("training") & wanted("validation", "held out")


def test_a_short_greeting_links_nobody():
    one, other = (Episode(user, (Observe(tuple(session("Hello!"))),)) for user in "ab")
    assert not marks("x", one) & marks("x", other)


@given(st.lists(st.integers(1, 500), max_size=200), st.integers(1, 9), st.text(max_size=3))
def test_an_epoch_has_each_example_once(lengths, size, seed):
    found = batches(lengths, size, seed)
    assert sorted(example for batch in found for example in batch) == list(range(len(lengths)))
    assert len(found) == -(-len(lengths) // size)


def test_alpsbench_teaches_changes_but_not_what_reviewers_rejected(tmp_path):
    write_alpsbench(tmp_path)
    gold = tmp_path / "dev/task1/reference_output.jsonl"
    rows = [json.loads(line) for line in gold.read_text().splitlines()]
    rows[0]["gold"]["memory_items"][0]["value"] += " [ERROR: not supported]"
    write_jsonl(gold, rows)
    taught = [
        values(c.memory for c in one.changes)
        for one in lessons_of("alpsbench/extraction", Selection(tmp_path))
    ]
    assert (len(taught), taught.count([]), ["Loves origami"] in taught) == (6, 1, False)
    example = lessons_of("alpsbench/update", Selection(tmp_path))[0]
    held = {memory.id: memory.value for memory in example.held}
    assert [(c.action, held.get(c.target)) for c in example.changes] == [
        ("modify", "Lives in Bergen"),
        ("add", None),
    ]


def test_lifecycle_teaches_every_action_on_memories_that_are_held():
    extraction_examples = lessons_of("lifecycle", Selection(limit=3))
    assert {c.action for one in extraction_examples for c in one.changes} == {
        "add",
        "retain",
        "modify",
        "delete",
    }
    assert all(
        c.target in {None, *(m.id for m in one.held)} for one in extraction_examples for c in one.changes
    )


def test_a_source_without_gold_for_the_model_is_refused(tmp_path):
    write_alpsbench(tmp_path)
    with pytest.raises(InputError, match="no gold of the kind"):
        read_sources(
            ["alpsbench/retrieval"], Selection(tmp_path), context_for(), examples.extraction_examples
        )


def test_an_untidy_file_reads_as_a_clean_one(tmp_path):
    clean = write_jsonl(tmp_path / "clean.jsonl", labelled_chats())
    text = clean.read_text().replace('"role": "user"', '"Role": "USER"').replace('"content"', '"Text"')
    (tmp_path / "untidy.jsonl").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode())
    one, other = ([row for _, row in read_labelled(p)] for p in (clean, tmp_path / "untidy.jsonl"))
    assert one == other


@pytest.mark.parametrize(
    ("labels", "problem"),
    [
        ({"memories": [{"value": "Rows", "mesage": 1}]}, "mesage"),
        ({"memories": [" "]}, "at least 1 character"),
        ({"memories": ["x" * 501]}, "at most 500"),
        ({"memories": [], "held": ["Rows"], "forget": ["Rows", "Rows"]}, "twice"),
        ({"memories": [], "queries": [{"query": "Sport?", "memory": "Rows"}]}, "not held"),
    ],
)
def test_a_bad_label_is_named(tmp_path, labels, problem):
    with pytest.raises(InputError, match=f"line 1: .*{problem}"):
        lessons_of("labelled", Selection(write_jsonl(tmp_path / "chats.jsonl", [chat("I row.", **labels)])))


def sources_of(*names, limit=60, **options):
    return read_sources(names, Selection(limit=limit), context_for(), examples.extraction_examples, **options)


@pytest.mark.parametrize(("weight", "count"), [("", 10), ("@0.25", 3), ("@.5", 5), ("@2", 20), ("@1.5", 15)])
def test_a_weight_says_how_often_an_epoch_has_an_example(weight, count):
    [source] = sources_of(f"generated{weight}")
    times = Counter(source.weighted(range(10)))
    assert (source.name, times.total()) == ("generated", count)
    assert max(times.values()) - min(times.values()) <= 1


@pytest.mark.parametrize("weight", ["0", "-1", "1.2.3", "101", "."])
def test_a_bad_weight_is_refused(weight):
    with pytest.raises(InputError, match="the weight must be"):
        sources_of(f"generated@{weight}")


def test_a_limited_score_takes_as_many_users_as_it_can():
    [source] = sources_of("generated", limit=300)
    scored = replace(source, score_limit=7).scored("held out", "update")
    assert (
        len(source.scored("held out", "update"))
        > len(scored)
        == len({episode.user for episode in scored})
        == 7
    )
    assert {source.parts[episode.user] for episode in scored} == {"held out"}


def test_users_whom_another_part_was_trained_on_are_not_held_out():
    [source] = sources_of("generated")
    known = source.episodes("held out")[0]
    rest = source.not_holding_out(marks("generated", known)).episodes("held out")
    assert rest
    assert known.user not in {episode.user for episode in rest}
