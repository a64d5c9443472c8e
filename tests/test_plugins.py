"""The examples, the conformance check, and plug-ins that go wrong."""

import json
import re
from pathlib import Path

import pytest
from helpers import MINILM, result, results_in, scripted

from memsys.evaluation.conformance import check

EXAMPLES = Path(__file__).parents[1] / "examples"
RECENT, COLOURS = f"{EXAMPLES}/recent.py:Recent", f"{EXAMPLES}/colours.py:Colours"
FAULTS = """
import asyncio, sys, time
from dataclasses import replace
from memsys import Hit, InputError, Memory, Message, Observe, Probe, Score
from memsys.logs.samples import Judgement
from memsys.runtime.registry import find

Recent, Colours = find("backend", {recent!r}).factory, find("benchmark", {colours!r}).factory

def throw(error):
    raise error

OTHER = {{"input": lambda: throw(InputError("Odd.")), "cancel": lambda: throw(asyncio.CancelledError())}}

def go_wrong(how, about):
    while "red" in about:
        try:
            {{"sleep": lambda: time.sleep(999), "exit": sys.exit, "spin": list, **OTHER}}[how]()
        except OSError:
            pass

class Backend(Recent):
    def __init__(self, context, how):
        super().__init__(context)
        self.how, OTHER["retry"] = how, lambda: context.model.generate([Message("user", "Hi")], 5)
    def recall(self, query, budget):
        go_wrong(self.how, self.held[0].value)
        return self.held

class Retriever:
    def __init__(self, context): ...
    def index(self, texts):
        go_wrong("sleep", texts[0] if texts else "")
    def search(self, query, k):
        return [Hit(0, 1.0)]

class Scorer(Colours):
    def score(self, probe, output):
        go_wrong("sleep", probe.gold)
        return super().score(probe, output)

class Judged(Colours):
    judging = "always"
    def judge(self, judge, probe, sample, played):
        go_wrong("raise", probe.gold)
        return Judgement([Score("liked", 1.0)])

class Speaker(Colours):
    def __init__(self, context, selection):
        super().__init__(context, selection)
        live = [(e.steps[0], replace(e.steps[1], session="live")) for e in self.episodes]
        self.episodes = [replace(e, steps=steps) for e, steps in zip(self.episodes, live)]
    def speak(self, probe, dialogue):
        go_wrong("raise", probe.gold)
        return probe.query

class Twins(Colours):
    def __init__(self, context, selection):
        super().__init__(context, selection)
        self.episodes = [self.episodes[0]] * 2

class Gossip(Recent):
    told = []
    def observe(self, turns):
        self.told += [Memory(turn.id, turn.text) for turn in turns]
    def memories(self):
        return self.told
"""


@pytest.fixture
def faults(tmp_path):
    (tmp_path / "faults.py").write_text(FAULTS.format(recent=RECENT, colours=COLOURS))
    return f"{tmp_path}/faults.py:"


def samples_in(out, system):
    rows = map(json.loads, (out / "samples.jsonl").read_text().splitlines())
    return sorted((row for row in rows if row["system"] == system), key=lambda row: row["id"])


def test_the_example_backend_runs_on_the_example_benchmark(tmp_path, memsys, scripted_cli):
    assert memsys("run", COLOURS, "--backend", RECENT, "--out", tmp_path / "run")[0] == 0
    assert [result(results_in(tmp_path / "run"), s, "accuracy").value for s in (RECENT, "none")] == [1, 0.25]


@pytest.mark.parametrize(
    "spec",
    [
        RECENT,
        COLOURS,
        "structured",
        "profile",
        "rules",
        "nli",
        "bm25",
        f"embedding:retriever.embedder={MINILM}",
        f"dense:embedder={MINILM}",
        f"mem0:infer=false,embedder={MINILM}",
    ],
)
def test_the_examples_and_the_built_in_parts_conform(spec):
    _, problems = check(spec, scripted())
    assert problems
    assert not any(problems.values()), problems


def test_a_benchmark_that_would_lose_samples_is_refused(faults, memsys, tmp_path):
    status, _, errors = memsys("run", f"{faults}Twins", "--backend", RECENT, "--out", tmp_path / "run")
    assert (status, "Two probes have the id" in errors) == (2, True)


