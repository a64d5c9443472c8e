import csv
import json

import pytest
from helpers import ScriptedEngine, ScriptedJudge, block, context_for, result, results_in, write_jsonl
from memsys.benchmarks.conversation.scenarios import read_scenarios

from memsys import Failure, InputError
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection

BM25 = "embedding:retriever=bm25"


@pytest.fixture
def file(tmp_path):
    rows = [
        {
            "sessions": [[f"My pet is a gecko, number {n}."]],
            "turns": ["Hello?", "Feed my pet?"],
            "goal": "Food.",
        }
        for n in range(8)
    ]
    return write_jsonl(tmp_path / "own.jsonl", rows)


def reply(prompt):
    return "Give it crickets." if "gecko" in prompt and "Feed" in prompt else "Hi."


def likes_crickets(prompt, labels):
    if labels[0] == "A":
        return {label: 9 if "crickets" in block(prompt, label) else 1 for label in labels}
    if labels[0] == "Yes":
        return labels["<goal>" in prompt and ("crickets" not in prompt or "first 1 of" in prompt)]
    return "NA" if "NA" in labels and "conclusions" in prompt else "4"


def played(tmp_path, options, backends, reader=None):
    context = context_for(reader or ScriptedEngine(reply), judge=ScriptedJudge(likes_crickets))
    run(Plan(f"conversation:{options}", backends), context, tmp_path / "run")
    return results_in(tmp_path / "run")


def test_a_memory_of_earlier_sessions_beats_the_reference(file, tmp_path):
    results = played(tmp_path, f"file={file}", [BM25])
    own = {r.metric: r.value for r in results if (r.system, r.group) == (BM25, "all")}
    assert own.pop("lc_win_rate") == pytest.approx(0.9, abs=0.01)  # All gaps are equal: nothing to control.
    assert own == pytest.approx(
        dict.fromkeys(["relevance", "completeness", "coherence", "context_retention"], 4)
        | {
            "win_rate": 0.9,
            "no_self_contradiction": 1,
            "resolution": 1,
            "turns_to_resolution": 2,
            "turn_count": 2,
        }
        | {"reply_characters": 10, "length_drift": 14, "length_gap": 14}
    )
    assert [result(results, "none", m).value for m in ("win_rate", "lc_win_rate", "resolution")] == [
        0.5,
        0.5,
        0,
    ]
    assert result(results, BM25, "win_rate").low > 0.5
    report = (tmp_path / "run/report.md").read_text()
    assert "variant 'anchored'" in report and "is an extrapolation" in report and "beats its" in report


def test_a_judge_that_only_likes_length_is_controlled(tmp_path):
    def wordy(prompt):
        number = int(prompt.partition("Q")[2].split()[0])
        extra = 60 if "great length" in prompt else -20 if "briefly" in prompt else 9 * ("gecko" in prompt)
        return "w" * (70 + extra * (1 + number % 3) - 12 * (number % 4 == 0 and extra == 9))

    def longer(prompt, labels):
        return (
            {label: len(block(prompt, label)) ** 20 / 150**20 for label in labels}
            if labels[0] == "A"
            else labels[0]
        )

    rows = [{"sessions": [["A gecko."]], "turns": [f"Q{n} ?"]} for n in range(24)]
    plan = Plan(f"conversation:file={write_jsonl(tmp_path / 'own.jsonl', rows)}", ["full"])
    run(plan, context_for(ScriptedEngine(wordy), judge=ScriptedJudge(longer)), tmp_path / "run")
    raw, controlled = (
        result(results_in(tmp_path / "run"), "full", m).value for m in ("win_rate", "lc_win_rate")
    )
    assert raw > 0.75 and controlled == pytest.approx(0.5, abs=0.08)


def test_win_rates_against_different_references_are_not_ranked_together(file, memsys, tmp_path):
    for name, says in (("weak", reply), ("strong", "Give it crickets.")):
        reader = ScriptedEngine(says)
        reader.identity = lambda adapter, name=name: name
        run(
            Plan(f"conversation:file={file}", [BM25]),
            context_for(reader, judge=ScriptedJudge(likes_crickets)),
            tmp_path / name,
        )
    assert memsys("compare", tmp_path / "weak", tmp_path / "strong", "--out", tmp_path / "both")[0] == 0
    pairs = [
        (row["system"], row["other"]) for row in csv.DictReader((tmp_path / "both/differences.csv").open())
    ]
    assert pairs == [(f"{BM25} [{name}]", f"none [{name}]") for name in ("weak", "strong")]
    assert "against none [strong], by win_rate" in (tmp_path / "both/report.md").read_text()


