"""Run folders with planted links, lost lines and damaged files."""

import json
import os
import shutil
from pathlib import Path

import pytest

from memsys import InputError, SetupError, evaluate, load_run
from memsys.logs.folder import RunFolder
from memsys.training.card import Card, Pinned

RELEASED = Path(__file__).parents[1] / "formats/1/run"
RUN = ["run", "conversation", "--backend", "none", "--limit", "2", "--model", "m", "--out", "run"]
JUDGE = ["judge", "run", "--judge", "j"]


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch, scripted_cli):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "outside/precious").parent.mkdir()
    file.write_text("Mine, with no end of line")
    yield file
    assert [one.read_text() for one in file.parent.iterdir()] == ["Mine, with no end of line"]


def plant(link, target, name):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    link(target, path)


def edit_manifest(change):
    manifest = json.loads((path := Path("run/manifest.json")).read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_report_is_written_through_a_link(memsys, outside, link):
    assert memsys("compare", RELEASED, "--out", "both")[0] == 0
    for name in [file.name for file in Path("both").glob("[!.]*")]:
        plant(link, outside, f"both/.{name}.partial")
        if name not in ("manifest.json", "samples.jsonl"):
            plant(link, outside, f"both/{name}")
    assert memsys("compare", RELEASED, "--out", "both")[0] == 0
    assert load_run("both").samples


def test_a_linked_log_lock_or_subfolder_is_refused(memsys, outside):
    memsys(*RUN)
    Path("run").rename("clean")
    [ruling] = Path("clean/rulings").iterdir()
    for link, target, name in (
        (os.symlink, outside, "samples.jsonl"),
        (os.symlink, outside, f"rulings/{ruling.name}"),
        (os.symlink, outside.with_name("new"), ".lock"),
        (os.link, outside, ".lock"),
        (os.symlink, outside.parent, "rulings"),
        (os.symlink, outside.parent, "predictions/none"),
        (os.symlink, outside.parent, "cells/one"),
        (lambda _, path: os.mkfifo(path), None, "samples.jsonl"),
    ):
        shutil.copytree("clean", "run")
        plant(link, target, f"run/{name}")
        for command in (RUN, JUDGE):
            status, _, errors = memsys(*command)
            assert (status, f"run/{name} is a" in errors) == (2, True)
        shutil.rmtree("run")


def test_a_copy_made_of_hard_links_works_and_leaves_the_original_alone(memsys):
    memsys(*RUN)
    (log := Path("run/samples.jsonl")).write_bytes(log.read_bytes()[:-9])
    Path("run").rename("original")
    shutil.copytree("original", "run", copy_function=os.link)
    before = {file: file.read_bytes() for file in Path("original").rglob("*.*")}
    assert [memsys(*RUN)[0], memsys(*JUDGE)[0]] == [0, 0]
    assert before == {file: file.read_bytes() for file in before}


@pytest.mark.parametrize("name", ["model/embedder/config.json", "checkpoints/adapter.done", "evaluation/1"])
def test_a_library_cannot_write_through_a_link_in_a_trained_folder(outside, name):
    plant(os.link, outside, file := Path("tuned", name))
    Path("tuned/card.json").touch()
    with RunFolder(Path("tuned")).locked():
        file.write_text("New")
    plant(os.symlink, outside, file)
    with pytest.raises(InputError, match="symbolic link"), RunFolder(Path("tuned")).locked():
        file.write_text("New")


@pytest.mark.parametrize("is_counted", [True, False])
def test_a_log_that_lost_lines_is_refused_until_its_command_mends_it(memsys, is_counted):
    memsys(*RUN)
    if not is_counted:
        edit_manifest(lambda manifest: manifest.pop("samples"))
    assert load_run("run").samples
    lines = (log := Path("run/samples.jsonl")).read_bytes().splitlines(keepends=True)
    for kept in (lines[:-1], lines[1:], [*lines[1:], lines[-1]], lines * 2, [], lines[: len(lines) // 2]):
        log.write_bytes(b"".join(kept))
        for command in (["compare", "run"], JUDGE):
            status, _, errors = memsys(*command)
            assert (status, "samples.jsonl" in errors) == (2, True)
    log.write_bytes(lines[0] * 2)
    assert (memsys(*RUN)[0], len(load_run("run").samples)) == (0, len(lines))


def test_any_lost_line_of_a_released_run_or_of_an_experiment_is_noticed():
    shutil.copytree(RELEASED, "released")
    evaluate("lifecycle", "none", model="m", stage="update", limit=1, seed=[0, 1], out="experiment")
    for log in (Path("released/samples.jsonl"), Path("experiment/samples.jsonl")):
        lines = log.read_bytes().splitlines(keepends=True)
        assert len(load_run(log.parent).samples) == len(lines)
        for lost in (line for line in lines if json.loads(line)["scores"]):
            log.write_bytes(b"".join(line for line in lines if line is not lost))
            with pytest.raises(InputError, match=r"samples\.jsonl has \d+ samples"):
                load_run(log.parent)


def test_a_summary_may_count_figures_that_no_sample_holds():
    run = evaluate("likebench:sessions=3,turns=1", "none", model="m", limit=3, out="run")
    edit_manifest(lambda manifest: manifest.pop("samples"))
    assert len(load_run("run").samples) == len(run.samples)


@pytest.mark.parametrize("value", ["[" * 300 + "]" * 300, "[" * 100_000, "9" * 4301, '"\\ud800"'], ids=len)
def test_a_value_that_could_not_be_written_back_is_damage(memsys, value):
    for name in ("manifest.json", "samples.jsonl", "summary.json"):
        file = Path(shutil.copytree(RELEASED, "run", dirs_exist_ok=True), name)
        file.write_text(file.read_text().replace('"benchmark":', f'"benchmark": {value}, "was":', 1))
        status, _, errors = memsys("compare", "run", "--out", "both")
        assert (status, name in errors) == (2, True)
    Path("card.json").write_text(f'{{"format": 1, "settings": {{"a": {value}}}}}')
    with pytest.raises(SetupError, match="damaged"):
        Card.read(Path("card.json"))


@pytest.mark.parametrize("settings", [{"model": None}, {"benchmark": ["a"]}, {"limit": "all"}])
def test_settings_of_the_wrong_type_are_named(memsys, settings):
    shutil.copytree(RELEASED, "run")
    edit_manifest(lambda manifest: manifest["settings"].update(settings))
    status, _, errors = memsys(*JUDGE)
    assert (status, f"damaged: {min(settings)}" in errors) == (2, True)


def test_a_trained_folder_cannot_name_a_server():
    with pytest.raises(SetupError, match="A server will not do"):
        Pinned(name="http://127.0.0.1:9/v1", revision="1").located()
