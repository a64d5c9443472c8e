from collections import Counter

import pytest
from helpers import scripted

from memsys import FORGET, InputError, Memory, Output, Selection
from memsys.training.split import split


def generated(**selection):
    return scripted().build("benchmark", "generated", Selection(**selection))


@pytest.fixture(scope="module")
def benchmark():
    return generated()


def credit(benchmark, probe, memories):
    [score] = benchmark.score(probe, Output(tuple(memories)))
    return score.value


def probes(benchmark, act):
    found = (episode.probes[0] for episode in benchmark.episodes)
    return [probe for probe in found if probe.gold.act == act and len(probe.gold.changes) < 2]


def test_episodes_depend_on_the_seed_and_not_on_the_limit(benchmark):
    few, other = generated(limit=30), generated(limit=30, seed=1)
    assert len(benchmark.episodes) == 1500
    assert few.episodes == benchmark.episodes[:30] != other.episodes
    assert few.data == benchmark.data != other.data
    with pytest.raises(InputError, match="20,000"):
        generated(limit=20_001)


def test_the_changes_turn_what_is_held_into_the_ideal(benchmark):
    for episode in benchmark.episodes:
        load, observe, probe = episode.steps
        state = {memory.id: memory for memory in load.memories}
        assert 1 <= len(state) <= 4
        for change in observe.changes:
            assert (change.target in state) == (change.action != "add")
            assert (change.memory.label == FORGET) == (change.action == "delete")
            assert change.memory.evidence[0] in {turn.id for turn in observe.turns if turn.role == "user"}
            if change.action in ("modify", "delete"):
                del state[change.target]
            if change.action in ("add", "modify"):
                state[change.memory.id] = change.memory
        assert set(state.values()) == set(probe.ideal)


def test_no_markup_is_left_and_no_note_is_empty():
    for episode in generated(limit=8000).episodes:
        load, observe, probe = episode.steps
        notes = [memory.value for memory in (*load.memories, *(one.memory for one in observe.changes))]
        for text in (*notes, *(turn.text for turn in observe.turns)):
            assert text and text[0] != "@" and not set(text) & set("{}[]|>="), probe.id


def test_the_oracle_scores_one_and_unchanged_little(benchmark):
    asked = [episode.probes[0] for episode in benchmark.episodes]
    assert {credit(benchmark, probe, probe.ideal) for probe in asked} == {1}
    unchanged = benchmark.shortcuts()["unchanged"]
    assert sum(credit(benchmark, probe, unchanged(probe).memories) for probe in asked) < 0.35 * len(asked)


@pytest.mark.parametrize("act", ["repetition", "modification", "deletion"])
def test_keeping_both_the_old_and_the_new_scores_zero(benchmark, act):
    for probe in probes(benchmark, act):
        assert credit(benchmark, probe, [*probe.gold.held, probe.gold.changes[0].memory]) == 0


def test_lost_and_needless_memories_cost_credit(benchmark):
    junk = Memory("junk", "The committee adjourned without a vote")
    probe = probes(benchmark, "coexistence")[0]
    assert credit(benchmark, probe, probe.ideal[1:]) == 0
    assert credit(benchmark, probe, [*probe.ideal, junk]) == 0.5
    assert credit(benchmark, probe, [*probe.gold.held, junk]) == 0
    probe = probes(benchmark, "nothing")[0]
    assert credit(benchmark, probe, [*probe.ideal, junk]) == 0


def test_a_paraphrase_counts(benchmark):
    probe = next(probe for probe in probes(benchmark, "addition") if probe.id.endswith("/home"))
    reworded = Memory("new", probe.ideal[-1].value.replace("Lives", "The user resides"))
    assert credit(benchmark, probe, [*probe.gold.held, reworded]) == 1


def test_a_split_holds_out_whole_topics(benchmark):
    parts = Counter(split({"generated": ("generated", benchmark.episodes)}, seed=0)["generated"].values())
    assert parts.total() >= 70
    assert parts["held out"] == round(0.2 * parts.total())
