"""What the commands share: their flags, and how they stop."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from memsys.errors import ServerDown
from memsys.logs.printable import printable
from memsys.logs.samples import Stage
from memsys.readers.budget import BUDGET

BenchmarkName = Annotated[
    str, typer.Argument(metavar="BENCHMARK", help="See `memsys list`. Or a .jsonl file of your own.")
]
Data = Annotated[
    Path | None,
    typer.Option(envvar="MEMSYS_DATA", metavar="DIR", help="The data folder. Without one, it is downloaded."),
]
Split = Annotated[str | None, typer.Option(metavar="NAME", help="Default: the benchmark's own, such as dev.")]
Assistant = Annotated[
    bool,
    typer.Option("--assistant", help="Also read the assistant's turns, for what it has promised or done."),
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write cached model calls.")]
RetryFailed = Annotated[
    bool, typer.Option("--retry-failed", help="Run the users again who had a failed sample or model call.")
]
Verbose = Annotated[
    bool, typer.Option("--verbose", help="Also print every metric, the costs, and each verdict's details.")
]
NewFolder = Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a new folder under runs/.")]
Model = Annotated[
    str | None,
    typer.Option(
        metavar="ID",
        help="The language model of the backends, and by default of the reader and the judge: "
        "a hub id[@revision], a folder or a server's address.",
    ),
]
ReaderSpec = Annotated[
    str | None,
    typer.Option(
        "--reader",
        metavar="SPEC",
        help="The model or reader that answers from the recalled memories. Default: --model.",
    ),
]
JudgeSpec = Annotated[
    str | None,
    typer.Option(
        "--judge",
        metavar="SPEC",
        help="A judge, or a model. Default: `answers` for gold answers, and --model for rubrics.",
    ),
]
Limit = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="A seeded sample of N users; for some benchmarks, N questions."),
]
SomeChats = Annotated[
    int | None, typer.Option("--limit", min=1, metavar="N", help="A seeded sample of N conversations.")
]
Map = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="KEY=FIELD,...",
        help="Which column or key holds the user, time, role, text, conversation or speaker, "
        "as in user=customer.id,time=sent_at. user=none says that no field names a user.",
    ),
]
Timezone = Annotated[
    str | None,
    typer.Option(
        "--timezone",
        metavar="ZONE",
        help="Such as Europe/Berlin or -08:00. For Unix times and times with an offset.",
    ),
]
Timeout = Annotated[
    float,
    typer.Option(
        min=0,
        metavar="SECONDS",
        envvar="MEMSYS_TIMEOUT",
        help="The limit for one call of a plug-in, not counting the time in models. 0 means none.",
    ),
]
Seed = Annotated[
    int | None,
    typer.Option(metavar="N", help="For sampling, synthetic data and the choice of samples. Default: 0."),
]
OneStage = Annotated[Stage | None, typer.Option(case_sensitive=False, help="Score this stage alone.")]
Budget = Annotated[
    int | None, typer.Option(min=1, metavar="N", help=f"Tokens of memory for the reader. Default: {BUDGET}.")
]
TurnCap = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Cut each turn to N characters, to save time.")
]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cuda, cuda:N, mps or cpu.")]
Dtype = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="auto (the fastest), float32, float16, bfloat16, int8 (CPU) or nf4 (4 bits)."
    ),
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Spread the users over N Ray actors, one for each GPU.")
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="A Ray cluster for the workers. Default: this machine."),
]
BatchSize = Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: 64 on CUDA, else 32.")]


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        leave(1, f"Interrupted. The same command with --out {out} resumes the run.")
    except ServerDown as error:
        leave(1, f"{error} Once it is back, the same command with --out {out} resumes the run.")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        leave(
            1,
            f"Cannot write: {error.strerror}. Make room; the same command with --out {out} resumes the run.",
        )


def leave(status: int, message: str) -> NoReturn:
    print(f"memsys: {printable(message)}", file=sys.stderr)
    sys.exit(status)
