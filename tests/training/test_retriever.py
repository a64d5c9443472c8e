import json
import shutil

import pytest
from helpers import MINILM, context_for, labelled_chats, memories, values, write_jsonl
from memsys.retrievers.trainer import mine
from safetensors.torch import load_file

from memsys import Context, InputError, Memory
from memsys.models import defaults
from memsys.training.examples import Search


def test_a_real_embedder_and_reranker_are_tuned_and_load_from_a_moved_folder(tmp_path, memsys):
    chats, out = write_jsonl(tmp_path / "chats.jsonl", labelled_chats()), tmp_path / "tuned"
    command = ["train", "retriever", chats, "--model", MINILM, "--reranker", defaults.RERANKER]
    command += ["--epochs", 3, "--batch-size", 2, "--learning-rate", 1e-4, "--score-limit", 3, "--out", out]
    status, shown, _ = memsys(*command)
    assert (status, "before and after" in shown) == (0, True)
    card = json.loads((out / "card.json").read_text())
    assert (card["base"]["name"], len(card["base"]["revision"])) == (MINILM, 40)
    assert [epochs[-1]["loss"] < epochs[0]["loss"] for epochs in card["epochs"].values()] == [True, True]
    assert [(row["source"], row["unseen"]) for row in card["scores"]] == [
        (str(chats), False),
        ("lifecycle", True),
    ]

    context = context_for()
    for base, folder in ((MINILM, "model/embedder"), (defaults.RERANKER, "model/reranker")):
        before = load_file(context.runtime.files(base).folder / "model.safetensors")
        now = load_file(out / folder / "model.safetensors")
        assert any(not weight.equal(before[name]) for name, weight in now.items())
    written = (out / "model/embedder/model.safetensors").stat().st_mtime_ns
    assert memsys(*command)[0] == 0
    assert (out / "model/embedder/model.safetensors").stat().st_mtime_ns == written

    moved = shutil.move(out, tmp_path / "moved")
    backend = context.build("backend", f"embedding:retriever={moved}")
    backend.load(memories("Loves sailing", "Lives in Cork"))
    assert values(backend.recall("Is there a bakery near me?", 1)) == ["Lives in Cork"]
    with pytest.raises(InputError, match="holds a trained retriever"):
        context.build("backend", f"structured:extractor={moved}")
    (moved / "card.json").write_text(json.dumps(card | {"format": 99}))
    with pytest.raises(InputError, match="newer memsys"):
        context_for().build("backend", f"embedding:retriever={moved}")


def test_other_scripts_get_a_tuned_embedder_of_their_own(tmp_path, memsys, monkeypatch):
    monkeypatch.setattr(defaults, "EMBEDDER", MINILM)
    chats, out = write_jsonl(tmp_path / "chats.jsonl", labelled_chats()), tmp_path / "tuned"
    command = ["train", "retriever", chats, "--epochs", 1, "--baseline", "embedding:retriever=bm25"]
    assert memsys(*command, "--model", MINILM, "--unseen", "none", "--out", out)[0] == 0
    context = Context(cache=False)
    backend = context.build("backend", f"embedding:retriever={out}")
    backend.load(memories("Lives in Cork", "Has a dog"))
    assert values(backend.recall("我的狗该吃什么？", 1)) == ["Has a dog"]
    tuned, base = (
        context.embedder(str(n)) for n in (out / "model/multilingual", defaults.MULTILINGUAL_EMBEDDER)
    )
    assert ("model" in vars(tuned), "model" in vars(base)) == (True, False)
    assert (tuned.queries(["狗"]) != base.queries(["狗"])).any()


def test_negatives_are_the_nearest_wrong_memories_and_no_paraphrase_of_the_right_one():
    wanted = Memory("w", "Has a pet dog")
    pool = (*memories("Pays a mortgage", "Has a dog as a pet", "Feeds the birds in the park"), wanted)
    [triple] = mine(context_for().embedder(MINILM), [Search("Which pet food to buy?", (wanted,), pool)])
    assert (triple.wanted, triple.negatives) == (
        "Has a pet dog",
        ["Feeds the birds in the park", "Pays a mortgage"],
    )


@pytest.mark.parametrize("kind", ["extractor", "retriever"])
def test_a_missing_folder_is_named(kind, tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        context_for().build(kind, str(tmp_path / "nowhere"))
