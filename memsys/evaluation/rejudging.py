"""`memsys judge`: a run's outputs before another judge, with no backend and no reader."""

from collections.abc import Callable
from pathlib import Path

from memsys.context import Context
from memsys.errors import InputError
from memsys.evaluation.plan import build_benchmarks
from memsys.io.selection import Selection
from memsys.judges.judge_pass import judge_run
from memsys.logs.folder import RunFolder, RunLog
from memsys.reporting.writing import write_reports


def judge_again(path: Path, data: Path | None, new_context: Callable[..., Context]) -> RunLog:
    """`new_context` is called with the run's `seed`."""
    folder = RunFolder(path)
    folder.existing()  # Before locking, which would make the folder.
    with folder.locked():
        manifest = folder.existing()
        if manifest.kind != "run":
            advice = " Repeat its command with another --judge." if manifest.kind == "experiment" else ""
            raise InputError(f"{path} holds no single run, but one of the kind '{manifest.kind}'.{advice}")
        if not manifest.played:
            raise InputError(f"The run in {path} still lacks outputs. Its own command resumes it.")
        settings = manifest.settings
        context = new_context(seed=settings["seed"])
        selection = Selection(data, settings["split"], settings["limit"], settings["seed"])
        built = build_benchmarks(settings["benchmark"], selection, context)
        systems = [(name, system) for name, c in manifest.benchmarks.items() for system in c.systems]
        samples = sorted(folder.samples.read(), key=lambda sample: systems.index(sample.key[:2]))
        played = {sample.benchmark for sample in samples}
        benchmarks = {name: one for name, one in built.items() if name in played and one.judging != "never"}
        if not benchmarks:
            raise InputError(f"The run in {path} has no judged metric.")
        for name, digest in (item for benchmark in benchmarks.values() for item in benchmark.data.items()):
            if manifest.data.get(name) != digest:
                raise InputError(
                    f"{name} is not what the run in {path} was made on. Judging needs the same --data, and "
                    f"the same contents in any file that '{settings['benchmark']}' names."
                )
        judged = judge_run(RunLog(manifest, samples), benchmarks, context, folder)
        write_reports(judged, path)
    return judged
