import csv
import re
from dataclasses import replace

import pytest
from helpers import FAULTY, ScriptedEngine, context_for, scripted, write_alpsbench
from speeds.standins import random_vectors
from synthetic import run_of, sample, write_locomo, write_personamem

from memsys import InputError, Memory
from memsys.analysis.findings import analyse
from memsys.analysis.loss_examples import clear_examples
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection
from memsys.logs.manifest import AblationStep, GoldAblation
from memsys.models.encoders import Embedder, PairScorer
from memsys.models.engine import Likelihoods
from memsys.reporting.verdicts import blame

KEYWORD = "embedding:retriever=bm25"
STRUCTURED = "structured:extractor=rules,retriever=bm25"
LIFECYCLE = Plan("lifecycle", [FAULTY], Selection(limit=6), diagnose=True)
FINDINGS = {
    "extraction": "was never stored",
    "update": "is not in its store",
    "retrieval": "stored, but not recalled",
    "the reader": "had the gold evidence",
}


class BlindReader(ScriptedEngine):
    def score(self, requests):
        return [Likelihoods((0.0,) * len(r.continuations), (1,) * len(r.continuations), 1) for r in requests]


def diagnosis(plan, folder, context=None):
    [found] = analyse(run(plan, context or scripted(), folder / "run")).diagnoses
    assert found.score + sum(loss.amount.value for loss in found.losses) == pytest.approx(found.top)
    return found


@pytest.mark.parametrize("stage", ["extraction", "update", "retrieval", "the reader"])
def test_a_system_that_is_broken_at_one_stage_is_blamed_on_that_stage_alone(tmp_path, stage):
    context = context_for(BlindReader()) if stage == "the reader" else None
    found = diagnosis(replace(LIFECYCLE, backends=[f"{FAULTY}:fault={stage}"]), tmp_path, context)
    assert [loss.stage for loss in found.losses] == ["extraction", "update", "retrieval", "the reader"]
    [loss] = [loss for loss in found.losses if loss.amount.value]
    assert (loss.stage, loss.amount.outcome) == (stage, "better")
    assert f" {stage}: " in blame(found).heading
    assert len({example.without.user for example in loss.examples}) == 3
    for example in loss.examples:
        assert example.without.answer != example.without.expected
        assert not example.with_gold or example.with_gold.answer == example.with_gold.expected
        assert FINDINGS[stage] in example.finding


def test_no_example_is_a_lucky_guess_or_the_fault_of_another_stage():
    gold, other = Memory("g", "Keeps bees", evidence=("t",)), Memory("o", "Likes tea")
    cases = {  # What the backend stored and recalled, and what it recalled with gold.
        "lucky": ([other], [other], [other]),
        "not recalled": ([gold, other], [other], [gold]),
        "not stored": ([other], [other], [gold]),
        "had it": ([gold], [gold], [gold]),
    }
    candidates = [
        (
            sample("a", name, 0, 0.0, episode=name, stored=stored, memories=recalled),
            sample("with gold", name, 0, 1.0, memories=with_gold),
            [gold],
        )
        for name, (stored, recalled, with_gold) in cases.items()
    ]

    def chosen(*stages):
        found = clear_examples(list(stages), candidates, [without for without, *_ in candidates])
        return {example.without.episode: example.stored for example in found}

    assert chosen("extraction") == chosen("update") == {"not stored": [other]}
    assert chosen("retrieval") == {"not recalled": [gold, other]}
    assert list(chosen("extraction", "update", "retrieval")) == ["not recalled", "not stored"]
    uncited = sample("a", 0, 0, 0.0, stored=[Memory("r", "Is a beekeeper")])
    [example] = clear_examples(["extraction"], [(uncited, *candidates[1][1:])], [uncited])
    assert "a reworded one would not be recognised" in example.finding


def test_a_step_that_fails_does_not_shift_the_blame(tmp_path):
    spec = FAULTY.replace("Faulty", "CannotLoad") + ":fault=extraction"
    verdict = blame(diagnosis(replace(LIFECYCLE, backends=[spec]), tmp_path))
    assert verdict.heading.startswith("Most is lost at extraction")
    assert "failed on 36 of 36 samples (NotImplementedError)" in verdict.details[-1]


