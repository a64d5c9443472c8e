"""`compare` as a gate: on real runs from end to end, and on written logs for each rule."""

import csv
import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import chat, write_jsonl
from speeds.standins import random_vectors

from memsys import InputError, Sample, Score, compare, evaluate
from memsys.logs.folder import RunFolder, RunLog
from memsys.logs.manifest import BenchmarkInfo, Manifest, SystemInfo
from memsys.models.encoders import Embedder

ROOT = Path(__file__).parents[2]
GOOD, BAD = [1.0] * 12, [0.0] * 12


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch, scripted_cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Embedder, "_encode", random_vectors)


def samples(values, system="mine", metric="recall", stage="retrieval", **scale):
    return [
        Sample("b", system, f"{stage}{n}", f"u{n}", stage, [Score(metric, value, **scale)], 0, 0, 0.0, None)
        for n, value in enumerate(values)
    ]


def write(name, played, **systems):
    roles = {s.system: "control" if s.system == "none" else "backend" for s in played}
    infos = {one: SystemInfo(spec=one, role=role) for one, role in roles.items()} | systems
    benchmarks = {s.benchmark: BenchmarkInfo(systems=infos) for s in played}
    Path(name).mkdir(exist_ok=True)
    RunFolder(Path(name)).replace(
        RunLog(
            Manifest(settings={}, versions={}, code={}, data={}, played=True, benchmarks=benchmarks), played
        )
    )
    Path(name, "summary.json").write_text("{}")
    return name


def gate(old, new, **rules):
    return compare(write("new", new), baseline=write("old", old), **rules).gate


def causes(old, new, **rules):
    return [problem.cause for problem in gate(old, new, **rules).problems]


def test_a_collapse_reads_worse_everywhere_and_fails(memsys):
    write("old", samples([1.0] * 10 + [0.0] * 6)), write("new", samples([0.0] * 16))
    assert memsys("compare", "old", "new", "--out", "both")[0] == 0
    [row] = csv.DictReader(Path("both/differences.csv").read_text().splitlines())
    assert (row["system"], row["value"], row["verdict"]) == ("mine in new", "-0.625", "worse")
    status, shown, _ = memsys("compare", "new", "--baseline", "old", "--max-drop", 0.05)
    assert (status, "recall fell from 0.625 to 0.000" in shown) == (1, True)
    status, shown, errors = memsys("compare", "new", "old", "--baseline", "old", "--json")
    printed = json.loads(shown)
    assert (status, printed["gate"]["passed"], "recall fell" in errors) == (1, False, True)
    for [row] in (printed["differences"], printed["gate"]["changes"]):
        assert (row["value"], row["verdict"]) == (-0.625, "worse")
    status, shown, _ = memsys("compare", "old", "--baseline", "new")
    assert (status, "+0.625" in shown, "Gate passed" in shown) == (0, True, True)
    assert json.loads(memsys("compare", "old", "new", "--json")[1])["gate"] is None


@pytest.mark.parametrize(
    ("old", "new", "max_drop", "expected"),
    [
        (GOOD, GOOD, 0, []),
        (GOOD, [0.7] * 12, 0.29, ["drop"]),
        (GOOD, [0.7] * 12, 0.3, []),
        (GOOD, BAD[:4] + GOOD[4:], 0, []),
        (GOOD, BAD[:5] + GOOD[5:], 0, ["drop"]),
        (GOOD[:3], BAD[:3], 0.05, ["too few users"]),
        (GOOD[:3], GOOD[:3], 0, []),
        (GOOD, GOOD[:6], 0, []),
        (GOOD, GOOD[:5], 0, ["too few probes"]),
        (GOOD, [None, *GOOD[1:]], 0, ["unscored"]),
        (GOOD, [None] * 12, 0, ["missing"]),
    ],
)
def test_what_fails(old, new, max_drop, expected):
    assert causes(samples(old), samples(new), max_drop=max_drop) == expected


def test_a_drop_that_may_be_chance_passes_with_a_note():
    found = gate(samples(GOOD), samples([0.0, *GOOD[1:]]))
    assert (bool(found), "cannot distinguish it from chance" in found.notes[0]) == (True, True)


def test_failures_may_not_rise_even_where_the_score_stays():
    sound = samples(BAD)
    broken = [replace(sound[0], failure="timeout: slow"), *sound[1:]]
    assert (causes(sound, broken), causes(broken, broken), causes(broken, sound)) == (["failures"], [], [])
    assert not gate(sound, broken)
    troubled = gate(sound, [replace(sound[0], failed_calls=["bad_json: x"]), *sound[1:]])
    assert (troubled.passed, "calls rose from 0 to 1" in troubled.notes[0]) == (True, True)


@pytest.mark.parametrize(
    "extra",
    [
        samples(GOOD, "other"),
        samples(GOOD, stage="update"),
        [replace(s, benchmark="c") for s in samples(GOOD)],
    ],
)
def test_what_the_baseline_has_must_be_there_and_more_is_allowed(extra):
    assert causes(samples(GOOD) + extra, samples(GOOD)) == ["missing"]
    assert causes(samples(GOOD), samples(GOOD) + extra) == []


