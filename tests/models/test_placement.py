import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from memsys.models.local.placement import device_map


@pytest.mark.parametrize(
    ("device", "gpus", "free", "wanted"),
    [
        ("cuda", 2, 5e6, "auto"),
        ("cuda", 2, 9e6, "cuda"),
        ("cuda", 1, 5e6, "cuda"),
        ("cuda:1", 2, 5e6, "cuda:1"),
    ],
)
def test_only_a_model_that_does_not_fit_is_spread(random_model, monkeypatch, device, gpus, free, wanted):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 1e9))
    three_million = Path(random_model())
    assert device_map(three_million, SimpleNamespace(device=device, dtype="bfloat16")) == wanted


def test_the_gpu_script_runs_on_the_best_device_there_is(tmp_path, capsys):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/check-gpu"))
    assert script["main"]("cuda" if torch.cuda.is_available() else "cpu", True, tmp_path)
    report = json.loads(capsys.readouterr().out)
    assert min(report["decode_tokens_per_second"], report["generate_batch_decode_tokens_per_second"]) > 0
    assert report["bfloat16"]["relative_score_difference"] > 0
