"""A run as one HTML file that needs no network."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader

from memsys.evaluation.manifest import Manifest
from memsys.evaluation.samples import Sample
from memsys.evaluation.tables import cost_table, incidents, score_tables


def html_report(manifest: Manifest, samples: Sequence[Sample]) -> str:
    environment = Environment(loader=PackageLoader("memsys.evaluation", "."), autoescape=True)
    return environment.get_template("report.html").render(
        manifest=manifest,
        tables=[*score_tables(samples), cost_table(samples)],
        incidents=list(incidents(samples)),
    )
