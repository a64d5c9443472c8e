import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys.models.batching import halving, length_batches, prefix_groups


@given(st.lists(st.lists(st.integers(0, 1), max_size=8), max_size=10), st.integers(0, 10))
def test_groups_cover_each_prompt_once_and_share_what_they_claim(prompts, overhead):
    groups = prefix_groups(prompts, overhead)
    assert sorted(position for _, positions in groups for position in positions) == list(range(len(prompts)))
    for length, positions in groups:
        [prefix] = {tuple(prompts[position][:length]) for position in positions}
        assert len(prefix) == length


def test_a_group_is_split_only_where_that_pays():
    prompts = [[0, user, *[5] * 100, question] for question in range(3) for user in (1, 2)]
    assert prefix_groups(prompts, overhead=50) == [(102, [0, 2, 4]), (102, [1, 3, 5])]
    assert [length for length, _ in prefix_groups(prompts, overhead=1000)] == [1]


@given(st.lists(st.integers(1, 99), max_size=20), st.integers(1, 5), st.integers(1, 300), st.integers(0, 99))
def test_batches_cover_each_prompt_once_within_their_limits(lengths, size, max_tokens, overhead):
    batches = list(length_batches(lengths, size, max_tokens, overhead))
    assert sorted(position for batch in batches for position in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) <= size
        assert len(batch) == 1 or len(batch) * max(lengths[position] for position in batch) <= max_tokens


def test_long_and_short_prompts_are_not_padded_together():
    assert list(length_batches([10, 500, 12, 490], 8, 10_000, overhead=50)) == [[1, 3], [2, 0]]


def test_other_errors_are_not_mistaken_for_a_lack_of_memory():
    def compute(items):
        raise RuntimeError("shapes do not match")

    with pytest.raises(RuntimeError):
        halving(compute, [1, 2], print)
