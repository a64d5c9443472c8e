"""Readers, judges and the parts that write, each with a SPEC and a model of its own."""

import json
import runpy
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
from helpers import HOBBIES, ScriptedJudge, chat, result, write_jsonl

import memsys
from memsys import InputError, Judge
from memsys.runtime import registry

EXAMPLES = Path(__file__).parents[1] / "examples"
KEYWORDS = "embedding:retriever=bm25"
READER, JUDGE = "overlap_reader.py:Overlap", "contains_judge.py:Contains"


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("overlap_reader.py", "contains_judge.py"):
        shutil.copy(EXAMPLES / name, name)
    rows = [
        row | {"user": hobby}
        for hobby in HOBBIES
        for row in (chat(f"I love {hobby}."), {"query": "What do I love?", "answer": hobby})
    ]
    write_jsonl(tmp_path / "mine.jsonl", rows)


@pytest.fixture(autouse=True)
def engines(monkeypatch):
    """Each model says its own name, as a memory or as an answer."""
    made = {}

    def engine(name, runtime):
        reply = json.dumps(
            {"memories": [[1, f"Loves {name}"]], "profile": [f"Loves {name}"], "action": "add"}
        )
        return made.setdefault(name, ScriptedJudge(lambda prompt, labels: labels[0], reply, name=name))

    monkeypatch.setattr("memsys.models.pool.OnDemandEngine", engine)
    return made


def evaluate(backends=KEYWORDS, **settings):
    return memsys.evaluate("mine.jsonl", backends, **settings)


def judged(run):
    return [result(run.results, system, "correct").value for system in (KEYWORDS, "none")]


def test_a_new_reader_and_a_new_judge_are_one_file_each(memsys_command, engines):
    command = [
        "run",
        "mine.jsonl",
        "--backend",
        KEYWORDS,
        "--reader",
        READER,
        "--judge",
        JUDGE,
        "--out",
        "run",
    ]
    assert memsys_command(*command)[0] == 0
    assert (judged(memsys.load_run("run")), engines) == ([1, 0], {})
    assert memsys_command("judge", "run", "--judge", f"{JUDGE}:share=0")[0] == 0
    assert judged(memsys.load_run("run")) == [1, 1]
    assert [memsys_command("check-plugin", spec)[0] for spec in (READER, JUDGE)] == [0, 0]


def test_they_plug_in_by_entry_point_and_are_listed(tmp_path, monkeypatch, memsys_command):
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    points = (
        "[memsys.readers]\nquote = overlap_reader:Overlap\n[memsys.judges]\nhas = contains_judge:Contains\n"
    )
    (info / "entry_points.txt").write_text(points)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(registry, "table", registry.table.__wrapped__)
    assert judged(evaluate(reader="quote:depth=2", judge="has")) == [1, 0]
    assert "depth=1" in memsys_command("list")[1]
    source = Path("contains_judge.py")
    source.write_text(source.read_text().replace(">= self.share", "<  self.share"))
    assert judged(evaluate(reader="quote", judge="has")) == [0, 1]


def test_an_edited_judge_judges_again_and_an_edited_reader_is_another_run():
    assert judged(evaluate(reader=READER, judge=JUDGE, out="run")) == [1, 0]
    Path("contains_judge.py").write_text(Path("contains_judge.py").read_text().replace(">=", "<"))
    assert judged(evaluate(reader=READER, judge=JUDGE, out="run")) == [0, 1]
    with pytest.raises(InputError, match="setting reader was"):
        evaluate(reader=f"{READER}:depth=2", judge=JUDGE, out="run")
    Path("overlap_reader.py").write_text(Path("overlap_reader.py").read_text().replace("not know", "wonder"))
    with pytest.raises(InputError, match=r"the code of overlap_reader\.py has changed"):
        evaluate(reader=READER, judge=JUDGE, out="run")


