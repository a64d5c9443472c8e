import re
from dataclasses import replace

import pytest
from speeds.standins import random_vectors
from synthetic import run_of, sample

from memsys.analysis.findings import analyse
from memsys.logs.samples import Score
from memsys.models.encoders import Embedder, PairScorer
from memsys.reporting.summary import show_run

STYLE = re.compile(r"\x1b\[[\d;]*m")


def use_a_terminal(monkeypatch, columns):
    monkeypatch.setattr("rich.console.Console.is_terminal", True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", str(columns))


def test_the_demo_fits_in_fifty_lines_also_at_eighty_columns(memsys, scripted_cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Embedder, "_encode", random_vectors)
    monkeypatch.setattr(PairScorer, "_encode", lambda _, pairs: [[0.0, 0.0, 1.0]] * len(pairs))
    piped = memsys("demo", "--out", tmp_path)[1]
    verbose = memsys("demo", "--out", tmp_path, "--verbose")[1]
    use_a_terminal(monkeypatch, 80)
    narrow = STYLE.sub("", memsys("demo", "--out", tmp_path)[1])
    assert len(piped.splitlines()) <= 50 < len(verbose.splitlines())
    assert sum(max(1, -(-len(line) // 80)) for line in narrow.splitlines()) <= 50
    verdicts = re.findall(r"^lifecycle: \w+, by .*", verbose, re.MULTILINE)
    for shown in (piped, narrow):
        assert [verdict in shown for verdict in verdicts] == [True] * 4
        assert len(re.findall(r"^system \(n = ", shown, re.MULTILINE)) == 4
        assert len(re.findall(r"\boracle +\d\.\d{3} \[", shown)) == 4
        assert "n/a: profile is not run on lifecycle (retrieval)" in shown


@pytest.fixture
def printed(capsys):
    def print_run(run, verbose=False):
        show_run(analyse(run), None, verbose)
        return STYLE.sub("", capsys.readouterr().out)

    return print_run


def test_failures_and_warnings_are_printed_without_verbose(printed):
    samples = [sample("a", user, 0, 1.0, failed_calls=["too_long: 9,000 tokens"]) for user in range(8)]
    samples += [sample("b", user, 0, 0.0, failure="MemoryError: full") for user in range(8)]
    samples += [sample("none", user, 0, 0.0 if user else None, counts={"repaired": 1}) for user in range(8)]
    run = run_of(samples)
    run.manifest.notes.append("The model was trained on these users.")
    shown = printed(run)
    assert "But b failed on many samples." in shown
    assert "b: 8 samples failed like this: MemoryError: full" in shown
    assert "Model calls failed: 8 in a (too_long)." in shown
    assert "(1 not scored)" in shown and "A sample is not scored if" in shown
    assert "The model was trained on these users." in shown
    assert "repaired" not in shown
    assert "none: repaired was counted 8 times." in printed(run, verbose=True)


def test_metrics_that_do_not_fit_are_left_to_verbose_but_never_the_headline(printed, monkeypatch):
    scores = [Score(f"metric_{number}", 0.5) for number in range(9)]
    run = run_of([replace(sample("[red]a", user, 0, 0.0), scores=scores) for user in range(8)])
    run.manifest.benchmarks["made-up"].headlines = {"generation": "metric_7"}
    use_a_terminal(monkeypatch, 60)
    _, header, row, *_ = printed(run).splitlines()
    assert (re.findall(r"metric_\d", header), row.split()[0]) == (["metric_7", "metric_0"], "[red]a")
    assert "metric_8" in printed(run, verbose=True)


def test_a_comparison_prints_the_differences_from_the_best_backend(printed):
    rates = {"b": 0.25, "a": 1.0}
    run = run_of([sample(name, user, 0, rate) for name, rate in rates.items() for user in range(12)])
    run.manifest.kind = "comparison"
    _, _, best, other, *_ = printed(run).splitlines()
    assert best.startswith("a ")
    assert re.fullmatch(r"b +0\.250 \[.*\] +-0\.750 \[.*\] worse *", other)


def test_of_many_groups_each_backends_worst_are_named(memsys, tmp_path):
    flags = ["--split", "dev", "--limit", 33, "--stage", "update", "--out", tmp_path / "run"]
    _, printed, _ = memsys("run", "pitfalls", "--backend", "embedding:retriever=bm25", *flags)
    [line] = [line for line in printed.splitlines() if "is weakest at" in line]
    assert "changed_number (0.00)" in line and "assistant_guess" not in line
    report = (tmp_path / "run/report.md").read_text()
    assert "is weakest at" in report and "\n| group |" in report
