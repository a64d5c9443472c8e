import json

import pyarrow
import pyarrow.parquet
import pytest
from helpers import ScriptedEngine, ScriptedJudge, block, context_for, result, results_in
from hypothesis import given
from hypothesis import strategies as st
from memsys.benchmarks.bespoke import release, sample
from memsys.benchmarks.bespoke.history import as_turns
from memsys.benchmarks.bespoke.rating import without_citations
from memsys.benchmarks.bespoke.tables import TABLES

from memsys import Failure, InputError
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection
from memsys.judges.checks.measuring import check_judge

SAMPLE = Selection(split="sample")


def write_folders(root, histories=True):
    for name, rows in sample.tables().items():
        if name == "queries" or (name.endswith("history") and not histories):
            continue
        for number, row in enumerate(rows):
            stem = f"query-id_{row['query-id']}" if "query-id" in row else str(number)
            path = root / "dataset" / name / row["user"] / f"{stem}.{'txt' if 'rubric' in name else 'json'}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(("\ufeff" + row[TABLES[name].columns[-1]] + "\n").replace("\n", "\r\n").encode())
    return root


def test_parquet_and_folders_give_the_same_release(tmp_path):
    tables = release.load(Selection(sample.write(tmp_path / "a/bespoke").parent), with_meta=True)
    assert tables == release.load(Selection(write_folders(tmp_path / "b")), with_meta=True)
    assert (len(tables.questions), len(tables.histories["search_history"]["user2"])) == (6, 2)
    bare = context_for().build(
        "benchmark", "bespoke", Selection(write_folders(tmp_path / "c", histories=False))
    )
    assert "6 of 6 users" in bare.notes[-1]


def test_the_release_is_downloaded_without_a_folder(tmp_path, hub):
    hub(sample.write(tmp_path))
    assert release.load(Selection()) == release.load(Selection(tmp_path))


def shots(rows, old, new):
    return [row | {"evaluation_shot_value": row["evaluation_shot_value"].replace(old, new)} for row in rows]


@pytest.mark.parametrize(
    ("name", "edit", "problem"),
    [
        ("queries", lambda rows: [{"user": row["user"]} for row in rows], "lacks the column 'query-id'"),
        ("queries", lambda rows: [*rows, rows[0]], "row 7: query 1 of user1 appears twice"),
        ("queries", lambda rows: rows[1:], "user1 has no query 1"),
        ("queries", lambda rows: [rows[0] | {"query-id": "x"}], "holds no number"),
        ("gold_information", lambda rows: rows[1:], "gold_information has nothing for query 1 of user1"),
        ("chat_history", lambda rows: [*rows, rows[0] | {"history": None}], "row 13: history must be text"),
        (
            "evaluation_shot",
            lambda rows: shots(rows, '"score": 5', '"score": 6'),
            "response_list.0.need_alignment.score",
        ),
        ("evaluation_shot", lambda rows: shots(rows, "{", "["), "row 1: Invalid JSON"),
        ("evaluation_shot", lambda rows: shots(rows, '"score": 5', '"score": "5"'), None),
    ],
)
def test_tables_are_validated(tmp_path, name, edit, problem):
    path = sample.write(tmp_path) / TABLES[name].file
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(edit(sample.tables()[name])), path)
    if not problem:
        assert release.load(Selection(tmp_path)).questions == release.load(SAMPLE).questions
        return
    with pytest.raises(InputError, match=problem):
        release.load(Selection(tmp_path))


def test_a_damaged_file_and_a_folder_without_data_are_named(tmp_path):
    with pytest.raises(InputError, match="add --split sample"):
        release.load(Selection(tmp_path))
    (sample.write(tmp_path) / TABLES["queries"].file).write_text("version https://git-lfs")
    with pytest.raises(InputError, match=r"query_table\.parquet is not a readable parquet file"):
        release.load(Selection(tmp_path))


def test_chats_are_split_by_role_in_either_form():
    messages = json.dumps([{"role": "USER", "content": "Hi"}, {"role": "model", "content": "Yes?"}])
    for text in (messages, "user: Hi\n[Assistant] Yes?"):
        assert [(t.role, t.text) for t in as_turns("s", "chat_history", text)] == [
            ("user", "Hi"),
            ("assistant", "Yes?"),
        ]


@given(st.lists(st.sampled_from(["User:", "AI:", "\n", " ", "word", "[", "é"])))
def test_no_word_of_a_history_is_lost(pieces):
    for kind in release.HISTORIES:
        assert sum(turn.text.count("word") for turn in as_turns("s", kind, "".join(pieces))) == pieces.count(
            "word"
        )


