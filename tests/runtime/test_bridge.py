"""Backends that are async, use threads or block, with real event loops, threads and sockets."""

import asyncio
import itertools
import signal
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import httpx
import pytest
from helpers import ScriptedEngine, result, session, values

import memsys
from memsys import LanguageModel, Memory, Message, Outage, Store, gather
from memsys.models.engine import GenerateRequest
from memsys.runtime import outages, registry

COLOURS = f"{Path(__file__).parents[2]}/examples/colours.py:Colours"
USERS = 4


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(outages, "PAUSES", (0.01, 0.01, 0.01))


@pytest.fixture
def engine():
    return ScriptedEngine(lambda prompt: prompt)


@pytest.fixture
def played(engine, tmp_path):
    """The samples of one backend."""

    def play(backend, **options):
        run = memsys.evaluate(COLOURS, {"mine": backend}, model=engine, out=tmp_path / "run", **options)
        return [sample for sample in run.samples if sample.system == "mine"]

    return play


def right(samples):
    return [(sample.failure, sample.scores[0].value) for sample in samples] == [(None, 1)] * USERS


class Plain:
    """Has the model repeat each turn three times, and keeps one."""

    def __init__(self, context):
        self.context, self.held = context, []

    def ask(self, text):
        return self.context.model.generate([Message("user", text)], 20)

    def jobs(self, turns):
        return [partial(self.ask, turns[0].text + " " * number) for number in range(3)]

    def keep(self, replies):
        self.held.append(Memory("m", replies[0]))

    def observe(self, turns):
        self.keep([job() for job in self.jobs(turns)])

    def memories(self):
        return self.held

    def recall(self, query, budget):
        return self.held


class Gathering(Plain):
    def observe(self, turns):
        self.keep(gather(self.jobs(turns)))


class Pooled(Plain):
    def observe(self, turns):
        with ThreadPoolExecutor(3) as pool:
            self.keep(list(pool.map(lambda job: job(), self.jobs(turns))))


class Async(Plain):
    async def observe(self, turns):
        self.loop = asyncio.get_running_loop()
        self.keep(await asyncio.gather(*map(asyncio.to_thread, self.jobs(turns))))

    async def recall(self, query, budget):
        assert asyncio.get_running_loop() is self.loop
        return self.held


class OwnLoop(Plain):
    def observe(self, turns):
        async def work():
            await asyncio.sleep(0)
            return [job() for job in self.jobs(turns)]

        self.keep(asyncio.run(work()))


class Later(Plain):
    def observe(self, turns):
        self.writer = threading.Timer(0.05, Plain.observe, [self, turns])
        self.writer.start()

    def wait_until_searchable(self):
        self.writer.join()


class SharedModel(Pooled):
    """All users have the model of the first instance, which has been closed by then."""

    def ask(self, text):
        return self.model.generate([Message("user", text)], 20)

    def __init__(self, context):
        super().__init__(context)
        self.model = context.shared(model_of)


def model_of(context):
    return context.model


@pytest.mark.parametrize("backend", [Plain, Gathering, Pooled, Async, OwnLoop, Later, SharedModel])
def test_model_calls_are_batched_counted_and_cached_however_they_are_made(backend, played, engine, tmp_path):
    samples = played(backend)
    assert right(samples)
    calls = [call for sample in samples for call in (*sample.writes, *sample.recalls)]
    asked = [[r for r in batch if isinstance(r, GenerateRequest)] for batch in engine.batches]
    words = sum(len(request.messages[0].content.split()) for batch in asked for request in batch)
    assert (sum(call.model_calls for call in calls), sum(call.tokens for call in calls)) == (12, 2 * words)
    assert backend is SharedModel or {sample.writes[0].model_calls for sample in samples} == {3}
    assert max(map(len, asked)) > 1

    engine.batches.clear()
    memsys.evaluate(COLOURS, [backend], model=engine, out=tmp_path / "again")
    assert engine.batches == []


def test_a_backend_in_its_thread_still_has_a_language_model_and_can_gather(played, engine):
    class Checking(Gathering):
        users_at_once = 1

        def ask(self, text):
            assert isinstance(self.context.model, LanguageModel)
            return super().ask(text)

    assert right(played(Checking))
    assert max(len(batch) for batch in engine.batches if isinstance(batch[0], GenerateRequest)) >= 3


def test_a_store_takes_an_async_backend(engine, tmp_path):
    with Store(tmp_path / "store.db", f"{__file__}:Async", model=engine) as store:
        store.observe("ada", session("I keep bees."))
        assert values(store.recall("ada", "Pets?")) == ["I keep bees."]


