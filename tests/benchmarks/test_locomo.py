import json
from dataclasses import replace
from datetime import datetime

import pytest
from helpers import FAULTY, context_for, result, scripted, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from memsys.benchmarks.locomo.metrics import answer_f1
from synthetic import locomo_rows, write_locomo

from memsys import InputError, Memory
from memsys.analysis.statistics import summarize
from memsys.evaluation.benchmark import Observe, Output
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.evaluation.submissions import score_submission
from memsys.io.selection import Selection

KEYWORD = "embedding:retriever=bm25"


@pytest.fixture
def data(tmp_path):
    return write_locomo(tmp_path / "data")


def load(data, options="", **selection):
    return scripted().build("benchmark", f"locomo{options}", Selection(data, **selection))


@pytest.mark.parametrize(
    ("answer", "gold", "category", "expected"),
    [
        ("The RUNNING dogs!", "a dog and runs", 4, 1),
        ("red red kayak", "red canoe", 4, 0.4),
        ("ice-cream", "ice cream", 4, 0),
        ("dying", "die", 4, 1),  # NLTK's stemmer knows this pair; Porter's original does not.
        ("some outdoor gear", "a red kayak", 4, 0),
        ("yes", "Yes; she rows", 3, 1),
        ("yes", "Yes; she rows", 4, 0.5),
        ("golf, chess, polo", "chess, sea rowing", 1, 0.5),
        ("chess rowing", "chess, rowing", 1, 2 / 3),
        ("", "the", 2, 0),
    ],
)
def test_the_official_f1(answer, gold, category, expected):
    assert answer_f1(answer, gold, category) == pytest.approx(expected)


@given(st.text(), st.text(), st.integers(1, 4))
def test_f1_is_a_share_that_ignores_articles(answer, gold, category):
    assert 0 <= answer_f1(answer, gold, category) == answer_f1(f"the {answer}", gold, category) <= 1


def test_speakers_dates_and_captions_reach_the_backend_in_order_and_nothing_else_does(data):
    turns = [
        turn for step in load(data).episodes[0].steps if isinstance(step, Observe) for turn in step.turns
    ]
    assert [(turn.speaker, turn.text, turn.time) for turn in turns] == [
        ("Ada", "I took up origami.", datetime(2021, 3, 9, 13, 30)),
        ("Bo", "Look! [image: a ferret]", datetime(2021, 3, 9, 13, 30)),
        ("Ada", "I took up rowing too.", datetime(2022, 1, 2, 0, 5)),
    ]
    assert "LEAK" not in repr(turns) and "D2" not in repr(turns)


def test_recall_counts_the_first_ten_distinct_turns_that_memories_cite(data):
    benchmark = load(data)
    probe = benchmark.episodes[0].probes[0]
    first, second = (memory.evidence[0] for memory in probe.ideal)

    def scores(*cited):
        memories = [Memory(str(i), "text", evidence=turns) for i, turns in enumerate(cited)]
        return {s.metric: s.value for s in benchmark.score(probe, Output(memories)) if s.group == "all"}

    nine = tuple("abcdefghi")
    assert scores(nine, nine, (first, second)) == {
        "recall@10": 0.5,
        "recall@1": 0,
        "recall@5": 0,
        "recall@25": 1,
        "evidence_any@10": 1,
        "evidence_all@10": 0,
    }
    assert scores(())["recall@10"] == 0


def test_a_backend_that_cites_no_turns_is_not_applicable_even_where_it_recalls_nothing(data, tmp_path):
    untraced = FAULTY.replace("Faulty", "Untraced")
    samples = run(
        Plan("locomo", [untraced], Selection(data), "retrieval"), scripted(), tmp_path / "r"
    ).samples
    assert {bool(sample.memories) for sample in samples if sample.system == untraced} == {True, False}
    assert {row.system for row in summarize(samples)} == {"none"}


def test_retrieval_needs_no_language_model_and_audited_metrics_leave_out_the_flagged(data, tmp_path):
    plan = Plan(
        "locomo", [KEYWORD, "shuffled:backend=embedding,backend.retriever=bm25"], Selection(data), "retrieval"
    )
    finished = run(plan, context_for("./no-such-model"), tmp_path / "run")
    results = summarize(finished.samples)
    row = result(results, KEYWORD, "recall@10")
    assert (row.value, row.n, row.unscored) == (1, 12, 6)
    assert result(results, KEYWORD, "recall@10_audited", "1-multi-hop").n == 4
    assert result(results, plan.backends[1], "recall@10").value == 0
    assert "LoCoMo cites turns that do not exist (6 here). Recall leaves them out." in finished.manifest.notes


