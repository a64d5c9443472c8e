"""Graphiti and LlamaIndex in a new process, since much happens on import, and Graphiti spares pytest."""

import json
import os
import subprocess
import sys
from pathlib import Path

from helpers import MINILM

WATCHED = """
import json, os, sys
attempts = []
def refuse(name, arguments):
    if name in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        attempts.append(name)
        raise OSError
sys.addaudithook(refuse)

import kuzu
import numpy
from helpers import scripted, session, values
from memsys.hosting import Host
from memsys.models.encoders import Embedder

Embedder._encode = lambda self, items: [numpy.full(4, 0.5, numpy.float32) for _ in items]  # To save time.
edge = {"source_entity_name": "Ann", "target_entity_name": "bees", "relation_type": "HAS", "fact": "Has bees"}
replies = {
    "graphiti": json.dumps({"extracted_entities": [], "edges": [edge]}),
    "llamaindex": "<fact>Has bees</fact>",
}
seen = {}
for name, reply in replies.items():
    backend = Host(scripted(reply), f"{name}:embedder={sys.argv[1]}").open()
    backend.observe(session("I keep bees."))
    seen[name] = values(backend.recall("bees", 512))
    backend.close()
# The hook cannot see native code, so Kuzu is asked where its keyword search comes from.
extensions = kuzu.Connection(kuzu.Database()).execute("CALL SHOW_LOADED_EXTENSIONS() RETURN *").get_all()
seen["keywords"] = {name: source for name, source, _ in extensions}["FTS"]
seen["variables"] = [name for name in ("STRAY", "PYTHON_DOTENV_DISABLED") if name in os.environ]
print(json.dumps(seen | {"attempts": attempts}))
"""


def test_they_open_no_connection_leave_nothing_at_home_and_read_no_env_file(tmp_path, real_context):
    (tmp_path / ".env").write_text("STRAY=1\n")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    environment |= {"HOME": str(tmp_path), "GRAPHITI_TELEMETRY_ENABLED": "true"}
    environment["PYTHONPATH"] = str(Path(__file__).parents[1])
    command = [sys.executable, "-c", WATCHED, real_context.runtime.files(MINILM).folder]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "graphiti": ["Has bees"],
        "llamaindex": ["Has bees", "I keep bees."],
        "keywords": "STATIC LINK",
        "variables": [],
        "attempts": [],
    }
    assert [file.name for file in tmp_path.iterdir()] == [".env"]