@pytest.mark.parametrize(
    "spec",
    [
        "structured:extractor.model=chess,retriever=bm25",
        "profile:model=chess",
        "profile:model=chess,dynamic=true",
    ],
)
def test_a_part_writes_with_its_own_model_while_the_reader_stays(spec, engines):
    run = evaluate(spec, model="small")
    [sample] = [s for s in run.samples if s.system == spec and s.expected == "chess"]
    assert "Loves chess" in [memory.value for memory in sample.memories]
    assert "Loves small" in sample.answer
    assert all(prompt.startswith("Notes about me") for prompt in engines["small"].prompts)
    assert not any(prompt.startswith("Notes about me") for prompt in engines["chess"].prompts)


def test_the_updater_has_its_own_model(engines):
    backend = memsys.Context("small").build(
        "backend", "structured:updater=llm,updater.model=large,retriever=bm25"
    )
    backend.update([memsys.Memory("a", "Lives in Cork"), memsys.Memory("b", "Lives in Lima")])
    assert (list(engines), len(engines["large"].prompts)) == (["large"], 1)


@pytest.mark.parametrize("spelt", ["{}", "llm:model={}"])
def test_the_reader_and_the_judge_have_their_own_models(spelt, engines):
    run = evaluate(
        "profile", model="small", reader=spelt.format("org/large"), judge=spelt.format("org/strict")
    )
    assert all("Loves org/large" in sample.answer for sample in run.samples)
    assert all(prompt.startswith("Profile:") for prompt in engines["small"].prompts)
    assert all("<truth>" in prompt for prompt in engines["org/strict"].prompts)
    record = run.findings.judge("mine.jsonl")
    assert (record.model, record.is_reader) == ("org/strict", False)


def test_a_judge_that_is_the_readers_model_is_pointed_out():
    assert evaluate(model="small", reader="large", judge="large").findings.judge("mine.jsonl").is_reader
    assert not evaluate(model="small", reader="large", judge="small").findings.judge("mine.jsonl").is_reader


def test_a_run_without_generation_builds_no_reader(engines):
    run = memsys.evaluate("lifecycle", KEYWORDS, stage="retrieval", limit=1, reader="large")
    assert (bool(run.results), engines) == (True, {})


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (sys.exit, "exit"),
        (lambda: None, "bad_output"),
        (lambda: "\ud800", "UnicodeEncodeError"),
    ],
)
def test_a_fault_in_a_reader_costs_one_sample(reply, cause):
    class Flaky:
        def count_tokens(self, text):
            return 1

        def answer(self, given):
            return reply() if "chess" in str(given.memories) else "Fine."

    failures = [
        sample.failure.partition(":")[0] for sample in evaluate(reader=Flaky).samples if sample.failure
    ]
    assert failures == [cause]


@pytest.mark.parametrize("method", ["correct", "weigh"])
@pytest.mark.parametrize("verdict", [float("nan"), 7.0, "sure"])
def test_a_judges_bad_verdict_is_unscored(method, verdict):
    given = verdict if method == "correct" else [verdict, verdict]
    odd = type("Odd", (Judge,), {"__init__": lambda self, context: None, method: lambda *_: given})
    run = evaluate(reader=READER, judge=odd)
    assert all(sample.judge_failures for sample in run.samples)
    assert [r.value for r in run.results if r.judged] == [None, None]
    assert "NaN" not in (run.path / "summary.json").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reader": "lmm"}, "Did you mean 'llm'"),
        ({"reader": "llm:modle=x"}, "Did you mean 'model'"),
        ({"reader": JUDGE}, "is not a valid reader: it lacks the method"),
        ({"judge": READER}, "Derive it from memsys.Judge"),
        ({"judge": "absent.py:Mine"}, "No such plug-in file"),
    ],
)
def test_a_wrong_reader_or_judge_is_refused_before_the_run(settings, message):
    with pytest.raises(InputError, match=message):
        evaluate(out="run", **settings)
    assert not Path("run").exists()


