"""`memsys train extractor`, on a real model and on small random ones."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import closing

import pytest
import torch
from helpers import FAMILIES, TINY_MODEL, context_for, labelled_chats, memories, session, values, write_jsonl
from memsys.extractors.trained import lora
from safetensors.torch import load_file

from memsys import InputError, Message
from memsys.io.selection import Selection
from memsys.models.local import engine
from memsys.training import loop
from memsys.training.card import Pinned, Recipe
from memsys.training.job import train
from memsys.training.settings import Job, Schedule

ADAPTER = "model/adapter_model.safetensors"


@pytest.fixture
def chats(tmp_path):
    return write_jsonl(tmp_path / "chats.jsonl", labelled_chats())


@pytest.fixture
def unvalidated(monkeypatch):
    monkeypatch.setattr("memsys.training.scoring.validation_scores", lambda *_: {"chats": 0.0})


@pytest.fixture
def unscored(unvalidated, monkeypatch):
    monkeypatch.setattr("memsys.training.scoring.held_out_runs", lambda *_: [])


def trained(chats, model, out, epochs=1, rate=1e-2, dtype="auto", at_once=None, **options):
    schedule = Schedule(epochs, rate, 4, at_once)
    job = Job("extractor", [str(chats)], Selection(), schedule, model, ["embedding"], options)
    return train(job, lambda: context_for(model, dtype=dtype), out)


def after(context, folder, *texts, held=()):
    backend = context.build("backend", f"structured:extractor={folder}")
    backend.load(memories(*held))
    backend.observe(session(*texts))
    return values(backend.memories())


def assert_same_adapters(one, other, tolerance=0.0):
    torch.testing.assert_close(load_file(one / ADAPTER), load_file(other / ADAPTER), rtol=0, atol=tolerance)


@pytest.mark.usefixtures("unvalidated")
def test_a_real_model_learns_and_nothing_but_its_adapter_changes(chats, tmp_path, monkeypatch, memsys):
    saved, save = [], lora.TrainableLora.save
    monkeypatch.setattr(lora.TrainableLora, "save", lambda self: (saved.append(self), save(self)))
    outcome = trained(chats, TINY_MODEL, tmp_path / "tuned", epochs=7, rate=2e-3)

    epochs = outcome.card.epochs["adapter"]
    assert epochs[-1].loss < epochs[0].loss / 4
    stored = load_file(tmp_path / "tuned" / ADAPTER)
    assert all(weight.any() for name, weight in stored.items() if "lora_B" in name)  # They start at zero.
    context = context_for(TINY_MODEL)
    original = context.model.engine.local.model.state_dict()
    for name, weight in saved[-1].model.base_model.model.state_dict().items():
        assert "lora_" in name or torch.equal(weight, original[name.replace(".base_layer", "")])
    assert all(row["after"] > row["before"] for row in outcome.card.scores if row["stage"] == "update")
    assert {row["stage"] for row in outcome.card.scores} == {"extraction", "update"}

    question = [Message("user", "I love sailing.")]
    untouched = context.model.generate(question, 12)
    moved = shutil.move(tmp_path / "tuned", tmp_path / "moved")
    assert after(context, moved, "I love sailing.", "A: Good.") == ["Loves sailing"]
    held = ["Has a cat", "Lives in Cork"]
    assert after(context, moved, "I have moved to Lima.", held=held) == ["Has a cat", "Lives in Lima"]
    assert after(context, moved, "Who invented sailing?") == []
    assert context.model.generate(question, 12) == untouched

    assert memsys("export", moved, "--out", tmp_path / "merged")[0] == 0
    shutil.rmtree(moved)
    assert not list((tmp_path / "merged").glob("adapter*"))
    assert after(context_for("no/such-model"), tmp_path / "merged", "I love sailing.") == ["Loves sailing"]


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_the_loss_is_that_of_the_answers_alone_however_they_are_padded(random_model, family, tmp_path):
    model = context_for(random_model(family)).model.engine.local.model
    examples = [lora.Example([5, 6, 7, 8, 9], [10, 2]), lora.Example([11], [12, 13, 14, 2])]
    expected = [
        model(torch.tensor([prompt + answer]), labels=torch.tensor([[-100] * len(prompt) + answer])).loss
        for prompt, answer in examples
    ]
    trainable = lora.TrainableLora(model, Pinned(name="a/b", revision="0"), examples, 2, False, tmp_path)
    assert trainable.eval()([0, 1]).item() == pytest.approx(
        (2 * expected[0] + 4 * expected[1]).item() / 6, abs=1e-4
    )


@pytest.mark.usefixtures("unscored")
def test_an_interrupted_training_ends_as_an_unbroken_one(chats, random_model, tmp_path, monkeypatch):
    model, whole, broken = random_model(), tmp_path / "whole", tmp_path / "broken"
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    steps, step = [], loop.TrainLoop._step

    def counted(self, *arguments):
        steps.append(self.folder.parent)
        if steps.count(broken) == 5 and steps[-1] == broken:
            raise KeyboardInterrupt
        return step(self, *arguments)

    monkeypatch.setattr(loop.TrainLoop, "_step", counted)
    trained(chats, model, whole, epochs=2, gradient_checkpointing=True)
    with pytest.raises(KeyboardInterrupt):
        trained(chats, model, broken, epochs=2)
    with pytest.raises(InputError, match="not finished"):
        after(context_for(), broken, "Hello")
    with pytest.raises(InputError, match="epochs was 2, now 3"):
        trained(chats, model, broken, epochs=3)
    trained(chats, model, broken, epochs=2, gradient_checkpointing=True, at_once=4)
    assert steps.count(broken) == steps.count(whole) + 1
    assert_same_adapters(whole, broken, 1e-5)
    assert not (broken / "checkpoints").exists()


@pytest.mark.usefixtures("unscored")
def test_accumulated_gradients_train_what_whole_batches_do(chats, random_model, tmp_path, monkeypatch):
    model, sizes, forward = random_model(), [], lora.TrainableLora.forward
    monkeypatch.setattr(
        lora.TrainableLora, "forward", lambda self, batch: sizes.append(len(batch)) or forward(self, batch)
    )
    [parted] = trained(chats, model, tmp_path / "parted", rate=1e-3, at_once=3).card.epochs["adapter"]
    assert max(sizes) == 3
    [whole] = trained(chats, model, tmp_path / "whole", rate=1e-3).card.epochs["adapter"]
    assert (max(sizes), parted.loss) == (4, pytest.approx(whole.loss, abs=1e-4))
    assert_same_adapters(tmp_path / "whole", tmp_path / "parted", 1e-4)


@pytest.mark.usefixtures("unscored")
def test_the_epoch_with_the_best_validation_score_is_kept(chats, random_model, tmp_path, monkeypatch):
    out, scores = tmp_path / "tuned", [0.1, 0.5, 0.2]

    def validate(*_):
        shutil.copytree(out / "model", tmp_path / str(scores[0]) / "model")
        return {"chats": scores.pop(0)}

    monkeypatch.setattr("memsys.training.scoring.validation_scores", validate)
    trained(chats, random_model(), out, epochs=3)
    assert_same_adapters(out, tmp_path / "0.5")
    assert (out / ADAPTER).read_bytes() != (tmp_path / "0.2" / ADAPTER).read_bytes()


@pytest.mark.usefixtures("unscored")
def test_training_in_four_bits_lowers_the_loss(chats, random_model, tmp_path):
    model = random_model()
    assert context_for(model, dtype="nf4").model.engine.local.model.is_loaded_in_4bit
    first, *_, last = trained(chats, model, tmp_path / "tuned", epochs=3, dtype="nf4").card.epochs["adapter"]
    assert last.loss < first.loss


@pytest.mark.usefixtures("unscored")
def test_a_training_with_enough_steps_is_not_warned_of(chats, random_model, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(loop, "_FEW_STEPS", 2)
    trained(chats, random_model(), tmp_path / "tuned")
    assert "so few steps" not in capsys.readouterr().err


def test_two_processes_train_what_one_does(chats, random_model, tmp_path, memsys):
    command = ["train", "extractor", chats, "--model", random_model()]
    command += ["--baseline", "embedding:retriever=bm25"]
    command += ["--epochs", 1, "--batch-size", 5, "--device", "cpu", "--unseen", "none", "--out"]
    status, shown, errors = memsys(*command, tmp_path / "one")
    assert (status, "before and after" in shown, "so few steps" in errors) == (0, True, True)
    assert ("Not recommended" in shown, "Use it with" in shown) == (True, False)  # Its weights are random.
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    # What `accelerate launch` starts for several GPUs. For CPUs it would need MPI.
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-port", port]
    launch += ["--master-addr", "127.0.0.1", "-m", "memsys", *command, tmp_path / "two"]
    launch += ["--micro-batch-size", 2]  # Of five examples, one process gets two parts and the other one.
    done = subprocess.run(list(map(str, launch)), capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout.count("before and after")) == (0, 1), done.stderr
    assert_same_adapters(tmp_path / "one", tmp_path / "two", 1e-4)

    card = json.loads((tmp_path / "two/card.json").read_text())
    assert (card["format"], card["settings"]["batch_size"], len(card["data"])) == (1, 5, 1)
    assert card["scores"]
    assert all(row["gain"] == pytest.approx(row["after"] - row["before"]) for row in card["scores"])
    spec = f"structured:extractor={tmp_path / 'two'},extractor.max_tokens=2"
    _, shown, _ = memsys("run", "labelled", "--data", chats, "--backend", spec, "--out", tmp_path / "run")
    assert "Not a fair score" in shown
    assert "Not a fair score" not in done.stdout + done.stderr


def test_bad_rows_are_all_named_before_anything_is_written(tmp_path, memsys):
    rows = list(labelled_chats())
    del rows[2]["memories"]
    rows[3]["memories"][0]["message"] = 2
    rows[7]["memories"][0]["replaces"] = "Lives on the moon"
    path = write_jsonl(tmp_path / "chats.jsonl", rows)
    status, _, errors = memsys("train", "extractor", path, "--out", tmp_path / "tuned")
    assert (status, (tmp_path / "tuned").exists()) == (2, False)
    assert sorted(line.split(", line ")[1][0] for line in errors.splitlines()) == ["3", "4", "8"]


def test_a_folder_with_other_files_is_left_alone(chats, random_model):
    with pytest.raises(InputError, match="holds files but no training"):
        trained(chats, random_model(), chats.parent)


def test_validation_borrows_the_model_and_gets_what_the_saved_adapter_gives(
    chats, random_model, tmp_path, monkeypatch, unscored
):
    base, loads, load, seen = random_model(), [], engine.load, []
    monkeypatch.setattr(engine, "load", lambda *given: loads.append(given) or load(*given))

    def scores(context, folder):
        model = context.language_model(base)
        asked = [Message("user", "I keep bees.")], ["Honey"]
        return [model.score(*asked, adapter=adapter).logprobs[0] for adapter in (str(folder), None)]

    def validate(spec, scored, environment):
        after(environment, tmp_path / "out/model", "I keep bees.")
        saved = shutil.copytree(tmp_path / "out/model", tmp_path / f"epoch-{len(seen)}")
        seen.append((saved, scores(environment, saved)))
        return {"chats": 0.0}

    monkeypatch.setattr("memsys.training.scoring.validation_scores", validate)
    trained(chats, base, tmp_path / "out", epochs=2)
    assert len(loads) == 1
    assert seen[0][1][0] != pytest.approx(seen[1][1][0], abs=1e-3)
    for saved, borrowed in seen:
        assert borrowed == pytest.approx(scores(context_for(base), saved), abs=1e-3)


@pytest.mark.usefixtures("unscored")
def test_with_a_picker_a_fact_outlives_a_model_that_writes_nonsense(chats, random_model, tmp_path):
    trained(chats, random_model(), tmp_path / "tuned", picker=True, top_layers=1)
    layers = {name.split("layers.")[1][0] for name in load_file(tmp_path / "tuned" / ADAPTER)}
    assert layers == {str(FAMILIES["llama"]["num_hidden_layers"] - 1)}
    spec = f"{tmp_path / 'tuned'},extractor.max_tokens=2"
    assert after(context_for(), spec, "Who invented sailing?", "I love sailing.") == ["I love sailing."]
    assert after(context_for(), f"{spec},extractor.quotes=false", "I love sailing.") == []


@pytest.mark.usefixtures("unscored")
def test_a_training_that_was_begun_in_format_1_starts_again(chats, random_model, tmp_path, capsys):
    model, out = random_model(), tmp_path / "tuned"
    trained(chats, model, out, picker=False)
    card = json.loads((out / "card.json").read_text())
    del card["settings"]["picker"]
    (out / "card.json").write_text(json.dumps(card | {"finished": False}))
    Recipe(format=1, kind="extractor").write(out / "model/memsys.json")
    (out / "checkpoints").mkdir()
    (out / "checkpoints/adapter.pt").write_text("Of another prompt.")
    assert trained(chats, model, out, picker=False).card.finished
    assert "starts again" in capsys.readouterr().err