def test_answers_are_scored_by_category_and_can_be_scored_again_from_their_file(data, tmp_path):
    results = summarize(
        run(Plan("locomo", [], Selection(data)), scripted("rowing"), tmp_path / "run").samples
    )
    assert result(results, "none", "f1", "1-multi-hop").value == 0.5
    assert (result(results, "none", "f1").n, result(results, "none", "f1_audited").n) == (18, 17)
    path = tmp_path / "run" / "predictions" / "none" / "answers.jsonl"
    again = summarize(score_submission("locomo", path, Selection(data), scripted()))
    by_words = [r for r in results if r.metric.startswith("f1")]
    assert [replace(row, system="none") for row in again] == by_words
    write_jsonl(path, [{"question_id": "locomo_0_qa1", "prediction": 2021}])
    row = result(summarize(score_submission("locomo", path, Selection(data), scripted())), path.name, "f1")
    assert (row.value, row.n, row.unscored) == (1, 1, 17)


def test_a_question_without_evidence_stays_unscored_when_the_backend_fails(data, tmp_path):
    (plugin := tmp_path / "down.py").write_text(
        "class Down:\n def __init__(self, c): ...\n observe = memories = recall = lambda *a: 1 / 0"
    )
    samples = run(
        Plan("locomo", [f"{plugin}:Down"], Selection(data), "retrieval"), scripted(), tmp_path / "r"
    ).samples
    row = result(summarize(samples), f"{plugin}:Down", "recall@10")
    assert (row.value, row.n, row.unscored) == (0, 12, 6)


def test_choosing_conversations_and_questions(data):
    assert [episode.user for episode in load(data, ":conversations=conv-4+1").episodes] == [
        "conv-1",
        "conv-4",
    ]
    assert [len(episode.probes) for episode in load(data, limit=5).episodes] == [2] * 5
    with pytest.raises(InputError, match="Unknown conversation '9'"):
        load(data, ":conversations=9")


def test_without_the_audit_there_are_no_audited_metrics_and_a_note_says_why(tmp_path):
    benchmark = load(write_locomo(tmp_path, audit=False))
    assert {score.metric for score in benchmark.score(benchmark.episodes[0].probes[1], Output())} == {"f1"}
    assert "audit_errors.json" in benchmark.notes[0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda row: row["conversation"].update(session_2_date_time="Tuesday"),
            "conv-0: 'Tuesday' is not a full date",
        ),
        (lambda row: row["conversation"]["session_2"][1].pop("text"), r"conv-0: session_2\.1\.text"),
        (lambda row: row["conversation"]["session_2"][1].update(dia_id="D2:1"), "D2:1 appears twice"),
        (lambda row: row["qa"][0].pop("answer"), "question 0 has no answer"),
        (lambda row: row["qa"].reverse(), "locomo_0_qa0 is another question"),
        (lambda row: row.update(sample_id="conv-1"), "the same sample_id"),
    ],
)
def test_damaged_data_is_named(tmp_path, damage, message):
    rows = locomo_rows()
    damage(rows[0])
    with pytest.raises(InputError, match=message):
        load(write_locomo(tmp_path, rows))


def test_a_windows_copy_reads_the_same(data):
    clean = load(data).episodes
    (data / "locomo10.json").unlink()
    (data / "LoCoMo10.JSON").write_text(json.dumps(locomo_rows(), indent=1), "utf-8-sig", newline="\r\n")
    assert load(data).episodes == clean


def test_a_real_model_answers_from_what_is_recalled(data, real_context, tmp_path):
    spy = FAULTY.replace("Faulty", "Spy")
    samples = run(
        Plan("locomo:conversations=2", [spy], Selection(data)), real_context, tmp_path / "run"
    ).samples
    assert result(summarize(samples), spy, "f1").value > result(summarize(samples), "none", "f1").value


def test_the_real_file_has_1535_questions_with_evidence(real_data, tmp_path):
    plan = Plan("locomo", [KEYWORD, "oracle"], Selection(real_data), "retrieval")
    results = summarize(run(plan, context_for("./no-such-model"), tmp_path).samples)
    row = result(results, KEYWORD, "recall@10")
    assert (row.n, row.unscored) == (1535, 5)
    assert 0.6 < row.value < 0.99 < result(results, "oracle", "recall@10").value


def test_the_real_gold_answers_score_full_marks_and_the_audit_flags_99(real_data):
    benchmark = load(real_data)
    probes = [p for episode in benchmark.episodes for p in episode.probes if p.stage == "generation"]
    scores = [s for p in probes for s in benchmark.score(p, Output(answer=p.expected)) if s.group != "all"]
    sizes = [sum(s.metric == "f1" and s.group[0] == category for s in scores) for category in "1234"]
    assert (sizes, len(scores)) == ([282, 321, 96, 841], 1540 + 1441)
    assert all(score.value == 1 for score in scores if score.group[0] in "24")
