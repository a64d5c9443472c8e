"""The metric `correct` in runs and in `memsys score`, and the check `answers`. All data is synthetic."""

import json
import runpy
from pathlib import Path

import pytest
from helpers import HOBBIES, ScriptedEngine, ScriptedJudge, block, chat, context_for, result, write_jsonl
from synthetic import write_locomo

import memsys
from memsys import InputError, Selection
from memsys.analysis.derived import all_results
from memsys.judges.checks.judged_answers import FITTED
from memsys.judges.checks.measuring import check_judge
from memsys.models.encoders import PairScorer
from memsys.reporting import trust

KEYWORDS = "embedding:retriever=bm25"
COLOURS = ("teal", "ochre", "mauve", "indigo", "crimson", "olive", "amber", "beige")


@pytest.fixture(autouse=True)
def neutral_model(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(PairScorer, "_encode", lambda _, pairs: [[0.0, 0.0, 9.0]] * len(pairs))


@pytest.fixture
def locomo(tmp_path):
    return write_locomo(tmp_path / "data")


def own_run(question, reply, **settings):
    rows = [
        row | {"user": hobby}
        for hobby in HOBBIES[:2]
        for row in (chat(f"I love {hobby}."), {"query": question, "answer": hobby})
    ]
    write_jsonl(Path("mine.jsonl"), rows)
    return memsys.evaluate("mine.jsonl", KEYWORDS, model=ScriptedEngine(reply), **settings)


def test_locomo_is_ranked_by_correct_with_no_judge_named(locomo):
    run = memsys.evaluate("locomo", KEYWORDS, data=locomo, model=ScriptedEngine("Back in 2021."))
    by_group = {r.group: r.value for r in run.results if (r.system, r.metric) == (KEYWORDS, "correct")}
    assert by_group == pytest.approx({"all": 1 / 3, "1-multi-hop": 0, "2-temporal": 1, "3-open-domain": 0})
    assert (
        result(run.results, KEYWORDS, "correct_audited").n == result(run.results, KEYWORDS, "correct").n - 1
    )
    board = run.findings.leaderboards[0]
    assert (board.metric, board.judge.model, trust.doubt(board.judge)) == ("correct", "answers", None)


def test_a_retrieval_run_has_no_judge(locomo, memsys_command):
    run = memsys.evaluate(
        "locomo", KEYWORDS, data=locomo, stage="retrieval", model=ScriptedEngine(), out="run"
    )
    assert run.findings.judge("locomo") is None and not run.findings.run.manifest.models
    status, _, errors = memsys_command("judge", "run", "--judge", "answers", "--data", locomo)
    assert status != 0 and "no judged metric" in errors


def test_a_file_of_answers_is_judged_and_the_rows_that_it_lacks_are_unscored(locomo, memsys_command):
    answers = {"locomo_0_qa1": "2021", "locomo_1_qa1": "2020", "locomo_1_qa2": "Yes, very."}
    write_jsonl(Path("a.jsonl"), [{"question_id": key, "prediction": text} for key, text in answers.items()])
    _, output, _ = memsys_command(
        "score", "locomo", "a.jsonl", "--data", locomo, "--judge", "answers", "--json"
    )
    summary = json.loads(output)
    [row] = [r for r in summary["results"] if (r["metric"], r["group"]) == ("correct", "all")]
    assert (row["value"], row["n"], row["unscored"]) == (pytest.approx(2 / 3), 3, 3 * len(HOBBIES) - 3)
    assert summary["judges"]["locomo"]["model"] == "answers"


def test_a_language_model_takes_its_place_and_keeps_the_released_name():
    def judged(run):
        return {r.metric: r.value for r in run.results if r.judged and r.system == KEYWORDS}

    assert judged(own_run("What do I love?", HOBBIES[0])) == {"correct": 0.5}
    lenient = own_run("What do I love?", HOBBIES[0], judge=ScriptedJudge())
    assert judged(lenient) == {"correct": 1, "judged_correct": 1}
    assert trust.doubt(lenient.findings.judge("mine.jsonl")) == "unchecked"


def test_outside_english_the_report_says_that_the_judge_is_unchecked():
    run = own_run("Welches Hobby habe ich?", HOBBIES[0])
    assert "unchecked outside English" in (run.path / "report.html").read_text()


@pytest.mark.parametrize(
    "command", [("run", "conversation", "--backend", KEYWORDS), ("check-judge", "--check", "planted")]
)
def test_it_is_refused_where_a_language_model_is_needed(command, memsys_command, scripted_cli):
    status, _, errors = memsys_command(*command, "--judge", "answers", "--out", "out")
    assert status != 0 and "language model is needed" in " ".join(errors.split())
    assert not Path("out").exists()


@pytest.fixture
def judged_answers(tmp_path):
    """Conversation 0 is a fitted one, and would spoil every figure. Of three runs, one's judge was lax."""
    people = [
        {"id": str(n), "Question": "Which paint?", "Gold answers": ["grey", colour], "Model answer": reply}
        | {"Acceptable?": accepted}
        for n, colour in enumerate(COLOURS)
        for reply, accepted in ((colour, "Yes"), ("pink", "Yes" if n < 4 else "No"))
    ]
    write_jsonl(tmp_path / "nq301/human.jsonl.gz", people)
    golds = {f"locomo_{c}_qa{n}": colour for c in (0, 5) for n, colour in enumerate(COLOURS)}
    wrong = [
        {"strategy": kind, "question_id": key, "question": "Which paint?", "golden_answer": gold}
        | {"generated_answer": gold if "_0_" in key or (kind, gold) == ("vague", "teal") else "pink"}
        for key, gold in golds.items()
        for kind in ("specific_wrong", "vague")
    ]
    write_jsonl(tmp_path / "locomo_wrong_answers/answers.jsonl", wrong)
    for name, (right, passed) in {"good": (8, 8), "fair": (4, 4), "lax": (2, 6)}.items():
        rows = [
            {"question_id": key, "prediction": gold if COLOURS.index(gold) < right else "pink"}
            | {"correct": COLOURS.index(gold) < passed and "_0_" not in key}
            for key, gold in golds.items()
        ]
        write_jsonl(tmp_path / f"published_answers/locomo/{name}.jsonl", rows)
    return tmp_path


def exact_model():
    return ScriptedJudge(lambda prompt, labels: labels[block(prompt, "truth") != block(prompt, "reply")])


@pytest.mark.parametrize("judge", ["answers", exact_model()], ids=["answers", "language model"])
def test_the_check_measures_any_judge_on_the_rows_that_were_not_fitted(judge, judged_answers):
    run = check_judge(["answers"], Selection(judged_answers), context_for(judge=judge), Path("check"))
    assert {r.metric: r.value for r in all_results(run) if r.group == "all"} == pytest.approx(
        {"agreement": 0.75, "passes_wrong": 0, "passes_vague": 1 / 8, "published_agreement": 20 / 24}
        | {"accuracy": 14 / 24, "published_accuracy": 18 / 24, "tau": 1 / 3}
    )
    later = own_run("What do I love?", HOBBIES[0], judge=judge).findings.judge("mine.jsonl")
    assert "agrees with people on 0.75" in trust.caption(later) and "unchecked" not in trust.caption(later)


def test_the_limit_holds_for_each_part_and_the_result_can_be_only_printed(judged_answers, memsys_command):
    check = context_for().build("check", "answers:published=2", Selection(judged_answers, limit=3))
    assert [item.id.partition("/")[0] for item in check.items] == 3 * ["nq301"] + 3 * ["wrong"] + 2 * [
        "published"
    ]
    status, output, _ = memsys_command("check-judge", "--check", "answers", "--data", judged_answers)
    assert status == 0 and "The judge, answers, is" in output


def test_bad_data_for_the_check_is_named(judged_answers):
    def build(data):
        return context_for().build("check", "answers", Selection(data))

    with pytest.raises(InputError, match="needs --data"):
        build(None)
    with pytest.raises(InputError, match=r"expected nq301/human\.jsonl"):
        build(judged_answers / "nq301")
    stray = {"question_id": "locomo_9_qa9", "prediction": "teal", "correct": True}
    write_jsonl(judged_answers / "published_answers/locomo/stray.jsonl", [stray])
    with pytest.raises(InputError, match=r"stray\.jsonl, line 1: 'locomo_9_qa9' is not in"):
        build(judged_answers)


def test_the_fit_and_the_check_share_no_question_of_the_real_data(real_data):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/fit-answer-judge"))
    sets = script["fitting_sets"](real_data)
    check = context_for().build("check", "answers:published=2000", Selection(real_data))
    checked = [answer for item in check.items for answer in item.gold]
    assert len(checked) == 1490 + 1155 * (2 + 23)
    assert not {a.question_id for group in sets.values() for a in group} & {a.question_id for a in checked}
    assert not {a.question.lower() for a in sets["EVOUNA"]} & {a.question.lower() for a in checked}
    rows = json.loads((real_data / "locomo/locomo10.json").read_text())
    assert [rows[int(start.split("_")[1])]["sample_id"] for start in FITTED] == [
        "conv-26",
        "conv-30",
        "conv-41",
    ]
