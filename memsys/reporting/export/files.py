"""Writes a run's exports, and its report once more."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Literal, get_args

from memsys.analysis.findings import Findings
from memsys.errors import InputError, SetupError, unknown_name
from memsys.io.files import replacing, write_atomically
from memsys.logs.folder import RunFolder, RunLog
from memsys.reporting.export.latex import typeset
from memsys.reporting.export.plots import plots
from memsys.reporting.export.samples import flat_table
from memsys.reporting.export.tables import tables
from memsys.reporting.writing import write_reports, write_rows

FigureFormat = Literal["pdf", "svg", "png"]

_LONGEST_NAME = 120
_LISTED_CHARACTERS = 10


def write_report(run: RunLog, source: Path | None, out: Path | None) -> Path:
    """`source` is the run's own folder, where the report goes unless there is an `out`."""
    if source and (out is None or out.resolve() == source.resolve()):
        folder = RunFolder(source)
        folder.existing()
        if not os.access(source, os.W_OK):
            raise InputError(f"{source} is read-only. Name another folder for the report with --out.")
        with folder.locked():  # It is read again, since a judge may have changed it before the lock.
            write_reports(folder.read(), source)
        return source / "report.html"
    if out is None:
        raise InputError("This run has no folder of its own. Name one for the report.")
    _check_folder(out)
    held = {file.name for file in out.glob("[!.]*")}
    if "manifest.json" in held or (held and "report.html" not in held):
        what = "another run" if "manifest.json" in held else "files that the report might replace"
        raise InputError(f"{out} holds {what}. Choose a new or empty folder for --out.")
    write_reports(run, out)
    return out / "report.html"


def write_tables(findings: Findings, folder: Path) -> list[Path]:
    _check_folder(folder)
    found = list(tables(findings))
    paths = [folder / f"{name}.tex" for name in _file_names(table.name for table in found)]
    for table, path in zip(found, paths, strict=True):
        write_atomically(path, typeset(table, path.stem))
    return paths


def require_matplotlib() -> None:
    if not find_spec("matplotlib"):
        raise SetupError("Figures need matplotlib, an extra. Install it with: pip install 'memsys[plots]'")


def write_figures(findings: Findings, folder: Path, file_format: FigureFormat, captions: bool) -> list[Path]:
    if file_format not in get_args(FigureFormat):
        raise unknown_name("format", str(file_format), get_args(FigureFormat))
    require_matplotlib()
    from memsys.reporting.export.drawing import drawn
    from memsys.reporting.export.lettering import Lettering

    _check_folder(folder)
    lettering = Lettering(keeps_text=file_format == "svg")
    found = list(plots(findings))
    paths = [folder / f"{name}.{file_format}" for name in _file_names(plot.name for plot in found)]
    for plot, path in zip(found, paths, strict=True):
        with replacing(path) as file:
            file.write(drawn(plot, file_format, lettering, captions))
    if lettering.spelt_out:
        logging.getLogger("memsys").warning(
            "The figures' font lacks characters such as %s, so their code points are shown. "
            "Rename the systems, or write SVG, which uses the viewer's fonts.",
            " ".join(sorted(lettering.spelt_out)[:_LISTED_CHARACTERS]),
        )
    return paths


def write_samples(run: RunLog, path: Path) -> Path:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file for the samples, such as samples.csv.")
    write_rows(path, flat_table(run))
    return path


def _check_folder(folder: Path) -> None:
    """A link of the user's own is followed. One in a run's or a report's folder may be someone else's."""
    if folder.is_symlink() and (folder.parent / "summary.json").exists():
        raise InputError(
            f"{folder} is a symbolic link, so writing there could change something outside the folder. "
            "Delete it, or choose another --out."
        )
    if folder.suffix.lower() in (".tex", ".pdf", ".svg", ".png") and not folder.is_dir():
        raise InputError(f"{folder} looks like a file. There are several files to write, so name a folder.")
    existing = next(filter(Path.exists, (folder, *folder.absolute().parents)))
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"Cannot write to {folder}: {existing} is not a folder that you can write to.")


def _file_names(titles: Iterable[str]) -> Iterator[str]:
    r"""Plain enough for `\input` and `\label`, and never the same twice."""
    taken = set()
    for title in titles:
        plain = "-".join(re.findall("[a-z0-9]+", title.lower()))[-_LONGEST_NAME:].lstrip("-")
        numbered = (plain if number == 1 else f"{plain}-{number}" for number in count(1))
        taken.add(name := next(one for one in numbered if one not in taken))
        yield name
