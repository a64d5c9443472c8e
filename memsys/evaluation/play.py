"""One system on one episode, from its history to scored samples."""

from dataclasses import dataclass, replace
from functools import partial

from memsys.errors import Failure, InputError
from memsys.evaluation.benchmark import Benchmark, Episode, Output, Probe
from memsys.evaluation.samples import Sample, Score
from memsys.evaluation.systems import System
from memsys.reader import Reader
from memsys.scheduler import gather
from memsys.usage import Usage, metering

_LOGGED_HITS = 10


@dataclass(frozen=True)
class Match:
    """A benchmark and a system, with the names under which their samples are logged."""

    benchmark_name: str
    benchmark: Benchmark
    system_name: str
    system: System
    reader: Reader
    budget: int
    seed: int

    def play(self, episode: Episode) -> list[Sample]:
        # The backend is asked one thing at a time. Reading and scoring then go on side by side, so
        # that a user's questions share the prefix of their prompts.
        asked = self._ask(episode)
        outputs = [output for _, output, _ in asked if isinstance(output, Output)]
        evidence = {bool(m.evidence) for output in outputs for m in (*output.memories, *output.stored)}
        return gather([partial(self._finish, episode, evidence != {False}, *one) for one in asked])

    def _ask(self, episode: Episode) -> list[tuple[Probe, Output | Exception, Usage]]:
        asked = []
        broken: Exception | None = None
        calls, failed_calls = 0, []
        outputs = self.system.play(episode, self.budget)
        for probe in episode.probes:
            with metering(Usage()) as usage:
                try:
                    output = broken or next(outputs)
                except Exception as error:
                    output = broken = error
            calls += usage.model_calls
            failed_calls += usage.failed_calls
            if len(failed_calls) >= calls > 0 and isinstance(output, Output):
                # It holds just what it was loaded with, which some metrics would reward.
                output = Failure("every_call_failed", failed_calls[0])
            asked.append((probe, output, usage))
        try:
            outputs.close()
        except Exception as error:
            usage.failed_calls.append(f"close: {_cause(error)}")
        return asked

    def _finish(
        self, episode: Episode, cites_turns: bool, probe: Probe, outcome: Output | Exception, usage: Usage
    ) -> Sample:
        if isinstance(outcome, InputError):
            raise outcome
        output, failure = (Output(), _cause(outcome)) if isinstance(outcome, Exception) else (outcome, None)
        context_tokens = 0
        if probe.stage == "generation" and output.answer is None and not failure:
            with metering(usage):
                if self.system.within_budget:
                    output = replace(output, memories=self.reader.fit(output.memories, self.budget))
                context_tokens = self.reader.tokens(output.memories)
                try:
                    output = replace(output, answer=self._read(probe, output))
                except Failure as error:
                    failure = _cause(error)
        scores = self.benchmark.score(probe, replace(output, cites_turns=cites_turns))
        return Sample(
            benchmark=self.benchmark_name,
            system=self.system_name,
            id=probe.id,
            user=episode.user,
            stage=probe.stage,
            # An empty output can earn points, such as for holding no retracted fact. A failure cannot.
            scores=[_zeroed(score) for score in scores] if failure else scores,
            prompt_tokens=usage.prompt_tokens,
            completion_tokens=usage.completion_tokens,
            seconds=round(usage.seconds, 4),
            failure=failure,
            failed_calls=usage.failed_calls,
            counts=usage.counts,
            query=probe.query,
            memories=list(output.memories[: _LOGGED_HITS if probe.stage == "retrieval" else None]),
            context_tokens=context_tokens,
            answer=output.answer,
            expected=probe.expected or "\n".join(memory.value for memory in probe.ideal or ()),
            seed=self.seed,
            episode=episode.id,
            stored=list(output.stored),
            dropped=list(output.dropped),
        )

    def _read(self, probe: Probe, output: Output) -> str:
        query = "\n\n".join(filter(None, [probe.query, probe.instruction]))
        if probe.options:
            return self.reader.choose(query, output.memories, probe.options, probe.per_token)
        return self.reader.reply(query, output.memories, probe.max_tokens)


def _zeroed(score: Score) -> Score:
    return score if score.value is None else replace(score, value=0.0)


def _cause(error: Exception) -> str:
    cause = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
    return cause.encode(errors="replace").decode()
