"""Trains the picker, and one adapter that both words and revises memories."""

import random
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memsys import InputError, Memory
from memsys.environment import Environment
from memsys.models import defaults
from memsys.models.local.engine import LocalEngine
from memsys.training.card import Pinned, Recipe
from memsys.training.examples import ExtractionExample
from memsys.training.loop import Schedule, TrainLoop

from . import prompts
from .alignment import Aligned, align
from .lora import Example, TrainableLora
from .passages import ENDS, passages
from .picker import write_picker

_MOST_EMPTY = 0.1  # Passages with nothing to remember, as a share of the others. The picker learns from all.


class SftExample(NamedTuple):
    passage: str
    old: Memory | None
    answer: str


class ExtractorTrainer:
    def __init__(
        self,
        environment: Environment,
        base: str,
        dialogues: Sequence[ExtractionExample],
        rank: int = 16,
        gradient_checkpointing: bool | None = None,
    ) -> None:
        runtime = environment.runtime
        self._environment, self._rank = environment, rank
        self._checkpointing = runtime.on_gpu if gradient_checkpointing is None else gradient_checkpointing
        # An engine of its own, so that the shared one never carries this adapter.
        self._base, self._engine = base, LocalEngine(base, runtime)
        self._in_training: Any = None
        if self._engine.is_encoder_decoder:
            raise InputError(f"'{base}' is an encoder-decoder. An extractor needs a decoder-only model.")
        self._embedder = environment.embedder(defaults.MULTILINGUAL_EMBEDDER)
        needs = {"base": base, "embedder": self._embedder.name}
        self.recipe = Recipe(
            kind="extractor",
            needs={role: Pinned.of(name, runtime) for role, name in needs.items()},
        )
        self.untuned = "structured"
        # All at once, because the embedder is several times as fast on full batches.
        embed = self._embedder.exact.queries
        embed([passage.text for one in dialogues for passage in passages(one.turns, ENDS)])
        embed([change.memory.value for one in dialogues for change in one.changes])
        self._dialogues = [align(dialogue, self._embedder) for dialogue in dialogues]
        if not any(dialogue.new or dialogue.revisions for dialogue in self._dialogues):
            raise InputError("No memory of the training users could be found in what they wrote.")
        self.notes = []
        if unplaced := sum(dialogue.unplaced for dialogue in self._dialogues):
            self.notes.append(f"{unplaced:,} gold memories were left out: no passage resembles them.")

    def train(self, loop: TrainLoop, schedule: Schedule) -> None:
        folder = loop.folder
        loop.once("picker", partial(write_picker, folder, self._embedder, self._dialogues))
        examples = [self._example(one) for one in sft_examples(self._dialogues, self._environment.seed)]
        loop.fit("adapter", partial(self._trainable, examples, folder), schedule)
        self._in_training = None
        self._engine.unload()

    def lending(self, environment: Environment) -> AbstractContextManager[None]:
        environment.pool.lend(self._base, self._engine)
        return self._engine.validating(self._in_training)

    def _trainable(self, examples: Sequence[Example], folder: Path) -> TrainableLora:
        base = self.recipe.needs["base"]
        trainable = TrainableLora(self._engine.model, base, examples, self._rank, self._checkpointing, folder)
        self._in_training = trainable.model
        return trainable

    def _example(self, sft_example: SftExample) -> Example:
        chat = self._engine.chat
        example = Example(
            chat.prompt(prompts.prompt(sft_example.passage, sft_example.old)), chat.reply(sft_example.answer)
        )
        if (length := len(example.prompt) + len(example.answer)) > self._engine.window:
            raise InputError(
                f"The memories of '{sft_example.passage[:60]}' need {length:,} tokens, and the model's "
                f"window has {self._engine.window:,}. Label fewer or shorter ones."
            )
        return example


def sft_examples(dialogues: Sequence[Aligned], seed: int) -> list[SftExample]:
    full = list(
        dict.fromkeys(sft_example for dialogue in dialogues for sft_example in _sft_examples(dialogue))
    )
    # Only where the whole dialogue has nothing: elsewhere a passage may repeat what another is cited for.
    barren = (
        dialogue for dialogue in dialogues if not (dialogue.new or dialogue.revisions or dialogue.unplaced)
    )
    empty = sorted({p.text for dialogue in barren for p in dialogue.passages} - {one.passage for one in full})
    drawn = random.Random(seed).sample(empty, min(len(empty), max(1, round(_MOST_EMPTY * len(full)))))
    return [*full, *(SftExample(text, None, prompts.NOTHING) for text in drawn)]


def _sft_examples(dialogue: Aligned) -> Iterator[SftExample]:
    for position, memories in dialogue.new.items():
        yield SftExample(dialogue.passages[position].text, None, prompts.answer(memories))
    for position, old, change in dialogue.revisions:
        if change.action == "delete":
            yield SftExample(dialogue.passages[position].text, old, prompts.FORGET)
        else:
            partner = dialogue.partners.get(position, position)
            together = {position} if partner in dialogue.new else {position, partner}
            text = " ".join(dialogue.passages[one].text for one in sorted(together))
            yield SftExample(text, old, prompts.answer([change.memory, *dialogue.new.get(position, [])]))
