import csv
import json

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from synthetic import run_of, sample

from memsys.analysis.findings import analyse
from memsys.reporting.markdown import markdown_report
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
