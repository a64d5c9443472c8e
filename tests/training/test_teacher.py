import json
import re

import pytest
from exports import openai
from helpers import TINY_MODEL, ScriptedEngine, chat, context_for, extracted, scripted, write_jsonl

from memsys import Failure, Selection
from memsys.io.chats.labelled import read_labelled
from memsys.labelling.teacher import label_chats

CORK, OSLO, LIMA = (f"I live in {town}." for town in ("Cork", "Oslo", "Lima"))
BEES = "I keep bees."


def teach(prompt):
    """Notes every statement. One town replaces another, and beekeeping is a repeat of keeping bees."""
    if not prompt.startswith("Memories:"):
        said = re.findall(r"^\[(\d+)\] (?:\w+: )?(I .*)$", prompt, re.MULTILINE)
        return extracted(*([int(number), text] for number, text in said))
    *held, new = prompt.lower().splitlines()[1:]
    for word, action in (("live", "modify"), ("bee", "retain")):
        if word in new and (same := [n for n, old in enumerate(held) if word in old]):
            return json.dumps({"action": action, "target": same[0]})
    return json.dumps({"action": "add", "target": None})


@pytest.fixture
def label(tmp_path):
    """Gives the rows and what was told. Unless the teacher failed, both benchmarks must take the file."""

    def run(rows, engine=None, limit=None):
        name = len(list(tmp_path.iterdir()))
        given, out = write_jsonl(tmp_path / f"{name}.jsonl", rows), tmp_path / f"{name}-out.jsonl"
        told = "\n".join(label_chats(given, context_for(engine or ScriptedEngine(teach)), out, limit))
        if "failed" not in told:
            context_for().build("benchmark", "labelled", Selection(out))
            context_for().build("benchmark", str(out), Selection())
        return [json.loads(line) for line in out.read_text().splitlines()], told

    return run


def changes(row):
    """Each memory, with what it replaces. One that is forgotten is replaced by None."""
    written = [(item["value"], item.get("replaces")) for item in row["memories"]]
    return [*written, *((None, item["value"]) for item in row["forget"])]


def test_a_real_teacher_writes_a_file_that_training_reads(tmp_path, memsys):
    done = chat("I keep bees.", memories=["Keeps bees"], note="mine")
    rows = [done, chat("I work as a nurse in Leeds.", "A: Good. ", "Please forget that I keep bees.")]
    chats = write_jsonl(tmp_path / "chats.jsonl", rows)
    command = ["label", chats, "--model", TINY_MODEL, "--out", out := tmp_path / "labelled.jsonl"]
    assert memsys(*command)[0] == 0
    [(_, kept), (_, new)] = read_labelled(out)
    assert new.labelled_by == f"model-labelled: {TINY_MODEL}"
    assert {item.message for item in new.memories} == {1}
    assert (kept.memories[0].value, kept.note, kept.labelled_by) == ("Keeps bees", "mine", None)
    assert new.ended == ["Keeps bees"]
    context_for().build("benchmark", "labelled", Selection(out))
    status, _, errors = memsys(*command)
    assert (status, "may hold your corrections" in errors) == (2, True)


def test_a_failure_is_not_taken_for_nothing_to_remember(tmp_path):
    chats, out = write_jsonl(tmp_path / "chats.jsonl", [chat("I keep bees.")]), tmp_path / "out.jsonl"
    told = label_chats(chats, scripted(Failure("out_of_memory", "No room.")), out)
    row = json.loads(out.read_text())
    assert ("memories" in row, "label_error" in row, "failed on lines 1" in told[1]) == (False, True, True)


def test_interleaved_users_are_labelled_side_by_side_each_against_their_own_past(label):
    said = [
        ("ann", [CORK, BEES]),
        ("bo", [OSLO]),
        ("ann", [OSLO, LIMA]),
        ("bo", [CORK]),
        ("ann", ["I am a beekeeper."]),
        ("ann", ["Please forget that I keep bees."]),
        ("ann", [CORK, BEES]),
    ]
    rows, _ = label(
        [chat(*texts, user=user, id=n) for n, (user, texts) in enumerate(said)],
        engine := ScriptedEngine(teach),
    )
    assert list(map(changes, rows)) == [
        [(CORK, None), (BEES, None)],
        [(OSLO, None)],
        [(LIMA, CORK)],
        [(CORK, OSLO)],
        [(BEES, None)],
        [(None, BEES)],
        [(CORK, LIMA), (BEES, None)],
    ]
    # The first and the last chat are one request.
    assert [len(batch) for batch in engine.batches[:2]] == [len(said) - 1, 2]