def test_no_other_metric_stands_in_for_the_baselines():
    assert causes(samples(GOOD), samples(GOOD, metric="mrr")) == ["missing"]
    both = [replace(s, scores=[*s.scores, Score("mrr", 1.0)]) for s in samples(GOOD)]
    with pytest.raises(InputError, match="Unknown metric of the baseline's backends 'mrr'"):
        gate(samples(GOOD), both, metric="mrr")
    assert (causes(both, samples(GOOD)), causes(both, samples(GOOD), metric="mrr")) == ([], ["missing"])


def test_a_metric_that_only_a_control_has_is_refused():
    played = samples(GOOD) + samples(BAD, "none", metric="evidence")
    with pytest.raises(InputError, match="Unknown metric of the baseline's backends 'evidence'"):
        gate(played, played, metric="evidence")


def test_a_backend_without_the_headline_metric_does_not_pass_unseen():
    played = samples(GOOD) + [replace(sample, scores=[]) for sample in samples(GOOD, "uncited")]
    [problem] = gate(played, played).problems
    assert (problem.cause, problem.message.startswith("uncited cannot be gated")) == ("unscored", True)
    played += samples(GOOD, "uncited", "accuracy", "generation")
    found = gate(played, played)
    assert (found.passed, "uncited in new is gated only on its failures" in found.notes[0]) == (True, True)


def test_a_direction_for_a_metric_that_is_not_gated_gets_a_note():
    both = [replace(s, scores=[*s.scores, Score("leaks", 0.0)]) for s in samples(GOOD)]
    assert "leaks has no effect" in gate(both, both, lower_is_better="leaks").notes[0]
    assert gate(both, both, metric="leaks", lower_is_better="leaks").notes == []


def test_a_benchmarks_own_direction_holds_even_against_a_baseline_that_lacks_it():
    write("old", samples(BAD, metric="leaks")), write("new", samples(GOOD, metric="leaks"))
    assert compare("new", baseline="old").gate.passed
    folder = RunFolder(Path("new"))
    manifest = folder.existing()
    manifest.benchmarks["b"].lower_is_better = ["leaks"]
    folder.write_manifest(manifest)
    run = compare("new", baseline="old")
    assert "leaks rose from 0.000 to 1.000" in repr(run.gate)
    assert [(one.system, one.verdict) for one in run.differences] == [("mine in new", "worse")]


def test_a_gate_prints_no_escape_code():
    shown = repr(gate(samples(GOOD, "a\x1b[2J"), samples(BAD, "a\x1b[2J")))
    assert ("\x1b" in shown, r"a\x1b[2J" in shown) == (False, True)


def test_old_and_new_are_means_of_groups_as_in_the_tables():
    rare = [replace(sample, id=f"rare{sample.id}") for sample in samples(BAD[:2], group="rare")]
    [change] = gate(samples(GOOD, group="usual") + rare, samples(BAD, group="usual") + rare).changes
    assert (change.old, change.new, change.value) == (0.5, 0, -0.5)


def test_backends_are_paired_by_name_or_as_the_only_ones():
    unlike = samples(GOOD, "a") + samples(BAD, "b")
    assert causes(unlike + samples(GOOD, "none"), unlike[::-1] + samples(BAD, "none")) == []
    assert causes(unlike, samples(BAD, "a") + samples(GOOD, "b")) == ["drop"]
    assert causes(samples(GOOD, "v1"), samples(BAD, "v2")) == ["drop"]
    assert causes(unlike, samples(GOOD, "a") + samples(GOOD, "c")) == ["missing"]


def test_a_backend_is_found_when_an_experiment_gains_a_budget():
    small, large = (SystemInfo(spec="mine", role="backend", settings={"budget": b}) for b in "12")
    write("new", samples(GOOD, "large") + samples(BAD, "small"), small=small, large=large)
    [change] = compare("new", baseline=write("old", samples(GOOD), mine=small)).gate.changes
    assert (change.system, change.verdict) == ("small", "worse")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (samples(GOOD, "a") + samples(GOOD, "b"), samples(GOOD, "c"), "old has a, b, and new has c"),
        (samples(GOOD, "none"), samples(GOOD, "none"), "old has no backend"),
        (samples([None] * 12), samples(GOOD), "nothing to compare"),
        (samples(GOOD), samples(GOOD, stage="update"), "different data"),
    ],
)
def test_a_gate_that_compares_nothing_is_an_error(old, new, message, memsys):
    status, shown, errors = memsys(
        "compare", write("new", new), "--baseline", write("old", old), "--out", "x"
    )
    assert (status, shown, message in errors, Path("x").exists()) == (2, "", True, False)


