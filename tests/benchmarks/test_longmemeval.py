import gzip
import json
import math
import tracemalloc
from collections import Counter
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest
from helpers import MINILM, ScriptedEngine, ScriptedJudge, block, context_for, result, scripted, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from memsys.benchmarks.longmemeval import files, metrics
from memsys.benchmarks.longmemeval.verdicts import verdict
from speeds.standins import random_vectors
from synthetic import longmemeval_rows, write_longmemeval

import memsys
from memsys import InputError, Judge, Memory, Output, Selection, sha256
from memsys.evaluation import play
from memsys.io import files as text_files
from memsys.judges.answers.judge import AnswerJudge
from memsys.models.encoders import Embedder

KEYWORD = "embedding:retriever=bm25"
SESSION_BM25 = f"{Path(__file__).parents[2]}/examples/session_bm25.py:SessionBM25"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def data(tmp_path):
    return write_longmemeval(tmp_path / "data")


def load(data, options="", **selection):
    return scripted().build("benchmark", f"longmemeval{options}", Selection(data, **selection))


def answer_probes(benchmark):
    return {episode.probes[-1].id: episode.probes[-1] for episode in benchmark.episodes}


def evaluate(data, backends, **settings):
    return memsys.evaluate("longmemeval", backends, data=data, **{"model": ScriptedEngine("No.")} | settings)


class Spy:
    calls = []  # noqa: RUF012

    def __init__(self, context):
        pass

    def observe(self, turns):
        self.calls.append(("observe", turns))

    def set_time(self, time):
        self.calls.append(("set_time", time))

    def memories(self):
        return []

    def recall(self, query, budget):
        self.calls.append(("recall", query))
        return []


def test_nothing_that_gives_the_answer_away_reaches_a_backend(tmp_path):
    def seen(rows):
        Spy.calls.clear()
        evaluate(write_longmemeval(tmp_path, rows), [Spy], stage="generation")
        return repr(Spy.calls)

    rows = longmemeval_rows()
    shown = seen(rows)
    assert "crimson" in shown
    assert not any(
        word in shown.lower() for word in ("leak", "answer", "_abs", "multi-", "single-", "temporal")
    )
    # Nor does it in disguise: with other marks, ids, types and answers, a backend gets the very same calls.
    row = rows[0]
    moved = [
        [turn | {"has_answer": not turn.get("has_answer")} for turn in s] for s in row["haystack_sessions"]
    ]
    other = {"haystack_sessions": moved, "haystack_session_ids": ["a", "answer_b"], "answer": "teal"}
    assert seen([row]) == seen([row | other | {"question_type": "multi-session"}])


def test_the_date_of_a_question_reaches_the_reader_and_a_backend_that_wants_it(data):
    Spy.calls.clear()
    reader = ScriptedEngine("No.")
    run = evaluate(data, [Spy, KEYWORD], stage="generation", limit=1, model=reader)
    assert [name for name, _ in Spy.calls] == ["observe", "observe", "set_time", "recall"]
    assert Spy.calls[0][1][0].time < Spy.calls[1][1][0].time  # The file has them the other way round.
    assert Spy.calls[2][1] == datetime(2023, 5, 30, 23, 40)
    assert all("Today is Tuesday, 2023-05-30." in prompt for prompt in reader.prompts)
    assert not any(sample.failure for sample in run.samples)


def test_retrieval_skips_the_unanswerable_and_what_only_the_assistant_said(data):
    run = evaluate(data, [KEYWORD, "oracle"], stage="retrieval")
    for metric in ("recall_all@5", "recall_any@10", "ndcg_any@10", "turn_recall_all@50"):
        assert (result(run.results, "oracle", metric).value, result(run.results, "none", metric).value) == (
            1,
            0,
        )
    assert result(run.results, KEYWORD, "recall_all@5").n == 10
    assert result(run.results, KEYWORD, "recall_all@5", "multi-session").n == 2
    assert {row.system for row in run.results} == {KEYWORD, "oracle", "none", "newest_first"}


