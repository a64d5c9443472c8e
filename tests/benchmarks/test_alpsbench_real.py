"""Against the real dev rows and figures that were computed independently."""

import csv

import pytest
from helpers import result, scripted
from memsys.benchmarks.faithful import FaithfulMatcher

from memsys.analysis.statistics import summarize
from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.evaluation.submissions import score_submission
from memsys.io.selection import Selection


@pytest.fixture
def without_entailment(monkeypatch):
    """For tests that do not read `faithful_f1`, whose entailment model would take them minutes."""
    monkeypatch.setattr(FaithfulMatcher, "agree", lambda _, pairs: [True] * len(pairs))


# The strongest and the weakest; scripts/check-published scores all seven.
@pytest.mark.usefixtures("without_entailment")
@pytest.mark.parametrize("model", ["deepseek-reasoner", "llama-4-maverick"])
def test_published_predictions_get_their_published_scores(real_data, model):
    published = real_data / "alpsbench" / "published"
    if not published.is_dir():
        pytest.skip("needs alpsbench/published in MEMSYS_DATA")
    with (published / "task1_rescored.csv").open() as file:
        [expected] = [row for row in csv.DictReader(file) if row["system"] == model]
    path = published / "task1" / f"{model}.jsonl.gz"
    results = summarize(score_submission("alpsbench/extraction", path, Selection(real_data), scripted()))
    paper, semantic = (result(results, path.name, metric) for metric in ("paper_score", "semantic_f1"))
    assert paper.n == int(expected["rows"])
    assert paper.value == pytest.approx(float(expected["paper_score"]), abs=0.3)
    assert semantic.value == pytest.approx(float(expected["semantic_f1"]), abs=0.005)


def test_the_extraction_shortcut_wins_the_papers_metric_and_not_ours(real_data, tmp_path):
    results = summarize(
        run(Plan("alpsbench/extraction", [], Selection(real_data, limit=40)), scripted(), tmp_path).samples
    )
    assert result(results, "same_three_items", "paper_score").value > 51.7  # The paper's best.
    assert result(results, "same_three_items", "semantic_f1").value < 0.01


@pytest.mark.usefixtures("without_entailment")
def test_the_update_shortcuts(real_data, tmp_path):
    plan = Plan("alpsbench/update", [], Selection(real_data, limit=60))
    results = summarize(run(plan, scripted(), tmp_path).samples)
    assert result(results, "unchanged", "paper_score").value > 81.5  # The paper's best.
    assert result(results, "unchanged", "action_accuracy").value == pytest.approx(0.35, abs=0.03)
    assert result(results, "paste_by_position", "action_accuracy").value > 0.4


def test_the_id_leak_is_real_and_a_backend_does_not_get_it(real_data, tmp_path):
    keyword = "embedding:retriever=bm25"
    plan = Plan("alpsbench/retrieval:distractors=100", [keyword], Selection(real_data))
    results = summarize(run(plan, scripted(), tmp_path).samples)
    assert result(results, "rarest_id", "recall@1").value > 0.99
    assert 0.15 < result(results, keyword, "recall@1").value < 0.45
