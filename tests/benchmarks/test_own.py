import json

import pytest
from exports import chatgpt, write_json
from helpers import MINILM, TINY_MODEL, chat, context_for, memories, result, results_in, scripted, write_jsonl

from memsys import InputError, Memory, Observe, Output, Selection
from memsys.evaluation.overlap import marks
from memsys.labelling.drafting import draft_probes
from memsys.training import examples
from memsys.training.sources import read_sources

PETS = {"ann": "ferret", "bo": "parrot", "cy": "tortoise"}
DENSE = f"embedding:retriever.embedder={MINILM}"


def rows():
    for user, pet in PETS.items():
        liking = f"Keeps a {pet}"
        yield chat(
            "I live in Cork.",
            f"I keep a {pet}.",
            user=user,
            time="1 March 2021",
            memories=["Lives in Cork", {"value": liking, "message": 2}],
        )
        yield chat(
            "I moved to Lima.", user=user, memories=[{"value": "Lives in Lima", "replaces": "Lives in Cork"}]
        )
        yield {
            "user": user,
            "query": "Which animal do I keep?",
            "memory": liking,
            "answer": pet,
            "options": list(PETS.values()),
        }


def build(path):
    return context_for().build("benchmark", str(path), Selection())


def test_a_file_is_scored_at_every_stage_with_controls_and_a_diagnosis(tmp_path, memsys, scripted_cli):
    path, out = write_jsonl(tmp_path / "mine.jsonl", rows()), tmp_path / "run"
    status, output, _ = memsys("diagnose", path, "--backend", DENSE, "--backend", "shuffled", "--out", out)
    assert (status, "each conversation counts as a user" in output) == (0, True)
    found = results_in(out)
    assert {row.metric for row in found} >= {"semantic_f1", "action_accuracy", "recall@1", "accuracy"}
    for metric in ("accuracy", "recall@1"):
        assert [result(found, system, metric).value for system in (DENSE, "oracle")] == [1, 1]
    assert result(found, "oracle", "action_accuracy").value == 1
    assert result(found, "shuffled", "accuracy").value == result(found, "none", "recall@10").value == 0
    assert (out / "report.html").exists()


def test_only_the_stages_with_gold_are_scored_and_a_probe_sees_only_the_chats_above_it(tmp_path):
    lines = [
        chat("I sail.", id="x"),
        {"query": "Sport?", "evidence": ["x:1"]},
        chat("I row."),
        {"query": "And?", "answer": "rowing"},
    ]
    [episode] = build(write_jsonl(tmp_path / "mine.jsonl", lines)).episodes
    steps = [step.turns[0].text if isinstance(step, Observe) else step.stage for step in episode.steps]
    assert steps == ["I sail.", "retrieval", "I row.", "generation"]


@pytest.mark.parametrize(
    ("probe", "cause"),
    [
        ({"query": "Sport?"}, "needs a `memory`, `evidence` or an `answer`"),
        ({"query": "Sport?", "evidence": ["1:9"]}, "names no message"),
        ({"query": "Sport?", "answer": "x", "options": ["y", "z"]}, "must hold the `answer`"),
        ({"query": "Sport?", "anser": "x"}, "anser"),
        ({"query": "Sport?", "answer": "x", "user": "bo"}, "no chat of 'bo'"),
    ],
)
def test_a_bad_probe_is_named(tmp_path, probe, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        build(write_jsonl(tmp_path / "mine.jsonl", [chat("I sail."), probe]))


def test_a_misspelt_key_of_a_chat_is_named(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'forget'"):
        build(write_jsonl(tmp_path / "mine.jsonl", [chat("I sail.", memories=[], forgets=["Rows"])]))


def test_a_like_turn_is_no_hit_and_a_like_memory_is_not_the_deleted_one(tmp_path):
    lines = [
        chat(
            "The dentist is on Monday.",
            "The dentist is on Friday.",
            held=["Likes jazz music", "Likes rock music"],
            memories=[],
            forget=["Likes jazz music"],
        ),
        {"query": "When?", "evidence": ["1:2"]},
    ]
    benchmark = build(write_jsonl(tmp_path / "mine.jsonl", lines))
    _, observed, update, search = benchmark.episodes[0].steps
    hits = [benchmark.score(search, Output([Memory.from_turn(t, t.text)]))[0].value for t in observed.turns]
    states = (memories("Likes rock music."), memories("Likes rock music", "Likes jazz"))
    deleted = [
        s.value for state in states for s in benchmark.score(update, Output(state)) if s.group == "deletion"
    ]
    assert (hits, deleted) == ([0, 1], [1, 0])


def test_one_persons_file_trains_by_conversation_and_is_known_again(tmp_path):
    chats = [chat(f"I own book {n}.", user="me") for n in range(1, 21)]
    probes = [{"user": "me", "query": str(n), "evidence": [f"{n}:1"]} for n in range(1, 21)]
    path = write_jsonl(tmp_path / "mine.jsonl", chats + probes)
    [source] = read_sources([str(path)], Selection(), context_for(), examples.searches)
    training, aside = (
        list(examples.searches(source.episodes(*parts)))
        for parts in (["training"], ["validation", "held out"])
    )
    assert all((one.wanted[0].value, len(one.pool)) == (f"I own book {one.query}.", 20) for one in aside)
    assert {len(one.pool) for one in examples.without_set_aside(training, aside)} == {len(training)} == {14}
    assert marks("labelled", source.episodes("training")[0]) <= marks(path.name, build(path).episodes[0])


def test_an_export_is_sent_to_draft_which_keeps_only_grounded_questions(tmp_path):
    said = ["I keep a ferret.", "I live in Cork now.", "I play the oboe.", "What is the time?"]
    export, out = (
        write_json(tmp_path / "c.json", [chatgpt([("user", t) for t in said])]),
        tmp_path / "mine.jsonl",
    )
    with pytest.raises(InputError, match="memsys draft"):
        build(export)
    drafts = dict(
        zip(
            said,
            [("ferret", "What do I keep?"), ("Cork", "Is it Cork?"), ("tuba", "What do I play?")],
            strict=False,
        )
    )
    context = scripted(lambda text: json.dumps(dict(zip(("answer", "question"), drafts[text], strict=True))))
    told = draft_probes([export], context, out, 10, None)
    assert sum(line.startswith("Skipped 1") for line in told) == 2
    benchmark = build(out)
    assert [(p.stage, p.query) for p in benchmark.episodes[0].probes] == [
        ("retrieval", "What do I keep?"),
        ("generation", "What do I keep?"),
    ]
    assert "model-labelled" in benchmark.notes[0]


def test_a_real_model_drafts_probes_that_can_be_run(tmp_path, memsys):
    said = [
        "I keep a ferret in the shed.",
        "My daughter is called Mia.",
        "I work as a nurse.",
        "I live in Cork.",
        "We have moved to Lima.",
    ]
    export = write_json(tmp_path / "c.json", [chatgpt([("user", text)], text) for text in said])
    mine, out = tmp_path / "mine.jsonl", tmp_path / "run"
    assert memsys("draft", export, "--model", TINY_MODEL, "--out", mine)[0] == 0
    assert '"note": "I live in Cork."' not in mine.read_text()
    assert memsys("run", mine, "--stage", "retrieval", "--backend", DENSE, "--out", out)[0] == 0
    assert result(results_in(out), DENSE, "recall@10").value == 1
