"""With the real library. Its extraction prompt is too long for the test models, so that path is scripted."""

import json
import os
import subprocess
import sys
from datetime import datetime

import pytest
from helpers import MINILM, result, results_in, scripted, session, values

from memsys.runtime import usage

SPEC = f"mem0:embedder={MINILM}"
WATCHED = f"""
import sys
events = []
def refuse(name, arguments):
    if name in ("socket.connect", "socket.getaddrinfo"):
        events.append(name)
        raise OSError
sys.addaudithook(refuse)
from memsys import Context, Turn
backend = Context().build("backend", "{SPEC},infer=false")
backend.observe([Turn("t", "user", "I keep bees.")])
print(backend.recall("honey", 5)[0].value, sys.modules["mem0.memory.telemetry"].MEM0_TELEMETRY, events)
backend.close()
"""


def facts(*texts):
    return json.dumps(
        {"memory": [{"id": str(n), "text": t, "attributed_to": "user"} for n, t in enumerate(texts)]}
    )


def test_it_extracts_on_our_engine_and_its_tokens_are_counted():
    context = scripted(facts("User keeps bees", "User sails"), window=16_000)
    ann, bo = (context.build("backend", SPEC) for _ in range(2))
    with usage.metering(usage.Usage()) as spent:
        ann.observe(session("I keep bees and sail.", time=datetime(2021, 3, 1)))
    assert (spent.model_calls, spent.prompt_tokens > 3000, spent.failed_calls) == (1, True, [])
    assert "March 2021" in context.model.engine.prompts[0]
    best = ann.recall("honey", 10)[0]
    assert (best.value, best.time) == ("User keeps bees", datetime(2021, 3, 1))
    bo.observe(session("I keep bees and sail."))
    assert len(ann.memories()) == len(bo.memories()) == 2


@pytest.mark.parametrize(
    ("reply", "window", "kind"),
    [
        ("No idea.", 16_000, "invalid_output"),
        ('{"memory": ["Keeps bees"]}', 16_000, "invalid_output"),
        (facts("Keeps bees"), 2048, "too_long"),
    ],
)
def test_a_failure_is_shown_and_not_taken_for_nothing_to_remember(reply, window, kind):
    backend = scripted(reply, window=window).build("backend", SPEC)
    with usage.metering(usage.Usage()) as spent:
        backend.observe(session("I keep bees."))
    assert (values(backend.memories()), [cause.partition(":")[0] for cause in spent.failed_calls]) == (
        [],
        [kind],
    )


def test_without_inference_it_cites_turns_and_the_report_says_what_it_is(tmp_path, memsys):
    spec, out = f"{SPEC},infer=false", tmp_path / "run"
    status, output, _ = memsys(
        "run", "lifecycle", "--stage", "retrieval", "--limit", 2, "--backend", spec, "--out", out
    )
    assert (status, "plain vector store" in " ".join(output.split())) == (0, True)
    assert result(results_in(out), spec, "evidence_any@3").value > 0.3


def test_it_opens_no_connection_and_leaves_nothing_at_home(tmp_path, real_context):
    folder = real_context.runtime.files(MINILM).folder
    environment = os.environ | {"HOME": str(tmp_path), "MEM0_TELEMETRY": "True"}
    script = WATCHED.replace(MINILM, str(folder))
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == "I keep bees. False []\n", done.stderr
    assert not (tmp_path / ".mem0").exists()
