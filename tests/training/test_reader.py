"""`memsys train reader`, on a real model and on small random ones."""

import json
import math
import shutil

import pytest
import torch
import transformers
from helpers import context_for, scripted, values
from synthetic import write_locomo
from synthetic_prefeval import write_prefeval

from memsys import InputError
from memsys.evaluation.backend_system import build_system
from memsys.evaluation.overlap import overlap_warnings
from memsys.evaluation.play import Evaluator
from memsys.io.selection import Selection
from memsys.models import defaults
from memsys.models.chat import ChatFormat
from memsys.models.hub import locate
from memsys.readers.active import ActiveReader
from memsys.readers.llm import ModelReader
from memsys.records import Message, ReaderInput
from memsys.training.reader import loss
from memsys.training.reader.examples import pairs, questions
from memsys.training.reader.trainer import ABSTENTION, ReaderTrainer
from memsys.training.sources import Source, read_sources, read_unseen

TUNING, HELD_OUT = (f"prefeval:topics={name},forms=explicit" for name in ("tuning", "held_out"))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    write_prefeval(root / "prefeval", filler=True)
    write_locomo(root / "locomo")
    return root


@pytest.fixture(scope="module")
def random_t5(tmp_path_factory):
    made = tmp_path_factory.mktemp("t5")
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
    torch.manual_seed(0)
    config = transformers.T5Config(decoder_start_token_id=0, **sizes)
    transformers.T5ForConditionalGeneration(config).save_pretrained(made)
    transformers.AutoTokenizer.from_pretrained(locate(defaults.CPU_SHORT_READER).folder).save_pretrained(made)
    return str(made)


def whole(spec, data, limit=None):
    """A source whose users all train."""
    selection = Selection(data, limit=limit)
    benchmark = context_for().build("benchmark", spec, selection)
    return Source(
        spec, spec, spec, selection, benchmark, {one.user: "training" for one in benchmark.episodes}
    )


def test_a_topic_stays_in_one_part_and_those_related_to_unseen_ones_are_left_out(data):
    reading = Selection(data), context_for(), questions, ["generation"]
    unseen = read_unseen([HELD_OUT], Selection(data), context_for(), ["generation"])
    [source] = read_sources(["prefeval"], *reading, unseen)
    placed = {(user.partition("/")[0], part) for user, part in source.parts.items()}
    assert len(placed) == 20
    assert {topic for topic, part in placed if part == "left out"} == {
        *("education_resources", "shop_motors", "shop_technology", "travel_transportation"),
        "education_learning_styles",
    }
    with pytest.raises(InputError, match="12 users overlap with --unseen"):
        read_sources([HELD_OUT], *reading, unseen)


def test_only_one_of_a_pair_has_the_gold_and_their_sizes_do_not_tell_which(data):
    asked = list(questions(whole(TUNING, data).benchmark.episodes))
    made = list(pairs(asked, False, ModelReader(scripted()), 512, 0))
    for question, (informed, uninformed, replies) in zip(asked, made, strict=True):
        [gold] = question.gold
        assert (gold in informed.memories, gold.value in values(uninformed.memories)) == (True, False)
        assert len(uninformed.memories) in (0, len(informed.memories))
        assert question.probe.expected.startswith(f"{replies[0]}. ")
        assert sorted(replies) == list("ABCD")
    assert {len(pair.uninformed.memories) for pair in made} == {0, 1, 2, 3}
    places = {pair.informed.memories.index(one.gold[0]) for one, pair in zip(asked, made, strict=True)}
    assert places == {0, 1, 2}


@pytest.mark.parametrize(("spec", "family"), [(TUNING, "t5"), ("lifecycle", "llama"), ("locomo", "t5")])
def test_it_trains_on_the_prompts_of_a_run(spec, family, data, random_model, random_t5, monkeypatch):
    monkeypatch.setattr("memsys.training.reader.examples._DISTRACTORS", [0])
    base, source = random_t5 if family == "t5" else random_model(), whole(spec, data, limit=2)
    monkeypatch.setattr("random.Random.sample", lambda _, items, count: items[:count])  # Gold in its order.
    environment = context_for(base)
    examples = ReaderTrainer(environment, base, [source]).examples
    prompts, prompt = [], ChatFormat.prompt
    monkeypatch.setattr(ChatFormat, "prompt", lambda *given: prompts.append(prompt(*given)) or prompts[-1])
    oracle, reader = build_system(environment, "oracle"), ActiveReader(environment)
    for episode in source.benchmark.episodes:
        Evaluator(spec, source.benchmark, "oracle", oracle, reader, 512, 0).play(episode)
    assert all(example.informed.prompt in prompts for example in examples)
    if spec == "locomo":
        chat, [first, *_] = environment.model.engine.local.chat, questions(source.benchmark.episodes)
        assert examples[0].informed.replies == [chat.reply(first.probe.gold_answer)]
        assert examples[0].uninformed.replies == [chat.reply(ABSTENTION)]


