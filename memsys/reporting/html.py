"""A run as one HTML file that needs no network."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from memsys.analysis.findings import Findings
from memsys.reporting import tables
from memsys.reporting.browser import browser_data
from memsys.reporting.charts import charts
from memsys.reporting.examples import examples
from memsys.reporting.verdicts import METHOD, blame, verdicts


def html_report(findings: Findings) -> str:
    environment = Environment(
        loader=PackageLoader("memsys.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    run = findings.run
    script, style = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("report.js", "report.css")
    )
    roles = {
        name: e.role for contest in run.manifest.benchmarks.values() for name, e in contest.systems.items()
    }
    played = dict.fromkeys(sample.system for sample in run.samples)
    ranked = sorted(played, key=lambda system: roles[system] != "backend")
    numbers = {system: number for number, system in enumerate(ranked, 1)}
    return environment.get_template("report.html").render(
        findings=findings,
        manifest=run.manifest,
        verdicts=verdicts(findings),
        method=METHOD,
        numbers=numbers,
        roles=roles,
        browser={**browser_data(findings, numbers), "roles": [roles[system] for system in numbers]},
        tables=tables,
        charts=charts,
        blame=blame,
        examples=examples,
        style=style,
        script=script,
        # The page may run this script and no other, whatever a memory holds.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