def test_costs_are_given_apart_for_writing_and_recalling_and_leave_out_the_reader(played, tmp_path):
    samples = played(Plain)
    writing, recalling = memsys.load_run(tmp_path / "run").costs
    assert [(one.work, one.calls, one.model_calls) for one in (writing, recalling)] == [
        ("writing", 4, 12),
        ("recalling", 4, 0),
    ]
    assert (
        0
        == recalling.tokens
        < writing.tokens
        < sum(one.prompt_tokens + one.completion_tokens for one in samples)
    )
    assert (writing.items_held, writing.bytes_held) == (1, len("My favourite colour is .") + 4.5)
    assert 0 < writing.median_seconds <= writing.p95_seconds
    assert all(
        "what the backends cost" in (tmp_path / "run" / name).read_text()
        for name in ("report.md", "report.html")
    )


@pytest.mark.parametrize("limit", [None, 2])
def test_users_who_block_run_side_by_side_up_to_the_limit(played, limit):
    together, open_now, most = threading.Barrier(limit or USERS, timeout=20), set(), []

    class Blocking(Plain):
        users_at_once = limit

        def observe(self, turns):
            open_now.add(self.context.user)
            most.append(len(open_now))
            together.wait()
            self.keep([turns[0].text])

        def close(self):
            open_now.discard(self.context.user)

    assert right(played(Blocking))
    assert max(most) == (limit or USERS)


def test_no_two_instances_have_one_name_and_none_tells_the_user(played, engine, tmp_path):
    names = []

    class Named(Plain):
        def observe(self, turns):
            names.append(self.context.user)
            super().observe(turns)

    samples = played(Named)
    memsys.evaluate(COLOURS, [Named], model=engine, out=tmp_path / "again")
    assert len(set(names)) == len(names) == 2 * USERS
    assert not any(sample.user in name for sample in samples for name in names)


def test_users_may_share_what_is_tied_to_the_main_thread(played):
    with closing(sqlite3.connect(":memory:")) as database:

        class Shared(Plain):
            def observe(self, turns):
                super().observe(turns)
                database.execute("SELECT 1")

        assert right(played(Shared))


def new_database(context):
    return sqlite3.connect(":memory:")


def test_so_may_they_through_the_context_and_with_a_limit(played):
    class Shared(Plain):
        users_at_once = 2

        def __init__(self, context):
            super().__init__(context)
            self.database = context.shared(new_database)

        def observe(self, turns):
            self.database.execute("SELECT 1")
            super().observe(turns)

    assert right(played(Shared))


def test_what_a_slow_thread_shares_after_the_move_to_the_main_thread_is_made_again(played):
    numbers, has_moved = itertools.count(), threading.Event()

    class Shared(Plain):
        users_at_once = 3

        def __init__(self, context):
            super().__init__(context)
            if next(numbers) == 2:
                has_moved.wait(5)
            self.database = context.shared(new_database)

        def observe(self, turns):
            self.database.execute("SELECT 1")
            super().observe(turns)

        def close(self):
            if not self.held:
                has_moved.set()

    assert right(played(Shared))


def test_users_may_share_an_event_loop(played):
    with closing(asyncio.new_event_loop()) as loop:

        class Shared(Plain):
            def observe(self, turns):
                loop.run_until_complete(asyncio.sleep(0.05))
                super().observe(turns)

        assert right(played(Shared))


def test_what_a_backend_spends_when_it_is_listed_counts_as_writing(played):
    class Lazy(Plain):
        def memories(self):
            self.ask("Tidy up.")
            return self.held

    assert {sample.writes[0].model_calls for sample in played(Lazy)} == {4}


def test_an_outage_closes_every_user_even_if_closing_needs_the_model(played):
    opened = set()

    class Down(Plain):
        def observe(self, turns):
            opened.add(self)
            go_down()

        def close(self):
            opened.discard(self)
            self.ask("Sum up.")

    with pytest.raises(Outage):
        played(Down)
    assert (opened, signal.getitimer(signal.ITIMER_REAL)) == (set(), (0, 0))


def test_a_retried_sample_is_judged_again(engine, tmp_path):
    broken = tmp_path / "broken"

    class Judged(registry.find("benchmark", COLOURS).factory):
        judging = "always"

        def judge(self, judge, probe, sample, played):
            return memsys.Judgement([memsys.Score("liked", 1.0)])

    class Fragile(Plain):
        def recall(self, query, budget):
            assert not (broken.exists() and "red" in self.held[0].value)
            return self.held

    def liked():
        run = memsys.evaluate(
            Judged, {"mine": Fragile}, model=engine, out=tmp_path / "run", retry_failed=True
        )
        return result(run.results, "mine", "liked").value

    broken.touch()
    assert liked() == 0.75
    broken.unlink()
    assert liked() == 1


