from dataclasses import replace

from memsys import Sample, Score
from memsys.analysis.costs import WorkCost, work_costs
from memsys.analysis.findings import analyse
from memsys.logs.folder import RunLog
from memsys.logs.manifest import BenchmarkInfo, Manifest, SystemInfo
from memsys.runtime.usage import Call, Size

SAMPLE = Sample("b", "mine", "q", "u", "retrieval", [Score("recall", 1.0)], 0, 0, 3.0, None)


def test_calls_are_pooled_and_each_user_counts_once_with_the_last_size():
    played = [
        replace(SAMPLE, episode="a", writes=[Call(0.1, 1, 10)], held=Size(1, 10)),
        replace(SAMPLE, episode="a", writes=[Call(0.2, 2, 20)], held=Size(4, 40)),
        replace(SAMPLE, episode="b", recalls=[Call(0.5)], held=Size(0, 0)),
        replace(SAMPLE, system="none"),
    ]
    assert work_costs(played) == [
        WorkCost("b", "mine", "writing", 2, 3, 30, 0.15, 0.195, 2, 20),
        WorkCost("b", "mine", "recalling", 1, 0, 0, 0.5, 0.5, 2, 20),
    ]


def test_a_backend_from_a_log_without_calls_is_not_charted_as_taking_no_time():
    roles = {"mine": "backend", "older": "backend", "none": "control"}
    info = BenchmarkInfo(systems={name: SystemInfo(spec=name, role=role) for name, role in roles.items()})
    manifest = Manifest(settings={}, versions={}, code={}, data={}, benchmarks={"b": info})
    played = [replace(SAMPLE, system=name, recalls=[Call(0.5)] * (name == "mine")) for name in roles]
    [board] = analyse(RunLog(manifest, played)).leaderboards
    assert {name: cost.seconds for name, cost in board.costs.items()} == {"mine": 0.5, "older": 3, "none": 0}
