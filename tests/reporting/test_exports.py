import csv
import json
import logging
import re
from dataclasses import replace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from synthetic import run_of, sample

from memsys.analysis.findings import analyse
from memsys.reporting.markdown import markdown_report
from memsys.reporting.run import Run
from memsys.reporting.summary import show_run
from memsys.reporting.writing import write_reports


def two_systems(name):
    return run_of([sample(s, user, 0, float(s == "none")) for s in (name, "none") for user in range(6)])


def test_the_csv_has_the_summarys_numbers_and_no_formula(tmp_path):
    write_reports(two_systems("=1+1"), tmp_path)
    rows = list(csv.DictReader((tmp_path / "results.csv").open()))
    summary = json.loads((tmp_path / "summary.json").read_text())["results"]
    assert [float(row["high"]) for row in rows] == [row["high"] for row in summary]
    assert "| none | 1.000 [" in (tmp_path / "report.md").read_text()
    [difference] = csv.DictReader((tmp_path / "differences.csv").open())
    assert (rows[0]["system"], difference["system"], difference["value"]) == ("'=1+1", "'=1+1", "-1.0")


def everywhere(name, folder, capsys):
    """All that a person may read about a system of that name."""
    run = two_systems(name)
    run.samples[0] = replace(run.samples[0], query=name, answer=name)
    write_reports(run, folder)
    show_run(analyse(run), None, verbose=True)
    files = [folder / file for file in ("results.csv", "differences.csv", "report.md", "report.html")]
    browser = json.loads(re.search('application/json">(.*)</script>', files[-1].read_text())[1])
    shown = [capsys.readouterr().out, repr(Run(run, None)), Run(run, None)._repr_html_()]
    return [
        *(file.read_text() for file in files),
        *shown,
        " ".join(system["name"] + system["label"] for system in browser["systems"]),
        " ".join(browser["texts"]),
    ]


def test_no_control_reaches_a_reader(tmp_path, capsys):
    controls = "\x1b\x07\x9b\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\u200f\u061c"
    for text in everywhere(f"a{controls}b", tmp_path, capsys):
        assert (set(text) & set(controls), "u202e" in text) == (set(), True)


@pytest.mark.parametrize(
    "name",
    ["שלום!\u200f", "مرحبا\u061c", "می\u200cخواهم", "👩\u200d👩\u200d👧❤\ufe0f", "C++\u200e"],
    ids=ascii,
)
def test_ordinary_text_stays_as_it_is(name, tmp_path, capsys):
    assert all(name in text for text in everywhere(name, tmp_path, capsys))


def test_a_commands_warnings_hold_no_controls(memsys, caplog):
    memsys("--version")
    logging.getLogger("memsys").warning("100%% of %s", "\x1b[2J\u202e")
    assert caplog.messages == [r"100% of \x1b[2J\u202e"]


@given(
    st.text("ab1 _*`<>|&#[]()!:\\-+.~;/", min_size=1).map(lambda text: " ".join(text.split())).filter(bool)
)
@example("<script>alert(1)</script>")
@example("![a](http://b)")
@example("1. a")
def test_any_name_stays_text_in_markdown(name):
    def parsed(system):
        return MarkdownIt("js-default", {"html": True}).parse(markdown_report(analyse(two_systems(system))))

    def shape(tokens):
        return [(token.type, [child.type for child in token.children or ()]) for token in tokens]

    assert shape(parsed(name)) == shape(parsed("plain"))
    assert name in [child.content for token in parsed(name) for child in token.children or ()]
