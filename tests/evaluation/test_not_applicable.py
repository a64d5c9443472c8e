"""What is n/a, what scores 0, and the reason that the report gives."""

from dataclasses import replace

import pytest
from faulty import Spy
from helpers import ScriptedEngine, write_alpsbench
from synthetic import write_locomo

import memsys
from memsys import Memory


class Uncited(Spy):
    def recall(self, query, budget):
        found = super().recall(query, budget)
        return [] if "chess" in str(found) else [replace(memory, evidence=()) for memory in found]


class CitesSome(Spy):
    def recall(self, query, budget):
        found = super().recall(query, budget)
        return [] if "chess" in str(found) else [Memory("m", "Vague")] if "origami" in str(found) else found


def test_evidence_is_not_applicable_to_a_backend_that_never_cites_and_a_miss_for_any_other(tmp_path):
    data = write_locomo(tmp_path / "data")
    for _ in ("first", "resumed"):
        run = memsys.evaluate(
            "locomo", [Uncited, CitesSome], data=data, stage="retrieval", out=tmp_path / "run"
        )
        for found in (run, memsys.load_run(run.path)):
            recall = {r.system: r.value for r in found.results if (r.metric, r.group) == ("recall@10", "all")}
            assert recall == {"CitesSome": pytest.approx(4 / 6), "none": 0}
            [note] = [note for note in found.notes if note.startswith("n/a")]
            assert ("Uncited" in note, "Memory.evidence" in note) == (True, True)


def test_each_stage_that_a_system_cannot_serve_has_its_reason(tmp_path):
    settings = {"model": ScriptedEngine(), "limit": 1, "data": write_alpsbench(tmp_path / "data")}
    notes = memsys.evaluate(
        "lifecycle", ["profile", "full", "shuffled"], out=tmp_path / "a", **settings
    ).notes
    notes += memsys.evaluate("alpsbench/update", [Spy], out=tmp_path / "b", **settings).notes
    reasons = dict(note.removeprefix("n/a: ").split(": ") for note in notes if note.startswith("n/a"))
    assert reasons.pop("profile is not run on lifecycle (retrieval)").startswith("it supports only")
    assert "no memory" in reasons.pop("full is not run on lifecycle (extraction, update, retrieval)")
    assert "no `load`" in reasons.pop("Spy is not run on alpsbench/update (update)")
    assert list(reasons.values()) == ["it needs at least two users."]
