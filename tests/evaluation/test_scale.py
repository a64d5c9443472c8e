import pytest
from speeds import scale
from speeds.histories import SESSION_TURNS, TURN_WORDS

# `scripts/speed` takes all backends through a million. The two that read every sentence are slow at that.
TOKENS = {"structured": 200_000, "profile": 200_000, "embedding": 1_000_000, "full": 1_000_000}


def samples_of(backend, out):
    samples = [one for one in scale.run(backend, 1, TOKENS[backend], out).samples if one.system == backend]
    assert [(one.failure, one.failed_calls) for one in samples] == [(None, [])] * 10
    if backend in ("structured", "profile"):  # The user wrote half.
        assert samples[0].prompt_tokens > TOKENS[backend] / 2
    return samples


@pytest.mark.parametrize(("backend", "least_recalled"), [("structured", 1), ("embedding", 10)])
def test_turns_from_all_over_a_long_history_are_recalled(backend, least_recalled, tmp_path):
    assert sum(one.scores[0].value for one in samples_of(backend, tmp_path)) >= least_recalled


@pytest.mark.parametrize("backend", ["profile", "full"])
def test_what_keeps_only_the_latest_has_read_a_long_history_to_its_end(backend, tmp_path):
    for sample in samples_of(backend, tmp_path):
        latest = max(int(turn.partition("-")[2]) for memory in sample.memories for turn in memory.evidence)
        assert latest >= TOKENS[backend] // TURN_WORDS - SESSION_TURNS
