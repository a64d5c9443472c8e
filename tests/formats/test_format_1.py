"""The folder `1` holds what format 1 looks like, on synthetic data. Every release must open it unchanged."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import values

from memsys import Store, Turn
from memsys.evaluation.folder import RunFolder


@pytest.fixture
def kept(tmp_path):
    return shutil.copytree(Path(__file__).with_name("1"), tmp_path / "kept")


def test_a_run_folder_opens_whole_and_gives_its_own_scores(kept, memsys, tmp_path):
    def scores(folder):
        rows = json.loads((folder / "summary.json").read_text())["results"]
        return {(row["system"], row["metric"], row["group"], row["n"]): row["value"] for row in rows}

    samples = RunFolder(kept / "run").read().samples
    assert len(samples) == len((kept / "run/samples.jsonl").read_bytes().splitlines())
    assert {sample.stage for sample in samples} == {"extraction", "update", "retrieval", "generation"}
    assert memsys("compare", kept / "run", "--out", tmp_path / "again")[0] == 0
    assert scores(tmp_path / "again") == pytest.approx(scores(kept / "run"))


def test_a_store_opens_with_its_users_history_and_erasures(kept):
    with Store(kept / "store.db") as store:
        assert values(store.memories("ada")) == ["I keep bees.", "I live in Lima."]
        assert values(store.memories("bo")) == ["I play the cello."]
        [home] = store.recall("ada", "Lima", k=1)
        trace = store.trace("ada", home.id)
        assert ([turn.id for turn in trace.evidence], values(trace.earlier)) == (["t4"], ["I live in Cork."])
        store.observe("ada", [Turn("t3", "user", "I have asthma."), Turn("t5", "user", "I teach maths.")])
        assert values(store.memories("ada"))[2:] == ["I teach maths."]  # `t3` was erased.
