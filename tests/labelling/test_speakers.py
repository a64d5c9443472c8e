"""Whose memory it is, when only some messages have a `name`. The encoders are stand-ins."""

import json
import re
import zlib

import numpy as np
import pytest
from helpers import extracted, scripted, write_jsonl

from memsys.io.text import terms
from memsys.labelling.drafting import draft_probes
from memsys.labelling.teacher import label_chats

CORK, LIMA = "I live in Cork.", "I live in Lima now."


class WordEncoder:
    """Texts are as similar as their words, and none entails or contradicts another."""

    @property
    def exact(self):
        return self

    def queries(self, texts):
        vectors = np.full((len(texts), 512), 1e-3, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            vector[[zlib.crc32(term.encode()) % 512 for term in terms(text)]] = 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def similarity(self, first, second):
        return self.queries(first) @ self.queries(second).T

    def probabilities(self, pairs, label):
        return np.zeros(len(pairs))


def without_encoders(reply):
    context, encoder = scripted(reply), WordEncoder()
    context.pool.embedder = context.pool.pair_scorer = lambda name: encoder
    return context


def teach(prompt):
    """Notes every statement, and replaces the first memory that it is shown."""
    if prompt.startswith("Memories:"):
        return json.dumps({"action": "modify", "target": 0})
    said = re.findall(r"^\[(\d+)\] (?:\w+: )?(I .*)$", prompt, re.MULTILINE)
    return extracted(*([int(number), text] for number, text in said))


def said(text, name, **keys):
    return {"messages": [{"role": "user", "content": text, "name": name}], **keys}


def labelled(tmp_path, rows, assistant=False):
    given, out = write_jsonl(tmp_path / "chats.jsonl", rows), tmp_path / "out.jsonl"
    label_chats(given, without_encoders(teach), out, assistant=assistant)
    last = json.loads(out.read_text().splitlines()[-1])
    return [(item["value"], item.get("replaces")) for item in last["memories"]]


@pytest.mark.parametrize("names", [("Ann", None), (None, "Ann")])
@pytest.mark.parametrize("labels", [{}, {"memories": [CORK]}, {"memories": [], "held": [CORK]}])
def test_a_message_without_a_name_is_by_the_only_named_writer(tmp_path, names, labels):
    assert labelled(tmp_path, [said(CORK, names[0], **labels), said(LIMA, names[1])]) == [(LIMA, CORK)]


@pytest.mark.parametrize("name", ["Bo", None])
def test_two_named_writers_are_kept_apart(tmp_path, name):
    assert labelled(tmp_path, [said(CORK, "Ann"), said("Hello.", "Bo"), said(LIMA, name)]) == [(LIMA, None)]


def test_a_named_assistants_promise_is_not_the_users(tmp_path):
    row, promise = said("Hello.", None), "I will send you the report on Friday."
    row["messages"].append({"role": "assistant", "content": promise, "name": "Max"})
    assert labelled(tmp_path, [row], assistant=True) == [(f"The assistant said: {promise}", None)]


@pytest.mark.parametrize("names", [("Ann", None), (None, "Ann")])
def test_no_probe_is_drafted_on_an_address_that_a_message_without_a_name_has_replaced(tmp_path, names):
    def ask(statement):
        questions = {"Cork": "Where do I live?", "Lima": "Which city is my home?"}
        town = "Cork" if "Cork" in statement else "Lima"
        return json.dumps({"answer": town, "question": questions[town]})

    given = write_jsonl(tmp_path / "chats.jsonl", [said(CORK, names[0]), said(LIMA, names[1])])
    draft_probes([given], without_encoders(ask), out := tmp_path / "out.jsonl", 10, None)
    rows = map(json.loads, out.read_text().splitlines())
    assert [row["answer"] for row in rows if "query" in row] == ["Lima"]