def test_stages_that_lose_as_much_share_the_blame():
    right = {"a": 1, "oracle": 2}  # Thirds, so that the losses differ by rounding.
    log = run_of([sample(s, u, n, float(n < right[s])) for s in right for u in range(8) for n in range(3)])
    steps = [AblationStep(system="oracle", stages=["retrieval"])]
    log.manifest.benchmarks["made-up"].ablations = [
        GoldAblation(system="a", scored_at="generation", steps=steps)
    ]
    [found] = analyse(log).diagnoses
    assert blame(found).heading == "Most is lost at retrieval and by the reader: 0.333 each."


def test_gold_that_is_only_partial_is_said_to_be(tmp_path):
    plan = Plan("personamem", [KEYWORD], Selection(write_personamem(tmp_path / "data")), diagnose=True)
    assert "one noisy message" in blame(diagnosis(plan, tmp_path)).details[-1]


def test_a_perfect_system_loses_nothing(tmp_path):
    assert blame(diagnosis(LIFECYCLE, tmp_path)).heading.startswith("Nothing is lost")


@pytest.mark.parametrize(
    ("benchmark", "backend", "stage", "stages"),
    [
        ("lifecycle", KEYWORD, None, ["extraction and update", "retrieval", "the reader"]),
        (
            "lifecycle",
            FAULTY.replace("Faulty", "Sealed"),
            None,
            ["extraction, update and retrieval", "the reader"],
        ),
        ("lifecycle", FAULTY, "update", ["extraction", "update"]),
        ("locomo", STRUCTURED, None, ["extraction", "update", "retrieval", "the reader"]),
        ("locomo", KEYWORD, "retrieval", ["extraction and update", "retrieval"]),
        ("personamem", KEYWORD, None, ["extraction, update and retrieval", "the reader"]),
        ("alpsbench/extraction", KEYWORD, None, ["extraction"]),
        ("alpsbench/update", STRUCTURED, None, ["extraction", "update"]),
        ("alpsbench/retrieval:distractors=100", KEYWORD, None, ["retrieval"]),
    ],
)
def test_stages_are_told_apart_as_far_as_gold_and_backend_allow(
    tmp_path, monkeypatch, benchmark, backend, stage, stages
):
    monkeypatch.setattr(Embedder, "_encode", random_vectors)
    monkeypatch.setattr(PairScorer, "_encode", lambda _, pairs: [[0.0, 0.0, 1.0]] * len(pairs))
    data = write_alpsbench(write_locomo(write_personamem(tmp_path / "data")))
    found = diagnosis(Plan(benchmark, [backend], Selection(data, limit=3), stage, diagnose=True), tmp_path)
    assert [loss.stage for loss in found.losses] == stages


def test_the_built_in_updater_follows_gold_statements_repeats_and_retractions(tmp_path):
    plan = Plan("lifecycle", [STRUCTURED], Selection(limit=3), "update", diagnose=True)
    assert diagnosis(plan, tmp_path).losses[0].score > 0.7


@pytest.mark.parametrize(
    "plan",
    [
        Plan("lifecycle", ["none"]),
        Plan("lifecycle", ["profile"], stage="retrieval"),
        Plan("personamem", [KEYWORD], Selection(split="128k")),
    ],
)
def test_what_cannot_be_diagnosed_is_refused(tmp_path, plan):
    selection = replace(plan.selection, data=write_personamem(tmp_path, "128k"))
    with pytest.raises(InputError, match="nothing to diagnose"):
        run(replace(plan, selection=selection, diagnose=True), scripted(), tmp_path / "run")


def test_the_command_prints_the_blame_with_an_example_and_writes_it(memsys, scripted_cli, tmp_path):
    command = "diagnose", "lifecycle", "--backend", f"{FAULTY}:fault=update", "--limit", 6, "--out", tmp_path
    status, shown, _ = memsys(*command)
    assert (status, "Most is lost at update: 0.333" in shown) == (0, True)
    assert re.search(r"^update +0\.333 \[", shown, re.MULTILINE)
    assert "Lost at update: dev-0" in memsys(*command, "--verbose")[1]
    losses = {row["stage"]: float(row["loss"]) for row in csv.DictReader((tmp_path / "diagnosis.csv").open())}
    assert losses == {"extraction": 0, "update": pytest.approx(1 / 3), "retrieval": 0, "the reader": 0}
    assert all("Lost at update" in (tmp_path / name).read_text() for name in ("report.html", "report.md"))


def test_a_real_reader_finds_a_broken_retriever(real_context, tmp_path):
    plan = replace(LIFECYCLE, backends=[f"{FAULTY}:fault=retrieval"], selection=Selection(limit=1))
    assert "at retrieval" in blame(diagnosis(plan, tmp_path, real_context)).heading