def test_a_coroutine_that_hangs_costs_only_its_own_sample(played):
    class Hanging(Async):
        async def recall(self, query, budget):
            if "red" in self.held[0].value:
                await asyncio.Event().wait()
            return self.held

    causes = [(sample.failure or "").partition(":")[0] for sample in played(Hanging, timeout=0.5)]
    assert sorted(causes) == ["", "", "", "timeout"]


def test_latency_is_the_backends_own_without_the_wait_for_others(played):
    class Uneven(Plain):
        def observe(self, turns):
            time.sleep(0.6 * ("red" in turns[0].text))
            super().observe(turns)

    *quick, slow = sorted(sample.writes[0].seconds for sample in played(Uneven))
    assert slow >= 0.6 > max(quick)


def test_a_backend_may_answer_for_itself(played, engine, tmp_path):
    class Agent(Plain):
        async def answer_query(self, given):
            [said] = given.memories
            return (
                "Purple" if "red" in said.value else next(one for one in given.options if one in said.value)
            )

    samples = played(Agent)
    assert sorted((one.failure or "")[:10] for one in samples) == ["", "", "", "bad_output"]
    assert sum(sample.scores[0].value for sample in samples) == USERS - 1
    for report in ("report.md", "report.html"):
        assert "answers for itself" in (tmp_path / "run" / report).read_text()


def refuse():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    httpx.get(f"http://127.0.0.1:{port}", trust_env=False, verify=False)


def go_down():
    raise Outage("The database is restarting.")


@pytest.mark.parametrize("fail", [refuse, go_down])
def test_a_short_outage_costs_nothing(played, fail):
    class Flaky(Plain):
        failures = 2

        def observe(self, turns):
            given = [turns.pop()]
            if self.failures:
                self.failures -= 1
                fail()
            super().observe(given)

    samples = played(Flaky)
    assert right(samples)
    assert samples[0].counts == {"retried_after_outage": 2}


SERVICE = """
from pathlib import Path
from memsys import Memory, Outage

STATE = Path(__file__).with_name("state")

class Mine:
    def __init__(self, context):
        self.held = []
    def observe(self, turns):
        self.held = [Memory("m", turns[0].text)]
    def memories(self):
        return self.held
    def recall(self, query, budget):
        how, _, where = STATE.read_text().partition(" ")
        if how != "up" and where in self.held[0].value:
            raise Outage("No route.") if how == "down" else ValueError("Broken.")
        return self.held
"""


@pytest.fixture
def command(memsys_command, scripted_cli, tmp_path):
    (tmp_path / "mine.py").write_text(SERVICE)

    def run(state, *flags):
        (tmp_path / "state").write_text(state)
        spec, out = f"{tmp_path}/mine.py:Mine", tmp_path / "run"
        status, _, errors = memsys_command("run", COLOURS, "--backend", spec, "--out", out, *flags)
        samples = memsys.load_run(out).samples if (out / "summary.json").exists() else []
        return status, errors, [sample for sample in samples if sample.system == spec]

    return run


def test_a_long_outage_stops_the_run_and_the_same_command_resumes_it(command):
    status, errors, _ = command("down red")
    assert (status, "down after 4 tries: No route" in errors, "resumes the run" in errors) == (1, True, True)
    status, _, samples = command("up")
    assert (status, right(samples)) == (0, True)


def test_failed_samples_stay_until_they_are_retried(command):
    status, _, first = command("broken red")
    assert (status, sum(bool(sample.failure) for sample in first)) == (0, 1)
    _, errors, second = command("up")
    assert (second, "Nothing was run" in errors, "--retry-failed" in errors) == (first, True, True)
    status, _, third = command("up", "--retry-failed")
    assert (status, right(third), sum(one == other for one, other in zip(first, third, strict=True))) == (
        0,
        True,
        3,
    )


def test_a_system_that_failed_on_every_sample_gives_status_1_each_time(command):
    for _ in range(2):
        status, errors, samples = command("broken")
        assert (status, "failed on every sample" in errors, len(samples)) == (1, True, USERS)


def test_the_check_finds_users_who_mix_only_when_they_run_at_once(memsys_command, tmp_path):
    racy = """
import asyncio
class Racy(Mine):
    async def observe(self, turns):
        Racy.current = turns
        await asyncio.sleep(0.1)
        self.held = [Memory(turn.id, turn.text) for turn in Racy.current]
"""
    (tmp_path / "mine.py").write_text(SERVICE + racy)
    (tmp_path / "state").write_text("up")
    status, shown, _ = memsys_command("check-plugin", f"{tmp_path}/mine.py:Racy")
    assert (status, shown.count("other users' memories")) == (1, 1)