def test_the_check_names_what_is_wrong(faults, memsys):
    status, output, _ = memsys("check-plugin", f"{faults}Gossip")
    assert (status, "class attribute" in output) == (1, True)
    assert "It finds an earlier text." in check(f"{faults}Retriever", scripted())[1].values()
    assert memsys("check-plugin", RECENT)[0] == 0


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("{}Backend:how=raise", "KeyError"),
        ("{}Backend:how=sleep", "timeout"),
        ("{}Backend:how=spin", "timeout"),
        ("{}Backend:how=exit", "exit"),
        ("{}Backend:how=cancel", "exit"),
        ("{}Backend:how=input", "InputError"),
        ("{}Backend:how=retry", "timeout"),
        ("embedding:retriever={}Retriever", "timeout"),
    ],
)
def test_a_fault_in_a_system_fails_one_sample(tmp_path, memsys, scripted_cli, faults, spec, cause):
    spec, out = spec.format(faults), tmp_path / "run"
    assert memsys("run", COLOURS, "--backend", spec, "--timeout", 1, "--out", out)[0] == 0
    assert [(s["failure"] or "").partition(":")[0] for s in samples_in(out, spec)] == [cause, "", "", ""]
    assert result(results_in(out), spec, "accuracy").value == 0.75


@pytest.mark.parametrize("name", ["Scorer", "Judged", "Speaker"])
def test_a_fault_in_a_benchmark_costs_one_sample(tmp_path, memsys, scripted_cli, faults, name):
    out = tmp_path / "run"
    assert memsys("run", faults + name, "--backend", RECENT, "--timeout", 1, "--out", out)[0] == 0
    spoilt = [any(map(s.get, ("failure", "failed_calls", "judge_failures"))) for s in samples_in(out, RECENT)]
    assert spoilt == [True, False, False, False]


JUDGED = """
from memsys import Judgement, Score
from memsys.runtime.registry import find

class Judged(find("benchmark", {colours!r}).factory):
    judging = "always"
    def judge(self, judge, probe, sample, played):
        return {verdict}
"""


def write_judged(folder, verdict):
    (folder / "judged.py").write_text(JUDGED.format(colours=COLOURS, verdict=verdict))
    return f"{folder}/judged.py:Judged"


def test_judging_again_after_an_edit_of_the_benchmark_gives_new_verdicts(tmp_path, memsys, scripted_cli):
    spec, out = write_judged(tmp_path, "Judgement([Score('liked', 0.25)])"), tmp_path / "run"
    assert memsys("run", spec, "--backend", RECENT, "--judge", "j", "--out", out)[0] == 0
    write_judged(tmp_path, "Judgement([Score('liked', 0.75)])")
    assert memsys("judge", out, "--judge", "j")[0] == 0
    assert result(results_in(out), RECENT, "liked").value == 0.75


@pytest.mark.parametrize(
    "verdict",
    [
        "Judgement([Score('liked', float('nan'))])",
        "Judgement([Score('liked', float('inf'), top=None)])",
        "Judgement([Score('liked', 2.0)])",
        "Judgement([0.5])",
        "Judgement([], {'why': 3})",
        "[Score('liked', 0.5)]",
        "None",
    ],
)
def test_a_benchmarks_bad_judgement_is_unscored_with_its_cause(verdict, tmp_path, memsys, scripted_cli):
    out = tmp_path / "run"
    assert memsys("run", write_judged(tmp_path, verdict), "--backend", RECENT, "--out", out)[0] == 0
    assert all(sample["judge_failures"] for sample in samples_in(out, RECENT))
    json.loads((out / "summary.json").read_text(), parse_constant=pytest.fail)
    assert {row.metric for row in results_in(out)} == {"accuracy", "scorer_failed"}


STAGED = """
from memsys import Benchmark, Episode, Probe, Score

class Staged(Benchmark):
    axes = {"noise": {"quiet": 0, "loud": 90}}
    def __init__(self, context, selection):
        self.episodes = [Episode("u", (Probe("a", "extraction"), Probe("b", "update")))]
    def score(self, probe, output):
        groups = ("quiet", "loud", "d100", "session:1")
        return [Score("f1", float(probe.stage == "update"), group) for group in groups]
"""


def test_one_metric_at_two_stages_is_told_apart_and_only_declared_axes_are_charted(tmp_path, memsys):
    (tmp_path / "staged.py").write_text(STAGED)
    out = tmp_path / "run"
    assert memsys("run", f"{tmp_path}/staged.py:Staged", "--backend", RECENT, "--out", out)[0] == 0
    rows = [row for row in results_in(out) if (row.system, row.group) == (RECENT, "all")]
    assert {row.stage: row.value for row in rows} == {"extraction": 0, "update": 1}
    page = (out / "report.html").read_text()
    charted = re.findall(r'role="img" aria-label="(.*?)"', page)
    assert [text in charted for text in ("f1 against noise", "f1 against distractors", "f1 by session")] == [
        True,
        False,
        False,
    ]
