"""Knows a probe by its content, since its id may be a row number in a file that is edited."""

from dataclasses import fields, is_dataclass

from memsys.evaluation.benchmark import Episode, LazyTurns, Load, Observe, Probe
from memsys.records import stable_id

_SCALARS = (str, int, float)


def fingerprints(episode: Episode) -> dict[str, str]:
    """By probe id, a hash of its question, its gold, and all that the backend was told before it."""
    found, history = {}, stable_id(episode.user)
    for step in episode.steps:
        if isinstance(step, Observe):
            if isinstance(step.turns, LazyTurns):  # Too long to be read once more.
                return {}
            history = stable_id(history, [(t.role, t.text, t.time, t.speaker) for t in step.turns])
        elif isinstance(step, Load):
            history = stable_id(history, [(memory.value, memory.time) for memory in step.memories])
        else:
            found[step.id] = stable_id(history, _content(step))
            if step.session:
                history = found[step.id]
    return found


def _content(probe: Probe) -> tuple[object, ...]:
    asked = probe.stage, probe.query, probe.options, probe.instruction, probe.time
    ideal = [(memory.value, memory.evidence) for memory in probe.ideal or ()]
    return *asked, probe.expected, ideal, _plain_parts(probe.gold)


def _plain_parts(gold: object) -> list[object]:
    """Texts, numbers and lists of them, one level deep. Below that, gold may hold ids and histories."""
    parts = [getattr(gold, field.name) for field in fields(gold)] if is_dataclass(gold) else [gold]
    return list(filter(_is_plain, parts))


def _is_plain(part: object) -> bool:
    items = part if isinstance(part, list | tuple) else [part]
    return all(isinstance(item, _SCALARS) for item in items)