@pytest.mark.parametrize("family", ["t5", "llama"])
def test_the_log_probabilities_are_those_of_inference(family, random_model, random_t5):
    model = context_for(random_t5 if family == "t5" else random_model()).model
    engine = model.engine.local
    asked = [
        ([Message("user", "Hi")], ["A", "B", "No, not at all."]),
        ([Message("user", "Why " * 9)], ["So so"]),
    ]
    expected = [logprob for one in asked for logprob in model.score(*one).logprobs]
    texts = [loss.Scored(engine.chat.prompt(m), list(map(engine.chat.tokens, r))) for m, r in asked]
    found = [reply.sum().item() for replies in loss.logprobs(engine.model, texts) for reply in replies]
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_shortcut_gains_nothing_and_nor_does_avoiding_the_right_option_without_memory():
    def cost(informed, uninformed):
        """From the right option's probability."""
        odds = ([torch.tensor([p]).log() for p in (x, *[(1 - x) / 3] * 3)] for x in (informed, uninformed))
        return loss.loss(loss.Example(None, None, are_options=True, per_token=True), *odds).item()

    assert cost(0.25, 0.25) == pytest.approx(2 * math.log(4))
    assert cost(0.65, 0.65) > cost(0.25, 0.25) > cost(0.65, 0.25)
    assert cost(0.65, 0.1) > cost(0.65, 0.25)


def test_a_real_model_is_tuned_and_its_moved_folder_is_a_reader(data, tmp_path, memsys):
    out, base = tmp_path / "tuned", "google/flan-t5-small"
    unseen = "prefeval:topics=shop_motors,forms=explicit"
    command = ["train", "reader", "prefeval:topics=travel,forms=explicit", "--unseen", unseen, "--data", data]
    command += ["--model", base, "--control", "shuffled:backend.retriever=bm25", "--budget", 40]
    status, shown, errors = memsys(*command, "--epochs", 2, "--batch-size", 3, "--out", out)
    assert (status, "Not a fair score" in shown + errors) == (0, False), errors
    assert ("Not recommended" in shown, "Use it with" in shown) == (True, False)  # Three users cannot tell.
    card = json.loads((out / "card.json").read_text())
    assert list(card["licences"].values()) == ["CC BY-NC 4.0"]
    first, last = card["epochs"]["adapter"]
    assert last["loss"] < first["loss"]
    rows = [row for row in card["scores"] if (row["source"], row["metric"]) == (unseen, "accuracy")]
    assert [row["baseline"] for row in rows] == [base, "shuffled:backend.retriever=bm25"]
    assert all(row["gain"] == pytest.approx(row["after"] - row["before"]) for row in rows)

    moved, environment = shutil.move(out, tmp_path / "moved"), context_for()
    given = ReaderInput("Where to?", instruction="Answer with one letter.")
    untuned = environment.build_role("reader", base)[0]
    before = untuned.likelihood(given, "B")
    assert abs(environment.build_role("reader", str(moved))[0].likelihood(given, "B") - before) > 0.01
    assert untuned.likelihood(given, "B") == pytest.approx(before, abs=1e-4)

    # Another form of a topic that it has seen: no conversation is the same.
    run = ["run", "prefeval:topics=travel,forms=choice", "--data", data, "--backend", "oracle", "--limit", 4]
    _, shown, _ = memsys(*run, "--stage", "generation", "--reader", moved, "--out", tmp_path / "run")
    assert "topics of 3 of the 4 users" in shown
    others = whole("prefeval:topics=shop", data).benchmark.episodes  # They have the same filler.
    assert not list(overlap_warnings([str(moved / "model")], "prefeval", others))
    with pytest.raises(InputError, match="holds a trained reader"):
        environment.build("backend", f"structured:extractor={moved}")


def test_a_decoder_learns_to_choose_among_options(random_model, tmp_path, memsys):
    command = ["train", "reader", "lifecycle", "--limit", 3, "--model", random_model(), "--control", "none"]
    status, _, errors = memsys(*command, "--epochs", 2, "--micro-batch-size", 2, "--out", tmp_path / "tuned")
    assert status == 0, errors
    card = json.loads((tmp_path / "tuned/card.json").read_text())
    first, last = card["epochs"]["adapter"]
    assert (last["loss"] < first["loss"], card["scores"][-1]["baseline"]) == (True, "none")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["prefeval:protocol=reply"], "has no gold of the kind"),
        ([TUNING, "--budget", 2], "fits in --budget 2"),
        ([TUNING, "--control", "oracle"], "is not a control"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(arguments, said, data, random_t5, tmp_path, memsys):
    out = tmp_path / "tuned"
    status, _, errors = memsys(
        "train", "reader", *arguments, "--data", data, "--model", random_t5, "--out", out
    )
    assert (status, said in errors, out.exists()) == (2, True, False), errors
