"""The format, the passages and the picker of a trained extractor."""

from helpers import HOBBIES, context_for, memories, session
from hypothesis import given
from hypothesis import strategies as st
from memsys.extractors import labels
from memsys.extractors.trained import prompts
from memsys.extractors.trained.alignment import align
from memsys.extractors.trained.extractor import _consistent
from memsys.extractors.trained.passages import passages
from memsys.extractors.trained.picker import Picker, write_picker
from memsys.extractors.trained.trainer import sft_examples

from memsys import Change, Memory
from memsys.models import defaults
from memsys.runtime.usage import Usage, metering
from memsys.training.examples import ExtractionExample

EMBEDDER = context_for().embedder(defaults.MULTILINGUAL_EMBEDDER)

_VALUES = st.text(max_size=30).map(lambda text: " ".join(text.split())).filter(bool)
_LABELS = st.sampled_from([*labels.BY_SHORT_NAME.values(), "Own/Label"])
_LINES = st.builds(prompts.Line, _VALUES, _LABELS, st.sampled_from(["direct", "indirect"]))


@given(st.lists(_LINES, max_size=4, unique_by=lambda line: line.value))
def test_what_is_taught_is_what_is_parsed(lines):
    taught = [Memory("m", line.value, line.type, line.label) for line in lines]
    assert prompts.parse(prompts.answer(taught)) == (lines, 0)


def test_lines_out_of_format_are_counted():
    assert prompts.parse("Sure!\n | Food | direct\nCooks | Food | maybe\n") == ([], 3)


def test_the_unread_middle_of_a_long_turn_is_counted():
    long = " ".join(f"This is sentence {number}." for number in range(300))
    with metering(Usage()) as usage:
        found = passages(session(long, "A: Noted.", "Thanks.", "Thanks."), 1)
    first, last, thanks = (passage.text for passage in found)
    assert (long.startswith(first), long.endswith(last), thanks) == (True, True, "Thanks.")
    assert usage.counts == {"middle_of_long_turn_unread": 1}


def aligned(*texts, gold=()):
    changes = tuple(Change("add", memory) for memory in memories(*gold))
    return align(ExtractionExample(tuple(session(*texts)), (), changes), EMBEDDER)


def test_the_picker_finds_the_telling_passage_wherever_it_stands(tmp_path):
    filler = ["What is the capital of Peru?", "Translate this into French."]
    write_picker(tmp_path, EMBEDDER, [aligned(f"I love {h}.", *filler, gold=[f"Loves {h}"]) for h in HOBBIES])
    found = passages(session("What is the height of Etna?", "Sum this up.", "I love sailing."), 2)
    assert Picker(tmp_path, EMBEDDER).pick("first", found, ()).chances.keys() == {2}


def test_nothing_to_remember_is_taught_and_gold_that_no_passage_holds_is_not():
    invented = aligned("Sum this up.", gold=["Has twin daughters"])
    taught = sft_examples(
        [aligned("I love chess.", gold=["Loves chess"]), aligned("What is 2+2?"), invented], 0
    )
    assert [(one.passage, one.answer.split(" |")[0]) for one in taught] == [
        ("I love chess.", "- Loves chess"),
        ("What is 2+2?", "None"),
    ]
    assert invented.unplaced == 1


def test_two_revisions_of_one_memory_follow_each_other():
    old, first, second = memories("Lives in Cork", "Lives in Lima", "Lives in Oslo")
    changes = [Change("modify", first, old.id), Change("modify", second, old.id), Change("add", second)]
    assert [(change.action, change.target) for change in _consistent(changes, [old])] == [
        ("modify", old.id),
        ("modify", first.id),
        ("retain", second.id),
    ]
