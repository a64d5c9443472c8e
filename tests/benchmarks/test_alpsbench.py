import hashlib
import json
import re
import shutil

import pytest
from helpers import HOBBIES, result, scripted, write_alpsbench, write_jsonl
from memsys.benchmarks.alpsbench import download

from memsys import InputError
from memsys.analysis.statistics import summarize
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.evaluation.submissions import score_submission
from memsys.io.selection import Selection

KEYWORD = "embedding:retriever=bm25"
SPY = """
class Spy:
    def __init__(self, context, log):
        self.log = log
    def see(self, *arguments):
        with open(self.log, "a") as file:
            print(arguments, file=file)
        return []
    observe = load = recall = memories = see
"""


@pytest.fixture
def data(tmp_path):
    return write_alpsbench(tmp_path / "data")


def load(spec, data, **selection):
    return scripted().build("benchmark", spec, Selection(data, **selection))


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("release", ["v1", "v4"])
def test_no_leaking_field_or_id_reaches_a_backend(tmp_path, release):
    data = write_alpsbench(tmp_path / "data", release=release)
    (tmp_path / "spy.py").write_text(SPY)
    spy = f"{tmp_path}/spy.py:Spy:log={tmp_path}/log"
    run(Plan("alpsbench", [spy], Selection(data)), scripted(), tmp_path / "run")
    seen = (tmp_path / "log").read_text()
    assert all(
        text in seen for text in ("I love chess.", "Lives in Bergen", "Owns item 0-0", "A gift for my")
    )
    assert not re.search(r"LEAK|'m\d|'m_new|'c\d{3}'|Lives in Seville", seen)
    pools = [re.findall(r"id='(\w+)', value='(\w+)", line) for line in seen.splitlines() if "Owns" in line]
    assert all(len({key for key, _ in pool}) == len(pool) for pool in pools)
    assert len({[word for _, word in pool].index("Loves") for pool in pools if len(pool) == 101}) > 3


@pytest.mark.parametrize(("release", "suffix", "rarest"), [("v1", ".jsonl", 1), ("v4", ".jsonl.gz", 0)])
def test_a_run_scores_all_tracks_and_its_predictions_score_the_same(tmp_path, release, suffix, rarest):
    selection = Selection(write_alpsbench(tmp_path / "data", release=release, suffix=suffix))
    finished = run(Plan("alpsbench", [KEYWORD, "oracle", "profile"], selection), scripted(), tmp_path / "run")
    results = summarize(finished.samples)
    assert all(
        r.value == pytest.approx(100 if r.metric == "paper_score" else 1)
        for r in results
        if r.system == "oracle" and not r.judged
    )
    assert result(results, KEYWORD, "recall@1", "d1000").value == 1
    assert result(results, "rarest_id", "recall@1", "d100").value == rarest
    assert result(results, "unchanged", "action_accuracy").value == pytest.approx(1 / 3)
    assert not [r for r in results if r.system == "profile" and r.stage == "retrieval"]
    assert any("resampled" in note and "seed 0" in note for note in finished.manifest.notes)
    [folder] = (tmp_path / "run" / "predictions").glob("embedding*")
    files = {"extraction": "task1.jsonl", "update": "task2.jsonl", "retrieval": "task3_d100.jsonl"}
    assert sorted(path.name for path in folder.iterdir()) == [
        *files.values(),
        *(f"task4_ability{n}.jsonl" for n in range(1, 6)),
    ]
    for stage, name in files.items():
        rescored = summarize(score_submission(f"alpsbench/{stage}", folder / name, selection, scripted()))
        own = [r for r in results if r.stage == stage]
        assert rescored
        assert all(r.value == pytest.approx(result(own, KEYWORD, r.metric, r.group).value) for r in rescored)


def test_a_split_without_gold_gives_predictions_and_no_scores(tmp_path):
    selection = Selection(write_alpsbench(tmp_path / "data", "test", gold=False), "test")
    finished = run(Plan("alpsbench", [KEYWORD, "oracle"], selection), scripted(), tmp_path / "run")
    assert summarize(finished.samples) == []
    [folder] = (tmp_path / "run" / "predictions").glob("embedding*")
    extraction, retrieval = rows_of(folder / "task1.jsonl"), rows_of(folder / "task3_d100.jsonl")
    assert [list(row) for row in extraction] == [["benchmark_id", "memory_items"]] * len(HOBBIES)
    assert extraction[0]["memory_items"][0]["evidence"] == {"utterance_index": 0, "text": "I love origami."}
    assert list(retrieval[0]) == ["benchmark_id", "answer", "reason", "selected_memory_id"]
    assert {row["selected_memory_id"] for row in retrieval} == {"m9"}
    with pytest.raises(InputError, match="no gold"):
        score_submission("alpsbench/extraction", folder / "task1.jsonl", selection, scripted())


def pools(benchmark):
    return {
        e.id.partition("/seed")[0]: sorted(memory.value for memory in e.steps[0].memories)
        for e in benchmark.episodes
    }


