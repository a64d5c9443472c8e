"""A picker chooses passages, and the tuned model words or revises a memory for each."""

import math
from collections.abc import Sequence
from functools import partial

from memsys import FORGET, Change, Context, Failure, Memory, Turn, gather, stable_id, usage
from memsys.backends.grounding import supporting
from memsys.statements.listener import outside_fiction

from ... import labels
from ..passages import Passage, passages
from ..tuned import TunedModel
from . import prompts
from .picker import Picker

_MIN_COSINE = 0.25  # Lower than for a prompted model, which has examples to echo.
# Both were chosen on AlpsBench dialogues that are neither trained on nor held out.
_PICKER_WEIGHT = 0.5
_LIKELY = 0.2


def _picker(context: Context, tuned: TunedModel) -> Picker:
    return Picker(tuned.folder, tuned.embedder)


class PassageExtractor:
    def __init__(self, context: Context, tuned: TunedModel, ends: int, spare: int, max_tokens: int) -> None:
        self._context, self._tuned = context, tuned
        self._picker = context.shared(_picker, tuned)
        self._ends, self._spare, self._max_tokens = ends, spare, max_tokens

    def extract(self, turns: Sequence[Turn]) -> list[Memory]:
        """More passages are read than are wanted, and the memories that keep closest to theirs stay."""
        picker, found = self._picker, passages(turns, self._ends)
        picks = picker.pick("first" if "first" in picker.heads else "new", found, (), spare=self._spare)
        changes = gather([partial(self._changes, found[position]) for position in picks.chances])
        written = {
            n: [one.memory for one in made] for n, made in zip(picks.chances, changes, strict=True) if made
        }

        def merit(position: int) -> float:
            values = [memory.value for memory in written[position]]
            closeness = float(self._tuned.embedder.similarity([found[position].text], values).max())
            return closeness + _PICKER_WEIGHT * math.log(picks.chances[position])

        best = sorted(written, key=merit, reverse=True)[: picks.count_wanted]
        return [memory for position in sorted(best) for memory in written[position]]

    def changes(self, turns: Sequence[Turn], current: Sequence[Memory]) -> list[Change] | None:
        picker = self._picker
        if not current or "revision" not in picker.heads:
            return None
        found = passages(turns, self._ends)
        revisions = self._revisions(found, current)
        new = picker.pick("new" if "new" in picker.heads else "first", found, current, taken=revisions)
        work = {position: (found[position], None) for position in new.chances} | revisions
        jobs = [partial(self._changes, *work[position]) for position in sorted(work)]
        return _consistent([change for changes in gather(jobs) for change in changes], current)

    def _revisions(
        self, found: Sequence[Passage], current: Sequence[Memory]
    ) -> dict[int, tuple[Passage, Memory | None]]:
        """A correction may span two turns, so a likely runner-up about the same memory is read with it."""
        picker = self._picker
        picks = picker.pick("revision", found, current, spare=1)
        targets = {position: picker.target(found[position], current) for position in picks.chances}
        ranked = list(picks.chances)
        likely = [n for n in ranked[picks.count_wanted :] if picks.chances[n] >= _LIKELY]
        revisions = {}
        for position in ranked[: picks.count_wanted]:
            together = sorted([position, *(n for n in likely if targets[n] == targets[position])])
            text = " ".join(found[n].text for n in together)
            revisions[position] = found[position]._replace(text=text), targets[position]
        return revisions

    def _changes(self, passage: Passage, old: Memory | None = None) -> list[Change]:
        try:
            reply = self._tuned.reply(prompts.prompt(passage.text, old), self._max_tokens)
        except Failure as failure:
            usage.report(failure)
            return []
        if old and reply.strip() == prompts.FORGET:
            request = _memory(passage, prompts.Line(passage.text, FORGET, "direct"))
            return [Change("delete", request, old.id)]
        lines, malformed = prompts.parse(reply)
        if malformed:
            usage.report(Failure("bad_output", "The tuned model wrote a line that is not in its format."))
        memories = [_memory(passage, line) for line in lines if self._is_supported(line, passage, old)]
        return [
            Change("modify", memory, old.id) if old and not position else Change("add", memory)
            for position, memory in enumerate(memories)
        ]

    def _is_supported(self, line: prompts.Line, passage: Passage, old: Memory | None) -> bool:
        real = outside_fiction(passage.turn.text)
        is_mixed = labels.is_biographical(line.label) and real != passage.turn.text
        sources = [real] if is_mixed else [passage.text, *([old.value] if old else [])]
        if supporting(self._context, line.value, sources, (), min_cosine=_MIN_COSINE) is None:
            usage.count("unsupported_memory")
            return False
        return True


def _memory(passage: Passage, line: prompts.Line) -> Memory:
    turn = passage.turn
    key = stable_id(turn.id, line.value)
    return Memory(key, line.value, line.type, line.label, None, (turn.id,), turn.time, turn.speaker)


def _consistent(changes: Sequence[Change], current: Sequence[Memory]) -> list[Change]:
    """The changes were decided side by side. Put in order, each acts on what the earlier ones have left."""
    held = {memory.id: memory for memory in current}
    successors: dict[str | None, str] = {}
    ordered = []
    for change in changes:
        new, target = change.memory, successors.get(change.target, change.target)
        if change.action == "delete":
            if held.pop(target or "", None):
                ordered.append(Change("delete", new, target))
        elif (repeat := _repeated(new, list(held.values()))) and (repeat.target == target or not target):
            ordered.append(repeat)
        elif change.target and held.pop(target or "", None):
            held[new.id], successors[change.target] = new, new.id
            ordered.append(Change("modify", new, target))
        else:
            held[new.id] = new
            ordered.append(Change("add", new))
    return ordered


def _repeated(new: Memory, current: Sequence[Memory]) -> Change | None:
    value = new.value.casefold()
    for old in current:
        if old.value.casefold() == value and old.speaker == new.speaker:
            return Change("retain", new, old.id)
    return None