def test_each_of_several_runs_is_held_to_the_baseline_on_all_its_probes():
    runs = write("short", samples(GOOD[:6])), write("worse", samples(GOOD[:6] + BAD[:6]))
    found = compare(runs, baseline=write("old", samples(GOOD))).gate
    assert [(c.run, c.n, c.value) for c in found.changes] == [("short", 6, 0), ("worse", 12, -0.5)]


def test_units_and_direction_are_the_metrics_own():
    high, low = (samples([value] * 12, metric="rating", top=5, bottom=1) for value in (4.5, 2.5))
    assert (causes(high, low, max_drop=1.5), causes(high, low, max_drop=2.5)) == (["drop"], [])
    assert "no drop in it exceeds 4" in gate(high, low, max_drop=4).notes[0]
    with pytest.raises(InputError, match="more than any gated metric can drop, which is 4"):
        gate(high, low, max_drop=5)
    assert causes(high, low, lower_is_better="rating") == []
    [change] = gate(low, high, lower_is_better=["rating"]).changes
    assert (change.value, change.verdict) == (2, "worse")
    assert causes(samples(BAD, metric="hallucinated"), samples(GOOD, metric="hallucinated")) == ["drop"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--max-drop 0.1", "need --baseline"),
        ("--baseline run --max-drop -1", "at least 0"),
        ("--baseline run --max-drop nan", "at least 0"),
        ("--baseline run --lower-is-better recal", "Did you mean 'recall'"),
        ("--baseline nowhere", "is not a run folder"),
        ("--baseline new", "new is its own baseline"),
        ("--baseline run/../new", "new is its own baseline"),
    ],
)
def test_bad_flags_are_named(flags, message, memsys):
    write("run", samples(GOOD))
    status, _, errors = memsys("compare", write("new", samples(GOOD)), *flags.split())
    assert (status, message in errors) == (2, True)


def own_rows():
    rows = []
    for user in "abcdefgh":
        rows.append(chat(f"I keep {user} bees.", "I row.", user=user, id="c"))
        rows.append({"user": user, "query": "Which bees?", "memory": f"{user} bees", "evidence": ["c:1"]})
    return rows


def own_run(name, rows):
    write_jsonl(Path("mine.jsonl"), rows)
    return evaluate("mine.jsonl", "embedding:retriever=bm25", out=name)


def test_an_edited_file_is_compared_on_its_unchanged_probes():
    rows = own_rows()
    old = own_run("old", rows)
    rows[3]["evidence"] = ["c:2"]
    rows[4] = chat("I keep wasps.", "I row.", user="c", id="c")
    rows[7]["tags"] = ["still the same"]
    del rows[-1]
    rows.insert(1, {"user": "a", "query": "Do I keep bees?", "evidence": ["c:2"]})  # Shifts every id.
    compared = compare(own_run("new", rows), baseline=old, out="both")
    [change] = compared.gate.changes
    assert (compared.gate.passed, change.n, change.old, change.new) == (True, 5, 1, 1)
    assert {result.n for result in compared.results if result.group == "all"} == {5}
    for note in ("mine.jsonl has changed", "3 samples of old", "3 samples of new"):
        assert note in Path("both/report.md").read_text()
    with pytest.raises(InputError, match=r"Every probe of mine\.jsonl"):
        compare(old, own_run("other", [rows[0], rows[1]]))
    RunFolder(old.path).samples.replace([replace(sample, fingerprint="") for sample in old.samples])
    with pytest.raises(InputError, match=r"Cannot pair old.*Run it again"):
        compare("old", "new")


def test_a_stage_whose_probes_were_all_edited_fails_and_a_repeated_probe_counts_twice():
    def rows(label):
        asked = {"query": "Which bees?", "evidence": ["1:1"]}
        return [chat("I keep bees.", memories=[label]), asked, asked]

    old = own_run("old", rows("Keeps bees"))
    found = compare(own_run("new", rows("Has bees")), baseline=old).gate
    assert [(change.stage, change.n) for change in found.changes] == [("retrieval", 2)]
    assert [problem.cause for problem in found.problems] == ["too few probes"]


def test_the_documented_job_and_test_catch_a_broken_backend(memsys, tmp_path):
    page = (ROOT / "docs/comparing.md").read_text().partition("### As a CI job")[2]
    baseline, *job = (shlex.split(line) for line in re.findall(r"^(?: +- run: )?memsys (.*)", page, re.M)[:3])
    example = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], example)
    backend = Path(shutil.copytree(ROOT / "examples", "examples"), "recent.py")
    assert [memsys(*command)[0] for command in (baseline, *job)] == [0, 0, 0]
    example["test_memory_has_not_regressed"](tmp_path / "sound")
    shutil.rmtree("runs")
    backend.write_text(backend.read_text().replace("return [self.held[hit", "return [] and [self.held[hit"))
    assert [memsys(*command)[0] for command in job] == [0, 1]
    with pytest.raises(AssertionError, match="recall@1 fell from"):
        example["test_memory_has_not_regressed"](tmp_path / "broken")
