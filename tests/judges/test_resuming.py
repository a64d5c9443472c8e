"""Each judged benchmark, killed for real while it plays and again while it is judged."""

import multiprocessing
import os
import signal

import pytest
from helpers import ScriptedEngine, ScriptedJudge, context_for, write_alpsbench

from memsys.evaluation.plan import Plan
from memsys.evaluation.runner import run
from memsys.io.selection import Selection


def attempt(plan, out, dies_in=None):
    """Gives how many prompts the reader and the judge got. A process dies once it has logged something."""

    def die_if_logged(role, pattern):
        if role == dies_in and any(path.stat().st_size for path in out.glob(pattern)):
            os.kill(os.getpid(), signal.SIGKILL)

    def reply(prompt):
        die_if_logged("reader", "samples.jsonl")
        return f"A reply of {len(prompt)}."

    def decide(prompt, labels):
        die_if_logged("judge", "rulings/*")
        return labels[len(prompt) % len(labels)]

    reader, judge = ScriptedEngine(reply), ScriptedJudge(decide)
    run(plan, context_for(reader, judge=judge, batch_size=1), out)
    return len(reader.prompts), len(judge.prompts)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("benchmark", "split"),
    [
        ("alpsbench/utilization", None),
        ("likebench:sessions=3,turns=2", None),
        ("bespoke", "sample"),
        ("conversation", None),
    ],
)
def test_a_killed_run_resumes_to_the_same_result(tmp_path, benchmark, split):
    plan = Plan(benchmark, ["full"], Selection(write_alpsbench(tmp_path / "data"), split, limit=4))
    _, all_verdicts = attempt(plan, tmp_path / "whole")
    for role in ("reader", "judge"):
        process = multiprocessing.get_context("fork").Process(
            target=attempt, args=(plan, tmp_path / "cut", role)
        )
        process.start()
        process.join(60)
        assert process.exitcode == -signal.SIGKILL
    replies, verdicts = attempt(plan, tmp_path / "cut")
    assert replies == 0 < verdicts < all_verdicts
    assert (tmp_path / "cut/summary.json").read_text() == (tmp_path / "whole/summary.json").read_text()
