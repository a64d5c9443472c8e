"""A run as one HTML file that needs no network."""

import base64
import hashlib
from importlib.resources import files
from typing import get_args

from jinja2 import Environment, PackageLoader, StrictUndefined

from memsys.analysis.findings import Findings, stage_title
from memsys.logs.samples import SystemRole
from memsys.reporting import tables
from memsys.reporting.browser import browser_data
from memsys.reporting.charts import charts
from memsys.reporting.examples import examples
from memsys.reporting.terminal import printable
from memsys.reporting.verdicts import METHOD, blame, verdicts

_COLOURS = 8  # As many as the style sheet has.


def _shown(value: object) -> object:
    """Markup stays of its type, so that it is not escaped twice."""
    return type(value)(printable(value)) if isinstance(value, str) else value


def html_report(findings: Findings) -> str:
    environment = Environment(
        loader=PackageLoader("memsys.reporting", "."),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    run = findings.run
    script, style = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("report.js", "report.css")
    )
    system_infos = {name: e for info in run.manifest.benchmarks.values() for name, e in info.systems.items()}
    specs = list(dict.fromkeys(system_info.spec for system_info in system_infos.values()))
    played = dict.fromkeys(sample.system for sample in run.samples)
    ranked = sorted(
        played,
        key=lambda s: (get_args(SystemRole).index(system_infos[s].role), specs.index(system_infos[s].spec)),
    )
    numbers = {system: number for number, system in enumerate(ranked, 1)}
    # A backend keeps its colour across models and budgets.
    backends = list(dict.fromkeys(system_infos[s].spec for s in ranked if system_infos[s].role == "backend"))
    palette = {spec: f"c{position % _COLOURS}" for position, spec in enumerate(backends)}
    colours = {system: palette.get(system_infos[system].spec, "plain") for system in ranked}
    return environment.get_template("report.html").render(
        findings=findings,
        manifest=run.manifest,
        verdicts=verdicts(findings),
        method=METHOD,
        numbers=numbers,
        colours=colours,
        browser={**browser_data(findings, numbers), "colours": list(colours.values())},
        tables=tables,
        stage_title=stage_title,
        charts=charts,
        blame=blame,
        examples=examples,
        style=style,
        script=script,
        # The page may run this script and no other, whatever a memory holds.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
