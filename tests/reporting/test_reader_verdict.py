"""The heading says when the reader, and not a backend, is why nothing beats the controls."""

import pytest
from synthetic import run_of, sample

from memsys.analysis.findings import analyse
from memsys.reporting.verdicts import verdicts


@pytest.mark.parametrize(
    ("right", "unbeaten"),
    [
        ({"a": 3, "oracle": 3, "none": 3, "rule": 6}, "rule and none"),
        ({"a": 3, "oracle": 6, "none": 1, "rule": 6}, "rule"),
        ({"oracle": 3, "none": 3}, "none"),
        ({"a": 3, "oracle": 10, "none": 3, "rule": 6}, None),
        ({"a": 9, "oracle": 3, "none": 3}, None),
    ],
)
def test_it_names_the_rows_that_gold_does_not_beat_unless_a_backend_does(right, unbeaten):
    run = run_of([sample(s, u, n, float(n < right[s])) for s in right for u in range(30) for n in range(10)])
    if rule := run.manifest.benchmarks["made-up"].systems.get("rule"):
        rule.role = "shortcut"
    heading = verdicts(analyse(run))[0].heading
    assert heading.partition("the reader is not shown to beat ")[2] == (f"{unbeaten}." if unbeaten else "")
