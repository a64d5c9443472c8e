"""The benchmarks that score, and teach, extraction from one session."""

import pytest
from helpers import context_for, values, write_alpsbench, write_jsonl

from memsys import InputError, Output, Selection
from memsys.training.examples import extraction_examples

CHATS = """user 1 personas,user 2 personas,Best Generated Conversation
"I keep bees.
I hate rain.","I fly kites.","User 1: Hello!
User 2: I fly kites.
* **User 1:** I keep bees on my roof."
"I row.","I ski.","User 1: Good morning.
User 2: I ski."
"""


def taught(spec, data, limit=None):
    benchmark = context_for().build("benchmark", spec, Selection(data, limit=limit))
    return benchmark, list(extraction_examples(benchmark.episodes))


@pytest.mark.parametrize("untidy", [False, True])
def test_a_persona_sentence_is_gold_only_if_its_owner_said_it(tmp_path, untidy):
    (tmp_path / "synthetic_persona_chat").mkdir()
    text = "\ufeff" + CHATS.replace("\n", "\r\n") if untidy else CHATS
    (tmp_path / "synthetic_persona_chat/valid.csv").write_bytes(text.encode())
    benchmark, [example] = taught("extraction/personachat", tmp_path)
    [change] = example.changes
    assert [turn.role for turn in example.turns] == ["user", "assistant", "user"]
    assert (change.memory.value, change.memory.evidence) == ("I keep bees.", (example.turns[2].id,))
    assert "1 chats reveal none" in benchmark.notes[0]


def test_task_4_teaches_a_conversation_once_without_rejected_gold(tmp_path):
    _, examples = taught("extraction/alpsbench_task4", write_alpsbench(tmp_path))
    gold = [change.memory.value for example in examples for change in example.changes]
    assert (len(gold), len(set(gold)), "LEAK" in repr(examples)) == (5, 5, False)


def test_a_teacher_changes_what_is_taught_and_not_what_is_scored(tmp_path):
    row = {"benchmark_id": "LEAK_0", "memory_items": [{"value": "Folds paper", "evidence_text": "origami"}]}
    teacher = write_jsonl(tmp_path / "teacher.jsonl", [row])
    benchmark, [example] = taught(f"alpsbench/extraction:teacher={teacher}", write_alpsbench(tmp_path))
    assert values(change.memory for change in example.changes) == ["Folds paper"]
    assert "Loves origami" in [probe.ideal[0].value for one in benchmark.episodes for probe in one.probes]
    assert "teacher.jsonl" in benchmark.licence


def test_a_missing_period_of_memora_names_its_folder(tmp_path):
    with pytest.raises(InputError, match="memora_monthly/PERSONA"):
        taught("memora:period=monthly", tmp_path)


@pytest.mark.parametrize("name", ["locomo", "personachat", "prefeval"])
def test_real_gold_cites_its_own_session_and_scores_in_full(real_data, name):
    benchmark, examples = taught(f"extraction/{name}", real_data, limit=6)
    for example in examples:
        ids = {turn.id for turn in example.turns}
        assert example.changes
        assert all(ids.intersection(change.memory.evidence) for change in example.changes)
    [probe] = benchmark.episodes[0].probes
    scores = [[one.value for one in benchmark.score(probe, Output(found))] for found in (probe.ideal, ())]
    assert (len(examples) >= 6, scores) == (True, [[1, 1], [0, 0]])
