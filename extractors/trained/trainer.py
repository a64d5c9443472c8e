"""Trains the picker, and one adapter that both words and revises memories."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from memsys import Context, InputError, Memory
from memsys.models import defaults
from memsys.models.local.engine import LocalEngine
from memsys.training.card import Pinned, Recipe
from memsys.training.examples import Lesson
from memsys.training.loop import Schedule, Workshop

from . import prompts
from .alignment import Aligned, align
from .lora import Example, LoraStudent
from .passages import ENDS, passages
from .picker import write_picker

_MOST_EMPTY = 0.1  # Passages with nothing to remember, as a share of the others. The picker learns from all.


class Exercise(NamedTuple):
    passage: str
    old: Memory | None
    answer: str


class ExtractorTrainer:
    def __init__(
        self,
        context: Context,
        base: str,
        lessons: Sequence[Lesson],
        rank: int = 16,
        gradient_checkpointing: bool | None = None,
    ) -> None:
        runtime = context.runtime
        self._context, self._rank = context, rank
        self._checkpointing = runtime.on_gpu if gradient_checkpointing is None else gradient_checkpointing
        # An engine of its own, so that the shared one never carries this adapter.
        self._engine = LocalEngine(base, runtime)
        self._embedder = context.embedder(defaults.MULTILINGUAL_EMBEDDER)
        needs = {"base": base, "embedder": self._embedder.name}
        self.recipe = Recipe(
            kind="extractor",
            needs={role: Pinned.of(name, runtime) for role, name in needs.items()},
        )
        self.untuned = "structured"
        # All at once, because the embedder is several times as fast on full batches.
        self._embedder.queries([passage.text for one in lessons for passage in passages(one.turns, ENDS)])
        self._embedder.queries([change.memory.value for one in lessons for change in one.changes])
        self._lessons = [align(lesson, self._embedder) for lesson in lessons]
        if not any(lesson.new or lesson.revisions for lesson in self._lessons):
            raise InputError("No memory of the training users could be found in what they wrote.")
        self.notes = []
        if unplaced := sum(lesson.unplaced for lesson in self._lessons):
            self.notes.append(f"{unplaced:,} gold memories were left out: no passage resembles them.")

    def train(self, workshop: Workshop, schedule: Schedule) -> None:
        folder = workshop.folder
        workshop.once("picker", partial(write_picker, folder, self._embedder, self._lessons))
        examples = [self._example(one) for one in exercises(self._lessons, self._context.seed)]
        base = self.recipe.needs["base"]
        workshop.fit(
            "adapter",
            lambda: LoraStudent(self._engine.model, base, examples, self._rank, self._checkpointing, folder),
            schedule,
        )
        self._engine.unload()

    def _example(self, exercise: Exercise) -> Example:
        chat = self._engine.chat
        example = Example(
            chat.prompt(prompts.prompt(exercise.passage, exercise.old)), chat.reply(exercise.answer)
        )
        if (length := len(example.prompt) + len(example.answer)) > self._engine.window:
            raise InputError(
                f"The memories of '{exercise.passage[:60]}' need {length:,} tokens, and the model's window "
                f"has {self._engine.window:,}. Label fewer or shorter ones."
            )
        return example


def exercises(lessons: Sequence[Aligned], seed: int) -> list[Exercise]:
    full = list(dict.fromkeys(exercise for lesson in lessons for exercise in _exercises(lesson)))
    # Only where the whole dialogue has nothing: elsewhere a passage may repeat what another is cited for.
    barren = (lesson for lesson in lessons if not (lesson.new or lesson.revisions or lesson.unplaced))
    empty = sorted({p.text for lesson in barren for p in lesson.passages} - {one.passage for one in full})
    drawn = random.Random(seed).sample(empty, min(len(empty), max(1, round(_MOST_EMPTY * len(full)))))
    return [*full, *(Exercise(text, None, prompts.NOTHING) for text in drawn)]


def _exercises(lesson: Aligned) -> Iterator[Exercise]:
    for position, memories in lesson.new.items():
        yield Exercise(lesson.passages[position].text, None, prompts.answer(memories))
    for position, old, change in lesson.revisions:
        if change.action == "delete":
            yield Exercise(lesson.passages[position].text, old, prompts.FORGET)
        else:
            partner = lesson.partners.get(position, position)
            together = {position} if partner in lesson.new else {position, partner}
            text = " ".join(lesson.passages[one].text for one in sorted(together))
            yield Exercise(text, old, prompts.answer([change.memory, *lesson.new.get(position, [])]))
