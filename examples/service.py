"""A memory service: python examples/service.py 8000, and then --backend http:url=http://127.0.0.1:8000"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USERS = {}


def words(text):
    return set(re.findall(r"\w+", text.lower()))


class Service(BaseHTTPRequestHandler):
    """Keeps what each user said, and ranks it by the words that it shares with a query."""

    def respond(self):
        _, _, user, *action = self.path.split("/")
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        held = USERS.setdefault(user, {})
        found = list(held.values())
        if action == ["turns"]:  # By id, since a request may be repeated after an outage.
            for turn in (turn for turn in sent["turns"] if turn["role"] == "user"):
                held[turn["id"]] = {"id": turn["id"], "text": turn["text"], "evidence": [turn["id"]]}
        elif action == ["search"]:
            found.sort(key=lambda memory: -len(words(memory["text"]) & words(sent["query"])))
            del found[sent["limit"] :]
        elif self.command == "DELETE":
            del USERS[user]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"memories": found}).encode())

    do_GET = do_POST = do_DELETE = respond


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Service).serve_forever()
