"""The shell scripts that install memsys, run in a copy with stand-ins for Python and pip."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the scripts need bash")

ROOT = Path(__file__).parents[1]
# As each program of the environment too. The files `pins-error` and `ranges-error` make pip fail.
PYTHON = """#!/bin/sh
case "$*" in
  "-m venv .venv")
    mkdir -p .venv/bin
    for name in python pip memsys ruff mypy pytest; do cp "$0" .venv/bin/$name; done ;;
  "-m pip install"*)
    echo "$*" >> pip-calls
    echo Collecting
    case "$*" in *--constraint*) error=pins-error ;; *) error=ranges-error ;; esac
    if [ -f $error ]; then cat $error >&2; exit 1; fi ;;
  -c*) ;;
  *) echo "${0##*/} $*" ;;
esac
"""
NO_WHEEL = "ERROR: ResolutionImpossible: for help visit pip's documentation"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    clone = tmp_path / "my clone"
    (clone / "scripts").mkdir(parents=True)
    scripts = [f"scripts/{name}" for name in ("setup", "demo", "test", "speed")]
    for name in ("pyproject.toml", "constraints.txt", *scripts):
        shutil.copy(ROOT / name, clone / name)
    (python := tmp_path / "python").write_text(PYTHON)
    python.chmod(0o755)
    monkeypatch.setenv("PYTHON", str(python))
    (clone / "pip-calls").touch()
    return clone


def run(clone, script, *arguments):
    command = [clone / "scripts" / script, *arguments]
    return subprocess.run(command, cwd=clone.parent, capture_output=True, text=True)


def pip_calls(clone):
    return [line.split() for line in (clone / "pip-calls").read_text().splitlines()]


def value(call, flag):
    return call[call.index(flag) + 1] if flag in call else None


def asked_for(clone, flag):
    return [value(call, flag) for call in pip_calls(clone)]


@pytest.mark.parametrize(
    ("scripts", "projects"),
    [
        ("demo demo", ["."]),
        ("demo test demo test", [".", ".[dev]"]),
        ("test demo test", [".[dev]"]),
        ("setup test demo", [".[dev]"]),
        ("speed demo test speed", [".[speed]", ".[dev]"]),
    ],
)
def test_each_script_installs_what_it_needs_once(scripts, projects, clone):
    for script in scripts.split():
        assert run(clone, script).returncode == 0
    assert asked_for(clone, "--editable") == projects
    assert set(asked_for(clone, "--constraint")) == {"constraints.txt"}


def test_the_demo_prints_only_its_own_output(clone):
    done = run(clone, "demo", "--out", "here")
    assert (done.stdout, done.stderr) == ("memsys demo --out here\n", "Collecting\n")


def test_after_the_pins_change_everything_is_installed_again(clone):
    pins = (clone / "constraints.txt").read_text()
    run(clone, "test")
    (clone / "constraints.txt").write_text(f"{pins}other==1\n")
    run(clone, "demo")
    (clone / "constraints.txt").write_text(pins)
    run(clone, "test")
    assert asked_for(clone, "--editable") == [".[dev]", ".", ".[dev]"]


@pytest.mark.parametrize(("script", "project"), [("demo", "."), ("test", ".[dev]"), ("speed", ".[speed]")])
def test_pins_without_wheels_give_way_to_the_ranges_and_are_not_compiled(script, project, clone):
    (clone / "pins-error").write_text(NO_WHEEL)
    first, second = run(clone, script), run(clone, script)
    assert (first.returncode, second.returncode, second.stderr) == (0, 0, "")
    assert "ranges of pyproject.toml" in first.stderr
    assert asked_for(clone, "--constraint") == ["constraints.txt", None]
    assert asked_for(clone, "--editable") == [project, project]
    pins, ranges = (set(names.split(",")) for names in asked_for(clone, "--only-binary"))
    assert {"torch", "faiss-cpu", "pyarrow", "ray"} <= ranges
    assert pins == ranges
    assert "--prefer-binary" in pip_calls(clone)[1]


@pytest.mark.parametrize(
    ("errors", "attempts", "cause"),
    [
        ({"pins-error": "No space left on device"}, 1, "No space left on device"),
        ({"pins-error": NO_WHEEL, "ranges-error": "No torch"}, 2, "No torch.*docs/install.md"),
    ],
)
def test_a_failed_installation_stops_the_script_and_is_tried_again(errors, attempts, cause, clone):
    for name, text in errors.items():
        (clone / name).write_text(text)
    done = run(clone, "demo")
    assert (done.returncode, done.stdout, len(pip_calls(clone))) == (1, "", attempts)
    assert re.search(cause, done.stderr)
    (clone / "pins-error").unlink()
    assert run(clone, "demo").returncode == 0
    assert asked_for(clone, "--constraint")[attempts:] == ["constraints.txt"]


def test_an_unknown_argument_is_named(clone):
    done = run(clone, "setup", "cor")
    assert done.returncode == 2
    assert "'cor'" in done.stderr
    assert not (clone / ".venv").exists()


def test_the_commands_for_windows_install_what_the_scripts_do(clone):
    run(clone, "demo")
    run(clone, "test")
    lines = re.findall(r"^\.venv\\Scripts\\(.*)", (ROOT / "docs/install.md").read_text(), re.MULTILINE)
    installs = [shlex.split(line) for line in lines if line.startswith("python -m pip install")]
    for flag in ("--editable", "--constraint"):
        assert [value(call, flag) for call in installs] == asked_for(clone, flag)
    programs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    assert {f"{program} demo" for program in programs} & set(lines)


def test_the_wheel_has_every_package():
    root = Path(__file__).parents[1]
    settings = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join((name, *marker.parent.relative_to(root / folder).parts))
        for name, folder in settings["package-dir"].items()
        for marker in (root / folder).rglob("__init__.py")
    }
    assert found == set(settings["packages"])
