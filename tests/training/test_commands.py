"""What the four `memsys train` commands hand to the training."""

import pytest

from memsys.training import job as training


@pytest.mark.parametrize("kind", ["extractor", "updater", "retriever", "reader"])
@pytest.mark.parametrize(
    ("flags", "unseen"), [([], None), (["--unseen", "None"], []), (["--unseen", "memora"], ["memora"])]
)
def test_the_shared_flags_reach_the_training(kind, flags, unseen, memsys, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(training, "train", lambda *given: calls.append(given))
    shared = ["--model", "some/base", "--seed", 3, "--score-limit", 7, "--dtype", "float32", "--no-cache"]
    assert memsys("train", kind, "lifecycle", *shared, *flags, "--device", "cpu", "--out", tmp_path)[0] == 0
    [(job, new_environment, out)] = calls
    assert (job.kind, job.model, job.unseen, job.score_limit, out) == (kind, "some/base", unseen, 7, tmp_path)
    assert new_environment.args == ("some/base" if kind == "extractor" else None,)
    assert new_environment.keywords == {"device": "cpu", "dtype": "float32", "seed": 3, "cache": False}
