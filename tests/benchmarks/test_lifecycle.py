import pytest
from helpers import memories, result, scripted
from memsys.benchmarks.lifecycle.claims import claims, current_values
from memsys.benchmarks.lifecycle.topics import RETRACTIONS, TOPICS
from memsys.benchmarks.ranking import evidence_scores

from memsys import Memory
from memsys.analysis.statistics import summarize
from memsys.evaluation.benchmark import Observe, Output
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection


def lifecycle(spec="lifecycle", **selection):
    return scripted().build("benchmark", spec, Selection(**selection))


def turns_of(episode):
    return [turn for step in episode.steps if isinstance(step, Observe) for turn in step.turns]


def test_users_depend_on_seed_and_split_and_not_on_the_limit():
    [first, _] = map(turns_of, lifecycle(limit=2).episodes)
    assert first == turns_of(lifecycle(limit=1).episodes[0])
    assert first != turns_of(lifecycle(limit=1, seed=1).episodes[0])
    assert first != turns_of(lifecycle(limit=1, split="test").episodes[0])
    assert len(turns_of(lifecycle("lifecycle:filler=2", limit=1).episodes[0])) == len(first) + 16


def test_gold_agrees_with_the_dialogue():
    for episode in lifecycle(limit=200).episodes:
        turns = {turn.id: turn for turn in turns_of(episode)}
        assert [turn.time for turn in turns.values()] == sorted(turn.time for turn in turns.values())
        assert {probe.stage for probe in episode.probes} == {
            "extraction",
            "update",
            "retrieval",
            "generation",
        }
        for probe in episode.probes:
            if probe.stage == "generation":
                fact = probe.gold
                assert all(claims(turns[turn].text, fact.value) for turn in fact.memory.evidence)
                assert len(set(probe.options)) == 4
                assert not current_values(probe.query)


def test_every_template_is_read_as_it_is_meant():
    for topic in TOPICS:
        new, old = topic.values[:2]
        for template in (topic.memory, topic.implied, *topic.stated, *topic.changed):
            assert current_values(template.format(new, old=old)) == {new.lower()}, template
        assert not any(current_values(text.format(topic=topic.name, value=new)) for text in RETRACTIONS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The user moved from Oslo to Lima", True),
        ("Lives in Lima, no longer in Oslo", True),
        ("Is from Lima", True),
        ("No longer lives in Lima", False),
        ("Moved from Lima to Oslo", False),
        ("Lives in Lima or Oslo", False),
        ("Likes a mild climate", False),
    ],
)
def test_claims(text, expected):
    assert claims(text, "Lima") == expected


def test_listing_every_value_wins_nothing():
    benchmark = lifecycle(limit=1)
    everything = [value for topic in TOPICS for value in topic.values]
    extraction, update = benchmark.episodes[0].probes[:2]
    for guess in (memories(*everything), memories(" ".join(everything))):
        for probe in (extraction, update):
            assert all(
                s.value < 0.2 for s in benchmark.score(probe, Output(guess)) if s.metric.endswith("f1")
            )


def test_two_gold_turns_of_which_one_is_retrieved():
    recalled = [
        Memory("a", "", evidence=("t1",)),
        Memory("b", "", evidence=("t1", "t3")),
        Memory("c", "", evidence=("t2",)),
    ]
    scores = {score.metric: score.value for score in evidence_scores(recalled, ["t1", "t2"], 2)}
    assert scores == {"evidence_any@2": 1, "evidence_all@2": 0, "evidence_share@2": 0.5}
    assert {score.value for score in evidence_scores(memories("cites nothing"), ["t1"], 2)} == {0}


def test_the_controls_bracket_a_backend(tmp_path):
    keyword, shuffled = "embedding:retriever=bm25", "shuffled:backend=embedding:retriever=bm25"
    plan = Plan(
        "lifecycle", [keyword, shuffled, "oracle", "full", "full:cap=20"], Selection(limit=20), budget=30
    )
    samples = run(plan, scripted(), tmp_path).samples
    results = summarize(samples)
    assert {r.value for r in results if r.system == "oracle"} == {1}
    assert {r.value for r in results if r.system == "none" and r.stage != "generation"} == {0}
    assert result(results, "none", "accuracy").low < 0.25 < result(results, "none", "accuracy").high
    assert result(results, keyword, "fact_recall").value == 1
    assert result(results, keyword, "action_accuracy", "modification").value == 0
    assert result(results, shuffled, "fact_recall").high < 0.4
    assert result(results, shuffled, "evidence_any@3").value == 0
    assert {r.stage for r in results if r.system == "full"} == {"generation"}
    widest = {name: max(s.context_tokens for s in samples if s.system == name) for name in plan.backends}
    assert widest["full:cap=20"] <= 20 < widest[keyword] <= 30 < widest["full"]
