"""The reader of a run, built when it is first needed: a run without generation has none."""

import math
from dataclasses import replace
from functools import cached_property
from operator import index

from memsys.environment import DEFAULT_ROLE, Environment
from memsys.errors import Failure
from memsys.models import defaults
from memsys.models.engine import Engine
from memsys.protocols import Reader, SupportsLikelihood, supports
from memsys.records import ReaderInput


def chosen_reader(run: Environment, for_short_answers: bool) -> str | Engine | None:
    """None stands for the run's own model."""
    if for_short_answers and not (run.reader or run.has_named_model or run.runtime.on_gpu):
        return defaults.CPU_SHORT_READER
    return run.reader


class ActiveReader:
    """It checks what a plug-in gives back."""

    def __init__(self, run: Environment, given: str | Engine | None = None) -> None:
        self._run, self._given = run, given

    @property
    def name(self) -> str:
        given = self._given or DEFAULT_ROLE
        return given if isinstance(given, str) else given.identity(None)

    @cached_property
    def _built(self) -> tuple[Reader, Environment]:
        return self._run.build_role("reader", self._given)

    @property
    def environment(self) -> Environment:
        return self._built[1]

    @property
    def is_plugin(self) -> bool:
        return bool(self.environment.parts.code("reader"))

    def count_tokens(self, text: str) -> int:
        with self.environment.parts.guard():
            return index(self._built[0].count_tokens(text))

    def answer(self, given: ReaderInput) -> str:
        with self.environment.parts.guard():
            answer = self._built[0].answer(given)
        if not isinstance(answer, str) or (given.options and answer not in given.options):
            expected = "one of the options" if given.options else "text"
            raise Failure("bad_output", f"Expected {expected} from the reader, got {repr(answer)[:100]}.")
        answer.encode()  # What cannot be logged fails here.
        return answer

    def answer_gain(self, given: ReaderInput, gold: str) -> float | None:
        """How much the memories raise the gold answer's log-probability per token. None if it cannot tell."""
        reader = self._built[0]
        if not supports(reader, SupportsLikelihood):
            return None
        with self.environment.parts.guard():
            gain = reader.likelihood(given, gold) - reader.likelihood(replace(given, memories=()), gold)
        if not math.isfinite(gain):
            raise Failure("bad_output", f"The reader's likelihoods differ by {gain}.")
        return float(gain)
