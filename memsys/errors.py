"""The two ways in which something goes wrong: the user's input, or one call of a system under test."""

import difflib
from collections.abc import Iterable

from pydantic import ValidationError


class InputError(Exception):
    """Something that the user must fix. It stops the command with one message and exit status 2."""


class SetupError(InputError):
    """A model or a part cannot be had as it was named. Unlike a plug-in's other errors, it stops the run."""


class ServerDown(SetupError):
    """It stops the run: to score the remaining samples as failures would blame the memory for it."""


class Outage(ServerDown):
    """A backend raises it when its service cannot be reached. The call is repeated a few times."""


class Failure(Exception):
    """One call went wrong. It is recorded with its sample, and the run goes on."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


def unknown_name(what: str, name: str, known: Iterable[str]) -> SetupError:
    names = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    choices = f" Choose from: {', '.join(names)}." if names else " There are none."
    return SetupError(f"Unknown {what} '{name}'.{hint}{choices}")


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    return f"{field}: {problem['msg']}" if field else problem["msg"]


def cause_of(error: BaseException) -> str:
    """For a log, so it is sure to be text that can be written."""
    cause = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
    return cause.encode(errors="replace").decode()
