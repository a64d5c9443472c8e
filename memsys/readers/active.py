"""The reader of a run, built when it is first needed: a run without generation has none."""

from dataclasses import dataclass
from functools import cached_property
from operator import index

from memsys.environment import DEFAULT_ROLE, Environment
from memsys.errors import Failure
from memsys.protocols import Reader
from memsys.records import ReaderInput


@dataclass
class ActiveReader:
    """It checks what a plug-in gives back."""

    _run: Environment

    @property
    def name(self) -> str:
        given = self._run.reader or DEFAULT_ROLE
        return given if isinstance(given, str) else given.identity(None)

    @cached_property
    def _built(self) -> tuple[Reader, Environment]:
        return self._run.build_role("reader", self._run.reader)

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
