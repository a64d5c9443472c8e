"""The reader of a run, built when it is first needed: a run without generation has none."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from operator import index

from memsys.environment import DEFAULT_ROLE, Environment
from memsys.errors import Failure, SetupError
from memsys.models import defaults
from memsys.models.engine import Engine
from memsys.protocols import Reader, SupportsLikelihood, supports
from memsys.readers.llm import ModelReader
from memsys.records import ReaderInput
from memsys.runtime.timeouts import attempt

_TRIAL = ReaderInput("Do I keep a pet?", options=("Yes, you do.", "No, you do not."))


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

    def fallback_notes(self, chooses: bool, by_gain: bool, has_gold_answers: bool) -> list[str]:
        """What a run does in place of scoring, if its server cannot. Refuses if nothing can stand in."""
        if not self._limited_model:
            return []
        reader, notes = self._built[0], []
        cause = f"The server at {self._limited_model} cannot score given replies"
        remedy = "vLLM, llama.cpp and a model in this process can do that"
        if chooses and isinstance(reader, ModelReader):
            if by_gain:
                raise SetupError(f"{cause}, which choosing by gain needs. {remedy}.")
            notes.append(
                f"{cause}. So the reader did not choose by log-probability: it saw the options as a list, "
                "and named a letter. Such scores do not compare with those by log-probability."
            )
        elif chooses and self._is_unsupported(lambda: reader.answer(replace(_TRIAL, by_gain=by_gain))):
            raise SetupError(f"{cause}, which the reader '{self.name}' needs to choose. {remedy}.")
        if has_gold_answers and self._lacks_likelihoods:
            notes.append(f"{cause}, so there is no answer_gain.")
        return notes

    @cached_property
    def _limited_model(self) -> str | None:
        return next((m.name for m in self.environment.language_models if m.scoring != "replies"), None)

    @cached_property
    def _lacks_likelihoods(self) -> bool:
        """Because of its server."""
        reader = self._built[0]
        if not self._limited_model or not supports(reader, SupportsLikelihood):
            return False
        return self._is_unsupported(lambda: reader.likelihood(_TRIAL, _TRIAL.options[0]))

    def _is_unsupported(self, call: Callable[[], object]) -> bool:
        """Only a trial tells whether a plug-in has its server score."""
        outcome = attempt(self.environment.parts.guard, call)
        return isinstance(outcome, Failure) and outcome.kind == "unsupported"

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
        if not supports(reader, SupportsLikelihood) or self._lacks_likelihoods:
            return None
        with self.environment.parts.guard():
            gain = reader.likelihood(given, gold) - reader.likelihood(replace(given, memories=()), gold)
        if not math.isfinite(gain):
            raise Failure("bad_output", f"The reader's likelihoods differ by {gain}.")
        return float(gain)
