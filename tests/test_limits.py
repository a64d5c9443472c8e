"""Sizes, encodings and faults of the machine that end in one message."""

import errno
import os
import sys
from pathlib import Path

import pytest

from memsys import InputError, evaluate

RELEASED = Path(__file__).with_name("formats") / "1/run"
LATIN = os.fsdecode(b"caf\xe9")


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch, scripted_cli):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run lifecycle --limit 999999999", "at most 20,000 users"),
        ("run lifecycle:filler=100000", "less than or equal to 4000"),
        ("run lifecycle:filler=4000 --limit 20000", "at most 62 users"),
        ("run likebench --limit 999999999", "at most 5,000 users"),
        ("run likebench:sessions=100,turns=50 --limit 51", "at most 50 users"),
        ("run generated --limit 999999999", "at most 20,000"),
        ("run pitfalls --limit 999999999", "at most"),
        ("run lifecycle --workers 999999999", "at most 1,000"),
        ("train reader lifecycle --epochs 999999999", "1000"),
        ("train reader lifecycle --rank 999999999", "1024"),
        (f"run {LATIN}", "not UTF-8"),
        (f"run lifecycle --backend embedding:retriever={LATIN}", "not UTF-8"),
        *((f"run lifecycle --{flag} {LATIN}", "not UTF-8") for flag in ("model", "reader", "judge", "split")),
        (f"run lifecycle --device {LATIN}", "caf"),
        (f"check-judge --check planted --judge {LATIN}", "not UTF-8"),
    ],
    ids=ascii,
)
def test_an_argument_is_refused_with_its_limit(memsys, arguments, message):
    words = arguments.split()
    status, _, errors = memsys(*words, *["--backend", "none"] * (words[0] == "run"), "--out", "out")
    assert (status, message in errors) == (2, True), errors


def test_a_range_of_seeds_is_refused_before_it_is_listed():
    with pytest.raises(InputError, match="at most 1,000 runs"):
        evaluate("lifecycle", seed=range(10**12))


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name.")
def test_a_folders_name_need_not_be_utf8(memsys):
    assert memsys("compare", RELEASED, "--out", LATIN)[0] == 0
    assert memsys("compare", LATIN, "--out", "again")[0] == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"limit = {'9' * 4301}", "64 bits"),
        (f"seeds = [0x{'f' * 5000}]", "64 bits"),
        (f"seeds = {'[' * 5000}{']' * 5000}", "nested"),
        (f"[backends.sweep{'.a' * 100_000}]", "nested"),
        (f"backends = {{ spec = 'none', sweep{'.a' * 2000} = 1 }}", "nested"),
    ],
    ids=lambda text: text[:12],
)
def test_an_experiment_file_is_refused_with_its_cause(memsys, line, message):
    Path("grid.toml").write_text(f'benchmarks = "lifecycle"\n{line}')
    status, _, errors = memsys("run", "grid.toml", "--out", "out")
    assert (status, message in errors) == (2, True)


def full_disk(_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def full_disk_in_rust(_):
    raise RuntimeError("I/O error: No space left on device (os error 28)")


@pytest.mark.parametrize("fault", [full_disk, full_disk_in_rust])
def test_a_full_disk_is_named_and_the_command_can_be_repeated(memsys, monkeypatch, fault):
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fault)
        status, _, errors = memsys("compare", RELEASED, "--out", "both")
    assert (status, "No space left" in errors) == (1, True)
    assert memsys("compare", RELEASED, "--out", "both")[0] == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full.")
def test_output_to_a_full_disk_is_a_failure(memsys, monkeypatch):
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        status, _, errors = memsys("--version")
    assert (status, "No space left" in errors) == (1, True)


def test_a_folder_in_a_reports_place_is_named(memsys):
    Path("both/.report.md.partial").mkdir(parents=True)
    status, _, errors = memsys("compare", RELEASED, "--out", "both")
    assert (status, ".report.md.partial" in errors) == (1, True)
