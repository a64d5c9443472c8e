"""`action_accuracy` on the user's own file, for stores with known faults."""

import pytest
from helpers import chat, context_for, memories, result, scripted, write_jsonl

from memsys import Output, Selection
from memsys.analysis.statistics import summarize
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run

GROUPS = ("retention", "addition", "modification", "deletion")
FIRST = ("I live in Cork. A tabby came from the shelter.", "The ovens are my trade.", "How far is Chad?")
SECOND = ("We moved to Lima. Forget about the tabby.", "I play the oboe.", "Tell me a joke.")
BEFORE = ("Lives in Cork", "Has a cat", "Works as a baker")
AFTER = ("Works as a baker", "Lives in Lima", "Plays the oboe")


@pytest.fixture
def path(tmp_path):
    news = [{"value": "Lives in Lima", "replaces": "Lives in Cork"}, "Plays the oboe"]
    rows = [chat(*FIRST, memories=BEFORE), chat(*SECOND, memories=news, forget=["Has a cat"])]
    return write_jsonl(tmp_path / "mine.jsonl", rows)


@pytest.mark.parametrize("stage", [None, "update"])
def test_a_store_of_all_messages_retains_and_does_not_delete(path, tmp_path, stage):
    keeper = "embedding:retriever=bm25"
    plan = Plan(str(path), [keeper, "oracle"], stage=stage)
    results = summarize(run(plan, scripted(), tmp_path / "run").samples)
    scores = {
        system: [result(results, system, "action_accuracy", group).value for group in (*GROUPS, "all")]
        for system in (keeper, "oracle")
    }
    assert scores == {keeper: [1, 0.5, 0, 0, 0.375], "oracle": [1] * 5}


def test_a_store_that_never_had_the_memory_has_not_deleted_it(path, tmp_path):
    rules = "structured:extractor=rules,retriever=bm25"
    samples = run(Plan(str(path), [rules]), scripted(), tmp_path / "run").samples
    held = [[memory.value for memory in sample.memories] for sample in samples if sample.system == rules]
    assert all(state and not any("tabby" in value or "cat" in value for value in state) for state in held)
    assert result(summarize(samples), rules, "action_accuracy", "deletion").value == 0


@pytest.mark.parametrize(
    ("earlier", "final", "expected"),
    [
        (BEFORE, ("I work as a baker", "I live in Lima", "I play the oboe"), (1, 1, 1, 1)),
        (BEFORE, BEFORE, (1, 0, 0, 0)),
        (BEFORE, (*BEFORE, *AFTER[1:]), (1, 0.6, 0, 0)),
        (BEFORE, (), (0, 0, 0, 0)),
        (
            BEFORE,
            ("No longer works as a baker", "Sister lives in Lima", "Never plays the oboe"),
            (0, 0, 0, 1),
        ),
        (BEFORE, (*AFTER, "No longer lives in Cork"), (1, 0.75, 0.75, 1)),
        (BEFORE, (*AFTER[1:], "Is tall and shy. Works as a baker. Has a cat."), (1, 1, 1, 0)),
        (("Lives in Cork", "Works as a baker"), AFTER, (1, 1, 1, 0)),
    ],
    ids=["reworded", "unchanged", "only adds", "empty", "false", "notes an end", "summary", "never had it"],
)
def test_each_fault_costs_its_own_action(path, earlier, final, expected):
    benchmark = context_for().build("benchmark", str(path), Selection())
    scores = benchmark.score(
        benchmark.episodes[0].probes[1], Output(memories(*final), earlier=memories(*earlier))
    )
    credits = {score.group: score.value for score in scores if score.metric == "action_accuracy"}
    assert tuple(credits[group] for group in GROUPS) == expected


def test_a_store_that_rewords_what_it_never_deletes_is_caught_without_an_earlier_look(path):
    benchmark = context_for().build("benchmark", str(path), Selection())
    held = memories(*AFTER, "The user mentioned: we got a tabby from the shelter")
    scores = benchmark.score(benchmark.episodes[0].probes[1], Output(held))
    assert [score.value for score in scores if score.group == "deletion"] == [0]
