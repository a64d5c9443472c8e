from memsys.runtime.progress import seconds_left


def test_the_time_left_follows_the_recent_pace():
    slow_start, one_a_second = [40.0], [51.0 + second for second in range(50)]
    assert seconds_left(slow_start + one_a_second, now=100, total=81) == 30
    assert seconds_left(slow_start, now=100, total=3) == 200
    assert seconds_left([], now=100, total=3) is None
