import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from synthetic import run_of, sample

from memsys import InputError, compare, load_run
from memsys.reporting.run import Run

BM25 = "embedding:retriever=bm25"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "formats/1/run", tmp_path / "old")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def test_a_released_read_only_folder_is_exported_elsewhere(old, tmp_path, memsys, monkeypatch):
    before, out = contents(old), tmp_path / "paper"
    monkeypatch.setattr(os, "access", lambda path, mode: (Path(path), mode) != (old, os.W_OK))  # For root.
    status, _, errors = memsys("report", old)
    assert (status, "read-only" in errors, "--out" in errors) == (2, True, True)

    status, shown, errors = memsys(
        "report", old, "--out", out, "--tables", "--samples", "--rename", f"{BM25}=k=1"
    )
    assert (status, str(out / "report.html") in shown) == (0, True), errors
    assert (contents(old), (old / ".lock").exists()) == (before, False)
    assert BM25 in (out / "report.md").read_text()
    assert r"\quad k=" in (out / "tables/synthetic-jsonl-generation-scores.tex").read_text()
    rows = list(csv.DictReader((out / "samples.csv").open()))
    assert len(rows) == len(before["samples.jsonl"].splitlines())
    assert {"k=1", BM25} & {row["system"] for row in rows} == {"k=1"}
    assert memsys("report", old, "--out", out)[0] == 0


def test_a_comparisons_report_comes_back_as_it_was(old, tmp_path, memsys):
    before = contents(compare(old, out=tmp_path / "compared").path)
    (tmp_path / "compared/report.html").unlink()
    (tmp_path / "compared/results.csv").write_text("spoilt")
    assert memsys("report", tmp_path / "compared")[0] == 0
    assert contents(tmp_path / "compared") == before


def test_a_received_folder_runs_no_code_and_its_links_are_not_followed(old, tmp_path, memsys):
    (plugin := tmp_path / "theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for file in (old / "manifest.json", old / "samples.jsonl", old / "summary.json"):
        text = file.read_text().replace("synthetic.jsonl", f"{plugin}:Benchmark")
        file.write_text(text.replace('"none"', json.dumps(f"{plugin}:Backend")))
    (mine := tmp_path / "mine").mkdir()
    (mine / "notes").write_text("mine")
    for name in ("samples.csv", "report.html"):
        (old / name).symlink_to(mine / "notes")
    assert memsys("report", old, "--samples", "--tables")[0] == 0
    (old / "figures").symlink_to(mine)
    status, _, errors = memsys("report", old, "--figures", "svg")
    assert (status, "symbolic link" in errors) == (2, True)
    assert (contents(mine), (tmp_path / "ran").exists()) == ({"notes": b"mine"}, False)


def test_a_log_that_has_lost_a_line_is_refused(old, tmp_path, memsys):
    log = old / "samples.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    refused = memsys("report", old, "--out", tmp_path / "out")
    assert (refused[0], refused, (tmp_path / "out").exists()) == (2, memsys("compare", old), False)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out other", "holds another run"),
        ("--out .", "files that the report might replace"),
        ("--out old/summary.json/inside", "not a folder that you can write to"),
        ("--tables --rename nome=None", "Did you mean 'none'?"),
        (f"--tables --rename {BM25}", "has no new name"),
        ("--tables --rename none=", "must be some text"),
        ("--tables --rename none=longest", "2 systems would be called 'longest'"),
        ("--rename none=None", "Add --tables"),
        ("--no-captions", "Add --figures"),
        ("--figures pdf", "pip install 'memsys[plots]'"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(flags, message, old, tmp_path, memsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("memsys.reporting.export.files.find_spec", lambda name: None)
    shutil.copytree(old, "other")
    status, _, errors = memsys("report", "old", *flags.split())
    assert (status, list(tmp_path.rglob("report.html"))) == (2, [])
    assert message in errors


def test_python_names_bad_input_too(old):
    with pytest.raises(InputError, match="Unknown format 'eps'"):
        load_run(old).write_figures(old, "eps")
    with pytest.raises(InputError, match="looks like a file"):
        load_run(old).write_figures("figure.png")
    with pytest.raises(InputError, match="is a folder"):
        load_run(old).write_samples(old)
    with pytest.raises(InputError, match="no folder of its own"):
        Run(run_of([sample("a", 0, 0, 1.0)]), None).write_report()
