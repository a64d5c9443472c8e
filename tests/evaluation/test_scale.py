import pytest
from speeds import scale


@pytest.mark.parametrize(
    ("backend", "least_recalled"), [("structured", 1), ("embedding", 10), ("profile", 0), ("full", 0)]
)
def test_a_history_of_a_million_tokens_is_read_whole(backend, least_recalled, tmp_path):
    samples = [one for one in scale.run(backend, 1, 1_000_000, tmp_path).samples if one.system == backend]
    assert [(one.failure, one.failed_calls, bool(one.memories)) for one in samples] == [(None, [], True)] * 10
    assert sum(one.scores[0].value for one in samples) >= least_recalled
    if backend in ("structured", "profile"):  # The user wrote half.
        assert samples[0].prompt_tokens > 500_000