def test_an_experiment_crosses_readers_sweeps_options_and_names_systems(memsys_command):
    Path("grid.toml").write_text(f"""
        benchmarks = "mine.jsonl"
        readers = ["{READER}", "large"]
        judge = "{JUDGE}"
        backends = [
            {{ spec = "{KEYWORDS}", name = "RAG", sweep = {{ chunk_bytes = [16, 480] }} }},
            {{ spec = "structured:retriever=bm25", sweep = {{ extractor.max_memories = [1, 2] }} }},
            {{ spec = "none", name = "No memory" }},
        ]
    """)
    assert memsys_command("run", "grid.toml", "--out", "run")[0] == 0
    run = memsys.load_run("run")
    frame = (
        run.to_pandas().query("metric == 'correct'").pivot(index="backend", columns="reader", values="value")
    )
    swept = [f"structured:retriever=bm25,extractor.max_memories={most}" for most in (1, 2)]
    assert list(frame.index) == ["No memory", "RAG (chunk_bytes=16)", "RAG (chunk_bytes=480)", *swept]
    assert frame.loc["RAG (chunk_bytes=480)"].to_dict() == {READER: 1, "large": 0}
    assert frame.loc["RAG (chunk_bytes=16)", READER] < 1
    controls = [d for d in run.differences if d.other.startswith("No memory")]
    assert controls
    assert all(d.system.partition(" [")[2] == d.other.partition(" [")[2] for d in controls)


def test_a_renamed_reference_is_still_the_reference():
    run = memsys.evaluate("conversation:anchors=false", {"Blank": "none"}, limit=2)
    assert [(r.system, r.value) for r in run.results if r.metric == "win_rate" and r.group == "all"] == [
        ("Blank", 0.5)
    ]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('spec = "embedding", sweep = { chunk_byte = [20] }', "Did you mean 'chunk_bytes'"),
        ('spec = "embedding:query=a", sweep = { query = ["b"] }', "both set and swept"),
        ('spec = "embedding", sweep = { query = [] }', "sweep.query"),
        ('spec = "embedding", title = "RAG"', "title"),
        (f'spec = "embedding", sweep = {{ a = {[*range(99)]}, b = {[*range(99)]} }}', "9,801 backends"),
    ],
)
def test_a_wrong_entry_is_named(entry, message, memsys_command):
    Path("grid.toml").write_text(f'benchmarks = "mine.jsonl"\nbackends = [{{ {entry} }}]')
    status, _, errors = memsys_command("run", "grid.toml", "--out", "run")
    assert (status, message in errors) == (2, True), errors


def test_readers_with_other_options_are_told_apart_in_a_comparison():
    overlap = runpy.run_path("overlap_reader.py")["Overlap"]
    both = memsys.compare(evaluate(reader=partial(overlap, depth=depth)) for depth in (0, 1))
    assert set(both.to_pandas()["reader"]) == {"Overlap(depth=0)", "Overlap(depth=1)"}


def test_an_edit_to_the_file_that_a_judge_reads_gives_new_verdicts():
    Path("fixed.py").write_text(
        "from pathlib import Path\nfrom memsys import Judge\nclass Fixed(Judge):\n"
        "    def __init__(self, context, file: Path):\n        self.verdict = float(file.read_text())\n"
        "    def correct(self, question, gold, answer):\n        return self.verdict\n"
    )
    for verdict in (0, 1):
        Path("verdict.txt").write_text(str(verdict))
        assert (
            judged(evaluate(reader=READER, judge="fixed.py:Fixed:file=verdict.txt", out="run"))
            == [verdict] * 2
        )


def test_a_judge_without_a_constructor_asks_the_runs_model(engines):
    class Strict(Judge):
        def correct(self, question, gold, answer):
            return self.affirms(answer, f"Is this exactly {gold}?")

    assert judged(evaluate(model="small", reader=READER, judge=Strict)) == [1, 1]
    assert all("Is this exactly" in prompt for prompt in engines["small"].prompts)
