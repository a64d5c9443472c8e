"""The command that writes a finished run's report again, and exports from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from memsys import api
from memsys.errors import InputError, unknown_name
from memsys.logs.printable import printable
from memsys.reporting.export.files import FigureFormat, require_matplotlib
from memsys.reporting.figures import plural

commands = typer.Typer()


@commands.command(epilog="Example: memsys report runs/demo --tables --figures pdf --samples")
def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a finished run or comparison.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write here, and leave the run's folder as it is.")
    ] = None,
    tables: Annotated[bool, typer.Option("--tables", help="Also write LaTeX tables, in tables/.")] = False,
    figures: Annotated[
        FigureFormat | None,
        typer.Option(case_sensitive=False, help="Also write figures, in figures/. Needs the extra `plots`."),
    ] = None,
    no_captions: Annotated[
        bool, typer.Option("--no-captions", help="Leave the title and the notes out of each figure.")
    ] = False,
    samples: Annotated[
        bool, typer.Option("--samples", help="Also write samples.csv, with a row for each sample.")
    ] = False,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="A system's name in those three exports; repeatable."),
    ] = None,
) -> None:
    """Rebuild a run's report from its log, and export tables, figures or samples. No model is needed."""
    if rename and not (tables or figures or samples):
        raise InputError("--rename is for the exports. Add --tables, --figures or --samples.")
    if no_captions and not figures:
        raise InputError("--no-captions is for figures. Add --figures.")
    if figures:
        require_matplotlib()
    loaded = api.load_run(run)
    named = loaded.renamed(dict(_old_and_new(one, loaded.systems) for one in rename)) if rename else loaded
    page = loaded.write_report(out)
    print(printable(f"Wrote the report: {page}"))
    if tables:
        _say("LaTeX table", named.write_tables(page.parent / "tables"))
    if figures:
        _say("figure", named.write_figures(page.parent / "figures", figures, captions=not no_captions))
    if samples:
        print(printable(f"Wrote the samples: {named.write_samples(page.parent / 'samples.csv')}"))


def _old_and_new(given: str, systems: Sequence[str]) -> tuple[str, str]:
    """Both names may hold an equals sign, so the old one is found among the run's."""
    if matching := [system for system in systems if given.startswith(f"{system}=")]:
        old = max(matching, key=len)
        return old, given[len(old) + 1 :]
    if given in systems or "=" not in given:
        raise InputError(f"--rename takes OLD=NEW, and '{given}' has no new name.")
    raise unknown_name("system", given.rpartition("=")[0], systems)


def _say(kind: str, paths: Sequence[Path]) -> None:
    if paths:
        print(printable(f"Wrote {plural(len(paths), kind)}: {paths[0].parent}"))
    else:
        print(f"The run has no scores to make a {kind} of.")