def test_chats_are_put_in_order_of_time_and_evidence_still_finds_them(label):
    asked = {"query": "Where do I live?", "answer": "Lima", "evidence": ["1:1"]}
    given = [
        chat(LIMA, time="2024-06-01"),
        chat(CORK, time="2024-05-01"),
        asked,
        chat(OSLO, time="2020-01-01"),
    ]
    [first, second, probe, last], told = label(given)
    assert (changes(first), changes(second), changes(last)) == ([(CORK, None)], [(LIMA, CORK)], [])
    assert (second["id"], probe, "Lines 4 are older" in told) == ("1", asked, True)


def test_a_sample_of_an_export_is_labelled_against_the_sampled_chats_only(label):
    towns = ["Cork", "Oslo", "Lima", "Quito", "Perth"]
    export = [
        openai([("user", f"I live in {town}.")], time=f"{2024 - n}-01-01") for n, town in enumerate(towns)
    ]
    rows, _ = label(export, limit=3)
    said = [row["messages"][0]["content"] for row in sorted(rows, key=lambda row: row["time"])]
    assert list(map(changes, rows)) == [[pair] for pair in zip(said, [None, *said[:2]], strict=True)]


def test_the_teacher_starts_from_labels_that_are_there(label):
    named = {"messages": [{"role": "user", "name": "Ann", "content": text} for text in (CORK, OSLO)]}
    given = [
        {"messages": named["messages"][:1], "memories": ["Lives in Cork"]},
        {"messages": named["messages"][1:]},
        chat(LIMA, held=["Lives in Quito"]),
    ]
    rows, _ = label(given)
    assert list(map(changes, rows[1:])) == [[(OSLO, "Lives in Cork")], [(LIMA, "Lives in Quito")]]


def test_what_later_labels_and_probes_name_is_held_in_their_words_until_then(label):
    moved = chat(LIMA, memories=[{"value": "Lives in Lima", "replaces": "Lives in Cork"}])
    asked = {"query": "What do I keep?", "memory": "Keeps bees"}
    forget = chat("Please forget that I keep bees.")
    rows, told = label([chat(CORK, BEES), moved, forget, asked, forget, chat(OSLO)])
    assert [changes(rows[n]) for n in (0, 2, 4, 5)] == [
        [("Lives in Cork", None), ("Keeps bees", None)],
        [],
        [(None, "Keeps bees")],
        [(OSLO, "Lives in Lima")],
    ]
    assert ("Lines 1 hold a memory in your words" in told, "On lines 3 it would" in told) == (True, True)


@pytest.mark.parametrize("failing", [f"[1] {OSLO}", f"New: {OSLO}"])
def test_after_a_failure_that_users_later_chats_wait_for_a_second_pass(label, failing):
    engine = ScriptedEngine(lambda prompt: Failure("bad", "No.") if failing in prompt else teach(prompt))
    given = [*(chat(text, user="ann") for text in (CORK, OSLO, LIMA)), chat(BEES, user="bo")]
    rows, told = label(given, engine)
    assert ["memories" in row for row in rows] == [True, False, False, True]
    assert ("failed on lines 2:" in told, "Lines 3 are not labelled" in told) == (True, True)
    rows, _ = label(rows)
    assert list(map(changes, rows[1:3])) == [[(OSLO, CORK)], [(LIMA, OSLO)]]
    assert not any("label_error" in row for row in rows)


def test_a_history_that_is_longer_than_the_window_still_gives_up_its_old_address(label):
    stamps = [f"Owns stamp {n} " + "in a blue album " * 20 for n in range(30)]
    given = [chat("Hello.", memories=[*stamps[:15], "Lives in Cork", *stamps[15:]]), chat(LIMA)]
    rows, _ = label(given, ScriptedEngine(teach, window=1500))
    assert changes(rows[1]) == [(LIMA, "Lives in Cork")]
