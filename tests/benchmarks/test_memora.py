"""Memora and `labelled`: the benchmarks that are first of all training sources."""

from collections import Counter

import pytest
from helpers import chat, context_for, memories, result, results_in, write_jsonl

from memsys import InputError
from memsys.evaluation.benchmark import Output
from memsys.io.selection import Selection


def row(number, operation=None, **details):
    return {
        "session_id": number,
        "session_type": "preference" if operation else "no_memory",
        "operation": operation,
        "operation_details": {"subcategory": "authors", "preference": "like", **details},
        "date": "2025-06-01",
        "persona": "reader",
        "conversation": [{"speaker": "user_agent", "message": f"Session {number}", "share_memory": True}],
    }


def memora(folder, rows):
    write_jsonl(folder / "memora/reader.jsonl", rows)
    return context_for().build("benchmark", "memora", Selection(folder))


def credits(benchmark, key, *held):
    [probe] = [probe for episode in benchmark.episodes for probe in episode.probes if probe.id == key]
    scores = benchmark.score(probe, Output(tuple(memories(*held))))
    return [(score.group, score.value) for score in scores if score.metric == "action_accuracy"]


def test_each_operation_is_scored_from_the_gold_state(tmp_path):
    rows = [row(1, "add", item="Austen"), row(2, "update", item="Woolf", old_item="Austen"), row(3)]
    rows += [row(4, "delete", item="Woolf"), row(5, "delete", item="Nobody")]
    benchmark = memora(tmp_path, rows)
    assert "1 sessions are left out" in benchmark.notes[0]
    assert credits(benchmark, "reader/1", "Reads Austen") == [("addition", 1)]
    assert credits(benchmark, "reader/1", "Reads Austen", "Said hello") == [("addition", 0.5)]
    assert credits(benchmark, "reader/2", "Reads Woolf") == [("modification", 1)]
    assert credits(benchmark, "reader/2", "Likes Austen", "Reads Woolf") == [("modification", 0)]
    assert credits(benchmark, "reader/3", "Likes Woolf") == [("nothing", 1)]
    assert credits(benchmark, "reader/3") == [("nothing", 0)]
    assert credits(benchmark, "reader/4") == [("deletion", 1)]
    assert credits(benchmark, "reader/4", "Likes Woolf") == [("deletion", 0)]


@pytest.mark.parametrize(
    ("rows", "problem"),
    [([row(1, "add")], "session 1: operation_details"), ([row(1), row(1)], "appears twice")],
)
def test_a_bad_session_is_named(tmp_path, rows, problem):
    with pytest.raises(InputError, match=problem):
        memora(tmp_path, rows)


def test_the_real_sessions_load_and_gold_scores_one(real_data):
    if not (real_data / "memora").is_dir():
        pytest.skip("needs memora/ in MEMSYS_DATA")
    benchmark = context_for().build("benchmark", "memora", Selection(real_data))
    probes = [probe for episode in benchmark.episodes for probe in episode.probes]
    scores = [score for probe in probes for score in benchmark.score(probe, Output(probe.ideal))]
    assert {score.value for score in scores} == {1}
    assert Counter(score.group for score in scores)["nothing"] == 519
    assert len({episode.user for episode in benchmark.episodes}) == 10


def test_own_labels_score_every_action(tmp_path, memsys):
    held = ["Has two daughters", "Lives in Bergen", "Plays the oboe"]
    new = [{"value": "Lives in Seville", "replaces": held[1]}, "Loves chess"]
    path = write_jsonl(tmp_path / "own.jsonl", [chat("News.", held=held, memories=new, forget=[held[2]])])
    benchmark = context_for().build("benchmark", "labelled", Selection(path))
    assert dict(credits(benchmark, "row-1", *held)) == {
        "retention": 1,
        "addition": 0,
        "modification": 0,
        "deletion": 0,
    }
    assert memsys("run", "labelled", "--data", path, "--backend", "oracle", "--out", tmp_path / "run")[0] == 0
    scores = results_in(tmp_path / "run")
    assert [result(scores, system, "action_accuracy").value for system in ("oracle", "none")] == [1, 0]