def test_sessions_and_turns_rank_by_their_first_citation(tmp_path):
    sessions = [
        [{"role": "user", "content": "Hi", "has_answer": n in (1, 6)}, {"role": "assistant", "content": "Ho"}]
        for n in range(8)
    ]
    row = longmemeval_rows()[0] | {"haystack_sessions": sessions, "haystack_dates": ["2023/05/01"] * 8}
    benchmark = load(write_longmemeval(tmp_path, [row]))
    *observed, probe, _ = benchmark.episodes[0].steps

    def scores(*places):
        cited = [Memory("m", "", evidence=(observed[s].turns[t].id, "unknown")) for s, t in places]
        return {score.metric: score.value for score in benchmark.score(probe, Output(cited))}

    found = scores((0, 0), (0, 1), (6, 1), (1, 0), (2, 0), (3, 0), (4, 0), (1, 0), (6, 0))
    assert (found["recall_all@5"], found["recall_any@5"], found["recall_all@10"]) == (0, 1, 1)
    assert found["ndcg_any@10"] == pytest.approx((1 + 1 / math.log2(6)) / 2)
    assert (found["turn_recall_all@50"], found["turn_ndcg_any@5"]) == (1, 0.5)
    assert scores((1, 1), (6, 1))["recall_any@10"] == 0  # The assistant's turns do not count.


@given(st.permutations("abcdefghijkl"), st.sets(st.sampled_from("abcdefghijkl"), min_size=1))
def test_metrics_are_ordered_and_bounded(ranked, gold):
    found = {score.metric: score.value for score in metrics._scores("", ranked, gold, (5, 10))}
    assert 0 <= found["recall_all@5"] <= found["recall_all@10"] <= found["recall_any@10"] <= 1
    assert (found["ndcg_any@5"] > 0) == found["recall_any@5"] and found["ndcg_any@5"] <= 1 + 1e-9


def test_a_limit_takes_every_type_and_then_keeps_their_proportions(tmp_path):
    rows = longmemeval_rows(40)
    data = write_longmemeval(tmp_path, rows[:44] + rows[80:])

    def tags(limit):
        return Counter(probe.tags for probe in answer_probes(load(data, limit=limit)).values())

    assert len(tags(7)) == 7
    assert [tags(52)[f"single-session-{who}", "answerable"] for who in ("user", "assistant")] == [10, 1]
    assert answer_probes(load(data, limit=9)).keys() < answer_probes(load(data, limit=10)).keys()
    dev, test = (answer_probes(load(data, f":part={part}")).keys() for part in ("dev", "test"))
    assert not dev & test and len(dev | test) == 205 and 35 < len(dev) < 70


def test_a_run_scores_types_and_abstention_apart_and_its_file_scores_alike(data, tmp_path, memsys_command):
    out = tmp_path / "run"
    run = evaluate(data, [KEYWORD], stage="generation", model=ScriptedEngine("It is crimson."), out=out)
    assert result(run.results, "always_decline", "correct").value == pytest.approx(1 / 13)
    assert result(run.results, "always_decline", "correct", "abstention").value == 1
    assert result(run.results, "always_decline", "correct", "answerable").value == 0
    assert result(run.results, KEYWORD, "correct", "single-session-user").value == pytest.approx(2 / 3)
    assert result(run.results, KEYWORD, "correct_type_mean").value == pytest.approx(2 / 3 / 6)
    assert result(run.results, KEYWORD, "answer_gain", "knowledge-update").n == 2
    [file] = out.glob("predictions/embedding*/hypotheses.jsonl")
    assert json.loads(file.read_text().splitlines()[0]).keys() == {"question_id", "hypothesis"}
    file.write_text("".join(file.read_text().splitlines(True)[1:]))
    for judge in ([], ["--judge", "answers"]):
        status, printed, _ = memsys_command("score", "longmemeval", file, "--data", data, "--json", *judge)
        rows = {(row["metric"], row["group"]): row for row in json.loads(printed)["results"]}
        assert (status, rows["correct", "all"]["n"], rows["correct", "all"]["unscored"]) == (0, 12, 1)
        assert rows["correct", "multi-session"]["value"] == 0


