import huggingface_hub
import pytest
import torch
from helpers import MINILM

from memsys import InputError
from memsys.environment import Environment
from memsys.models import defaults, hardware, runtime
from memsys.models.hub import locate


@pytest.mark.parametrize(
    ("capability", "mps", "expected"),
    [
        ((8, 6), False, ("cuda", "bfloat16", defaults.GPU_MODEL)),
        ((7, 5), False, ("cuda", "float16", defaults.GPU_MODEL)),
        (None, True, ("mps", "float16", defaults.CPU_MODEL)),
        (None, False, ("cpu", "float32", defaults.CPU_MODEL)),
    ],
)
def test_device_dtype_and_model_follow_the_hardware(monkeypatch, capability, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: capability is not None)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(hardware, "instructions", lambda: "AVX2")
    monkeypatch.delenv("MEMSYS_DTYPE")
    found = Environment().runtime
    assert (found.device, found.dtype, found.default_model) == expected
    assert found.encoder_dtype == ("int8" if found.device == "cpu" else found.dtype)


@pytest.mark.parametrize(
    ("instructions", "given", "expected"),
    [
        ("AVX512-BF16", "auto", ("bfloat16", "bfloat16")),
        ("AVX512-BF16", "float32", ("float32", "float32")),
        ("AVX512-BF16", "int8", ("int8", "int8")),
        ("AVX512", "auto", ("float32", "int8")),
        ("", "auto", ("float32", "float32")),
    ],
)
def test_a_cpu_lowers_its_precision_where_that_is_faster(monkeypatch, instructions, given, expected):
    monkeypatch.setattr(hardware, "instructions", lambda: instructions)
    monkeypatch.delenv("MEMSYS_DTYPE")
    environment = Environment(device="cpu", dtype=given)
    sent = environment.for_workers()
    monkeypatch.setattr(hardware, "instructions", lambda: "AVX2")  # The worker's processor is another.
    for found in (environment.runtime, Environment(**sent).runtime):
        assert (found.dtype, found.encoder_dtype) == expected


@pytest.mark.parametrize(("build", "cause"), [("13.0", "driver may be too old"), (None, "without CUDA")])
def test_a_gpu_that_torch_cannot_use_is_warned_of(monkeypatch, caplog, build, cause):
    monkeypatch.setattr(hardware, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", build)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    runtime._warn_of_unused_gpu.cache_clear()
    assert (Environment(device="cpu").runtime.device, caplog.text) == ("cpu", "")
    assert not Environment().runtime.on_gpu
    assert cause in caplog.text


def test_a_missing_device_is_named():
    with pytest.raises(InputError, match="no device 'cuda:99'"):
        _ = Environment(device="cuda:99").runtime.device


def test_a_downloaded_model_needs_no_network(monkeypatch):
    revision = locate(MINILM).revision
    download = huggingface_hub.snapshot_download

    local_only = []

    def offline(*arguments, local_files_only, **settings):
        local_only.append(local_files_only)
        return download(*arguments, local_files_only=True, **settings)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    assert locate(MINILM).revision == locate(f"{MINILM}@{revision}").revision == revision
    assert local_only == [True, True]


def test_half_a_download_is_not_taken_for_a_model(monkeypatch, tmp_path):
    (tmp_path / "config.json").write_text("{}")

    def hub(*arguments, local_files_only, **settings):
        if not local_files_only:
            raise ConnectionError("no route\nand much more")
        return str(tmp_path)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", hub)
    with pytest.raises(InputError, match=r"Cannot get the model 'some/model'.*\(no route\)"):
        locate("some/model")


def test_telemetry_is_off():
    assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY


def test_a_snapshot_that_another_program_fetched_is_completed_once(monkeypatch, tmp_path):
    (snapshot := tmp_path / "abc123").mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (snapshot / name).touch()
    online = []

    def hub(*arguments, local_files_only, revision, **settings):
        online.extend([] if local_files_only else [revision])
        return str(snapshot)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", hub)
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path))
    assert locate("some/model") == locate("some/model")
    assert online == ["abc123"]
