"""A finished run, as a program or a notebook sees it."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from memsys.analysis.costs import WorkCost, work_costs
from memsys.analysis.diagnosis import Diagnosis
from memsys.analysis.findings import Findings, PairedDifference, analyse
from memsys.analysis.gate import Gate
from memsys.analysis.statistics import Result
from memsys.errors import unknown_name
from memsys.logs.folder import RunLog
from memsys.logs.printable import printable
from memsys.logs.samples import Sample
from memsys.reporting.export import files
from memsys.reporting.export.names import renamed, systems_of
from memsys.reporting.tables import Table, diagnosis_table, incidents, stage_tables
from memsys.reporting.verdicts import Verdict, verdicts

if TYPE_CHECKING:
    from pandas import DataFrame

Frame = Literal["results", "differences", "samples"]

_OF_SAMPLES = ("benchmark", "system", "stage", "id", "user", "seed", "query", "answer", "expected", "failure")


class Run:
    """A finished run or comparison: its samples, and the results that are computed from them."""

    def __init__(self, log: RunLog, path: Path | None, gate: Gate | None = None) -> None:
        self._log = log
        self.path = path
        """The run folder, with `report.html`. None for a comparison that was not written."""
        self.samples: list[Sample] = log.samples
        """One for each system and probe."""
        self.gate = gate
        """The gate's outcome, after `compare` with a baseline. Otherwise None."""

    @cached_property
    def findings(self) -> Findings:
        return analyse(self._log)

    @property
    def systems(self) -> list[str]:
        """The name of each backend and control."""
        return systems_of(self._log)

    @property
    def results(self) -> list[Result]:
        """Each system's score in each metric and group, with its 95% interval."""
        return self.findings.results

    @property
    def differences(self) -> list[PairedDifference]:
        """The paired differences between systems in each headline metric, with their intervals."""
        return [one for board in self.findings.leaderboards for one in board.paired]

    @property
    def verdicts(self) -> list[Verdict]:
        """The findings in words."""
        return verdicts(self.findings)

    @property
    def diagnoses(self) -> list[Diagnosis]:
        """For each diagnosed system, its `score` and its `losses` by stage."""
        return self.findings.diagnoses

    @property
    def costs(self) -> list[WorkCost]:
        """Each backend's calls, tokens and latency, separately for writing and for recalling."""
        return work_costs(self.samples)

    @property
    def notes(self) -> list[str]:
        """What a reader of the results must know, such as why a system is n/a and what failed."""
        return [*self.findings.notes, *incidents(self.samples)]

    def to_pandas(self, table: Frame = "results") -> "DataFrame":
        """A row for each of `results`, for each of `differences`, or for each score of each sample.

        The `model`, `reader` and `budget` that a system was run with have columns of their own, whether or
        not it used them. They are empty for a shortcut, and `budget` is also empty where none applies.
        """
        from pandas import DataFrame

        if table not in get_args(Frame):
            raise unknown_name("table", table, get_args(Frame))
        if table == "differences":
            return DataFrame(
                map(asdict, self.differences), columns=[f.name for f in fields(PairedDifference)]
            )
        rows = map(asdict, self.results) if table == "results" else self._sample_rows()
        return DataFrame(row | self._settings(row["benchmark"], row["system"]) for row in rows)

    def renamed(self, names: Mapping[str, str]) -> "Run":
        """A copy in which some systems have other names, such as short ones for a paper. It has no folder."""
        return Run(renamed(self._log, names), None)

    def write_report(self, out: str | os.PathLike[str] | None = None) -> Path:
        """Rebuilds the report in the run's folder, or in `out`. Gives the path of `report.html`."""
        return files.write_report(self._log, self.path, Path(out).expanduser() if out else None)

    def write_tables(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes a LaTeX file for each table of scores, differences, costs and losses. Gives their paths."""
        return files.write_tables(self.findings, Path(folder).expanduser())

    def write_figures(
        self, folder: str | os.PathLike[str], format: files.FigureFormat = "pdf", *, captions: bool = True
    ) -> list[Path]:
        """Writes each figure as `pdf`, `svg` or `png`, and gives their paths. Needs the extra `plots`.

        Without `captions`, a figure has no title and no notes, for a paper that gives it its own.
        """
        return files.write_figures(self.findings, Path(folder).expanduser(), format, captions)

    def write_samples(self, file: str | os.PathLike[str]) -> Path:
        """Writes a CSV file with a row for each sample and a column for each metric. Gives its path."""
        return files.write_samples(self._log, Path(file).expanduser())

    def _sample_rows(self) -> Iterator[dict[str, Any]]:
        for sample in self.samples:
            shared = {name: getattr(sample, name) for name in _OF_SAMPLES}
            yield from (
                shared | {"metric": s.metric, "group": s.group, "value": s.value} for s in sample.scores
            )

    def _settings(self, benchmark: str, system: str) -> dict[str, object]:
        info = self._log.manifest.benchmarks[benchmark].systems[system]
        budget = info.settings.get("budget")
        return {
            "backend": info.name or info.spec,
            "role": info.role,
            "model": info.settings.get("model"),
            "reader": info.settings.get("reader"),
            "budget": int(budget) if budget else None,
        }

    def __repr__(self) -> str:
        title = f"Run of {', '.join(self._log.manifest.benchmarks)}" + (
            f" in {self.path}" if self.path else ""
        )
        lines = [title, *(f"  {one.topic}: {one.heading}" for one in self.verdicts)]
        return printable("\n".join(lines if self.gate is None else [*lines, repr(self.gate)]))

    def _repr_html_(self) -> str:
        findings = self.findings
        blocks = [f"<p>{escape(one.topic)}: <b>{escape(one.heading)}</b></p>" for one in self.verdicts]
        for benchmark, stage in findings.parts:
            blocks.append(
                _html(next(stage_tables(self.results, benchmark, stage, findings.judge(benchmark))))
            )
        blocks += (_html(diagnosis_table(diagnosis)) for diagnosis in self.diagnoses)
        if self.gate is not None:
            blocks.append(f"<pre>{escape(repr(self.gate))}</pre>")
        if self.notes:
            notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
            blocks.append(f"<details><summary>Notes</summary><ul>{notes}</ul></details>")
        # The classes keep a notebook from reading the text between two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(printable, blocks))}</div>'


def _html(table: Table) -> str:
    header = "".join(f"<th>{escape(column)}</th>" for column in table.columns)
    rows = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in table.rows)
    note = f"<p>{escape(table.note)}</p>" if table.note else ""
    return f"<table><caption>{escape(table.title)}</caption><tr>{header}</tr>{rows}</table>{note}"