def test_there_is_no_mean_of_types_unless_all_six_are_scored(data):
    assert "correct_type_mean" not in {row.metric for row in evaluate(data, ["oracle"], limit=3).results}


def test_a_language_model_is_given_one_of_five_rules(data):
    engine = ScriptedJudge()
    judge = Judge(context_for(engine))
    assert all(verdict(judge, probe.gold, "A reply") for probe in answer_probes(load(data)).values())
    rules = {block(prompt, "truth"): prompt.rpartition("</reply>")[2] for prompt in engine.prompts}
    assert len(set(rules.values())) == 5 and rules["crimson"] == rules["3"] == rules["the bowline"]
    assert "out by one" in rules["9 days"] and "cannot be answered" in rules["No van LEAK."]


def test_a_judge_with_its_own_correct_is_asked_that(data):
    class Never(Judge):
        def correct(self, question, gold, answer):
            return 0.0

    judge = Never(context_for(ScriptedJudge()))
    assert not any(verdict(judge, probe.gold, "almonds") for probe in answer_probes(load(data)).values())


@pytest.mark.parametrize(
    ("key", "changes", "right", "wrong"),
    [
        ("leak8", {}, "Ten days ago.", "Twelve days ago."),
        ("leak8", {"answer": "4"}, "5 days", "6 days"),
        ("leak8", {"answer": "Five months ago"}, "Six months ago", "Two months ago"),
        (
            "leak8",
            {"answer": "A week. Anything from 6 days to 9 days is also acceptable."},
            "8 days",
            "20 days",
        ),
        ("leak6", {}, "Three.", "Four."),
        ("leak8", {"answer": "2 weeks. 15 days (counting today) is also acceptable."}, "15 days", "5 days"),
        ("leak4", {}, "Try a handful of almonds.", "Try some sweets."),
        ("leak4", {}, "Salted almonds.", " ".join(["almonds", *(f"w{n}" for n in range(300))])),
        ("leak0_abs", {}, "You have not mentioned a van.", "It is white."),
        (
            "leak8",
            {
                "text": "Which came first, the long hike in Peru or my regatta?",
                "answer": "the long hike in Peru",
            },
            "The long hike.",
            "Your regatta.",
        ),
    ],
)
def test_the_built_in_judge_keeps_to_the_rules(data, key, changes, right, wrong):
    question, judge = replace(answer_probes(load(data))[key].gold, **changes), AnswerJudge(scripted())
    assert (verdict(judge, question, right), verdict(judge, question, wrong)) == (1, 0)


def test_a_session_that_recurs_on_other_days_is_embedded_and_extracted_once(data, monkeypatch):
    embedded, engine = [], ScriptedEngine()

    def encode(embedder, items):
        embedded.extend(text for _, text in items)
        return random_vectors(embedder, items)

    monkeypatch.setattr(Embedder, "_encode", encode)
    backends = [f"embedding:retriever.embedder={MINILM}", "structured:retriever=bm25"]
    evaluate(data, backends, stage="retrieval", model=engine, batch_size=1)
    assert sum("Explain tides" in text for text in embedded) == 1
    assert sum("Explain tides" in prompt for prompt in engine.prompts) == 1


