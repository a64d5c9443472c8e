"""docs/api.md is generated from the docstrings."""

import re
import subprocess
import sys
from pathlib import Path

import memsys

ROOT = Path(__file__).parents[1]


def test_the_reference_is_current_and_every_export_has_a_docstring():
    command = [sys.executable, ROOT / "scripts/reference", "--check"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr


def test_the_reference_has_one_entry_for_every_export():
    entries = re.findall(r"^### (\w+)$", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert sorted(name for name in entries if name in memsys.__all__) == sorted(memsys.__all__)
