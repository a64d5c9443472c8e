"""The folder `1` holds what format 1 looks like, on synthetic data. Every release must open it unchanged."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import MINILM, context_for, memories, session, values
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from memsys import Store, Turn
from memsys.logs.folder import RunFolder
from memsys.models.hub import locate


@pytest.fixture
def kept(tmp_path):
    return shutil.copytree(Path(__file__).with_name("1"), tmp_path / "kept")


def test_a_run_folder_opens_whole_and_gives_its_own_scores(kept, memsys, tmp_path):
    def scores(folder):
        rows = json.loads((folder / "summary.json").read_text())["results"]
        return {(row["system"], row["metric"], row["group"], row["n"]): row["value"] for row in rows}

    samples = RunFolder(kept / "run").read().samples
    assert len(samples) == len((kept / "run/samples.jsonl").read_bytes().splitlines())
    assert {sample.stage for sample in samples} == {"extraction", "update", "retrieval", "generation"}
    assert memsys("compare", kept / "run", "--out", tmp_path / "again")[0] == 0
    assert scores(tmp_path / "again") == pytest.approx(scores(kept / "run"))


def test_a_store_opens_with_its_users_history_and_erasures(kept):
    with Store(kept / "store.db") as store:
        assert values(store.memories("ada")) == ["I keep bees.", "I live in Lima."]
        assert values(store.memories("bo")) == ["I play the cello."]
        [home] = store.recall("ada", "Lima", k=1)
        trace = store.trace("ada", home.id)
        assert ([turn.id for turn in trace.evidence], values(trace.earlier)) == (["t4"], ["I live in Cork."])
        store.observe("ada", [Turn("t3", "user", "I have asthma."), Turn("t5", "user", "I teach maths.")])
        assert values(store.memories("ada"))[2:] == ["I teach maths."]  # `t3` was erased.


def write_trained(folder, kind, base, needs):
    """Spelt out here, and not written by `memsys train`, which may move on to another format."""
    pinned = {role: pin(name) for role, name in needs.items()}
    card = {"base": pin(base), "settings": {}, "data": {}, "users": {}, "versions": {}, "hardware": "cpu"}
    card |= {"epochs": {"adapter": [{"loss": 1.0, "validation": 0.5}]}, "finished": True, "scores": []}
    (folder / "model").mkdir(parents=True)
    (folder / "card.json").write_text(json.dumps({"format": 1, "kind": kind, **card}))
    (folder / "model/memsys.json").write_text(json.dumps({"format": 1, "kind": kind, "needs": pinned}))
    (folder / "model/trained_on.txt").write_text("")
    return folder / "model"


def pin(name):
    """A hub model's commit or, for a folder, the hash of its files as format 1 defines it."""
    if not Path(name).is_dir():
        return {"name": name, "revision": locate(name).revision}
    files = sorted(
        file for file in Path(name).iterdir() if file.suffix in (".json", ".jinja", ".safetensors")
    )
    hashes = tuple((file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files)
    return {"name": name, "revision": hashlib.blake2b(repr(hashes).encode(), digest_size=8).hexdigest()}


def test_a_trained_extractor_opens_and_words_what_its_picker_picks(random_model, tmp_path):
    base, said, line = random_model(), "I keep bees.", "- Keeps bees | Pet | direct"
    model = write_trained(tmp_path / "tuned", "extractor", base, {"base": base, "embedder": MINILM})
    tokenizer = AutoTokenizer.from_pretrained(base)
    messages = [{"role": "system", "content": "Note the user."}, {"role": "user", "content": said}]
    prompt = tokenizer.encode(
        tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    )
    answer = [*tokenizer.encode(line), tokenizer.eos_token_id]
    # The random model learns one line by heart, so only this adapter and this prompt can give it.
    config = LoraConfig(r=16, lora_alpha=32, target_modules=["q_proj", "v_proj", "up_proj", "down_proj"])
    tuned = get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)
    optimizer = torch.optim.Adam(tuned.parameters(), lr=0.01)
    for _ in range(100):
        logits = tuned(torch.tensor([prompt + answer[:-1]]), logits_to_keep=len(answer)).logits[0]
        torch.nn.functional.cross_entropy(logits, torch.tensor(answer)).backward()
        optimizer.step()
        optimizer.zero_grad()
    tuned.save_pretrained(model)
    weights = np.zeros(384 + 10 + 2**15)  # The embedding, ten plain features, and hashed n-grams.
    weights[384 + 4] = 10  # Whether the passage is in the first person.
    head = {"weights": weights, "bias": -5.0, "floor": 0.1, "least": 1.0, "slope": 0.0}
    np.savez(model / "picker.npz", **{f"first_{field}": value for field, value in head.items()})

    backend = context_for().build("backend", f"structured:extractor={model.parent},retriever=bm25")
    backend.observe(session("What is 7 times 6?", said))
    assert [(m.value, m.label, m.evidence) for m in backend.memories()] == [
        ("Keeps bees", "Possessions/Pet", ("s1",))
    ]


def test_a_trained_retriever_opens_and_ranks(tmp_path):
    model = write_trained(tmp_path / "tuned", "retriever", MINILM, {})
    shutil.copytree(locate(MINILM).folder, model / "embedder")
    backend = context_for().build("backend", f"embedding:retriever={model.parent}")
    backend.load(memories("Lives in Lima", "Plays the cello", "Keeps bees"))
    assert values(backend.recall("Which instrument?", 1)) == ["Plays the cello"]