def test_resampled_levels_are_seeded_nested_and_hold_the_positive_once(data):
    whole = pools(load("alpsbench/retrieval", data))
    for level in (100, 300, 500, 700, 1000):
        pool = whole[f"LEAK_0/d{level}"]
        assert (len(pool), pool.count("Loves origami")) == (level + 1, 1)
    assert set(whole["LEAK_0/d100"]) < set(whole["LEAK_0/d300"]) < set(whole["LEAK_0/d1000"])
    assert pools(load("alpsbench/retrieval:distractors=300", data, limit=2)).items() < whole.items()
    assert pools(load("alpsbench/retrieval", data, seed=1))["LEAK_0/d300"] != whole["LEAK_0/d300"]


def test_a_level_that_the_data_has_is_read_and_not_resampled(data):
    shutil.copytree(data / "dev/task3/d100", data / "dev/task3/d300")
    benchmark = load("alpsbench/retrieval:distractors=300", data)
    assert (len(pools(benchmark)["LEAK_0/d300"]), benchmark.notes) == (101, [])


def test_a_limit_is_a_seeded_sample(data):
    def users(**selection):
        return {episode.user for episode in load("alpsbench/extraction", data, **selection).episodes}

    assert users(limit=2) < users(limit=4) < users(limit=99)
    assert len({frozenset(users(limit=2, seed=seed)) for seed in range(5)}) > 1


@pytest.mark.parametrize("root", ["alpsbench", "AlpsBench/benchmark_data", "benchmark_data", "dataset"])
def test_each_layout_is_found(tmp_path, root):
    write_alpsbench(tmp_path / root)
    assert len(load("alpsbench/update", tmp_path).episodes) == len(HOBBIES)


def test_the_hubs_flat_names_are_found(data):
    (data / "dev/task1/model_input.jsonl").rename(data / "dev/task1_input.jsonl")
    (data / "dev/task1/reference_output.jsonl").rename(data / "dev/task1_reference_output.jsonl")
    assert load("alpsbench/extraction", data).episodes[0].probes[0].ideal


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("model_input", lambda rows: [*rows, rows[0]], "line 7: benchmark_id 'LEAK_0' appears twice"),
        (
            "model_input",
            lambda rows: [rows[0], rows[1] | {"input": {}}],
            "line 2: input.dialogue: Field required",
        ),
        ("model_input", lambda rows: [], "has no rows"),
        ("reference_output", lambda rows: rows[1:], "has no row for 'LEAK_0'"),
    ],
)
def test_broken_data_is_named(data, name, edit, message):
    path = data / f"dev/task1/{name}.jsonl"
    write_jsonl(path, edit(rows_of(path)))
    with pytest.raises(InputError, match=f"{name}.jsonl.*{message}"):
        load("alpsbench/extraction", data)


def test_missing_predictions_are_unscored_and_unknown_ones_refused(data, tmp_path):
    path = write_jsonl(tmp_path / "p.jsonl", [{"benchmark_id": "LEAK_0", "selected_memory_id": "m9"}])
    row = summarize(score_submission("alpsbench/retrieval", path, Selection(data), scripted()))[0]
    assert (row.value, row.n, row.unscored) == (1, 1, 5)
    write_jsonl(path, [{"benchmark_id": "other", "selected_memory_id": "m9"}])
    with pytest.raises(InputError, match="line 1: benchmark_id 'other' is not in this track"):
        score_submission("alpsbench/retrieval", path, Selection(data), scripted())


def test_a_files_name_gives_its_level(data, tmp_path):
    path = write_jsonl(
        tmp_path / "task3_d300.jsonl", [{"benchmark_id": "LEAK_0", "selected_memory_id": "m9"}]
    )
    with pytest.raises(InputError, match="no d300"):
        score_submission("alpsbench/retrieval", path, Selection(data), scripted())
    assert score_submission("alpsbench/retrieval:distractors=100", path, Selection(data), scripted())


def test_odd_items_are_scored_as_officially_but_with_a_warning(data, tmp_path, caplog):
    row = {"benchmark_id": "LEAK_0", "memory_items": [{"value": "Loves origami"}, "a string", {"label": "x"}]}
    samples = score_submission(
        "alpsbench/extraction", write_jsonl(tmp_path / "p", [row]), Selection(data), scripted()
    )
    assert result(summarize(samples), "p", "semantic_f1").value == pytest.approx(2 / 3)
    assert "2 items, the first in row 'LEAK_0'" in caplog.text


def test_a_download_is_checked_against_its_pointer_and_kept(data, tmp_path, monkeypatch):
    for path in (data / "dev/task1").iterdir():
        (pointer := tmp_path / "pointers" / path.relative_to(data)).parent.mkdir(parents=True, exist_ok=True)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        pointer.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 1\n")
    monkeypatch.setattr(download, "POINTERS", (tmp_path / "pointers").as_uri())
    monkeypatch.setattr(download, "CONTENTS", write_alpsbench(tmp_path / "wrong").as_uri())
    (tmp_path / "wrong/dev/task1/model_input.jsonl").write_text("{}")
    with pytest.raises(InputError, match=r"hash is not the published one.*--data"):
        load("alpsbench/extraction", None)
    monkeypatch.setattr(download, "CONTENTS", data.as_uri())
    downloaded = load("alpsbench/extraction", None).data
    shutil.rmtree(tmp_path / "pointers")
    assert downloaded == load("alpsbench/extraction", None).data == load("alpsbench/extraction", data).data
