import ast
import csv
import io
import json
import re
import shutil
from collections import Counter
from dataclasses import replace

import pytest
from helpers import FAULTY, result, scripted, values
from hypothesis import given
from hypothesis import strategies as st
from memsys.benchmarks.personamem import release
from memsys.benchmarks.personamem.choices import named_letters
from synthetic import write_personamem

from memsys import InputError
from memsys.analysis.statistics import summarize
from memsys.evaluation.benchmark import Observe
from memsys.evaluation.plan import Plan, plan_evaluators
from memsys.evaluation.runner import run
from memsys.evaluation.submissions import score_submission
from memsys.io.files import sha256
from memsys.io.selection import Selection

SPY = FAULTY.replace("Faulty", "Spy")


@pytest.fixture
def data(tmp_path):
    return write_personamem(tmp_path / "data" / "personamem")


def load(data, options="", **selection):
    return scripted().build("benchmark", f"personamem{options}", Selection(data, **selection))


def probes(benchmark):
    return [probe for episode in benchmark.episodes for probe in episode.probes]


def test_each_question_sees_its_past_once_and_never_its_future(data, tmp_path):
    samples = run(Plan("personamem", [SPY], Selection(data.parent)), scripted(), tmp_path / "run").samples
    seen = {sample.id: values(sample.memories) for sample in samples if sample.system == SPY}
    assert seen["q0-5"] == [
        "Current user persona: Tester 0",
        "I love origami.",
        "Good for you.",
        "Hello again.",
    ]
    assert seen["q0-6"] == [*seen["q0-5"], "Now it is sailing, only sailing."]
    results = summarize(samples)
    assert {r.system for r in results} == {SPY, "none", "longest", "length_rule"}
    assert result(results, SPY, "accuracy").value == 1
    assert result(results, "longest", "accuracy").value == 0
    for group in ("acknowledge_latest_user_preferences", "suggest_new_ideas", "distance:1", "distance:3-4"):
        assert result(results, SPY, "accuracy", group).n == 6


def test_sessions_start_at_system_messages_and_the_biography_can_be_withheld(data):
    steps = load(data, ":biography=false").episodes[0].steps
    sessions = [{turn.session for turn in step.turns} for step in steps if isinstance(step, Observe)]
    assert sessions[0] != sessions[1] == sessions[2]
    assert "persona" not in repr([step for step in steps if isinstance(step, Observe)])


@pytest.mark.parametrize("split", ["128k", "1M"])
def test_longer_splits_have_their_own_labels_and_may_count_from_the_end(tmp_path, split):
    write_personamem(tmp_path, split, end_index_in_shared_context=-1)
    benchmark = load(tmp_path, split=split.swapcase())
    assert {p.gold.type for p in probes(benchmark)} == {
        "suggest_new_ideas",
        "recalling_facts_mentioned_by_the_user",
    }
    assert benchmark.episodes[0].steps[-3].turns[-1].text.endswith("only sailing.")
    assert "For 6 questions" in benchmark.notes[-1]


def test_a_limit_counts_questions_and_spreads_them_over_personas(data):
    def chosen(limit, options="", seed=0):
        return {probe.id for probe in probes(load(data, options, limit=limit, seed=seed))}

    assert sorted(Counter(key[1] for key in chosen(8)).values()) == [1, 1, 1, 1, 2, 2]
    assert chosen(3) < chosen(8) != chosen(8, seed=1)
    assert list(Counter(key[1] for key in chosen(None, ":personas=2")).values()) == [2, 2]


def test_the_letter_protocol_shows_options_to_the_reader_alone_and_tells_unparsed_from_wrong(data, tmp_path):
    context = scripted(lambda prompt: "<final_answer>(b)" if "chess" in prompt else "Hmm.")
    samples = run(Plan("personamem:protocol=letter", [], Selection(data)), context, tmp_path / "run").samples
    assert "(b) Go on sailing" in context.model.engine.prompts[0]
    assert "(b)" not in samples[0].query
    assert result(summarize(samples), "none", "accuracy").value == pytest.approx(1 / 12)
    assert result(summarize(samples), "none", "named_a_letter").value == pytest.approx(2 / 12)
    assert result(summarize(samples), "longest", "named_a_letter").value == 1


@pytest.mark.parametrize(
    ("reply", "letters"),
    [
        ("Not (a). <final_answer>(C)</final_answer>", {"c"}),
        ("<final_answer>(a) <final_answer> d", {"d", "a"}),
        ("<final_answer>(a) or (b)", set()),
        ("It is a guess", {"a"}),
        ("", set()),
    ],
)
def test_letters_are_read_as_the_official_scorer_reads_them(reply, letters):
    assert set(named_letters(reply)) == letters


@given(st.text(), st.sampled_from("abcd"))
def test_a_tagged_letter_counts_whatever_comes_before_it(reasoning, letter):
    assert named_letters(f"{reasoning}<final_answer>({letter})")[0] == letter


def test_a_runs_predictions_score_as_the_run_did(data, tmp_path):
    plan = Plan("personamem", ["oracle", "longest"], Selection(data, limit=9))
    ran = result(summarize(run(plan, scripted(), tmp_path / "run").samples), "oracle", "accuracy")
    path = tmp_path / "run" / "predictions" / "oracle" / "answers.jsonl"
    scored = summarize(score_submission("personamem", path, Selection(data), scripted()))
    row = result(scored, path.name, "accuracy")
    assert (row.value, row.n, row.unscored) == (ran.value, 9, 3)
    assert ran.value > 0.5


