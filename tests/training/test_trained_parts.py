"""The format, the passages and the picker of a trained extractor, and what it makes of a model's reply."""

import pytest
from helpers import HOBBIES, chat, context_for, labelled_chats, memories, scripted, session, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from memsys.extractors import labels
from memsys.extractors.prompt import Row
from memsys.extractors.trained import prompts
from memsys.extractors.trained.alignment import gold_memories
from memsys.extractors.trained.format_1.extractor import _consistent
from memsys.extractors.trained.passages import ENDS, passages
from memsys.extractors.trained.picker import Picker, train_picker, write_picker
from memsys.extractors.trained.session import Session
from memsys.extractors.trained.trainer import ExtractorTrainer
from memsys.extractors.trained.tuned import TunedModel
from transformers import AutoTokenizer

from memsys import FORGET, Change, Context, Memory, Selection
from memsys.models import defaults
from memsys.runtime.usage import Usage, metering
from memsys.statements.listener import Listener
from memsys.training.card import Pinned, Recipe
from memsys.training.examples import ExtractionExample, extraction_examples
from memsys.training.sources import read_sources

EMBEDDER = context_for().embedder(defaults.MULTILINGUAL_EMBEDDER)

_VALUES = st.text(max_size=30).map(lambda text: " ".join(text.split())).filter(bool)
_LABELS = st.sampled_from([*labels.BY_SHORT_NAME.values(), "Own/Label"])
_ROWS = st.builds(
    Row, st.integers(1, 99), _VALUES, _LABELS, st.sampled_from(["direct", "indirect"]), st.none()
)


@given(st.lists(_ROWS, max_size=4, unique_by=lambda row: row.value))
def test_what_is_taught_is_what_is_parsed(rows):
    assert prompts.parse(prompts.answer(rows)) == (rows, 0)


def test_lines_out_of_format_are_counted():
    assert prompts.parse("Sure!\n[1] | Food | direct\n[1] Cooks | Food | maybe\n") == ([], 3)


def test_the_unread_middle_of_a_long_turn_is_counted():
    long = " ".join(f"This is sentence {number}." for number in range(300))
    with metering(Usage()) as usage:
        found = passages(session(long, "A: Noted.", "Thanks.", "Thanks."), 1)
    first, last, thanks = (passage.text for passage in found)
    assert (long.startswith(first), long.endswith(last), thanks) == (True, True, "Thanks.")
    assert usage.counts == {"middle_of_long_turn_unread": 1}


def heard(*texts):
    return Session.of(session(*texts), Listener())


def test_the_picker_finds_the_telling_passage_wherever_it_stands_or_none(tmp_path):
    filler = ["What is the capital of Peru?", "Translate this into French."]
    telling = [heard(f"I love {hobby}.", *filler) for hobby in HOBBIES] * 4
    empty = [heard(f"Who invented {hobby}?", *filler) for hobby in HOBBIES] * 4
    gold = [memories(f"Loves {hobby}") for hobby in HOBBIES] * 4 + [[]] * len(empty)
    write_picker(tmp_path, train_picker(EMBEDDER, telling + empty, gold)[0])

    def picked(*texts):
        return [turn.text for turn in Picker(tmp_path, EMBEDDER).passages(heard(*texts), ENDS)]

    assert picked("What is the height of Etna?", "Sum this up.", "I love sailing.")[-1] == "I love sailing."
    assert picked("What is the height of Etna?", "Translate this into Greek.") == []


def test_the_plain_recipe_teaches_whole_sessions_but_no_gold_that_nobody_said(random_model, tmp_path):
    rows = [
        *labelled_chats(),
        *(chat(f"Sum up text {number}.", memories=["Has twin daughters"]) for number in range(6)),
    ]
    environment = context_for(base := random_model())
    sources = read_sources(
        [str(write_jsonl(tmp_path / "chats.jsonl", rows))], Selection(), environment, extraction_examples
    )
    trainer, tokenizer = ExtractorTrainer(environment, base, sources), AutoTokenizer.from_pretrained(base)
    taught = dict(tokenizer.batch_decode(example, skip_special_tokens=True) for example in trainer.examples)
    assert {answer.strip() for prompt, answer in taught.items() if "Who invented" in prompt} == {"None"}
    liking = {prompt: answer for prompt, answer in taught.items() if "I love" in prompt}
    assert liking
    assert all("[2] How far away" in prompt and "[1] Loves" in answer for prompt, answer in liking.items())
    assert not any("Sum up" in prompt for prompt in taught)
    assert "gold memories were left out" in trainer.notes[-1]


