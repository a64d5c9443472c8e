"""The LaTeX tables, the figures and the flat table of samples."""

import csv
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from synthetic import run_of, sample

from memsys.logs.manifest import AblationStep, GoldAblation
from memsys.logs.merging import COSTS_DIFFER
from memsys.logs.samples import Score
from memsys.reporting.charts import chart_sets
from memsys.reporting.export.drawing import drawn
from memsys.reporting.export.latex_text import escaped
from memsys.reporting.export.lettering import Lettering
from memsys.reporting.export.plots import plots
from memsys.reporting.export.point_plot import draw_points
from memsys.reporting.line_breaks import one_line, wrapped
from memsys.reporting.run import Run

ODD = "[$x$] & \\input{y} 5% #_^^M~ <é记>"


def made_up(name="mine", groups=("d100", "d300")):
    """`twin` has the scores and the costs of the first system."""
    samples = []
    for system, right in {"none": 1, name: 5, "twin": 5, "oracle": 8}.items():
        for user in range(8):
            value = float(user < right)
            scores = [Score("accuracy", value, group) for group in ("all", *groups)]
            samples.append(replace(sample(system, user, 0, value, context_tokens=50), scores=scores))
    log = run_of(samples)
    steps = [AblationStep(system="oracle", stages=["retrieval"])]
    log.manifest.benchmarks["made-up"].ablations = [
        GoldAblation(system=name, scored_at="generation", steps=steps)
    ]
    return Run(log, None)


def tables_of(run, folder):
    return {path.stem.removeprefix("made-up-"): path.read_text() for path in run.write_tables(folder)}


def plot_of(run, ending):
    return next(plot for plot in plots(run.findings) if plot.name.endswith(ending))


def test_a_table_has_the_runs_numbers_with_the_controls_set_apart(tmp_path):
    run = made_up()
    run.samples[0] = replace(run.samples[0], failure="timeout: slow")
    tables = tables_of(run, tmp_path)
    caption, body = tables["generation-scores"].split(r"\toprule")
    assert re.findall(r"\\(?:itshape|quad) (\w+)", body) == [
        *("Backends", "mine", "twin", "Controls", "none", "References", "oracle")
    ]
    mine = next(r for r in run.results if (r.system, r.group) == ("mine", "all"))
    assert rf"mine & 0.625 {{\scriptsize [{mine.low:.3f}, {mine.high:.3f}]}}" in body
    assert all(words in caption for words in (r"95\% confidence", "n = 8", "none: ", "score: 1 of none"))
    assert r"none (control) & +0.500" in tables["generation-accuracy-differences"]
    assert "retrieval & 0.375" in tables["accuracy-losses"]
    assert "mine & 50 & 0" in tables["generation-costs"]


def test_a_large_table_is_split_and_keeps_every_cell(tmp_path):
    table = tables_of(made_up(groups=[f"g{n}" for n in range(50)]), tmp_path)["generation-accuracy-by-group"]
    labels = re.findall(r"\\label\{(.*)\}", table)
    assert len(set(labels)) == len(labels) > 1
    assert table.count(r"\scriptsize") == 4 * 50


@given(st.text())
def test_escaped_text_holds_no_command_but_our_own(text):
    ours = r"\\(text\w+|allowbreak|kern0pt|memsysunicode|ensuremath|dagger|times|char34|[a-zA-Z]{1,2})\b"
    left = re.sub(rf"{ours}|\\[#$%&_{{}}`'^~=.\"]", "", escaped(text))
    assert (set(left) & set("\\#$%&_^~\n"), left.count("{")) == (set(), left.count("}"))


@given(st.text("ab :=,.-/_1", max_size=200))
def test_a_wrapped_name_loses_nothing(text):
    lines = wrapped(text, 20)
    assert "".join(lines).replace(" ", "") == one_line(text).replace(" ", "")
    assert max(map(len, lines)) <= 20


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("must_fit", [True, False], ids=["long names", "any character"])
def test_the_tables_compile(must_fit, tmp_path):
    if must_fit:
        run = made_up("structured:retriever.embedder=some-one/all-MiniLM-L6-v2", [f"g{n}" for n in range(50)])
    else:
        characters = "".join(map(chr, range(1, 0x180))).replace(":", "")
        groups = [ODD, "*a:[b", *(characters[i : i + 12] for i in range(0, len(characters), 12))]
        run = made_up(f"{ODD} {'long' * 20}", groups)
    paths = run.write_tables(tmp_path)
    inputs = "".join(rf"\input{{{path.stem}}}" for path in paths)
    paper = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{inputs}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    assert done.returncode == 0, done.stdout[-500:]
    assert not (must_fit and re.findall(rb"Overfull.*|Float too large.*", done.stdout))


