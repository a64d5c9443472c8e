"""Trains a reader's adapter, through the prompt that a run gives it."""

from collections.abc import Sequence
from pathlib import Path

from memsys.environment import Environment
from memsys.errors import InputError
from memsys.readers.budget import BUDGET
from memsys.readers.llm import reader_prompt
from memsys.records import ReaderInput
from memsys.training.adapter import AdapterTrainer
from memsys.training.card import Recipe
from memsys.training.reader.examples import Pair, pairs, questions
from memsys.training.reader.loss import Example, Scored, TrainableReader
from memsys.training.sources import Source

ABSTENTION = "Not mentioned"


class ReaderTrainer(AdapterTrainer):
    def __init__(
        self,
        environment: Environment,
        base: str,
        sources: Sequence[Source],
        budget: int = BUDGET,
        rank: int = 16,
        gradient_checkpointing: bool | None = None,
    ) -> None:
        super().__init__(environment, base, rank, gradient_checkpointing)
        self._model = environment.language_model(base)
        self.recipe = Recipe(kind="reader", needs={"base": self._pinned})
        self.examples: list[Example] = []
        for source in sources:
            asked = list(questions(source.episodes("training")))
            made = list(
                pairs(asked, source.benchmark.has_short_answers, self._model, budget, environment.seed)
            )
            if not made:
                raise InputError(
                    f"No training question of '{source.name}' has gold that fits in --budget {budget}."
                )
            if over := len(asked) - len(made):
                self.notes.append(
                    f"{source.name}: {over:,} questions were left out: their gold memories exceed --budget."
                )
            self.examples += map(self._example, source.weighted(made))

    def _trainable(self, folder: Path) -> TrainableReader:
        return TrainableReader(
            self._engine.model, self._pinned, self.examples, self._rank, self._checkpointing, folder
        )

    def _example(self, pair: Pair) -> Example:
        chat, given = self._engine.chat, pair.informed
        if len(pair.replies) > 1 or given.options:
            informed = uninformed = [chat.tokens(reply) for reply in pair.replies]
        else:
            informed, uninformed = [chat.reply(pair.replies[0])], [chat.reply(ABSTENTION)]
        return Example(
            self._scored(given, informed),
            self._scored(pair.uninformed, uninformed),
            are_options=bool(given.options),
            per_token=given.per_token or not given.options,
        )

    def _scored(self, given: ReaderInput, replies: list[list[int]]) -> Scored:
        prompt = self._engine.chat.prompt(reader_prompt(given, self._model))
        if (length := len(prompt) + max(map(len, replies))) > self._engine.window:
            raise InputError(
                f"The question '{given.query[:60]}' needs {length:,} tokens, and the model's window has "
                f"{self._engine.window:,}. Lower --budget."
            )
        return Scored(prompt, replies)
