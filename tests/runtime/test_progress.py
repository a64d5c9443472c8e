from functools import partial

from helpers import MINILM, ScriptedEngine, context_for, scripted

from memsys import Message
from memsys.runtime.progress import progress, seconds_left
from memsys.runtime.scheduler import gather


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
    context = scripted("Hello.")
    context.model.generate([Message("user", "Before the bar.")], 8)
    with progress(5):
        context.model.generate([Message("user", "Hi.")], 8)
        context.embedder(MINILM).passages(["Counted once by the bar.", "Counted by the bar as well."])
    assert "0/5 samples [00:00 so far" in (bar := capsys.readouterr().err) and ", 3 model inputs]" in bar


def test_a_long_batch_is_counted_while_it_runs(monkeypatch):
    counted, seen = [], []
    monkeypatch.setattr("memsys.models.language.count_model_inputs", counted.append)
    engine = ScriptedEngine(lambda prompt: seen.append(sum(counted)) or "Hello.")
    model = context_for(engine, batch_size=1).model
    gather([partial(model.generate, [Message("user", text)], 8) for text in "abcde"])
    assert seen == [0, 0, 2, 2, 4] and sum(counted) == 5
