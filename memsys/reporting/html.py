"""A run as one HTML file that needs no network."""

import base64
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined, Template, pass_context

from memsys.analysis.diagnosis import Diagnosis
from memsys.analysis.findings import Findings, Leaderboard, stage_title
from memsys.logs.printable import printable
from memsys.logs.samples import SystemRole
from memsys.reporting import charts, examples, glossary, page_layout, tables
from memsys.reporting.browser import browser_data, sample_link, samples_link
from memsys.reporting.figures import number
from memsys.reporting.labels import Labels
from memsys.reporting.verdicts import METHOD, blame, topic_of, verdicts

_ROW_GROUPS: dict[str, tuple[SystemRole, ...]] = {
    "Backends": ("backend",),
    "Controls and shortcuts, which a backend should beat": ("control", "shortcut"),
    "For reference only: these do not compete": ("reference", "leak", "anchor"),
}


def html_report(findings: Findings) -> str:
    labels = Labels(findings.run)
    script, style = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("report.js", "report.css")
    )
    return _template().render(
        findings=findings,
        manifest=findings.run.manifest,
        labels=labels,
        descriptions=glossary.system_descriptions(findings),
        verdicts=verdicts(findings),
        sources=dict(_sources(findings)),
        browser=browser_data(findings, labels),
        style=style,
        script=script,
        # The page may run this script and no other, whatever a memory holds.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("memsys.reporting", "."),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["short"] = pass_context(lambda context, text: context["labels"].shortened(text))
    environment.globals |= {
        "method": METHOD,
        "row_groups": _ROW_GROUPS,
        "charts": charts,
        "examples": examples,
        "glossary": glossary,
        "layout": page_layout,
        "tables": tables,
        "anchor": _anchor,
        "blame": blame,
        "number": number,
        "sample_link": sample_link,
        "samples_link": samples_link,
        "stage_title": stage_title,
    }
    return environment.get_template("report.html")


def _shown(value: object) -> object:
    """Markup stays of its type, so that it is not escaped twice."""
    return type(value)(printable(value)) if isinstance(value, str) else value


def _anchor(*parts: str) -> str:
    """The id of a view. It is the same in each report that has that view."""
    return quote(printable("/".join(parts)), safe="/:=,@")


def _sources(findings: Findings) -> Iterator[tuple[str, tuple[Leaderboard | Diagnosis, str]]]:
    """By a verdict's topic: what it is about, and the id of the view that shows that."""
    for board in findings.leaderboards:
        yield topic_of(board), (board, _anchor("scores", board.benchmark, board.stage))
    for one in findings.diagnoses:
        yield blame(one).topic, (one, _anchor("diagnosis", one.benchmark, one.system, one.metric))
