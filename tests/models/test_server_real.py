"""Against llama.cpp and Ollama themselves, on loopback."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from helpers import TINY_MODEL, context_for, results_in, session
from speeds import llama
from synthetic import write_personamem

from memsys import Failure, Message
from memsys.judges.judge import Judge
from memsys.models.server import client
from memsys.models.server.engine import ServerEngine
from memsys.runtime import usage

OLLAMA = os.environ.get("MEMSYS_OLLAMA") or shutil.which("ollama")
ASKED = [Message("user", "What is the capital of France?")]
LONG = Message("user", "word " * 1400)
# Ollama would cut the end of the one, and drop the first messages of the other.
TOO_LONG = [[LONG], [LONG, Message("assistant", "Noted."), *ASKED]]

needs_llama_cpp = pytest.mark.skipif(
    not llama.PROGRAM,
    reason="needs llama.cpp: put llama-server on the PATH, or name it in MEMSYS_LLAMA_SERVER",
)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE_SECONDS", 0.01)


@pytest.fixture(scope="module")
def gguf_file(real_context, tmp_path_factory):
    return llama.write_gguf(
        real_context.runtime.files(TINY_MODEL).folder, tmp_path_factory.mktemp("gguf") / "m.gguf"
    )


@needs_llama_cpp
def test_llama_cpp_agrees_with_the_model_in_this_process(gguf_file, real_context):
    with llama.serving(gguf_file, port := llama.free_port(), "-c", 4096, "-np", 2, "-t", 1):
        context, options = context_for(f"http://127.0.0.1:{port}/v1"), ["Paris.", "It’s a green zebra"]
        served, local = context.model, real_context.model
        assert (served.engine.window, served.count_tokens("Köln 2")) == (2048, local.count_tokens("Köln 2"))
        theirs, ours = served.score(ASKED, options), local.score(ASKED, options)
        assert (theirs.lengths, theirs.prompt_tokens) == (ours.lengths, ours.prompt_tokens)
        assert theirs.logprobs == pytest.approx(ours.logprobs, abs=0.1)
        assert served.generate(ASKED, 8) == local.generate(ASKED, 8)
        with usage.metering(usage.Usage()) as spent:
            found = context.build("extractor", "llm:max_memories=1").extract(session("I work as a nurse."))
        assert (len(found), spent.failed_calls, spent.counts.get("repaired_json")) == (1, [], None)
        with pytest.raises(Failure, match="too_long"):
            served.generate([Message("user", "word " * 3000)], 8)
        with pytest.raises(Failure, match="unscorable"):
            served.score(ASKED, ["🦓"])


@needs_llama_cpp
def test_a_run_stops_when_llama_cpp_dies_and_then_resumes(gguf_file, memsys, tmp_path, monkeypatch):
    port, out, score = llama.free_port(), tmp_path / "run", ServerEngine.score
    command = ["run", "lifecycle", "--stage", "generation", "--limit", 1, "--backend", "oracle", "--out", out]
    command += ["--model", f"http://127.0.0.1:{port}", "--batch-size", 1]
    with (
        llama.serving(gguf_file, port, "-c", 1024, "-np", 1, "-t", 1) as server,
        monkeypatch.context() as patch,
    ):
        patch.setattr(ServerEngine, "score", lambda *given: (score(*given), server.kill())[0])
        status, _, errors = memsys(*command)
    assert (status, "does not answer" in errors, "resumes the run" in errors) == (1, True, True)
    with llama.serving(gguf_file, port, "-c", 1024, "-np", 1, "-t", 1):
        status, output, _ = memsys(*command)
    assert (status, "under a grammar" in " ".join(output.split())) == (0, True)
    assert '"failure":"' not in (out / "samples.jsonl").read_text()
    assert {row.n for row in results_in(out) if row.group == "all"} == {6}


@pytest.fixture(scope="module")
def ollama(request, tmp_path_factory):
    """The address of a model with a window of 256. Its publisher is not Ollama's `library`."""
    if not OLLAMA:
        pytest.skip("needs Ollama: put ollama on the PATH, or name it in MEMSYS_OLLAMA")
    home, host = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{llama.free_port()}"
    (home / "Modelfile").write_text(f"FROM {request.getfixturevalue('gguf_file')}\nPARAMETER num_thread 1\n")
    settings = {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "256"}
    apart = {
        "env": {"HOME": str(home), "PATH": os.environ["PATH"]} | settings,
        "cwd": home,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    with subprocess.Popen([OLLAMA, "serve"], start_new_session=True, **apart) as server:
        try:
            while subprocess.run([OLLAMA, "list"], check=False, **apart).returncode:
                assert server.poll() is None, "Ollama did not start"
                time.sleep(0.1)
            subprocess.run([OLLAMA, "create", "someone/tiny"], check=True, **apart)
            yield f"http://{host}/v1?model=someone/tiny"
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # The model runs in a process of its own.


@pytest.fixture(scope="module")
def ollama_model(ollama):
    return context_for(ollama).model


def test_ollama_tells_its_window_and_cuts_nothing(ollama_model):
    model = ollama_model
    assert model.engine.window == 256
    for messages in TOO_LONG:
        with pytest.raises(Failure, match=r"too_long.*exceeds the context length"):
            model.generate(messages, 4)
        with pytest.raises(Failure, match=r"too_long.*exceeds the context length"):
            model.score(messages, ["Yes", "No"])


def test_ollama_agrees_with_the_model_in_this_process(ollama_model, real_context):
    served, local = ollama_model, real_context.model
    # A repeat penalty would change this reply.
    asked = [Message("system", "Be exact."), Message("user", "Repeat this: the cat and the cat and the cat")]
    assert served.generate(asked, 16) == local.generate(asked, 16)
    theirs, ours = (
        Judge(model).weigh("Paris is in France.", "Is that so? Answer Yes or No.", ["Yes", "No"])
        for model in (served, local)
    )
    assert theirs == pytest.approx(ours, abs=0.03)


def test_a_cut_by_ollamas_openai_endpoint_is_seen_in_its_token_count(ollama, monkeypatch):
    monkeypatch.setattr("memsys.models.server.engine.is_ollama", lambda *_: False)
    model = context_for(f"{ollama}&window=8192").model
    for messages in TOO_LONG:
        with pytest.raises(Failure, match=r"too_long: The server cut the prompt.*at least 14\d\d"):
            model.generate(messages, 1)


def test_a_run_with_options_ends_on_ollama_by_letters(ollama, memsys, tmp_path):
    data = write_personamem(tmp_path / "personamem")
    command = ["run", "personamem", "--data", data, "--limit", 2, "--backend", "none"]
    status, output, _ = memsys(*command, "--model", ollama, "--out", tmp_path / "run")
    assert (status, "named a letter" in " ".join(output.split())) == (0, True)
    samples = list(map(json.loads, (tmp_path / "run" / "samples.jsonl").read_text().splitlines()))
    assert [bool(s["answer"]) for s in samples if s["system"] == "none"] == [True] * 2


def test_ollama_runs_with_the_window_that_is_given(ollama):
    model = context_for(f"{ollama}&window=320").model
    scored = model.score([Message("user", "a " * 270)], ["A"])
    assert 270 < scored.prompt_tokens < model.engine.window == 320