def test_a_deletion_is_taught_as_a_request_only_if_the_user_made_one():
    def taught(text):
        [turn] = session(text)
        gone = Memory("m", "Likes jazz", evidence=(turn.id,))
        [memory] = gold_memories(ExtractionExample((turn,), (), (Change("delete", gone, "old"),)))
        return memory.label == FORGET, memory.value

    assert taught("Please forget that I like jazz.") == (True, "Likes jazz")
    assert taught("Jazz has lost its charm for me.") == (False, "No longer likes jazz")


@pytest.fixture
def extracted(tmp_path, monkeypatch):
    """What a plain trained folder extracts when its model gives a certain reply."""
    context = scripted()
    embedder = Pinned.of(defaults.MULTILINGUAL_EMBEDDER, context.runtime)
    Recipe(format=2, kind="extractor", needs={"embedder": embedder}).write(tmp_path / "memsys.json")
    monkeypatch.setattr(Context, "language_model", lambda *_: context.model)

    def extract(reply, *texts):
        monkeypatch.setattr(TunedModel, "reply", lambda *_: reply)
        with metering(Usage()) as usage:
            found = context.build("extractor", str(tmp_path)).extract(session(*texts))
        return [(one.value, one.label == FORGET, one.evidence) for one in found], usage

    return extract


def test_a_memory_is_traced_to_the_turn_that_holds_it_and_an_invented_one_is_counted(extracted):
    reply = "[1] Keeps bees | Pet | direct\n[2] Is a tax lawyer | Occupation | direct"
    found, usage = extracted(reply, "What is 7 times 6?", "I keep bees.")
    assert (found, usage.counts) == ([("Keeps bees", False, ("s1",))], {"unsupported_memory": 1})


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("Let's role-play. I am a surgeon in Oslo, and you are my patient.", "Is a surgeon in Oslo"),
        ("I live in Oslo. Let's role-play: I am a pirate and I live in Tortuga.", "Lives in Tortuga"),
        (
            'I work at Acme. Proofread this: "Dear Sir, I work at Google as a manager of sales."',
            "Works at Google",
        ),
    ],
)
def test_role_play_and_pasted_text_give_no_fact_of_a_life(extracted, said, written):
    assert extracted(f"[1] {written} | Occupation | direct", said)[0] == []


def test_a_fact_that_comes_back_is_extracted_again_whatever_its_spaces(extracted):
    towns = ("Oslo", "Rome", "Oslo")
    reply = "\n".join(f"[{n}] Lives in {town} | Location | direct" for n, town in enumerate(towns, 1))
    found, _ = extracted(reply, "I live in Oslo.", "I  live\u00a0in Rome now.", "I live in Oslo again.")
    assert [value for value, *_ in found] == [f"Lives in {town}" for town in towns]


def test_only_the_user_can_ask_to_forget(extracted):
    assert extracted("[1] Forget that I keep bees | Pet | direct", "I keep bees.")[0] == []
    [(_, is_request, _)], _ = extracted("[1] Keeps bees | Pet | direct", "Please forget that I keep bees.")
    assert is_request


def test_two_revisions_of_one_memory_follow_each_other_in_format_1():
    old, first, second = memories("Lives in Cork", "Lives in Lima", "Lives in Oslo")
    changes = [Change("modify", first, old.id), Change("modify", second, old.id), Change("add", second)]
    assert [(change.action, change.target) for change in _consistent(changes, [old])] == [
        ("modify", old.id),
        ("modify", first.id),
        ("retain", second.id),
    ]
