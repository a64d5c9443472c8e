import json

from helpers import TINY_MODEL, chat, scripted, write_jsonl

from memsys import Failure
from memsys.io.chats.labelled import read_labelled
from memsys.labelling.teacher import label_chats


def test_a_real_teacher_writes_a_file_that_training_reads(tmp_path, memsys):
    done = chat("I keep bees.", memories=["Keeps bees"], note="mine")
    chats = write_jsonl(tmp_path / "chats.jsonl", [chat("I work as a nurse in Leeds.", "A: Good."), done])
    command = ["label", chats, "--model", TINY_MODEL, "--out", out := tmp_path / "labelled.jsonl"]
    assert memsys(*command)[0] == 0
    [(_, new), (_, kept)] = read_labelled(out)
    assert new.labelled_by == f"model-labelled: {TINY_MODEL}"
    assert {item.message for item in new.memories} == {1}
    assert (kept.memories[0].value, kept.note, kept.labelled_by) == ("Keeps bees", "mine", None)
    status, _, errors = memsys(*command)
    assert (status, "may hold your corrections" in errors) == (2, True)


def test_a_failure_is_not_taken_for_nothing_to_remember(tmp_path):
    chats, out = write_jsonl(tmp_path / "chats.jsonl", [chat("I keep bees.")]), tmp_path / "out.jsonl"
    told = label_chats(chats, scripted(Failure("out_of_memory", "No room.")), out)
    row = json.loads(out.read_text())
    assert ("memories" in row, "label_error" in row, "failed on lines 1" in told[1]) == (False, True, True)
