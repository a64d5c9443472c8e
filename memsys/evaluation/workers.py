"""Spreads a run's users over Ray actors. Only the process that started the run writes to its folder."""

import logging
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

from memsys.environment import Environment
from memsys.errors import InputError, ServerDown
from memsys.evaluation.plan import Plan
from memsys.evaluation.play import Task, play_here
from memsys.evaluation.preparation import prepare
from memsys.logs.manifest import Manifest
from memsys.logs.samples import Sample

_RETRIES = 2
_START_SECONDS = 300
_LOOK_SECONDS = 10
_OBJECT_STORE_BYTES = 200 * 2**20  # Only samples pass through it.


class _Worker:
    """It reads the data itself. Its errors are returned, since Ray would wrap them in types of its own."""

    def __init__(self, plan: Plan, arguments: dict[str, Any], folder: Path, expected: Manifest) -> None:
        with suppress(OSError):
            os.chdir(folder)
        self._plan, self._environment, self._expected = plan, Environment(**arguments), expected
        self._tasks: Sequence[Task] = ()

    def play(self, numbers: Sequence[int]) -> tuple[list[list[Sample]], dict[str, str]] | InputError:
        try:
            if not self._tasks:
                prepared = prepare(self._plan, self._environment, with_judge=False)
                manifest, self._tasks = prepared.manifest, prepared.tasks
                manifest.models = self._expected.models
                if differences := "; ".join(self._expected.differences(manifest)):
                    raise InputError(f"A worker would make a different run: {differences}.")
            played = list(play_here([self._tasks[n] for n in numbers], self._environment))
        except InputError as error:
            return error
        return played, {name: files.revision for name, files in self._environment.runtime.models.items()}


def play_on_workers(
    plan: Plan,
    environment: Environment,
    manifest: Manifest,
    numbers: Sequence[int],
    advance: Callable[[], None],
) -> Iterator[list[Sample]]:
    """`numbers` are places among the plan's tasks. Ray restarts a worker that dies, and repeats its share."""
    if ":" in environment.runtime.device:
        raise InputError(
            "Ray gives each worker its GPU. Use --device cuda, and CUDA_VISIBLE_DEVICES to choose."
        )
    ray = _started(environment)
    count, needs = _places(ray, environment)
    size = min(
        environment.runtime.jobs_in_flight, math.ceil(len(numbers) / count)
    )  # Full batches matter most.
    shares = [numbers[start : start + size] for start in range(0, len(numbers), size)]
    kind = ray.remote(max_restarts=-1, max_task_retries=_RETRIES, scheduling_strategy="SPREAD", **needs)(
        _Worker
    )
    workers = [kind.remote(plan, environment.for_workers(), Path.cwd(), manifest) for _ in shares[:count]]
    try:
        starts = [worker.__ray_ready__.remote() for worker in workers]
        if late := ray.wait(starts, num_returns=len(starts), timeout=_START_SECONDS)[1]:
            raise InputError(f"Ray has found no room for {len(late)} workers. Is it busy? Lower --workers.")
        busy = {worker.play.remote(shares.pop(0)): worker for worker in workers}
        while busy:
            done = _first_done(ray, list(busy), environment, len(workers))
            worker = busy.pop(done)
            if isinstance(result := _result(ray, done), InputError):
                raise result
            if shares:
                busy[worker.play.remote(shares.pop(0))] = worker
            played, revisions = result
            for name, revision in revisions.items():
                if environment.runtime.files(name).revision != revision:
                    raise InputError(f"A worker has another revision of {name}. Name it as ID@REVISION.")
            for samples in played:
                yield samples
                for _ in samples:
                    advance()
    finally:
        for worker in workers:
            ray.kill(worker)


def _first_done(ray: Any, calls: Sequence[object], environment: Environment, workers: int) -> object:
    """A worker whose node has gone would wait for ever to be restarted."""
    while not (done := ray.wait(calls, timeout=_LOOK_SECONDS)[0]):
        if ray.cluster_resources().get("GPU" if environment.runtime.on_gpu else "CPU", 0) < workers:
            raise ServerDown("A node has left the cluster, and its worker has no other place.")
    return done[0]


def _result(ray: Any, done: object) -> Any:
    try:
        return ray.get(done)
    except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
        cause = str(error).strip().splitlines()[0]
        return InputError(f"Workers keep dying on the same users: {cause} Try fewer --workers, or none.")


def _places(ray: Any, environment: Environment) -> tuple[int, dict[str, int]]:
    """How many workers, and what each reserves. One that cannot be placed would wait for ever."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    kind = "GPU" if environment.runtime.on_gpu else "CPU"
    units = [int(node[kind]) for node in nodes if node.get(kind)]
    count = environment.workers or (sum(units) if kind == "GPU" else len(units))
    if not 0 < count <= sum(units):
        raise InputError(f"Each worker needs a {kind}, and Ray has {sum(units)}. Lower --workers.")
    if kind == "GPU":
        cores = min(int(node.get("CPU", 0) // node[kind]) for node in nodes if node.get(kind))
        return count, {"num_gpus": 1, "num_cpus": cores}
    return count, {"num_cpus": max(1, min(units) // math.ceil(count / len(units)))}


def _started(environment: Environment) -> Any:
    if not find_spec("ray"):
        raise InputError("Workers need Ray. Install it with: pip install 'memsys[ray]'")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if not environment.cluster:  # Despite its name, it binds Ray to loopback on every system.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    was_imported = "ray" in sys.modules
    import ray
    from ray._private import node, ray_constants, utils

    if ray.is_initialized():
        return ray
    quiet = {"log_to_driver": False, "logging_level": logging.ERROR}
    if environment.cluster:
        try:
            ray.init(environment.cluster, **quiet)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"Cannot join the Ray cluster at {environment.cluster}: {error}") from None
        return ray
    if was_imported and ray_constants.ENABLE_RAY_CLUSTER:
        raise InputError("Ray has been imported, and would listen on the network. Call ray.init() yourself.")
    # Even with the dashboard and statistics off, that process would call the clouds' metadata addresses.
    with patch.object(node.Node, "start_api_server"):
        cores = max(int(utils.get_num_cpus()), environment.workers or 1)
        ray.init(
            "local", num_cpus=cores, include_dashboard=False, object_store_memory=_OBJECT_STORE_BYTES, **quiet
        )
    return ray