def test_citations_go_and_code_and_paragraphs_stay():
    assert without_citations("Yes [1][2] (https://a.b/c).\n\nUse x[0].") == "Yes.\n\nUse x[0]."


def test_the_judge_gets_rubric_need_and_shots_and_the_system_gets_none(tmp_path):
    def decide(prompt, labels):
        return labels["low light" not in block(prompt, "claim")] if labels[0] == "Yes" else "4"

    reader, judge = ScriptedEngine("A reply."), ScriptedJudge(decide)
    finished = run(Plan("bespoke:shots=1", ["full"], SAMPLE), context_for(reader, judge=judge), tmp_path)
    [first, *_] = questions = release.load(SAMPLE).questions
    secrets = [text for q in questions for text in (q.need, q.rubric, *q.claims)]
    assert not any(secret in prompt for prompt in reader.prompts for secret in secrets)
    assert any(
        "web search: plants toxic" in prompt and "user: My cat chews" in prompt for prompt in reader.prompts
    )
    shown = next(prompt for prompt in judge.prompts if block(prompt, "rubric") == first.rubric)
    assert (block(shown, "need"), shown.count("<response>"), "My cat" in shown) == (first.need, 1, False)
    values = [
        result(results_in(tmp_path), "full", metric).value for metric in ("tone", "claim_recall", "average")
    ]
    assert values == pytest.approx([4, 0.5 / 6, (4 * 80 + 50 / 6) / 5])
    assert (
        set(finished.samples[0].feedback.values()) == {"Written feedback."}
        and len(finished.samples[0].feedback) == 4
    )
    assert "Written feedback." in (tmp_path / "report.html").read_text()


def test_failed_feedback_costs_no_score(tmp_path):
    judge = ScriptedJudge(lambda prompt, labels: labels[0], Failure("too_long", "."))
    run(Plan("bespoke", [], SAMPLE), context_for(ScriptedEngine("A reply."), judge=judge), tmp_path)
    assert result(results_in(tmp_path), "none", "average").n == 6


def test_search_results_go_to_the_reader_and_not_to_the_backend(tmp_path):
    (tmp_path / "docs").mkdir()
    for name, text in (
        ("a.md", "The best houseplant is a fern."),
        ("b.TXT", "Trains are fast."),
        ("c.pdf", ""),
    ):
        (tmp_path / "docs" / name).write_text(text)
    reader = ScriptedEngine("A reply.")
    plan = Plan(
        f"bespoke:documents={tmp_path / 'docs'},retriever=bm25,passages=1,history=chat", ["full"], SAMPLE
    )
    finished = run(plan, context_for(reader, judge=ScriptedJudge()), tmp_path / "run")
    asked = [prompt for prompt in reader.prompts if "Which houseplant" in prompt]
    assert len(asked) == 2 and all("[1] The best houseplant" in p and "Trains" not in p for p in asked)
    assert not any("fern" in s.query or "web search" in repr(s.memories) for s in finished.samples)
    assert "1 files that are not .txt or .md were not searched" in finished.manifest.notes[1]


def test_the_meta_evaluation_correlates_with_the_users_and_hides_a_response_that_is_a_shot(tmp_path):
    def decide(prompt, labels):
        return "Yes" if labels[0] == "Yes" else "1" if "depends" in block(prompt, "new_response") else "4"

    rows = sample.tables()
    copied = [row | {"meta_test_set_value": row["evaluation_shot_value"]} for row in rows["evaluation_shot"]]
    judge = ScriptedJudge(decide)
    check_judge(["bespoke"], SAMPLE, context_for(judge), tmp_path / "a")
    found = [
        result(results_in(tmp_path / "a"), "judge", m).value
        for m in ("pearson", "spearman", "feedback_accuracy")
    ]
    assert found == pytest.approx([1, 1, 1])
    path = sample.write(tmp_path / "data") / TABLES["meta_test"].file
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(copied), path)
    judge.batches.clear()
    check_judge(["bespoke:feedback=false"], Selection(tmp_path / "data"), context_for(judge), tmp_path / "b")
    assert judge.prompts and all(prompt.count(block(prompt, "new_response")) == 1 for prompt in judge.prompts)


def test_a_real_model_replies_rates_and_writes_feedback(real_context, tmp_path, monkeypatch):
    monkeypatch.setattr("memsys.judges.judge._FEEDBACK_TOKENS", 6)
    finished = run(
        Plan("bespoke:max_tokens=6", [], Selection(split="sample", limit=1)), real_context, tmp_path
    )
    assert 16 <= result(results_in(tmp_path), "none", "average").value <= 100
    assert len(finished.samples[0].feedback) == 4