def test_a_turn_cap_is_refused_rather_than_claimed(tmp_path):
    with pytest.raises(InputError, match="live session"):
        run(Plan("conversation", [], turn_cap=10), context_for(ScriptedEngine()), tmp_path)


def test_the_reader_sees_the_session_once_or_only_through_memory(tmp_path):
    file = write_jsonl(tmp_path / "own.jsonl", [{"turns": ["My pet is a gecko.", "Feed my pet?"]}])
    seen = {}
    for in_view in (1, 0):
        reader = ScriptedEngine(reply)
        played(tmp_path / str(in_view), f"file={file},in_view={in_view},anchors=false", ["full"], reader)
        seen[in_view] = sorted(
            (len(r.messages), "gecko" in r.messages[-1].content) for r in reader.batches[-1]
        )
    assert seen == {1: [(4, False)], 0: [(2, False), (2, True)]}


def test_a_failed_turn_loses_and_a_failed_reference_is_unscored(file, tmp_path):
    def failing(prompt):
        return Failure("too_long", ".") if "number 3" in prompt and "Hello" in prompt else reply(prompt)

    results = played(tmp_path / "a", f"file={file}", ["full"], ScriptedEngine(failing))
    assert result(results, "full", "win_rate").value == pytest.approx(0.9 * 7 / 8)
    results = played(tmp_path / "b", f"file={file},reference=full,anchors=false", [], ScriptedEngine(failing))
    none = result(results, "none", "win_rate")
    assert (none.value, none.n, none.unscored) == (pytest.approx(0.1), 7, 1)
    reference = result(results, "full", "win_rate")
    assert (reference.low, reference.high, reference.unscored) == (0.5, 0.5, 1)
    assert "variant 'minimal'" in (tmp_path / "b/run/report.md").read_text()


def test_a_file_as_an_editor_saves_it_reads_like_a_clean_one(file, tmp_path):
    messy = tmp_path / "messy.jsonl"
    messy.write_bytes(b"\xef\xbb\xbf\r\n" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read_scenarios(messy) == read_scenarios(file)


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ([], "has no rows"),
        ([{"turns": []}], "line 1: turns"),
        ([{"Turns": ["a"], "session": [["b"]]}], "'session'. Did you mean 'sessions'"),
        ([{"turns": ["Hi", " "]}], "turns.1.*blank"),
        ([{"turns": ["Hi"] * 101}], "at most 100"),
        ([{"id": 1, "turns": ["a"]}, {"id": "1", "turns": ["b"]}], "line 2: the id '1' appears twice"),
        ([{"turns": ["a"], "sessions": [[{"role": "tool", "text": "x"}]]}], "sessions.0.0.role"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, rows, problem):
    with pytest.raises(InputError, match=problem):
        read_scenarios(write_jsonl(tmp_path / "own.jsonl", rows))


def test_the_real_scenarios_load_and_mt_bench_101s_own_replies_stay_hidden(real_data):
    for split, count, categories in (("mt_bench", 80, 8), ("MT-Bench-101", 1388, 13)):
        whole, few = (
            context_for().build("benchmark", "conversation", Selection(real_data, split, n))
            for n in (None, 13)
        )
        assert len(whole.episodes) == count
        assert len({episode.probes[0].gold.scenario.category for episode in few.episodes}) == categories
    first = json.loads((real_data / "mt_bench_101/mtbench101.jsonl").read_text().partition("\n")[0])
    assert first["history"][0]["bot"] not in repr(whole.episodes)


def test_a_real_model_converses_and_judges(real_context, tmp_path):
    file = write_jsonl(
        tmp_path / "own.jsonl", [{"sessions": [["I am Ada."]], "turns": ["Who am I?", "Sure?"]}]
    )
    run(
        Plan(f"conversation:file={file},anchors=false,max_tokens=6", ["full"]), real_context, tmp_path / "run"
    )
    assert 0 < result(results_in(tmp_path / "run"), "full", "win_rate").value < 1
    assert not any(r.unscored for r in results_in(tmp_path / "run"))
