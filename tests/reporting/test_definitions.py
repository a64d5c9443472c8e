"""Whatever a report names, it explains."""

import ast
import json
from pathlib import Path

import pytest
from helpers import ScriptedJudge, chat, labelled_chats, write_alpsbench, write_jsonl
from speeds.standins import random_vectors
from synthetic import write_locomo, write_longmemeval, write_personamem
from synthetic_prefeval import write_prefeval

from memsys import Benchmark, Episode, InputError, Output, Probe, Score, evaluate, load_run
from memsys.analysis.definitions import Definitions
from memsys.logs.samples import ROLES, Judgement
from memsys.models.encoders import Embedder, PairScorer
from memsys.reporting.html import html_report
from memsys.runtime import registry
from memsys.runtime.counters import COUNTERS, counted

ROOT = Path(__file__).parents[2]
COMMANDS = [
    "run lifecycle --limit 1 --backend oracle --backend full --backend shuffled:backend=none",
    "run generated --limit 1",
    "run pitfalls --limit 33",
    "run alpsbench",
    "run personamem:protocol=letter",
    "run locomo --limit 3",
    "run longmemeval --limit 7",
    "run prefeval --limit 12",
    "run prefeval:protocol=reply --limit 1",
    "run memora",
    "run extraction --limit 1",
    "run mine.jsonl",
    "run labelled --data mine.jsonl",
    "run likebench:sessions=3,turns=2,simulator=script --limit 3 --backend oracle",
    "run bespoke --split sample --limit 1",
    "run conversation --limit 6",
    "check-judge --limit 2 --check llmbar --check planted --check answers --check longmemeval:part=all",
    "check-judge --check bespoke --split sample",
]


def write_data(root):
    write_alpsbench(root / "alpsbench")
    write_personamem(root / "personamem")
    write_locomo(root / "locomo")
    write_longmemeval(root / "longmemeval")
    write_prefeval(root / "prefeval")
    pair = {"input": "Greet me.", "output_1": "Hello.", "output_2": "Go away.", "label": 1}
    said = [{"speaker": "user_agent", "message": "Hello."}]
    small_talk = {"session_id": 1, "session_type": "no_memory", "date": "2024-01-01", "conversation": said}
    asked = {"query": "What do I keep?", "answer": "bees", "evidence": ["1:1"]}
    own = [chat("I keep bees.", memories=["Keeps bees"]), asked, asked | {"options": ["bees", "owls"]}]
    people = {"id": 1, "Question": "Who?", "Gold answers": ["Al"], "Model answer": "Al", "Acceptable?": "Yes"}
    wrong = {"question_id": "q", "question": "Who?", "golden_answer": "Al", "generated_answer": "Bo"}
    verdict = {"prediction": "crimson", "correct": True}
    files = {
        "llmbar/natural.json": [[pair]],
        "memora/ada.jsonl": [small_talk | {"persona": "ada"}],
        "mine.jsonl": [*own, *(row | {"tags": ["moves"]} for row in labelled_chats())],
        "nq301/human.jsonl": [people],
        "locomo_wrong_answers/answers.jsonl": [wrong | {"strategy": s} for s in ("vague", "specific_wrong")],
        "published_answers/locomo/run.jsonl": [verdict | {"question_id": "q"}],
        "longmemeval/judged_answers.jsonl": [verdict | {"question_id": "leak0"}],
        "published_answers/longmemeval/run.jsonl": [verdict | {"question_id": "leak0"}],
    }
    for name, rows in files.items():
        write_jsonl(root / name, rows)
    (root / "synthetic_persona_chat").mkdir()
    (root / "synthetic_persona_chat/valid.csv").write_text(
        "user 1 personas,Best Generated Conversation\nI keep bees.,User 1: I keep bees.\n"
    )


def test_every_built_in_metric_control_and_shortcut_has_a_sentence(memsys, tmp_path, monkeypatch):
    def decide(prompt, labels):
        return {label: 1 / (1 + (len(prompt) + place) % 5) for place, label in enumerate(labels)}

    def keep(run, out):
        """In place of the reports, which would take most of the time."""
        (out / "summary.json").write_text(json.dumps({"results": []}))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("memsys.models.pool.OnDemandEngine", lambda name, runtime: ScriptedJudge(decide))
    monkeypatch.setattr(Embedder, "_encode", random_vectors)
    monkeypatch.setattr(PairScorer, "_encode", lambda _, pairs: [[0.0, 0.0, 1.0]] * len(pairs))
    monkeypatch.setattr("memsys.evaluation.runner.write_reports", keep)
    monkeypatch.setattr("memsys.evaluation.preparation.source_hash", str)
    for module in ("trends", "rankings", "winrates"):  # Their bootstraps are slow too.
        monkeypatch.setattr(f"memsys.analysis.{module}.interval", lambda _, value, *rest: (value, value))
    write_data(tmp_path)
    seen, unexplained = set(), []
    for number, command in enumerate(COMMANDS):
        verb, *words = command.split()
        flags = ["--backend", "none", "--model", "m"] if verb == "run" else []
        status, _, errors = memsys(verb, "--data", tmp_path, *words, *flags, "--judge", "j", "--out", number)
        assert status == 0, errors
        findings = load_run(str(number)).findings
        sentences = {r.metric: findings.definitions[r.benchmark].metric(r.metric) for r in findings.results}
        for name, info in findings.run.manifest.benchmarks.items():
            seen |= {name, *(system.spec.partition(":")[0] for system in info.systems.values())}
            sentences |= {system: findings.definitions[name].system(system) for system in info.systems}
        stand_ins = {*ROLES.values(), "Lower is better.", ""}
        unexplained += [(command, name) for name, text in sentences.items() if text in stand_ins]
    assert unexplained == []
    controls = [name for name, path in registry.table("backend").items() if ".controls:" in path]
    checks = [f"judge/{name}" for name in registry.table("check")]
    assert {*registry.table("benchmark"), *checks, *controls} - seen == set()


