"""The two ways in which something goes wrong: the user's input, or one call of a system under test."""

import difflib
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError


class InputError(Exception):
    """Bad input that the user must fix. A command prints the message and exits with status 2."""


class SetupError(InputError):
    """A model or a part cannot be loaded or built as it was named.

    It stops the run, whereas a plug-in's other errors only fail a sample.
    """


class ServerDown(SetupError):
    """It stops the run: to score the remaining samples as failures would blame the memory for it."""


class Outage(ServerDown):
    """Raise this in a backend when its service cannot be reached.

    memsys retries the call three times. If all fail, it stops the run, and does not score that user.
    """


class Failure(Exception):
    """One call has failed. The failure is logged with its sample, and the run continues.

    `kind` is a short name for the cause, such as `too_long`, and `message` explains it.
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


def unknown_name(what: str, name: str, known: Iterable[str]) -> SetupError:
    """Return an error to raise for an unknown name. It lists the `known` names and suggests the nearest."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    choices = f" Choose from: {', '.join(names)}." if names else " There are none."
    return SetupError(f"Unknown {what} '{name}'.{hint}{choices}")


def first_problem(error: ValidationError) -> str:
    """Describe the first problem of a pydantic validation error in one line, with the field's name."""
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    return f"{field}: {problem['msg']}" if field else problem["msg"]


def cause_of(error: BaseException) -> str:
    """For a log, so it is sure to be text that can be written."""
    cause = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}{_place(error)}"
    return cause.encode(errors="replace").decode()


def _place(error: BaseException) -> str:
    """The last line of the user's own code that the error passed through, if there is one."""
    for frame, line in reversed([*traceback.walk_tb(error.__traceback__)]):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        file = Path(frame.f_code.co_filename)
        if (
            package != "memsys"
            and package not in sys.stdlib_module_names
            and "site-packages" not in file.parts
        ):
            return f" ({file.name}, line {line}, in {frame.f_code.co_name})"
    return ""
