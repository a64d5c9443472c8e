"""`answer_gain`, choosing by gain, and which reader a run gets by default."""

import pytest
from helpers import ScriptedEngine, context_for, memories, result
from synthetic import write_locomo

import memsys
from memsys import ReaderInput
from memsys.models import defaults
from memsys.models.engine import Likelihoods
from memsys.models.runtime import Runtime
from memsys.readers.llm import ModelReader


@pytest.fixture
def locomo(tmp_path):
    data = write_locomo(tmp_path / "data")

    def run(backends=("oracle",), **settings):
        settings = {"data": data, "stage": "generation", "out": tmp_path / "run"} | settings
        return memsys.evaluate("locomo", backends, **settings)

    return run


def test_the_real_default_reader_answers_from_the_evidence_and_gains_by_it(locomo):
    run = locomo(limit=6, device="cpu")
    assert run.findings.run.manifest.readers == {defaults.CPU_SHORT_READER}
    for metric, least in (("f1", 0.2), ("answer_gain", 1)):
        oracle, none = (result(run.results, system, metric).value for system in ("oracle", "none"))
        assert oracle > none + least


@pytest.mark.parametrize(
    ("settings", "on_gpu", "reader"),
    [
        ({}, False, defaults.CPU_SHORT_READER),
        ({}, True, defaults.GPU_MODEL),
        ({"model": "named"}, False, "named"),
        ({"model": defaults.CPU_MODEL}, False, defaults.CPU_MODEL),
        ({"model": "named", "reader": "other"}, False, "other"),
        ({"reader": "llm"}, False, defaults.CPU_MODEL),
    ],
)
def test_a_named_model_or_a_gpu_keeps_its_reader(settings, on_gpu, reader, locomo, scripted_cli, monkeypatch):
    monkeypatch.setattr(Runtime, "on_gpu", on_gpu)
    locomo(limit=1, dtype="float32", **settings)
    assert [name for name, engine in scripted_cli.items() if engine.batches] == [reader]


def test_answer_gain_is_per_token_against_no_memory_and_is_no_cost_of_the_system(locomo):
    engine = ScriptedEngine("An answer.")
    engine.score = lambda requests: [
        Likelihoods((-12.0 if "(none)" in request.messages[-1].content else -2.0,), (4,), 10_000)
        for request in requests
    ]
    run = locomo(model=engine)
    assert [result(run.results, system, "answer_gain").value for system in ("oracle", "none")] == [2.5, 0]
    assert max(sample.prompt_tokens for sample in run.samples) < 10_000


def test_a_reader_without_likelihoods_has_no_answer_gain_and_a_nan_is_unscored(locomo, tmp_path):
    class Plain:
        count_tokens, answer = staticmethod(len), staticmethod(lambda given: "rowing")

    class Odd(Plain):
        likelihood = staticmethod(lambda given, answer: float("nan"))

    assert "answer_gain" not in {row.metric for row in locomo(reader=Plain, limit=1).results}
    run = locomo(reader=Odd, limit=1, out=tmp_path / "odd")
    assert (result(run.results, "none", "answer_gain").unscored, run.samples[0].failure) == (1, None)


def test_choosing_by_gain_sees_past_an_option_that_is_likely_anyway():
    engine = ScriptedEngine()
    engine.score = lambda requests: [
        Likelihoods((-1.0, -9.0) if "(none)" in request.messages[-1].content else (-1.0, -3.0), (1, 1), 1)
        for request in requests
    ]
    reader, notes, options = ModelReader(context_for(engine)), memories("I row."), ("common", "rare")
    assert reader.answer(ReaderInput("?", notes, options=options)) == "common"
    assert reader.answer(ReaderInput("?", notes, options=options, by_gain=True)) == "rare"
    assert reader.answer(ReaderInput("?", [], options=options, by_gain=True)) == "common"
