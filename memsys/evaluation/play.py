"""One system on one episode, from its history to scored samples."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial

from memsys.environment import Environment
from memsys.errors import Failure, SetupError, cause_of
from memsys.evaluation.backend_system import checked_memories
from memsys.evaluation.benchmark import Benchmark, Episode, Observe, Output, Probe, Question, Step
from memsys.evaluation.fingerprints import fingerprints
from memsys.evaluation.systems import System
from memsys.hosting import in_a_fitting_thread
from memsys.logs.samples import NO_REPLY, QUERY_STAGES, Sample, Score, checked_scores, forfeited, unscored
from memsys.models import sampling
from memsys.readers.active import ActiveReader
from memsys.readers.budget import fit, tokens
from memsys.records import Memory, ReaderInput, Turn, stable_id
from memsys.runtime.scheduler import gather, interleave
from memsys.runtime.timeouts import Guard, attempt
from memsys.runtime.usage import Usage, metering

_LOGGED_HITS = 10
_CHARACTERS_IN_FLIGHT = 24_000_000  # Of lazy histories. A backend's index takes some twenty times as much.


@dataclass(frozen=True)
class _Asked:
    probe: Probe
    outcome: Output | Exception
    usage: Usage
    dialogue: tuple[Turn, ...]
    earlier: Sequence[Memory] | None = None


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
            except SetupError:
                raise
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
            with metering(usage):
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
    reader: ActiveReader
    budget: int
    seed: int
    guard: Guard | None = None
    """If the benchmark is a plug-in."""

    def play(self, episode: Episode, advance: Callable[[], None] = lambda: None) -> list[Sample]:
        """`advance` is called as each probe is done."""
        samples: list[Sample] = in_a_fitting_thread(partial(self._play_seeded, episode, advance))
        return samples

    def _play_seeded(self, episode: Episode, advance: Callable[[], None]) -> list[Sample]:
        # Not by system, so that a simulated user opens alike with each.
        with sampling.scope(episode.user, episode.id):
            return self._play(episode, advance)

    def _play(self, episode: Episode, advance: Callable[[], None]) -> list[Sample]:
        # The backend is asked one thing at a time. Outside live sessions, reading and scoring then go on
        # side by side, so that a user's questions share the prefix of their prompts.
        player, closing = _Player(self.system, episode.user, self.budget), Usage()
        try:
            asked = self._ask(player, episode, advance)
            closing = asked[-1].usage
        finally:
            player.close(closing)
        outputs = [one.outcome for one in asked if isinstance(one.outcome, Output)]
        cites_turns = any(m.evidence for output in outputs for m in (*output.memories, *output.stored))
        hashes = fingerprints(episode)

        def finish(one: _Asked) -> Sample:
            sample = self._finish(episode, cites_turns, one)
            if not one.probe.session:
                advance()
            return replace(sample, fingerprint=hashes.get(sample.id, ""))

        return gather([partial(finish, one) for one in asked])

    def _ask(self, player: _Player, episode: Episode, advance: Callable[[], None]) -> list[_Asked]:
        asked: list[_Asked] = []
        dialogue: tuple[Turn, ...] = ()
        held: Sequence[Memory] | None = None
        for step in episode.steps:
            if not isinstance(step, Probe):
                player.waiting.append(step)
                continue
            usage = Usage()
            spoken = self._spoken(step, dialogue, usage) if step.session else step
            if isinstance(spoken, Exception):
                probe, one = step, _Asked(step, spoken, usage, dialogue)
            else:
                outcome = player.ask(self._as_asked(spoken, dialogue), usage)
                probe, one = spoken, _Asked(spoken, outcome, usage, dialogue)
            if probe.session:
                one = self._answered(one)
                [said] = probe.unanswered().turns
                answer = one.outcome.answer if isinstance(one.outcome, Output) else None
                reply = replace(
                    said, id=stable_id(probe.id, "assistant"), role="assistant", text=answer or NO_REPLY
                )
                player.waiting.append(Observe((said, reply) if answer else (said,)))
                dialogue += (said, reply)
                advance()
            asked.append(replace(one, earlier=held))
            if probe.stage in ("extraction", "update") and isinstance(one.outcome, Output):
                held = one.outcome.memories
        return asked

    def _as_asked(self, probe: Probe, dialogue: Sequence[Turn]) -> Probe:
        if probe.stage != "generation" or not self.system.answers_itself:
            return probe
        copied = {field.name: getattr(probe, field.name) for field in fields(Probe)}
        return Question(**copied, given=self._reader_input(probe, (), _in_view(probe, dialogue)))

    def _spoken(self, probe: Probe, dialogue: Sequence[Turn], usage: Usage) -> Probe | Exception:
        """What a simulated user spends is not the system's cost, but its incidents are shown."""
        with metering(Usage()) as simulator:
            query = attempt(self.guard, partial(self.benchmark.speak, probe, dialogue))
        usage.counts |= {f"user_{name}": count for name, count in simulator.counts.items()}
        return query if isinstance(query, Exception) else replace(probe, query=query)

    def _answered(self, asked: _Asked) -> _Asked:
        probe, output = asked.probe, asked.outcome
        if isinstance(output, SetupError):
            raise output
        if probe.stage != "generation" or not isinstance(output, Output):
            return asked
        if output.answer is not None or output.failure:
            return asked
        in_view = _in_view(probe, asked.dialogue)
        # What the reader sees anyway would only use up the budget.
        memories = [m for m in output.memories if not any(m.value in turn.text for turn in in_view)]
        with metering(asked.usage):
            try:
                if self.system.within_budget:
                    memories = fit(self.reader, memories, self.budget)
                output = replace(output, memories=memories, context_tokens=tokens(self.reader, memories))
                output = replace(
                    output, answer=self.reader.answer(self._reader_input(probe, memories, in_view))
                )
            except Exception as error:
                if self._stops_the_run(error):
                    raise
                output = replace(output, failure=cause_of(error))
        return replace(asked, outcome=output)

    def _reader_input(self, probe: Probe, memories: Sequence[Memory], in_view: Sequence[Turn]) -> ReaderInput:
        return replace(
            probe.reader_input(memories, self.benchmark.has_short_answers),
            instruction="\n\n".join(filter(None, [probe.instruction, self.system.instruction])),
            in_view=tuple(in_view),
        )

    def _gain_scores(self, probe: Probe, output: Output, usage: Usage) -> list[Score]:
        """Like a judge's, these calls measure the system, and are no part of its cost."""
        if (
            not probe.gold_answer
            or probe.session
            or output.failure
            or self.system.answers_itself
            or self.system.role in ("shortcut", "leak")
        ):
            return []
        given = self._reader_input(probe, output.memories, ())
        try:
            with metering(Usage()):
                gain = self.reader.answer_gain(given, probe.gold_answer)
        except Exception as error:
            if self._stops_the_run(error):
                raise
            usage.failed_calls.append(f"answer_gain: {cause_of(error)}")
            return [Score("answer_gain", None, top=None)]
        return [] if gain is None else [Score("answer_gain", gain, top=None)]

    def _stops_the_run(self, error: Exception) -> bool:
        """Of the reader's errors: bad input, or a fault in our own code."""
        return isinstance(error, SetupError) or not (isinstance(error, Failure) or self.reader.is_plugin)

    def _scores(self, probe: Probe, output: Output, usage: Usage) -> list[Score]:
        score = partial(self.benchmark.score, probe, output)
        outcome = attempt(self.guard, lambda: checked_scores(score())) if self.guard else score()
        scores = unscored(outcome, usage) if isinstance(outcome, Exception) else outcome
        return forfeited(scores, self.benchmark.lower_is_better) if output.failure else scores

    def _finish(self, episode: Episode, cites_turns: bool, asked: _Asked) -> Sample:
        probe, usage, outcome = asked.probe, asked.usage, self._answered(asked).outcome
        output = Output(failure=cause_of(outcome)) if isinstance(outcome, Exception) else outcome
        output = replace(output, dialogue=asked.dialogue, earlier=asked.earlier)
        scores = self._scores(probe, output, usage)
        # One episode cannot tell whether a system ever cites turns. `settle_citations` does, from all.
        uncited = scores if cites_turns else self._scores(probe, replace(output, cites_turns=False), Usage())
        gains = self._gain_scores(probe, output, usage)
        return Sample(
            benchmark=self.benchmark_name,
            system=self.system_name,
            id=probe.id,
            user=probe.unit or episode.user,
            stage=probe.stage,
            scores=probe.grouped([*scores, *gains]),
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
            writes=usage.writes,
            recalls=usage.recalls,
            held=usage.held,
            gold=_gold(probe),
            uncited_scores=None if uncited == scores else probe.grouped([*uncited, *gains]),
        )


def _gold(probe: Probe) -> list[Memory]:
    if probe.ideal and probe.stage in QUERY_STAGES:
        with suppress(Failure):  # It is logged only for the report, so it must not cost the sample.
            return checked_memories(probe.ideal)
    return []


def _in_view(probe: Probe, dialogue: Sequence[Turn]) -> list[Turn]:
    session = [turn for turn in dialogue if turn.session == probe.session]
    return session if probe.in_view is None else session[max(0, len(session) - 2 * probe.in_view) :]


Task = tuple[Evaluator, Episode]


def play_here(
    tasks: Sequence[Task], environment: Environment, advance: Callable[[], None] = lambda: None
) -> Iterator[list[Sample]]:
    jobs = (partial(evaluator.play, episode, advance) for evaluator, episode in tasks)
    longest = max((episode.lazy_characters for _, episode in tasks), default=0)
    fitting = max(1, _CHARACTERS_IN_FLIGHT // max(1, longest))
    return interleave(jobs, min(environment.runtime.jobs_in_flight, fitting))
