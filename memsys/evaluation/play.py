"""One system on one episode, from its history to scored samples."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from memsys.context import Context
from memsys.errors import Failure, cause_of, stops_the_run
from memsys.evaluation.benchmark import Benchmark, Episode, Observe, Output, Probe, Step, attempt, is_built_in
from memsys.evaluation.systems import System
from memsys.logs.samples import NO_REPLY, Sample, Score, checked_scores, forfeited, unscored
from memsys.readers.llm import Reader
from memsys.records import Turn, stable_id
from memsys.runtime.scheduler import gather, interleave
from memsys.runtime.timeouts import Guard
from memsys.runtime.usage import Usage, metering

_LOGGED_HITS = 10


@dataclass(frozen=True)
class _Asked:
    probe: Probe
    outcome: Output | Exception
    usage: Usage
    dialogue: tuple[Turn, ...]


class _Player:
    """Hands a system its steps one at a time, and books what it does up to each probe."""

    def __init__(self, system: System, user: str, budget: int) -> None:
        self.waiting: deque[Step] = deque()
        self._outputs = system.play(user, self._steps(), budget)
        self._broken: Exception | None = None
        self._calls = 0
        self._failed_calls: list[str] = []

    def _steps(self) -> Iterator[Step]:
        while self.waiting:
            yield self.waiting.popleft()

    def ask(self, probe: Probe, usage: Usage) -> Output | Exception:
        self.waiting.append(probe)
        with metering(usage):
            try:
                output = self._broken or next(self._outputs)
            except Exception as error:
                output = self._broken = error
        self._calls += usage.model_calls
        self._failed_calls += usage.failed_calls
        if len(self._failed_calls) >= self._calls > 0 and isinstance(output, Output):
            # It holds just what it was loaded with, which some metrics would reward.
            return Failure("every_call_failed", self._failed_calls[0])
        return output

    def close(self, usage: Usage) -> None:
        try:
            self._outputs.close()
        except Exception as error:
            usage.failed_calls.append(f"close: {cause_of(error)}")


@dataclass(frozen=True)
class Evaluator:
    """A benchmark and a system, with the names under which their samples are logged."""

    benchmark_name: str
    benchmark: Benchmark
    system_name: str
    system: System
    reader: Reader
    budget: int
    seed: int
    guard: Guard = nullcontext

    def play(self, episode: Episode, advance: Callable[[], None] = lambda: None) -> list[Sample]:
        """`advance` is called as each probe is done."""
        # The backend is asked one thing at a time. Outside live sessions, reading and scoring then go on
        # side by side, so that a user's questions share the prefix of their prompts.
        asked = self._ask(episode, advance)
        outputs = [one.outcome for one in asked if isinstance(one.outcome, Output)]
        evidence = {bool(m.evidence) for output in outputs for m in (*output.memories, *output.stored)}

        def finish(one: _Asked) -> Sample:
            sample = self._finish(episode, evidence != {False}, one)
            if not one.probe.session:
                advance()
            return sample

        return gather([partial(finish, one) for one in asked])

    def _ask(self, episode: Episode, advance: Callable[[], None]) -> list[_Asked]:
        player = _Player(self.system, episode.user, self.budget)
        asked: list[_Asked] = []
        dialogue: tuple[Turn, ...] = ()
        for step in episode.steps:
            if not isinstance(step, Probe):
                player.waiting.append(step)
                continue
            usage = Usage()
            spoken = self._spoken(step, dialogue, usage) if step.session else step
            if isinstance(spoken, Exception):
                probe, one = step, _Asked(step, spoken, usage, dialogue)
            else:
                probe, one = spoken, _Asked(spoken, player.ask(spoken, usage), usage, dialogue)
            if probe.session:
                one = self._answered(one)
                [said] = probe.unanswered().turns
                answer = one.outcome.answer if isinstance(one.outcome, Output) else None
                reply = Turn(stable_id(probe.id, "assistant"), "assistant", answer or NO_REPLY, said.session)
                player.waiting.append(Observe((said, reply) if answer else (said,)))
                dialogue += (said, reply)
                advance()
            asked.append(one)
        player.close(asked[-1].usage)
        return asked

    def _spoken(self, probe: Probe, dialogue: Sequence[Turn], usage: Usage) -> Probe | Exception:
        """What a simulated user spends is not the system's cost, but its incidents are shown."""
        with metering(Usage()) as simulator:
            query = attempt(self.benchmark, self.guard, partial(self.benchmark.speak, probe, dialogue))
        usage.counts |= {name: count for name, count in simulator.counts.items() if name.startswith("user_")}
        return query if isinstance(query, Exception) else replace(probe, query=query)

    def _answered(self, asked: _Asked) -> _Asked:
        probe, output = asked.probe, asked.outcome
        if isinstance(output, Exception) and stops_the_run(output):
            raise output
        if probe.stage != "generation" or not isinstance(output, Output):
            return asked
        if output.answer is not None or output.failure:
            return asked
        session = [turn for turn in asked.dialogue if turn.session == probe.session]
        in_view = session if probe.in_view is None else session[max(0, len(session) - 2 * probe.in_view) :]
        # What the reader sees anyway would only use up the budget.
        memories = [m for m in output.memories if not any(m.value in turn.text for turn in in_view)]
        with metering(asked.usage):
            if self.system.within_budget:
                memories = self.reader.fit(memories, self.budget)
            output = replace(output, memories=memories, context_tokens=self.reader.tokens(memories))
            try:
                output = replace(output, answer=self._read(probe, output, in_view))
            except Failure as error:
                output = replace(output, failure=cause_of(error))
        return replace(asked, outcome=output)

    def _read(self, probe: Probe, output: Output, in_view: Sequence[Turn]) -> str:
        query = "\n\n".join(filter(None, [probe.query, probe.instruction, self.system.instruction]))
        if probe.options:
            return self.reader.choose(query, output.memories, probe.options, probe.per_token)
        return self.reader.reply(query, output.memories, probe.max_tokens, in_view)

    def _scores(self, probe: Probe, output: Output, usage: Usage) -> list[Score]:
        score = partial(self.benchmark.score, probe, output)
        if is_built_in(self.benchmark):
            return score()
        scores = attempt(self.benchmark, self.guard, lambda: checked_scores(score()))
        return unscored(scores, usage) if isinstance(scores, Exception) else scores

    def _finish(self, episode: Episode, cites_turns: bool, asked: _Asked) -> Sample:
        probe, usage, outcome = asked.probe, asked.usage, self._answered(asked).outcome
        output = Output(failure=cause_of(outcome)) if isinstance(outcome, Exception) else outcome
        scores = self._scores(probe, replace(output, cites_turns=cites_turns, dialogue=asked.dialogue), usage)
        return Sample(
            benchmark=self.benchmark_name,
            system=self.system_name,
            id=probe.id,
            user=probe.unit or episode.user,
            stage=probe.stage,
            scores=forfeited(scores) if output.failure else scores,
            prompt_tokens=usage.prompt_tokens,
            completion_tokens=usage.completion_tokens,
            seconds=round(usage.seconds, 4),
            failure=output.failure,
            failed_calls=usage.failed_calls,
            counts=usage.counts,
            query=probe.query,
            memories=list(output.memories[: _LOGGED_HITS if probe.stage == "retrieval" else None]),
            context_tokens=output.context_tokens,
            answer=output.answer,
            expected=probe.expected or "\n".join(memory.value for memory in probe.ideal or ()),
            seed=self.seed,
            episode=episode.id,
            stored=list(output.stored),
            dropped=list(output.dropped),
        )


Task = tuple[Evaluator, Episode]


def play_here(
    tasks: Sequence[Task], context: Context, advance: Callable[[], None] = lambda: None
) -> Iterator[list[Sample]]:
    jobs = (partial(evaluator.play, episode, advance) for evaluator, episode in tasks)
    return interleave(jobs, context.runtime.jobs_in_flight)
