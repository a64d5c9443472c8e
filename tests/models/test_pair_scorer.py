import json

from memsys import Context


def test_no_texts_get_no_scores(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"0": "entailment"}}))
    scorer = Context(cache=False).pair_scorer(str(tmp_path))
    assert scorer.relevance("tea", []).shape == scorer.probabilities([], "entailment").shape == (0,)