@pytest.mark.parametrize(("separator", "encoding"), [(";", "utf-8-sig"), ("\t", "utf-16")])
def test_a_spreadsheets_copy_reads_the_same(data, separator, encoding):
    clean = load(data).episodes
    header, *rows = csv.reader(io.StringIO((data / "questions_32k.csv").read_bytes().decode(), newline=""))
    with (data / "questions_32k.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [[], [name.upper().replace("_", " ") for name in header], [], *rows[::-1], []]
        )
    assert load(data).episodes == clean
    assert clean[0].probes[0].query == 'What now; any "ideas",\n\nplease?'


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"all_options": "['(a) x', '(b) y']"}, "line 2: all_options.*four strings"),
        ({"all_options": "[" * 100_000}, "four strings"),
        ({"correct_answer": "(e)"}, "correct_answer"),
        ({"shared_context_id": "gone"}, "has no 'gone'"),
        ({"question_id": "same"}, "'same' appears twice"),
        ({"end_index_in_shared_context": ""}, "end_index_in_shared_context"),
    ],
)
def test_bad_rows_are_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        load(write_personamem(tmp_path, **changes))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question_id,answer\nq0-5,c", "lacks a column: 'prediction'"),
        ("question_id,p\nq0-5,c\nq0-5,c", "line 3: question_id 'q0-5' appears twice"),
        ("question_id,p\nq9,c", "'q9' is not in the data"),
        ("question_id,p\nq0-5,c,d", "3 cells"),
        ("", "has no rows"),
    ],
)
def test_bad_predictions_are_refused(data, tmp_path, text, message):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        load(data).score_submission(tmp_path / "p.csv")


def test_a_download_is_checked_against_its_hash_and_kept(data, hub, monkeypatch):
    hub(data)
    with pytest.raises(InputError, match="hash is not the published one"):
        load(None)
    monkeypatch.setattr(release, "_HASHES", {path.name: sha256(path) for path in data.iterdir()})
    first = load(None).episodes
    shutil.rmtree(data)
    assert load(None).episodes == first


def test_a_real_model_chooses_the_same_reply_in_any_order_of_the_options(data, real_context, tmp_path):
    options = ast.literal_eval(next(csv.DictReader((data / "questions_32k.csv").open()))["all_options"])
    turned = [f"({letter}){text[3:]}" for letter, text in zip("abcd", options[::-1], strict=True)]
    answers = []
    for name, listed in (("first", options), ("second", turned)):
        selection = Selection(write_personamem(tmp_path / name, all_options=repr(listed)), limit=2)
        samples = run(Plan("personamem", [SPY], selection), real_context, tmp_path / f"{name}-run").samples
        answers.append([sample.answer for sample in samples if sample.system == SPY])
    assert answers[0] == answers[1]
    assert set(answers[0]) <= {text[4:] for text in options}


def test_a_real_model_is_asked_for_a_letter(data, real_context):
    [match, *_], _ = plan_evaluators(
        Plan("personamem:protocol=letter", [], Selection(data, limit=1)), real_context
    )
    *history, probe = match.benchmark.episodes[0].steps
    short = replace(match.benchmark.episodes[0], steps=(*history, replace(probe, max_tokens=8)))
    [sample] = match.play(short)
    assert sample.answer and not sample.failure
    assert "named_a_letter" in {score.metric for score in sample.scores}


@pytest.fixture(scope="module")
def real(real_data):
    return load(real_data)


def test_all_589_real_questions_see_exactly_the_letters_that_the_file_counts(real, real_data):
    lines = (real_data / "personamem" / "shared_contexts_32k.jsonl").read_bytes().splitlines()
    contexts = {key: messages for line in lines for key, messages in json.loads(line).items()}
    checked = 0
    for episode in real.episodes:
        messages = iter(contexts[episode.probes[0].gold.context])
        letters = 0
        for step in episode.steps:
            if not isinstance(step, Observe):
                checked += letters == step.gold.letters
                continue
            for turn in step.turns:
                # What the backend was not given: role prefixes, and the biography after its first time.
                while (message := next(messages))["role"] == "system" and letters:
                    letters += len(message["content"])
                letters += len(turn.text) + len(re.match("(User: |Assistant: )?", message["content"])[0])
    assert (checked, len(real.episodes)) == (589, 37)


def test_the_real_shortcuts_score_what_is_known(real):
    right = {
        name: sum(real.score(probe, answer(probe))[0].value for probe in probes(real))
        for name, answer in real.shortcuts().items()
    }
    assert right == {"longest": 304, "length_rule": 376}


@pytest.mark.parametrize(
    ("name", "right"), [("gpt-4o_rag_top5_32k.csv", 378), ("gpt-4o_no_context_32k.csv", 276)]
)
def test_the_published_gpt_4o_letters_give_the_published_counts(memsys, real_data, name, right):
    path = real_data / "personamem" / "published" / name
    status, shown, _ = memsys("score", "personamem", path, "--data", real_data, "--json")
    rows = {row["group"]: row for row in json.loads(shown)["results"] if row["metric"] == "accuracy"}
    assert (status, rows["all"]["value"], rows["all"]["n"]) == (0, pytest.approx(right / 589), 589)
    types = [row["n"] for group, row in rows.items() if "_" in group]
    assert sorted(types) == [17, 55, 57, 93, 99, 129, 139]


def test_estimated_references_are_nearly_all_those_of_exact_token_counts(real, real_data):
    if not (path := real_data / "personamem" / "reference_messages_32k.csv").exists():
        pytest.skip("needs reference_messages_32k.csv")
    exact = {row["question_id"]: int(row["ref_message_index"]) for row in csv.DictReader(path.open())}
    contexts = release.Release(Selection(real_data)).contexts
    same = [contexts[p.gold.context][exact[p.id]].content.endswith(p.ideal[0].value) for p in probes(real)]
    assert sum(same) > 0.97 * 589
