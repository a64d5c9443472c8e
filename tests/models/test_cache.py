import subprocess
import sys
from functools import partial

import pytest
from helpers import MINILM, ScriptedEngine, scripted

from memsys import Context, Failure, Message
from memsys.models.cache import Cache
from memsys.runtime import usage
from memsys.runtime.scheduler import gather

WRITER = """
import sys
from memsys.models.cache import Cache
cache = Cache.open()
for i in range(60):
    cache.put({f"{sys.argv[1]}{i}".encode(): b"value"})
sys.exit(cache.path is None)
"""


def test_the_least_recently_used_entries_make_room(tmp_path):
    cache = Cache(tmp_path / "calls", max_bytes=200_000)
    for number in range(60):
        cache.put({bytes([number]): b"x" * 10_000})
        cache.get([b"\0"])
    assert cache.size() <= 200_000
    assert set(cache.get([b"\0", b"\1", bytes([59])])) == {b"\0", bytes([59])}


def test_two_processes_share_a_new_cache():
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert len(Cache.open().get([f"{name}{i}".encode() for name in "ab" for i in range(60)])) == 120


def test_a_damaged_cache_is_reported_and_can_be_cleared(caplog, memsys):
    cache = Cache.open()
    cache.path.write_bytes(b"not a database" * 100)
    assert cache.get([b"key"]) == {}
    assert "memsys cache --clear" in caplog.text
    assert memsys("cache", "--clear")[0] == 0
    Cache.open().put({b"key": b"value"})
    assert Cache.open().get([b"key"]) == {b"key": b"value"}


def test_cached_calls_still_count_as_tokens_and_failures_are_tried_again():
    engine = ScriptedEngine(Failure("out_of_memory", "No room."), "two words")
    outcomes = []
    for _ in range(3):
        with usage.metering(usage.Usage()) as spent:
            try:
                Context(engine).model.generate([Message("user", "a b c")], 5)
            except Failure as failure:
                usage.report(failure)
        outcomes.append((spent.prompt_tokens, spent.completion_tokens, len(spent.failed_calls)))
    assert outcomes == [(0, 0, 1), (3, 2, 0), (3, 2, 0)]
    assert len(engine.batches) == 2


def test_an_interruption_keeps_the_batches_that_were_done():
    def interrupt(prompt):
        raise KeyboardInterrupt

    def ask_all(engine):
        model = Context(engine, batch_size=1).model
        gather([partial(model.generate, [Message("user", text)], 5) for text in "abcde"])

    with pytest.raises(KeyboardInterrupt):
        ask_all(ScriptedEngine("one", "two", interrupt))
    ask_all(engine := ScriptedEngine("more"))
    assert engine.prompts == ["c", "d", "e"]


@pytest.mark.parametrize("bad", [None, "\ud800"], ids=["none", "surrogate"])
def test_a_request_that_is_not_text_fails_only_its_own_job(bad):
    context = scripted("fine")

    def attempt(call, text):
        try:
            return len(call(text))
        except (TypeError, ValueError):
            return "failed"

    calls = [
        lambda text: context.model.generate([Message("user", text)], 5),
        lambda text: context.embedder(MINILM).queries([text]),
    ]
    assert gather([partial(attempt, call, text) for call in calls for text in ("Hi", bad)]) == [
        4,
        "failed",
        1,
        "failed",
    ]
