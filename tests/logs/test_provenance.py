import shutil
from pathlib import Path

import pytest

from memsys.logs.provenance import code_hash


@pytest.mark.parametrize(
    ("file", "added", "is_same"),
    [
        ("reporting/verdicts.py", "# A comment.", True),
        ("reporting/verdicts.py", "METHOD = 'Other words.'", True),
        ("analysis/statistics.py", "LEVEL = 0.9", True),
        ("readers/llm.py", '\n\n# A comment.\n"""And a docstring."""', True),
        ("readers/llm.py", "_INSTRUCTIONS = None", False),
        ("backends/embedding.py", "_CANDIDATES = 10", False),
    ],
)
def test_only_code_that_samples_depend_on_keeps_a_run_from_resuming(file, added, is_same, tmp_path):
    source = shutil.copytree(Path(__file__).parents[2] / "memsys", tmp_path / "memsys")
    before = code_hash([source])
    (source / file).write_text((source / file).read_text() + added)
    assert (code_hash([source]) == before) == is_same
