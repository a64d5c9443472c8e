"""Trains an extractor's adapter and, on request, its picker."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memsys import FORGET, InputError, Memory, Turn
from memsys.environment import Environment
from memsys.models import defaults
from memsys.statements.listener import Listener
from memsys.training.adapter import AdapterTrainer
from memsys.training.card import Pinned, Recipe
from memsys.training.examples import extraction_examples
from memsys.training.loop import TrainLoop
from memsys.training.settings import Schedule
from memsys.training.sources import Source

from .. import labels
from ..prompt import Row
from . import prompts
from .alignment import gold_memories, place
from .lora import Example, TrainableLora
from .picker import train_picker, write_picker
from .session import Session, parts

_HOURS_ON_A_CPU = 500_000  # Tokens.


class _Labelled(NamedTuple):
    source: Source
    session: Session
    gold: list[Memory]


class ExtractorTrainer(AdapterTrainer):
    def __init__(
        self,
        environment: Environment,
        base: str,
        sources: Sequence[Source],
        rank: int = 16,
        gradient_checkpointing: bool | None = None,
        picker: bool = False,
        top_layers: int | None = None,
    ) -> None:
        super().__init__(environment, base, rank, gradient_checkpointing)
        if self._engine.is_encoder_decoder:
            raise InputError(f"'{base}' is an encoder-decoder. An extractor needs a decoder-only model.")
        self._top_layers = top_layers
        self._embedder = environment.embedder(defaults.MULTILINGUAL_EMBEDDER)
        needs = {"base": self._pinned, "embedder": Pinned.of(self._embedder.name, environment.runtime)}
        self.recipe = Recipe(format=2, kind="extractor", needs=needs, has_picker=picker)
        labelled = [one for source in sources for one in _labelled(source)]
        shown = [one.session.turns for one in labelled]
        self._picker = None
        if picker:
            self._picker, shown = train_picker(
                self._embedder, [one.session for one in labelled], [one.gold for one in labelled]
            )
        self._unplaced = 0
        self.examples: list[Example] = []
        for source in sources:
            own = [
                (one, turns)
                for one, turns in zip(labelled, shown, strict=True)
                if one.source is source and turns
            ]
            has_labels = any(memory.label != labels.UNMAPPED for one, _ in own for memory in one.gold)
            made = [
                example
                for one, turns in source.weighted(own)
                for example in self._examples(one, turns, has_labels)
            ]
            self.notes.append(f"{source.name}: {len(made):,} examples, {_tokens(made):,} tokens.")
            self.examples += made
        nothing = self._engine.chat.reply(prompts.NOTHING)
        if all(example.answer == nothing for example in self.examples):
            raise InputError("No memory of the training users could be found in what they wrote.")
        if self._unplaced:
            self.notes.append(f"{self._unplaced:,} gold memories were left out: no turn resembles them.")
        if _tokens(self.examples) > _HOURS_ON_A_CPU and not (picker or environment.runtime.on_gpu):
            advice = "On a CPU that takes hours; --picker or --limit shortens it."
            print(f"An epoch has {_tokens(self.examples):,} tokens. {advice}", file=sys.stderr)

    def train(self, loop: TrainLoop, schedule: Schedule) -> None:
        if self._picker:
            loop.once("picker", partial(write_picker, loop.folder, self._picker))
        super().train(loop, schedule)

    def _trainable(self, folder: Path) -> TrainableLora:
        return TrainableLora(
            self._engine.model,
            self._pinned,
            self.examples,
            self._rank,
            self._checkpointing,
            folder,
            self._top_layers,
        )

    def _examples(self, labelled: _Labelled, shown: Sequence[Turn], has_labels: bool) -> Iterator[Example]:
        groups = parts(shown, self._engine.window, self._engine.count_tokens)
        places = place(labelled.gold, [turn for part in groups for turn in part], self._embedder)
        self._unplaced += len(set(labelled.gold) - places.keys())
        if labelled.gold and not places:  # It would teach that such a session has nothing to remember.
            return
        first = 0
        for part in groups:
            rows = [
                self._row(memory, position - first + 1, has_labels)
                for memory, position in sorted(places.items(), key=lambda pair: pair[1])
                if first <= position < first + len(part) and memory.label != FORGET
            ]
            first += len(part)
            yield self._example(part, rows)

    def _row(self, memory: Memory, number: int, has_labels: bool) -> Row:
        label = memory.label if has_labels else labels.guess(self._embedder, memory.value)
        return Row(number, memory.value, label, memory.type)

    def _example(self, part: Sequence[Turn], rows: Sequence[Row]) -> Example:
        chat = self._engine.chat
        example = Example(chat.prompt(prompts.prompt(part)), chat.reply(prompts.answer(rows)))
        if (length := _tokens([example])) > self._engine.window:
            raise InputError(
                f"The memories of '{part[0].text[:60]}' need {length:,} tokens, and the model's "
                f"window has {self._engine.window:,}. Label fewer or shorter ones."
            )
        return example


def _labelled(source: Source) -> Iterator[_Labelled]:
    for example in extraction_examples(source.episodes("training")):
        session = Session.of(example.turns, Listener())
        if any(turn.text.strip() for turn in session.turns):
            yield _Labelled(source, session, gold_memories(example))


def _tokens(examples: Sequence[Example]) -> int:
    return sum(len(example.prompt) + len(example.answer) for example in examples)
