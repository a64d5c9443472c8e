"""`evaluate`, `diagnose`, `compare` and `load_run`, as a program or a notebook calls them."""

import importlib
import json
import os
import runpy
from functools import partial
from pathlib import Path

import numpy
import pytest
from faulty import Faulty
from helpers import ScriptedEngine, result
from synthetic import write_locomo

import memsys
from memsys import InputError, Memory

EXAMPLES = Path(__file__).parents[1] / "examples"
KEYWORDS = "embedding:retriever=bm25"
CELL = """
import memsys
SETTINGS = {"keep": 3}
built = []
def latest(turns):
    return turns[-SETTINGS["keep"]:]
class Mine:
    def __init__(self, context):
        built.append(1)
        self.held = []
    def observe(self, turns):
        self.held += [memsys.Memory.from_turn(turn, turn.text) for turn in latest(turns)]
    def memories(self):
        return self.held
    def recall(self, query, budget):
        return self.held[::1]
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def retrieval(backends, **settings):
    return memsys.evaluate("lifecycle", backends, stage="retrieval", limit=8, **settings)


def notebook(code):
    """Its classes have no source file."""
    exec(code, cell := {"__name__": "notebook"})
    return cell


def test_a_class_a_factory_and_a_spec_are_compared_and_load_again():
    def blind(context):
        return Faulty(context, "retrieval")

    run = retrieval([Faulty, blind, partial(Faulty, fault="update"), KEYWORDS], out="run")
    recall = {r.system: r.value for r in run.results if r.metric == "recall@1"}
    assert list(recall) == ["Faulty", "blind", "Faulty:fault=update", KEYWORDS, "none"]
    assert recall["Faulty"] == 1 > recall["Faulty:fault=update"] > recall["blind"] == 0
    [lead] = [d for d in run.differences if (d.system, d.other) == ("Faulty", "blind")]
    assert (lead.stage, lead.metric, lead.value, lead.verdict) == ("retrieval", "recall@1", 1, "better")
    assert run.verdicts[0].heading.startswith("Faulty is best")
    again = memsys.load_run("run")
    assert (again.results, again.differences, again.samples) == (run.results, run.differences, run.samples)


def test_the_frames_hold_the_results_differences_and_samples():
    run = retrieval([Faulty, KEYWORDS])
    frame, samples = run.to_pandas(), run.to_pandas("samples")
    assert frame[["system", "metric", "value"]].to_numpy().tolist() == [
        [r.system, r.metric, r.value] for r in run.results
    ]
    means = samples.query("metric == 'mrr'").groupby("system")["value"].mean()
    assert means[KEYWORDS] == pytest.approx(result(run.results, KEYWORDS, "mrr").value)
    assert list(run.to_pandas("differences")["other"]) == [KEYWORDS, "none", "none"]
    assert (run.path / "report.html").exists()
    with pytest.raises(InputError, match="Did you mean 'samples'"):
        run.to_pandas("sample")


def test_names_are_shown_as_text_and_need_no_context():
    name = "<img src=x> \x1b[31m"
    run = retrieval({name: lambda: Faulty(None), "RAG": KEYWORDS})
    assert {r.system for r in run.results} == {name, "RAG", "none"}
    assert ("<img" in run._repr_html_(), "&lt;img" in run._repr_html_(), "<table>" in run._repr_html_()) == (
        False,
        True,
        True,
    )
    assert ("\x1b" in repr(run), "is best" in repr(run)) == (False, True)


def test_two_lambdas_are_two_systems():
    run = retrieval([lambda context: Faulty(context), lambda context: Faulty(context, "retrieval")])
    assert [result(run.results, name, "recall@1").value for name in ("lambda", "lambda 2")] == [1, 0]


def test_a_diagnosis_of_a_named_class_blames_its_stage():
    run = memsys.diagnose("lifecycle", {"Mine": partial(Faulty, fault="update")}, stage="retrieval", limit=8)
    [diagnosis] = run.diagnoses
    assert (diagnosis.system, max(diagnosis.losses, key=lambda loss: loss.amount.value).stage) == (
        "Mine",
        "update",
    )
    assert "Mine + gold update" in {sample.system for sample in run.samples}


def test_runs_and_folders_are_compared(memsys_command):
    first, _ = retrieval(Faulty), retrieval(KEYWORDS, out="second")
    both = memsys.compare(first, "second")
    assert (both.path, both.differences[0].system, both.differences[0].other) == (None, KEYWORDS, "Faulty")
    assert memsys.compare([first, "second"], metric="mrr", out="both").differences[0].metric == "mrr"
    assert memsys.load_run("both").differences[0].metric == "mrr"
    assert both.verdicts[0].heading in memsys_command("compare", first.path, "second")[1]


def test_a_run_from_python_is_the_commands_run(memsys_command):
    run = retrieval(KEYWORDS, out="run")
    written = Path("run/samples.jsonl").read_bytes()
    command = [
        "run",
        "lifecycle",
        "--backend",
        KEYWORDS,
        "--stage",
        "retrieval",
        "--limit",
        8,
        "--out",
        "run",
    ]
    assert (memsys_command(*command)[0], Path("run/samples.jsonl").read_bytes()) == (0, written)
    rows = json.loads(Path("run/summary.json").read_text())["results"]
    assert [row["value"] for row in rows] == [r.value for r in run.results]


def test_a_class_without_a_file_resumes_also_from_a_cell_that_is_run_again():
    cell = notebook(CELL)
    first, played = retrieval(cell["Mine"], out="run"), len(cell["built"])
    assert retrieval(cell["Mine"], out="run").samples == first.samples
    assert len(cell["built"]) < 2 * played - 4
    assert retrieval(notebook(f"# Moved down a line.\n{CELL}")["Mine"], out="run").samples == first.samples


@pytest.mark.parametrize(
    ("old", "new"), [("[::1]", "[::-1]"), ('"keep": 3', '"keep": 4'), ("turns[-", "turns[+")]
)
def test_an_edited_class_helper_or_setting_never_gets_the_old_results(old, new):
    retrieval(notebook(CELL)["Mine"], out="run")
    with pytest.raises(InputError, match=r"the code of Mine\(\) has changed"):
        retrieval(notebook(CELL.replace(old, new))["Mine"], out="run")


def test_a_factory_with_other_arguments_never_gets_the_old_results():
    def factory(fault):
        return {"mine": lambda context: Faulty(context, fault)}

    retrieval(factory("update"), out="run")
    with pytest.raises(InputError, match="has changed"):
        retrieval(factory("retrieval"), out="run")


class Configured(Faulty):
    def __init__(self, context, setting):
        super().__init__(context)


@pytest.mark.parametrize(
    "setting",
    [
        "lambda held: held[::{}]",
        "numpy.array([0] * 1000 + [{}] + [0] * 1000)",
        "Faulty(None, {})",
        "lambda: colorsys.ONE_THIRD",
    ],
)
def test_a_setting_counts_by_its_content_wherever_it_was_made(setting, monkeypatch):
    def run(number):
        monkeypatch.setattr("colorsys.ONE_THIRD", number)
        made = notebook(
            f"import colorsys, numpy\nfrom faulty import Faulty\nmade = {setting.format(number)}"
        )["made"]
        return memsys.evaluate(
            "lifecycle", {"mine": partial(Configured, setting=made)}, stage="update", limit=1, out="run"
        )

    assert run(1).samples == run(1).samples
    with pytest.raises(InputError, match="holds a different run"):
        run(2)


def test_the_context_never_takes_the_place_of_a_default():
    backends = {fault: lambda fault=fault: Faulty(None, fault) for fault in ("retrieval", "update")}
    backends["seeded"] = lambda *, context: Faulty(context, "retrieval" if context.seed else "none")
    run = retrieval(backends, budget=numpy.int64(64))
    scores = [result(run.results, name, "recall@1").value for name in backends]
    assert 0 == scores[0] < scores[1] < scores[2] == 1


@pytest.mark.parametrize("edited", ["mine.py", "my_fault.py"])
def test_an_edited_plug_in_is_loaded_afresh_even_within_the_second(edited, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    Path("my_fault.py").write_text("FAULT = 'none.....'\n")
    Path("mine.py").write_text(
        "from faulty import Faulty\nfrom my_fault import FAULT\nclass Mine(Faulty):\n"
        "    def __init__(self, context):\n        super().__init__(context, max(FAULT, 'none.....'))\n"
    )
    assert result(retrieval("mine.py:Mine").results, "mine.py:Mine", "recall@1").value == 1
    before = Path(edited).stat()
    Path(edited).write_text(Path(edited).read_text().replace("none.....", "retrieval"))
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert result(retrieval("mine.py:Mine").results, "mine.py:Mine", "recall@1").value == 0


def test_a_helper_that_the_program_imported_before_its_edit_is_loaded_afresh(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    monkeypatch.syspath_prepend(tmp_path)
    Path("early_fault.py").write_text("FAULT = 'none'")
    os.utime("early_fault.py", (0, 0))
    importlib.import_module("early_fault")
    os.utime(next(Path("__pycache__").iterdir()), (1, 1))
    Path("early_fault.py").write_text("FAULT = 'retrieval'")
    Path("late.py").write_text(
        "from faulty import Faulty\nfrom early_fault import FAULT\nclass Mine(Faulty):\n"
        "    def __init__(self, context):\n        super().__init__(context, FAULT)\n"
    )
    assert result(retrieval("late.py:Mine").results, "late.py:Mine", "recall@1").value == 0


def test_a_wrapper_keeps_the_abilities_of_what_it_wraps():
    class Wrapper:
        def __init__(self, context):
            self.inner = Faulty(context, "update")

        def __getattr__(self, name):
            return getattr(self.inner, name)

    [diagnosis] = memsys.diagnose(
        "lifecycle", lambda context: Wrapper(context), stage="retrieval", limit=2
    ).diagnoses
    assert [loss.stage for loss in diagnosis.losses] == ["extraction", "update", "retrieval"]


@pytest.mark.parametrize(
    ("backends", "settings", "message"),
    [
        ([Faulty(None)], {}, "got an instance of Faulty"),
        ([lambda context: Memory("m", "text")], {}, "is not a valid backend: it lacks the method 'observe'"),
        ([lambda context: 1 / 0], {}, "Cannot construct .* ZeroDivisionError"),
        ([lambda one=Faulty(None): one], {}, "gives the same backend each time"),  # noqa: B008
        ([Faulty], {"timeout": None}, "timeout at least 0"),
        ({"none": Faulty}, {}, "Two systems are called 'none'"),
        ({"a": KEYWORDS, "b": KEYWORDS}, {}, "listed twice"),
        ([Faulty], {"budget": 0}, "budgets.0: Input should be greater than 0"),
        ([Faulty], {"budget": []}, "budgets"),
        ([Faulty], {"batch_size": 0}, "at least 1"),
    ],
)
def test_bad_arguments_are_named_before_anything_is_written(backends, settings, message):
    with pytest.raises(InputError, match=message):
        retrieval(backends, out="run", **settings)
    assert not Path("run").exists()


def test_a_benchmark_may_be_a_class_and_the_model_an_engine():
    colours = runpy.run_path(str(EXAMPLES / "colours.py"))["Colours"]
    run = memsys.evaluate(colours, KEYWORDS, model=ScriptedEngine())
    assert [result(run.results, system, "accuracy").value for system in (KEYWORDS, "none")] == [1, 0.25]


def test_the_example_compares_three_backends_under_two_budgets(monkeypatch, capsys):
    monkeypatch.setenv("MEMSYS_DATA", str(write_locomo(Path("data"))))
    script = EXAMPLES / "compare.py"
    assert len(script.read_text().splitlines()) < 30
    small = partial(memsys.evaluate, device="cpu")
    monkeypatch.setattr(
        memsys, "evaluate", lambda *given, **settings: small(*given, **settings | {"limit": 3})
    )
    names = runpy.run_path(str(script))
    table = names["frame"].pivot(index="backend", columns="budget", values="value")
    assert (list(table.columns), len(table), table.notna().all().all()) == ([64, 256], 3, True)
    assert not any(sample.failure for sample in names["run"].samples)
    assert table.loc["KeywordNotes"].min() > 0
    assert "KeywordNotes" in capsys.readouterr().out