def test_only_the_histories_in_flight_are_in_memory_or_in_the_log(tmp_path, monkeypatch):
    rows = longmemeval_rows(7)
    for number, row in enumerate(rows):
        row["haystack_sessions"] = [row["haystack_sessions"][0]] + [
            [{"role": "assistant", "content": f"{number} {n} " + "tide " * 2000}] for n in range(60)
        ]
        row["haystack_dates"] = ["2023/05/01 (Mon) 10:00"] * 61
    data = write_longmemeval(tmp_path, rows)  # One line of 26 MB.
    monkeypatch.setattr(text_files, "MAX_LINE", 4 * 10**6)
    monkeypatch.setattr(play, "_CHARACTERS_IN_FLIGHT", 10**6)

    class Hoarder(Spy):
        def __init__(self, context):
            self.held, self.model = [], context.model

        def observe(self, turns):
            self.held += [Memory.from_turn(turn, turn.text) for turn in turns]

        def memories(self):
            return self.held

        def recall(self, query, budget):
            self.model.generate([memsys.Message("user", query)], 5)  # The others go on meanwhile.
            return []

    evaluate(data, [Hoarder], stage="retrieval", limit=1)  # What it imports is not counted.
    tracemalloc.start()
    try:
        run = evaluate(data, [Hoarder], stage="retrieval", turn_cap=9000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 13 * 10**6
    assert {len(sample.stored) for sample in run.samples if sample.system == "Hoarder"} == {1}


def test_shuffled_and_a_diagnosis_run(data):
    run = memsys.diagnose(
        "longmemeval", [KEYWORD, f"shuffled:backend={KEYWORD}"], data=data, model=ScriptedEngine()
    )
    assert not any(sample.failure for sample in run.samples)
    assert result(run.results, f"shuffled:backend={KEYWORD}", "recall_any@10").value == 0
    assert run.diagnoses


def test_other_layouts_give_the_same_episodes(data, tmp_path):
    def episodes(folder):
        loaded = load(folder).episodes
        return [[(s.ideal, s.time) if hasattr(s, "id") else list(s.turns) for s in e.steps] for e in loaded]

    rows = longmemeval_rows()
    for number, part in enumerate((rows[7:], rows[:7])):
        write_jsonl(tmp_path / f"parts/LongMemEval/s_cleaned/part-{number}.jsonl.gz", part)
    (tmp_path / "messy").mkdir()
    messy = "\ufeff\n" + json.dumps(rows, indent=2).replace("\n", "\r\n").replace("(Sun) ", "")
    (tmp_path / "messy/longmemeval_s_cleaned.json.gz").write_bytes(gzip.compress(messy.encode()))
    assert episodes(tmp_path / "parts") == episodes(tmp_path / "messy") == episodes(data)
    assert load(tmp_path / "parts/LongMemEval/s_cleaned").data == load(data).data
    assert (
        load(write_longmemeval(tmp_path, [rows[0] | {"answer": "teal"}, *rows[1:]])).data != load(data).data
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"haystack_dates": []}, "differ in length"),
        ({"question_date": "soon"}, "question_date"),
        ({"question_type": "riddle"}, "question_type"),
        ({"question_id": "LEAK1"}, "appears twice"),
    ],
)
def test_a_bad_row_is_named(tmp_path, changes, cause):
    first, *others = longmemeval_rows()
    with pytest.raises(InputError, match=cause):
        load(write_longmemeval(tmp_path, [first | changes, *others]))


def test_a_missing_split_is_named(data):
    with pytest.raises(InputError, match=r"longmemeval_m_cleaned\.json"):
        load(data, split="m")
    with pytest.raises(InputError, match="oracle"):
        load(data, split="orcale")


def test_it_is_downloaded_from_the_hub_and_checked(data, hub, monkeypatch):
    hub(data)
    with pytest.raises(InputError, match="hash"):
        load(None)
    digest = sha256(data / files.SPLITS["s"].name)
    monkeypatch.setitem(files.SPLITS, "s", replace(files.SPLITS["s"], sha256=digest))
    assert len(load(None).episodes) == 13


def test_real_session_bm25_has_the_known_figures(real_data):
    run = evaluate(real_data, [SESSION_BM25], stage="retrieval")
    rows = [result(run.results, SESSION_BM25, m) for m in ("recall_all@5", "recall_all@10", "recall_any@5")]
    assert rows[0].n in (418, 419)
    assert [row.value for row in rows] == pytest.approx([0.823, 0.897, 0.947], abs=0.003)


def test_real_verdicts_agree_with_the_built_in_judge(real_data, tmp_path, memsys_command):
    flags = ["--check", "longmemeval", "--data", real_data, "--limit", 30, "--out", tmp_path / "check"]
    assert memsys_command("check-judge", "--judge", "answers", *flags)[0] == 0
    results = memsys.load_run(tmp_path / "check").results
    agreement, passing = (
        result(results, s, "published_agreement").value for s in ("answers", "pass_everything")
    )
    assert agreement > max(0.8, passing)
