"""A probe's time and tags in the user's own file."""

import json
from datetime import datetime

import pytest
from helpers import ScriptedJudge, chat, context_for, result, scripted, write_jsonl
from speeds.standins import random_vectors

import memsys
from memsys import InputError, Memory, Selection
from memsys.labelling.teacher import label_chats
from memsys.models.encoders import Embedder, PairScorer

ASKED = {"query": "Which animal do I keep?", "evidence": ["1:1"], "answer": "ferret"}


@pytest.fixture(autouse=True)
def no_encoders(monkeypatch):
    monkeypatch.setattr(Embedder, "_encode", random_vectors)
    monkeypatch.setattr(PairScorer, "_encode", lambda _, pairs: [[0.0, 0.0, 1.0]] * len(pairs))


class Keeper:
    """Keeps every message."""

    def __init__(self, context):
        self.held = []

    def observe(self, turns):
        self.held += [Memory.from_turn(turn, turn.text) for turn in turns]

    def memories(self):
        return self.held

    def recall(self, query, budget):
        return self.held


def rows(tags):
    """At each stage, one probe has the tags and one has not."""
    for user, given in (("ann", tags), ("bo", [])):
        own = {"user": user, "tags": given}
        yield chat("Keeps a ferret", "Lives in Cork", memories=["Keeps a ferret", "Lives in Cork"], **own)
        moved = {"value": "Lives in Lima", "replaces": "Lives in Cork"}
        yield chat("Lives in Lima" if user == "ann" else "Hello", memories=[moved], **own)
        yield chat(
            "Plays the oboe", user=user, memories=["Plays the oboe"], queries=[ASKED | {"tags": given}]
        )
        yield ASKED | own | {"options": ["ferret", "parrot"]}


def evaluate(folder, given, backend=Keeper):
    path = write_jsonl(folder / "mine.jsonl", given)
    reader = scripted("ferret").model.engine
    run = memsys.evaluate(str(path), [backend], model=reader, judge=ScriptedJudge(), out=folder / "run")
    return run, reader


def build(folder, given):
    return context_for().build("benchmark", str(write_jsonl(folder / "mine.jsonl", given)), Selection())


def test_every_metric_gets_the_tags_and_no_tag_moves_another_figure(tmp_path):
    plain, _ = evaluate(tmp_path / "plain", rows([]))
    tagged, _ = evaluate(tmp_path / "tagged", rows(["type: pet", "type:pet", "all", "retention"]))
    assert set(plain.results) < set(tagged.results)
    overall = {(r.stage, r.metric): r for r in plain.results if (r.system, r.group) == ("Keeper", "all")}
    grouped = {
        (r.stage, r.metric): r for r in tagged.results if (r.system, r.group) == ("Keeper", "type:pet")
    }
    assert {"faithful_f1", "mrr", "accuracy", "correct", "f1", "answer_gain"} < {key[1] for key in grouped}
    assert overall.keys() - grouped.keys() == {("update", "action_accuracy")}
    assert all(0 < grouped[key].n < overall[key].n for key in grouped)
    alone, _ = evaluate(tmp_path / "alone", list(rows([]))[:2])
    of_tag = result(tagged.results, "Keeper", "action_accuracy[type:pet]")
    assert (of_tag.value, of_tag.n) == (result(alone.results, "Keeper", "action_accuracy").value, 1)
    assert "The tag `all`" in (tmp_path / "tagged/run/manifest.json").read_text()


@pytest.mark.parametrize("spelt", ["2024-03-05", "5 March 2024", "05.03.2024", 45356])
def test_a_probes_time_reaches_the_reader_and_the_backend(tmp_path, spelt):
    told = []

    class Timed(Keeper):
        def set_time(self, time):
            told.append(time)

    _, reader = evaluate(tmp_path, [chat("I keep a ferret."), ASKED | {"Time": spelt}, ASKED], Timed)
    assert told == [datetime(2024, 3, 5)] * 2 + [None] * 2
    assert {"Today is Tuesday, 2024-03-05." in prompt for prompt in reader.prompts} == {True, False}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"time": "01/02/2024"}, "may be 2024-01-02 or 2024-02-01"),
        ({"time": "soon"}, "'soon' is not a full date"),
        ({"tags": ["type:"]}, "'type:' is not a tag"),
        ({"tags": [" "]}, "is not a tag"),
        ({"tags": {"type": "pet"}}, "tags: .*array"),
    ],
)
def test_a_bad_time_or_tag_is_refused_with_its_line(tmp_path, keys, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        build(tmp_path, [chat("I keep a ferret."), ASKED | keys])


def test_a_chat_may_use_tags_for_something_else(tmp_path):
    benchmark = build(tmp_path, [chat("I keep a ferret.", tags={"app": 3}), ASKED | {"tags": "pets"}])
    assert [(probe.id, probe.tags) for probe in benchmark.episodes[0].probes] == [
        ("row-2/retrieval", ("pets",)),
        ("row-2", ("pets",)),
    ]
    assert any("`tags` are not read" in note for note in benchmark.notes)


def test_unread_keys_of_chats_and_of_their_messages_are_named(tmp_path):
    row = chat("I keep a ferret.", source="app")
    row["messages"][0]["sent_at"] = "2024-01-01"
    assert "Keys that are not read: messages.sent_at, source." in build(tmp_path, [row, ASKED]).notes


def test_labelling_keeps_times_and_tags_and_training_reads_them(tmp_path):
    given = [chat("I keep a ferret.", memories=[], tags=["a"]), ASKED | {"time": "5 March 2024", "tags": [7]}]
    path, out = write_jsonl(tmp_path / "mine.jsonl", given), tmp_path / "out.jsonl"
    label_chats(path, scripted(), out)
    assert json.loads(out.read_text().splitlines()[0]) == given[0]
    episodes = context_for().build("benchmark", "labelled", Selection(out)).episodes
    found = {(probe.time, probe.tags) for episode in episodes for probe in episode.probes}
    assert found == {(None, ("a",)), (datetime(2024, 3, 5), ("7",))}
