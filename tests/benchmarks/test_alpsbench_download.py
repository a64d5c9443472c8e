"""Which of AlpsBench's files are downloaded, and from where. The hosts are servers on loopback."""

import functools
import hashlib
import shutil
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from helpers import scripted, write_alpsbench, write_jsonl
from memsys.benchmarks.alpsbench import download

from memsys import InputError, Selection
from memsys.evaluation.plan import Plan, plan_evaluators
from memsys.evaluation.submissions import score_submission
from memsys.training.sources import read_sources
from memsys.training.subjects import SUBJECTS

INPUT = "dev/task1/model_input.jsonl"


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """Serves `pointers/` and `lfs/` as GitHub would, and gives the paths that were asked for."""
    contents, paths = write_alpsbench(tmp_path / "lfs"), []
    shutil.copytree(contents / "dev/task3/d100", contents / "dev/task3/d700")
    for path in contents.rglob("*.jsonl"):
        pointer = tmp_path / "pointers" / path.relative_to(contents)
        pointer.parent.mkdir(parents=True, exist_ok=True)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        pointer.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 1\n")

    class Files(SimpleHTTPRequestHandler):
        def send_head(self):
            paths.append(self.path)
            return super().send_head()

    with HTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(download, "POINTERS", f"http://127.0.0.1:{server.server_port}/pointers")
        monkeypatch.setattr(download, "CONTENTS", f"http://127.0.0.1:{server.server_port}/lfs")
        yield paths
        server.shutdown()


@pytest.fixture
def hub_copy(tmp_path, hub):
    folder = write_alpsbench(tmp_path / "hub/dataset")
    hub(folder.parent)
    return folder


def tracks(asked):
    return {path.partition("/dev/")[2].rpartition("/")[0] for path in asked}


def test_the_hub_copy_spares_git_lfs_and_is_kept(asked, hub_copy):
    for _ in range(2):
        assert download.download(INPUT).read_bytes() == (hub_copy / INPUT).read_bytes()
    assert asked == [f"/pointers/{INPUT}"]


@pytest.mark.parametrize("contents", ["{}", None])
def test_a_changed_or_missing_hub_copy_gives_way_to_git_lfs(contents, asked, hub_copy, tmp_path, capsys):
    (hub_copy / INPUT).unlink()
    if contents:
        (hub_copy / INPUT).write_text(contents)
    path = download.download(INPUT)
    assert path.read_bytes() == (tmp_path / "lfs" / INPUT).read_bytes()
    assert list(path.parent.iterdir()) == [path]
    [notice] = [line for line in capsys.readouterr().err.splitlines() if "Trying Git LFS" in line]
    assert download.HUB_DATA_SET in notice
    assert ("hash is not the published one" in notice) == bool(contents)


def test_the_hub_copy_is_never_taken_unchecked(asked, hub_copy, tmp_path):
    (tmp_path / "pointers" / INPUT).unlink()
    with pytest.raises(InputError, match=r"404.*--data"):
        download.download(INPUT)


@pytest.mark.parametrize(
    ("spec", "needed"),
    [
        ("alpsbench/update", {"task2"}),
        ("alpsbench/retrieval:distractors=700", {"task3/d700"}),
        ("alpsbench/retrieval:distractors=100+700", {"task3/d100", "task3/d700"}),
        ("alpsbench/utilization:abilities=4", {"task4_ability4"}),
    ],
)
def test_a_benchmark_fetches_only_its_tracks(spec, needed, asked):
    scripted().build("benchmark", spec, Selection(limit=1))
    assert tracks(asked) == needed


def test_scoring_replies_fetches_only_their_abilities(asked, tmp_path):
    reply = {"answer": "Yes.", "used_memory_fact": ""}
    rows = [reply | {"benchmark_id": key} for key in ("ability2_LEAK_0", "chinese_LEAK_1")]
    assert score_submission(
        "alpsbench/utilization", write_jsonl(tmp_path / "p", rows), Selection(), scripted()
    )
    assert tracks(asked) == {"task4_ability2", "task4_ability5"}


def test_a_stage_of_the_family_fetches_only_its_track(asked):
    plan_evaluators(Plan("alpsbench", ["none"], stage="update"), scripted())
    assert tracks(asked) == {"task2"}


def test_training_on_the_family_fetches_only_the_tracks_that_teach(asked):
    subject = SUBJECTS["extractor"](job=None)
    read_sources(["alpsbench"], Selection(), scripted(), subject.examples, subject.learns_from)
    assert tracks(asked) == {"task1", "task2"}
