"""The report without its charts and samples, to paste into an issue or a paper's notes."""

from collections.abc import Iterable

import regex

from memsys.analysis.findings import Findings
from memsys.logs.printable import printable
from memsys.reporting.examples import examples
from memsys.reporting.glossary import glossary
from memsys.reporting.tables import (
    Table,
    cost_table,
    diagnosis_table,
    difference_table,
    incidents,
    stage_tables,
    work_tables,
)
from memsys.reporting.verdicts import METHOD, verdicts

# What could be read as markup, a link or HTML. An underscore inside a word and a pair of plain brackets
# cannot, and are far too common here to escape.
_MARKUP = regex.compile(
    r"[\\`*<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:\[]|:(?=//)|^[-+=]|(?<=^\d+)[.)](?= |$)"
)


def markdown_report(findings: Findings) -> str:
    run = findings.run
    blocks = [f"# memsys: {_text(', '.join(run.manifest.benchmarks))}", "## Verdict"]
    for verdict in verdicts(findings):
        blocks += [f"### {_text(verdict.topic)}", f"**{_text(verdict.heading)}**", _list(verdict.details)]
    blocks += ["## Scores", METHOD, _list(findings.notes)]
    for benchmark, stage in findings.parts:
        blocks += map(_table, stage_tables(findings.results, benchmark, stage, findings.judge(benchmark)))
        blocks += (_table(difference_table(board)) for board in findings.leaderboards_of(benchmark, stage))
    for diagnosis in findings.diagnoses:
        blocks.append(_table(diagnosis_table(diagnosis)))
        for heading, lines in examples(diagnosis):
            blocks += [f"#### {_text(heading)}", _list(lines)]
    blocks += map(_table, work_tables(run.samples))
    blocks += [_table(cost_table(run.samples)), _list(incidents(run.samples))]
    blocks.append("## Definitions")
    for title, lines in glossary(findings):
        blocks += [f"### {_text(title)}", _list(lines)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(table: Table) -> str:
    header, *rows = (f"| {' | '.join(map(_text, row))} |" for row in (table.columns, *table.rows))
    rule = "|---" * len(table.columns) + "|"
    note = [f"\n{_text(table.note)}"] if table.note else []
    return "\n".join([f"### {_text(table.title)}\n", header, rule, *rows, *note]) if rows else ""


def _list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_text(line)}" for line in lines)


def _text(text: str) -> str:
    return str(_MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split()))))