def test_every_built_in_counter_has_a_sentence():
    names = set()
    for file in (
        f for folder in ("memsys", "benchmarks", "extractors") for f in (ROOT / folder).rglob("*.py")
    ):
        if "usage.count(" in (source := file.read_text()):
            calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
            prefix = "user_" if file.name == "simulator.py" else ""
            names |= {
                prefix + call.args[0].value for call in calls if ast.unparse(call.func) == "usage.count"
            }
    assert names == COUNTERS.keys()
    assert counted("reply_cut_at_limit", 1) == (
        "A model's reply was cut off at its token limit. This happened once (reply_cut_at_limit)."
    )


class Forgets:
    """Keeps no secrets."""

    def __init__(self, context):
        pass

    def observe(self, turns):
        pass

    def memories(self):
        return []

    def recall(self, query, budget):
        return []


class Crashes(Forgets):
    def recall(self, query, budget):
        raise MemoryError


class Plain(Benchmark):
    def __init__(self, context, selection):
        self.episodes = [Episode(f"u{n}", (Probe(f"p{n}", "retrieval", "?"),)) for n in range(12)]

    def score(self, probe, output):
        return [Score("leaks", float(output.answer is not None))]

    def shortcuts(self):
        return {"blurt": lambda probe: Output(answer="secret")}


def described(**attributes):
    return type("Described", (Plain,), {"__module__": __name__, **attributes})


def test_a_plug_in_benchmark_may_explain_itself_and_say_which_way_is_better(scripted_cli, tmp_path):
    benchmark = described(
        metric_descriptions={"leaks": "How often a secret gets out."},
        shortcut_descriptions={"blurt": "Tells everything."},
        lower_is_better=["leaks"],
    )
    run = evaluate(benchmark, [Forgets, Crashes], model="m", out=tmp_path / "run")
    for name in ("report.html", "report.md"):
        text = (run.path / name).read_text()
        assert "How often a secret gets out. Lower is better." in text
        assert ("Tells everything." in text, "Keeps no secrets." in text) == (True, True)
    [board] = run.findings.leaderboards
    assert {name: one.value for name, one in board.scores.items()} == {
        "Forgets": 0,
        "none": 0,
        "Crashes": 1,
        "blurt": 1,
    }
    assert "Forgets beats Crashes (-1.000" in run.verdicts[0].details[2]


def test_a_failed_sample_gets_the_worst_score_from_a_judge_too(scripted_cli, tmp_path):
    def judge(self, judge, probe, sample, played):
        return Judgement([Score("rudeness", 2.0, top=5, bottom=1), Score("warmth", 2.0, top=5, bottom=1)])

    benchmark = described(judging="always", judge=judge, lower_is_better=["rudeness"])
    run = evaluate(benchmark, [Forgets, Crashes], model="m", judge="j", out=tmp_path / "run")
    judged = {(r.system, r.metric): r.value for r in run.results if r.judged}
    assert [judged[name, "rudeness"] for name in ("Forgets", "Crashes")] == [2, 5]
    assert [judged[name, "warmth"] for name in ("Forgets", "Crashes")] == [2, 1]


def test_a_plug_in_benchmark_need_not_explain_itself(scripted_cli, tmp_path):
    run = evaluate(Plain, Forgets, model="m", out=tmp_path / "run")
    assert ROLES["shortcut"] in (run.path / "report.html").read_text()


@pytest.mark.parametrize("attributes", [{"metric_descriptions": ["leaks"]}, {"lower_is_better": "leaks"}])
def test_descriptions_of_the_wrong_type_are_refused(scripted_cli, tmp_path, attributes):
    with pytest.raises(InputError, match=min(attributes)):
        evaluate(described(**attributes), Forgets, model="m", out=tmp_path / "run")


def test_a_released_folder_is_explained_without_running_what_it_names(tmp_path):
    findings = load_run(ROOT / "tests/formats/1/run").findings
    page = html_report(findings)
    assert ("Always chooses the longest option." in page, "embeddings are similar" in page) == (True, True)
    (plugin := tmp_path / "theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    info = findings.run.manifest.benchmarks["synthetic.jsonl"]
    info.systems["none"].spec = f"{plugin}:Theirs"
    for name in (f"{plugin}:Theirs", f"judge/{plugin}:Theirs", "x" * 5000):
        definitions = Definitions(name, info)
        assert (definitions.metric("f1"), definitions.system("none")) == ("", ROLES["control"])
    assert not (tmp_path / "ran").exists()
