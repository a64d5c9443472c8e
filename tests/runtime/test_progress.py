from memsys.runtime.progress import progress, seconds_left
from memsys.runtime.scheduler import Service, gather


def test_the_time_left_follows_the_recent_pace():
    slow_start, one_a_second = [40.0], [51.0 + second for second in range(50)]
    assert seconds_left(slow_start + one_a_second, now=100, total=81) == 30
    assert seconds_left([], now=100, total=3) is None


def test_items_at_the_start_or_a_few_after_a_long_wait_give_no_estimate():
    assert seconds_left([690.0] * 13, now=700, total=400) is None
    assert seconds_left([100.0, 690.0], now=700, total=4_000) is not None
    assert seconds_left([1.0] * 13, now=700, total=400) is None
    assert seconds_left([1.0] * 948, now=120, total=2_945) is None


def test_the_models_work_shows_before_any_item_is_finished(capsys):
    model, other = Service(list), Service(list, runs_a_model=False)
    model(["before"])
    with progress(5):
        gather([lambda: model("ab"), lambda: model("c"), lambda: other("de")])
    assert "0/5 samples [00:00 so far, 3 model inputs]" in capsys.readouterr().err
