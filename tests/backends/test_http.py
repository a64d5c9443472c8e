"""`http`, against servers on loopback."""

import json
import runpy
import socket
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import pytest
from helpers import result, results_in

from memsys import InputError, evaluate, load_run
from memsys.backends.outside.http_api import read_api
from memsys.runtime import outages

ROOT = Path(__file__).parents[2]
COLOURS = f"{ROOT}/examples/colours.py:Colours"
KEY = "sk-very-secret"
# The manual's example, so that it is known to work.
API = (ROOT / "docs/services.md").read_text().partition("```toml\n")[2].partition("```")[0]


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setattr(outages, "PAUSES", (0.01, 0.01))
    monkeypatch.setattr(BaseHTTPRequestHandler, "log_message", lambda *_: None)

    def serve(handler, port=0):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", port), handler))
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        return f"http:url=http://127.0.0.1:{server.server_port}"

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def example():
    return runpy.run_path(ROOT / "examples/service.py")


def test_the_example_service_conforms_is_scored_and_is_left_empty(start, example, memsys, tmp_path):
    spec = start(example["Service"])
    assert memsys("check-plugin", spec)[0] == 0
    run = evaluate("lifecycle", [spec], stage="retrieval", limit=3, out=tmp_path / "run")
    samples = [sample for sample in run.samples if sample.system == spec]
    assert not any(sample.failure or sample.failed_calls or sample.counts for sample in samples)
    assert all(memory.evidence and memory.time for sample in samples for memory in sample.memories)
    assert (result(run.results, spec, "recall@1").value > 0, example["USERS"]) == (True, {})


def test_reusing_a_services_samples_is_warned_of(start, example, caplog, tmp_path):
    def warned(spec, out):
        caplog.clear()
        evaluate("lifecycle", [spec], stage="retrieval", limit=1, out=tmp_path / out)
        return "cannot see whether the service has changed" in caplog.text

    service, other = start(example["Service"]), "embedding:retriever=bm25"
    assert [warned(service, "a"), warned(service, "a")] == [False, True]
    assert [warned(other, "b"), warned(other, "b")] == [False, False]


def test_a_service_that_is_down_is_not_scored(start, example, memsys, scripted_cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    spec = f"http:url=http://127.0.0.1:{port}"
    command = ["run", COLOURS, "--backend", spec, "--out", tmp_path / "run"]
    status, _, errors = memsys(*command)
    assert (status, "is down" in errors, (tmp_path / "run/summary.json").exists()) == (1, True, False)
    start(example["Service"], port)
    assert (memsys(*command)[0], result(results_in(tmp_path / "run"), spec, "accuracy").value) == (0, 1)


@pytest.fixture
def foreign():
    """An API with other names, a key, and writes that become searchable late. Every third request fails."""

    class Foreign(BaseHTTPRequestHandler):
        queued, held, added, count = {}, {}, [], {}

        def respond(self):
            address = urlsplit(self.path)
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            sent |= {key: value for key, [value] in parse_qs(address.query).items()}
            user = sent["user_id"]
            self.count[user] = self.count.get(user, 0) + 1
            status, reply = 200, {"data": {"results": self.held.get(user, [])}}
            if self.headers["X-Api-Key"] != KEY:
                status, reply = 401, f"{self.headers['X-Api-Key']} is no key"
            elif self.count[user] % 3 == 0 and self.command != "DELETE":
                status = 503
            elif (self.command, address.path) == ("POST", "/v1/memories"):
                self.added.append((user, sent["metadata"]["turn"]))
                memory = {"memory": sent["messages"][0]["content"], "metadata": sent["metadata"]}
                self.queued.setdefault(user, []).append(memory)
            elif address.path == "/v1/status":
                reply = {"pending": len(waiting := self.queued.pop(user, []))}
                self.held.setdefault(user, []).extend(waiting)
            elif address.path == "/v1/search" and not isinstance(sent["top_k"], int):
                status = 422
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_POST = do_DELETE = respond

    return Foreign


def test_a_file_maps_another_api_and_its_key_is_written_nowhere(
    start, foreign, memsys, tmp_path, monkeypatch
):
    (tmp_path / "api.toml").write_bytes(b"\xef\xbb\xbf" + API.replace("\n", "\r\n").encode())
    monkeypatch.setattr(outages, "PAUSES", (0,))
    spec, out = f"{start(foreign)},api={tmp_path / 'api.toml'}", tmp_path / "run"
    command = [
        "run",
        "pitfalls",
        "--split",
        "dev",
        "--stage",
        "retrieval",
        "--limit",
        4,
        "--backend",
        spec,
        "--out",
        out,
    ]
    status, _, errors = memsys(*command)
    assert (status, "environment variable MEMORY_KEY" in errors) == (2, True)
    monkeypatch.setenv("MEMORY_KEY", "sk-wrong")
    status, _, errors = memsys(*command)
    assert (status, "401" in errors, "sk-wrong" in errors) == (2, True, False)

    monkeypatch.setenv("MEMORY_KEY", KEY)
    status, shown, errors = memsys(*command)
    samples = [sample for sample in load_run(out).samples if sample.system == spec]
    assert (status, [sample.failure for sample in samples if sample.failure]) == (0, [])
    assert all(sample.memories[0].evidence for sample in samples)
    assert len(foreign.added) == len(set(foreign.added)) > len(samples)
    assert KEY not in shown + errors + "".join(file.read_text() for file in out.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    "url", [f"http://me:{KEY}@127.0.0.1:1", f"http://127.0.0.1:1/?key={KEY}", "localhost"]
)
def test_an_address_with_a_secret_or_no_scheme_is_refused(url, memsys, tmp_path):
    status, _, errors = memsys("run", COLOURS, "--backend", f"http:url={url}", "--out", tmp_path / "run")
    assert (status, "`url`" in errors, KEY in errors, (tmp_path / "run").exists()) == (2, True, False, False)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('[serch]\npath = "/{user}"', "serch"),
        ('[list]\npath = "/all"', "list has no {user}"),
        ('[search]\npath = "/{user}/{qury}"', "Did you mean 'query'"),
        ('[search]\npath = "/{user}"', "search {query}"),
        ('[add]\npath = "/{user}"\nbody = {text = "{text}"}', "Unknown placeholder"),
        ('[delete]\npath = "/all?user={user}"\nparams = {hard = true}', "Put that into `params`"),
        ("[add", "not valid TOML"),
    ],
)
def test_a_bad_mapping_is_named(text, problem, tmp_path):
    (tmp_path / "api.toml").write_text(text)
    with pytest.raises(InputError, match=problem):
        read_api(tmp_path / "api.toml")


@pytest.mark.parametrize("body", [b"<html>", b'{"results": []}', b'{"memories": [{"memory": "x"}]}'])
def test_a_reply_in_another_shape_is_a_failure_and_not_an_empty_memory(
    start, body, memsys, scripted_cli, tmp_path
):
    class Odd(BaseHTTPRequestHandler):
        def respond(self):
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_DELETE = respond

    status, _, errors = memsys("run", COLOURS, "--backend", start(Odd), "--out", tmp_path / "run")
    assert (status, "bad_output" in errors) == (1, True)
