"""`memsys train updater`, on a real encoder."""

import json
import random

import pytest
from helpers import MINILM, chat, context_for, memories, session, values, write_jsonl
from memsys.extractors.updaters.pairs import with_quotation
from memsys.extractors.updaters.trainer import pairs

from memsys import Change, Memory
from memsys.training.examples import ExtractionExample

PROJECTS = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Larch", "Maple", "Oak", "Pine", "Rowan", "Teak", "Yew"]


def chats():
    """Synthetic. Only the data says that a user has one main project, but any number of side projects."""
    for old, new in zip(PROJECTS * 2, PROJECTS[1:] + PROJECTS[:1] + PROJECTS[5:] + PROJECTS[:5], strict=True):
        main, side = f"I lead project {old}.", f"I sponsor project {old}."
        yield chat(
            said := f"I lead project {new}.", held=[main], memories=[{"value": said, "replaces": main}]
        )
        yield chat(said := f"I sponsor project {new}.", held=[side], memories=[said])


def after(spec, held, said):
    backend = context_for().build("backend", f"structured:extractor=rules,retriever=bm25,updater={spec}")
    backend.load(memories(held))
    backend.observe(session(said))
    return values(backend.memories())


def test_it_learns_what_only_its_data_says(memsys, tmp_path):
    source, out = write_jsonl(tmp_path / "chats.jsonl", chats()), tmp_path / "tuned"
    command = ["train", "updater", source, "--model", MINILM, "--batch-size", 4, "--epochs", 3]
    status, shown, _ = memsys(*command, "--score-limit", 8, "--learning-rate", 2e-4, "--out", out)
    assert status == 0

    lead, sponsor = (
        [f"I {verb} project {name}." for name in ("Alder", "Hazel")] for verb in ("lead", "sponsor")
    )
    assert (after("nli", *lead), after(out, *lead), after(out, *sponsor)) == (lead, lead[1:], sponsor)
    assert after(f"{out},updater.min_probability=1", *lead) == lead
    guess = Memory("guess", lead[1], "indirect")
    assert context_for().build("updater", str(out)).decide(guess, memories(lead[0])).action == "add"
    card = json.loads((out / "card.json").read_text())
    own, unseen = card["scores"]
    assert (own["gain"] > 0, own["unseen"], unseen["source"], unseen["unseen"]) == (
        True,
        False,
        "pitfalls",
        True,
    )
    assert "pitfalls" in shown.partition("before and after")[2]


def test_data_in_which_nothing_is_ever_replaced_is_refused(memsys, tmp_path):
    source = write_jsonl(tmp_path / "chats.jsonl", list(chats())[1::2])
    status, _, errors = memsys("train", "updater", source, "--model", MINILM, "--out", tmp_path / "tuned")
    assert (status, "No training user repeats, replaces or forgets" in errors) == (2, True)


@pytest.mark.parametrize(
    ("action", "relation"), [("modify", "replaces"), ("retain", "same"), ("delete", "forgets")]
)
def test_a_change_is_taught_for_its_target_alone(action, relation):
    held = memories("Lives in Cork", "Works in Lima")
    [turn] = session("I have moved to Lima.")
    change = Change(action, Memory("new", "Lives in Lima", evidence=(turn.id,)), held[0].id)
    example = ExtractionExample((turn,), tuple(held), (change,))
    made = pairs(example, context_for().embedder(MINILM), random.Random(0))
    assert {pair.old: pair.relation for pair in made} == {
        "Lives in Cork": relation,
        "Works in Lima": "coexists",
    }


def test_of_a_long_turn_the_part_with_the_memory_is_quoted():
    said = "The report is due soon. " * 40 + "Actually I have moved to Lima. " + "Make it shorter. " * 40
    quoted = with_quotation("Lives in Lima", said)
    assert ("Actually I have moved to Lima." in quoted, len(quoted) < 400) == (True, True)
