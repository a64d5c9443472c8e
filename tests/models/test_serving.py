"""The run's models in the OpenAI protocol, through the real `openai` client."""

import json
import runpy
import socket
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import openai
import pytest
from helpers import MINILM, TINY_MODEL, ScriptedEngine, context_for
from pydantic import BaseModel

from memsys import Memory, evaluate
from memsys.hosting import Host
from memsys.runtime.usage import Usage, metering

EXAMPLES = Path(__file__).parents[2] / "examples"
COLOURS = f"{EXAMPLES}/colours.py:Colours"
ASKED = [{"role": "user", "content": "I keep bees. What do I keep?"}]


def client_of(url):
    return openai.OpenAI(
        base_url=url, api_key="none", max_retries=0, http_client=openai.DefaultHttpxClient(trust_env=False)
    )


class Outside:
    """It knows only the `openai` client."""

    def __init__(self, context):
        self.client, self.held = client_of(context.serve(embedder=MINILM)), []

    def observe(self, turns):
        reply = self.client.chat.completions.create(
            model="gpt-4o", messages=[{"role": "user", "content": turns[0].text}]
        )
        self.held.append(Memory("m", reply.choices[0].message.content))

    def memories(self):
        return self.held

    def recall(self, query, budget):
        return self.held

    def run(self, use):
        return use(self.client)

    def close(self):
        self.client.close()


@pytest.fixture
def opened():
    backends = []

    def open_on(model):
        backends.append(Host(context_for(model), f"{__file__}:Outside").open())
        return backends[-1]

    yield open_on
    for backend in backends:
        backend.close()


def test_each_users_tokens_are_booked_to_that_user(tmp_path):
    run = evaluate(COLOURS, {"mine": Outside}, model=ScriptedEngine(lambda prompt: prompt), out=tmp_path)
    samples = [sample for sample in run.samples if sample.system == "mine"]
    assert [(one.scores[0].value, one.writes[0].model_calls) for one in samples] == [(1, 1)] * 4
    assert all(one.writes[0].tokens == 2 * len(one.memories[0].value.split()) for one in samples)


def test_a_real_model_keeps_to_a_schema_and_the_vectors_are_the_embedders(opened):
    class Fact(BaseModel):
        is_about_insects: bool

    backend = opened(TINY_MODEL)
    with metering(Usage()) as usage:
        reply = backend.run(
            lambda client: client.chat.completions.parse(model="x", messages=ASKED, response_format=Fact)
        )
    assert isinstance(reply.choices[0].message.parsed, Fact)
    assert reply.usage.total_tokens == usage.prompt_tokens + usage.completion_tokens > 0
    texts = ["I keep bees.", "我住在京都。"]
    for form in ({}, {"encoding_format": "float"}):
        made = backend.run(lambda client, form=form: client.embeddings.create(model="x", input=texts, **form))
        expected = context_for().embedder(MINILM).queries(texts)
        np.testing.assert_allclose([row.embedding for row in made.data], expected, atol=1e-6)


def test_a_stream_a_stop_and_a_limit_beyond_the_window_are_honoured(opened):
    backend = opened(ScriptedEngine("Bees. And more."))

    def streamed(client):
        chunks = client.chat.completions.create(
            model="x", messages=ASKED, stream=True, stop=" And", max_tokens=99_999
        )
        return [(chunk.choices[0].delta.content, chunk.choices[0].finish_reason) for chunk in chunks]

    assert backend.run(streamed) == [("Bees.", "stop")]
    assert backend.run(lambda client: [model.id for model in client.models.list()]) == ["scripted", MINILM]


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (
            lambda c: c.chat.completions.create(model="x", messages=ASKED, tools=[{"type": "function"}]),
            "Tools",
        ),
        (lambda c: c.chat.completions.create(model="x", messages=ASKED, n=2), "n: "),
        (lambda c: c.chat.completions.create(model="x", messages=ASKED * 9), "does not fit"),
        (lambda c: c.embeddings.create(model="x", input="Bees", dimensions=1536), "384 dimensions"),
    ],
)
def test_what_cannot_be_honoured_is_refused_and_reported(opened, use, cause):
    with metering(Usage()) as usage, pytest.raises(openai.BadRequestError, match=cause):
        opened(ScriptedEngine(window=50)).run(use)
    assert (len(usage.failed_calls), usage.model_calls) == (1, 1)


def test_a_service_in_another_thread_runs_on_a_port_that_it_knew_before(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    client = client_of(f"http://127.0.0.1:{port}/v1")

    class Asking(runpy.run_path(EXAMPLES / "service.py")["Service"]):
        def do_POST(self):
            client.chat.completions.create(
                model="x", messages=[{"role": "user", "content": json.dumps(self.path)}]
            )
            self.respond()

    with ThreadingHTTPServer(("127.0.0.1", 0), Asking) as server, client:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        spec = f"http:url=http://127.0.0.1:{server.server_port},serve={port}"
        run = evaluate(COLOURS, [spec], model=ScriptedEngine("Noted."), out=tmp_path)
        server.shutdown()
        calls = [call for one in run.samples for call in (*one.writes, *one.recalls)]
        assert (sum(call.model_calls for call in calls), sum(call.tokens for call in calls)) == (8, 16)
        with pytest.raises(openai.InternalServerError, match="No backend is open"):
            client.chat.completions.create(model="x", messages=ASKED)
