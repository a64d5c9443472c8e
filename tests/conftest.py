import copy
import functools
import gc
import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import huggingface_hub
import pytest
import torch
import transformers
from helpers import FAMILIES, TINY_MODEL, ScriptedEngine, context_for
from hypothesis import settings
from memsys.benchmarks.alpsbench import download
from memsys.benchmarks.conversation import scenarios
from memsys.benchmarks.locomo import benchmark as locomo
from memsys.benchmarks.prefeval import release as prefeval

from memsys import cli
from memsys.environment import Environment
from memsys.io import downloads
from memsys.judges.checks import llmbar

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Tests hold results to float32's precision, on any processor. Those of other dtypes name them.
os.environ["MEMSYS_DTYPE"] = "float32"

_DATA = os.environ.get("MEMSYS_DATA")
_FROM_HUB = downloads._from_hub


def pytest_collection_finish():
    """Each full collection would scan the million objects of torch and transformers."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def tokenizers_parsed_once():
    """Parsing an encoder's tokenizer takes seconds, and most tests load their models anew."""
    load, loaded = transformers.AutoProcessor.from_pretrained, {}

    def remembered(folder, **settings):
        if not Path(folder).is_relative_to(huggingface_hub.constants.HF_HUB_CACHE):  # It may change.
            return load(folder, **settings)
        if (key := (str(folder), repr(settings))) not in loaded:
            loaded[key] = load(folder, **settings)
        return copy.copy(loaded[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transformers.AutoProcessor, "from_pretrained", remembered)
        yield


def no_hub(file, folder):
    raise OSError("tests do not download data sets")


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test touches the user's cache, or downloads a data set."""
    monkeypatch.setenv("MEMSYS_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("MEMSYS_DATA", raising=False)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # It is slow, and no test cuts the power.
    nowhere = tmp_path_factory.mktemp("nowhere").as_uri()
    monkeypatch.setattr(download, "POINTERS", nowhere)
    monkeypatch.setattr(download, "CONTENTS", nowhere)
    monkeypatch.setattr(downloads, "_from_hub", no_hub)
    monkeypatch.setattr(locomo, "DATA", replace(locomo.DATA, address=f"{nowhere}/data"))
    monkeypatch.setattr(locomo, "AUDIT", replace(locomo.AUDIT, address=f"{nowhere}/audit"))
    monkeypatch.setattr(llmbar, "ADDRESS", nowhere)
    monkeypatch.setattr(prefeval, "ADDRESS", nowhere)
    local = {split: replace(source, address=f"{nowhere}/data") for split, source in scenarios.SOURCES.items()}
    monkeypatch.setattr(scenarios, "SOURCES", local)


@pytest.fixture
def hub(isolated, monkeypatch):
    """Serves a folder on loopback, as the hub would a data set, to the real client."""

    class Files(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            self.revision, _, name = path.partition("/resolve/")[2].partition("/")
            return super().translate_path(name)

        def end_headers(self):
            self.send_header("X-Repo-Commit", self.revision)
            self.send_header("ETag", '"1"')
            super().end_headers()

    def serve(folder):
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=folder)))
        Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        client = functools.partial(
            huggingface_hub.hf_hub_download, endpoint=f"http://127.0.0.1:{server.server_port}"
        )
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", client)
        monkeypatch.setattr(downloads, "_from_hub", _FROM_HUB)

    with ExitStack() as stack:
        yield serve


@pytest.fixture(scope="session")
def real_data():
    if not _DATA or not (Path(_DATA) / "alpsbench").is_dir():
        pytest.skip("needs real data: set MEMSYS_DATA to a folder that holds alpsbench/")
    return Path(_DATA)


@pytest.fixture(scope="session")
def real_context():
    return context_for(TINY_MODEL)


@pytest.fixture
def scripted_cli(monkeypatch):
    """Commands get a scripted engine in place of any model. Gives the engines by model name."""
    engines = {}

    def engine(name, runtime):
        made = engines.setdefault(name, ScriptedEngine())
        made.identity = lambda adapter: name
        return made

    monkeypatch.setattr("memsys.models.pool.OnDemandEngine", engine)
    return engines


@pytest.fixture
def memsys(monkeypatch, capsys):
    """Runs the command line in this process, and gives its exit status, output and errors."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["memsys", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def memsys_command(memsys):
    """The same, for a test that also imports the package."""
    return memsys


@pytest.fixture
def fed(monkeypatch):
    """The tokens of every forward pass of a language model."""
    passes, forward = [], transformers.LlamaForCausalLM.forward

    @functools.wraps(forward)
    def noting(self, input_ids, **settings):
        passes.append(input_ids.flatten().tolist())
        return forward(self, input_ids, **settings)

    monkeypatch.setattr(transformers.LlamaForCausalLM, "forward", noting)
    return passes


@pytest.fixture(scope="session")
def random_model(tmp_path_factory):
    """Makes a small language model of some family, with random weights, and gives its folder."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(Environment().runtime.files(TINY_MODEL).folder)

    def make(family="llama", seed=0):
        folder = tmp_path_factory.mktemp(family)
        ids = {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 2}
        config = transformers.AutoConfig.for_model(
            family, vocab_size=len(tokenizer) + 64, initializer_range=0.3, **ids, **FAMILIES[family]
        )
        torch.manual_seed(seed)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return make