def test_every_kind_of_figure_is_written_and_a_name_stays_text(tmp_path):
    paths = made_up("_$x$ <记>").write_figures(tmp_path, "svg")
    assert [path.stem.rpartition("accuracy-")[2] for path in paths] == [
        *("scores", "differences", "against-context-tokens", "by-distractors", "losses")
    ]
    for path in paths:
        texts = " ".join(ElementTree.parse(path).getroot().itertext())
        assert all(words in texts for words in ("_$x$ <记>", "accuracy", "95%")), path.name


@pytest.mark.parametrize("file_format", ["svg", "pdf"])
def test_a_figure_has_the_same_bytes_whatever_the_date_and_the_users_style(file_format, monkeypatch):
    plot, lettering = plot_of(made_up("$记$"), "losses"), Lettering(file_format == "svg")
    first = drawn(plot, file_format, lettering, captions=False)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "red"}):
        assert drawn(plot, file_format, lettering, captions=False) == first
    assert (lettering.spelt_out, b"confidence" in first) == ({"记"} if file_format == "pdf" else set(), False)


@pytest.mark.parametrize("ending", ["context_tokens", "distractors"])
def test_equal_points_are_apart_and_inside_the_axes(ending):
    figure = Figure(dpi=72)
    axes = figure.add_axes((0, 0, 1, 1))
    [note] = draw_points(figure, axes, plot_of(made_up(), ending), Lettering(True))
    points = [axes.transData.transform(point) for line in axes.lines for point in line.get_xydata()]
    assert min(max(abs(a - b)) for a, b in combinations(points, 2)) > 5
    assert all(axes.bbox.padded(-3).contains(*point) for point in points)
    assert "moved sideways" in note


@pytest.mark.parametrize(("budget", "lines"), [("200", 3), ("100", 4)])
def test_the_page_and_the_figures_join_the_budgets_of_a_system_but_not_two_runs_of_it(budget, lines):
    run = made_up()
    systems = run._log.manifest.benchmarks["made-up"].systems
    systems["mine"].settings, systems["twin"].settings = {"budget": "100"}, {"budget": budget}
    systems["twin"].spec = "mine"
    *_, on_page = chart_sets(run.findings.leaderboards[0], run.findings)
    families = {series.colour for series in plot_of(run, "context_tokens").series}
    assert len(on_page.charts[0].lines) == len(families) == lines


def test_a_table_ranks_by_the_metrics_direction(tmp_path):
    run = run_of(
        [sample(name, user, 0, float(name == "bad")) for name in ("bad", "good") for user in range(2)]
    )
    run.manifest.benchmarks["made-up"].lower_is_better = ["accuracy"]
    table = tables_of(Run(run, None), tmp_path)["generation-scores"]
    assert re.findall(r"\\quad (\w+)", table) == ["good", "bad"]


def test_a_comparisons_warning_about_costs_goes_with_them():
    run = made_up()
    run.findings.run.manifest.notes += [COSTS_DIFFER, "Something else."]
    notes = plot_of(run, "context_tokens").notes
    assert (COSTS_DIFFER in notes, "Something else." in notes) == (True, False)


def test_the_flat_table_has_a_column_for_each_metric_and_no_formula(tmp_path):
    scores = [Score("=a", 1.0, "g1"), Score("=a", 0.0, "g2"), Score("seconds", 0.25), Score("open", None)]
    odd = replace(sample("@b", 0, 0, 0.0, query='two\n"lines"\x1b', answer="-1"), scores=scores)
    path = Run(run_of([sample("a", 0, 0, 1.0), odd]), None).write_samples(tmp_path / "new/samples.csv")
    columns = ("system", "groups", "accuracy", "'=a", "score:seconds", "seconds", "open", "query", "answer")
    assert [[row[column] for column in columns] for row in csv.DictReader(path.open(newline=""))] == [
        ["a", "", "1.0", "", "", "0.0", "", "", ""],
        ["'@b", "g1; g2", "", "0.5", "0.25", "0.0", "", 'two\n"lines"\\x1b', "'-1"],
    ]
