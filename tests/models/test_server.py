"""Against llama.cpp itself, and against a mock of our own for what vLLM, Ollama and a sick server do."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import TINY_MODEL, context_for, results_in, session
from speeds import llama

from memsys import Failure, InputError, Message
from memsys.errors import ServerDown
from memsys.judges.judge import Judge
from memsys.models.engine import GenerateRequest
from memsys.models.server import client
from memsys.models.server.engine import ServerEngine
from memsys.runtime import usage

ASKED = [Message("user", "What is the capital of France?")]


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE_SECONDS", 0.01)


@pytest.fixture(scope="module")
def gguf_file(real_context, tmp_path_factory):
    if not llama.PROGRAM:
        pytest.skip("needs llama.cpp: put llama-server on the PATH, or name it in MEMSYS_LLAMA_SERVER")
    return llama.write_gguf(
        real_context.runtime.files(TINY_MODEL).folder, tmp_path_factory.mktemp("gguf") / "m.gguf"
    )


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


@pytest.fixture
def mock():
    """Starts a server that lists these models and answers by `reply(path, body)`, and gives its address."""
    servers = []

    def start(reply, *models):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send({"data": models or [{"id": "tiny:latest", "owned_by": "library"}]})

            def do_POST(self):
                self.send(reply(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))

            def send(self, answer):
                self.send_response(answer if isinstance(answer, int) else 200)
                self.send_header("Location", "/moved")
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/v1"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def said(content, reason="stop", logprobs=None, **more):
    choice = {"message": {"content": content, **more}, "finish_reason": reason, "logprobs": logprobs}
    return {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}


def model_at(address, options=""):
    return context_for(f"{address}?window=100&{options}").model


def test_requests_go_out_together_and_come_back_in_order(mock):
    together = threading.Barrier(4, timeout=20)
    address = mock(lambda path, body: said(body["messages"][0]["content"]) if together.wait() >= 0 else 500)
    texts = [*"1234567", "<|im_end|>"]
    answers = model_at(address, "concurrency=4").engine.generate(
        [GenerateRequest((Message("user", t),), 5) for t in texts]
    )
    assert [answer.text for answer in answers] == [*"1234567", "<\u2060|im_end|>"]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (said("", reasoning_content="Let me think. " * 99), "empty_output"),
        (said(None, "length", reasoning_content="Let me think."), "length_limit"),
        ({"choices": []}, "bad_response"),
        (400, "bad_request"),
        (500, "server_error"),
    ],
)
def test_a_bad_answer_is_a_failure_of_that_call(mock, reply, kind):
    with pytest.raises(Failure, match=kind):
        model_at(mock(lambda path, body: reply)).generate_json(ASKED, {"type": "object"}, dict, 5)


def test_retries_are_bounded_and_a_redirect_is_not_followed(mock):
    replies = [503, said("Paris"), 429, 503, 307, said("Unreached")]
    model = model_at(mock(lambda path, body: replies.pop(0)), "retries=1")
    assert model.generate(ASKED, 5) == "Paris"
    with pytest.raises(ServerDown, match="HTTP 503"):
        model.generate(ASKED, 5)
    with pytest.raises(InputError, match="HTTP 307"):
        model.generate(ASKED, 5)
    with pytest.raises(ServerDown, match="ReadTimeout"):
        model_at(mock(lambda path, body: time.sleep(2)), "retries=0&timeout=0.5").generate(ASKED, 5)


def test_a_plain_server_can_judge_but_not_choose_and_gets_no_prompt_that_it_would_cut(mock):
    first = {"content": [{"top_logprobs": [{"token": "Yes", "logprob": -0.2}]}]}
    model = model_at(address := mock(lambda path, body: said("Yes", logprobs=first)), "model=tiny")
    assert Judge(model).affirms("", "Is it?") == 1
    with pytest.raises(InputError, match="cannot score given replies"):
        model.score(ASKED, ["Paris", "Lima"])
    with pytest.raises(Failure, match="too_long"):
        model.generate([Message("user", "word " * 100)], 5)
    for options, cause in (
        ("", "does not tell its window"),
        ("?model=tyni", "tiny:latest"),
        ("?windw=9", "windw"),
    ):
        with pytest.raises(InputError, match=cause):
            context_for().language_model(address + options)


def test_vllm_scores_by_the_probabilities_of_the_prompt(mock):
    def reply(path, body):
        if path == "/tokenize":
            return {"tokens": [1, 2] if "messages" in body else list(map(len, body["prompt"].split()))}
        places = [{"99": {"logprob": -0.1}, str(token): {"logprob": -token}} for token in body["prompt"][1:]]
        return {"choices": [{"prompt_logprobs": [None, *places]}]}

    model = context_for(mock(reply, {"id": "m", "owned_by": "vllm", "max_model_len": 64})).model
    scored = model.score(ASKED, ["Paris", "not Lima"])
    assert (model.engine.window, scored.logprobs, scored.lengths) == (64, (-5, -7), (1, 2))
