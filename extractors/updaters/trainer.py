"""Trains a cross-encoder on pairs of an old memory and a new one."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from memsys import Action, Embedder, InputError
from memsys.environment import Environment
from memsys.models import defaults
from memsys.models.cpu import tune_for_cpu
from memsys.models.runtime import Runtime
from memsys.training.card import Recipe
from memsys.training.examples import ExtractionExample, extraction_examples
from memsys.training.loop import Trainable, TrainLoop
from memsys.training.settings import Schedule
from memsys.training.sources import Source

from ..trained.alignment import gold_memories
from .pairs import RELATIONS, Relation, quotation, with_quotation

_OF_TARGET: dict[Action, Relation] = {"retain": "same", "modify": "replaces", "delete": "forgets"}
_OTHERS = 2  # The nearest memories that a change leaves alone. Farther ones teach little.
_RELATED = 0.4  # The cosine from which two memories that both hold coexist, rather than being unrelated.
_LEAST_DRAWN = 0.2  # Unrelated pairs are many and easy, so the less alike they are, the fewer are taken.
# Some extractors word a memory, some quote the user, and a memory may come without its turn.
_FORMS = {"worded, with its turn": 0.6, "quoted": 0.25, "worded": 0.15}


class Pair(NamedTuple):
    old: str
    new: str
    relation: Relation


class UpdaterTrainer:
    def __init__(self, environment: Environment, base: str, sources: Sequence[Source]) -> None:
        if environment.runtime.dtype == "nf4":
            raise InputError("--dtype nf4 is for language models. An updater cannot be trained in 4 bits.")
        self._base, self._runtime = base, environment.runtime
        embedder, generator = (
            environment.embedder(defaults.MULTILINGUAL_EMBEDDER),
            random.Random(environment.seed),
        )
        self.recipe = Recipe(format=2, kind="updater")
        self.notes: list[str] = []
        self.pairs: list[Pair] = []
        for source in sources:
            examples = source.weighted(
                [one for one in extraction_examples(source.episodes("training")) if one.held]
            )
            # All at once, because the embedder is several times as fast on full batches.
            embedder.exact.queries([m.value for one in examples for m in (*one.held, *gold_memories(one))])
            made = [pair for example in examples for pair in pairs(example, embedder, generator)]
            counts = Counter(pair.relation for pair in made)
            listed = ", ".join(f"{counts[relation]:,} {relation}" for relation in RELATIONS)
            self.notes.append(f"Pairs of {source.name}: {listed}.")
            self.pairs += made
        if {pair.relation for pair in self.pairs}.isdisjoint(_OF_TARGET.values()):
            raise InputError(
                "No training user repeats, replaces or forgets a memory. Add the source `generated`."
            )

    def train(self, loop: TrainLoop, schedule: Schedule) -> None:
        loop.fit(
            "classifier", partial(_Classifier, self._base, self._runtime, self.pairs, loop.folder), schedule
        )

    def lending(self, environment: Environment) -> AbstractContextManager[None]:
        """All of an encoder's weights change, so validation loads what was saved."""
        return nullcontext()


def pairs(example: ExtractionExample, embedder: Embedder, generator: random.Random) -> Iterator[Pair]:
    for change, new in zip(example.changes, gold_memories(example), strict=True):
        said = generator.choice([turn.text for turn in example.turns if turn.id in new.evidence] or [""])
        [form] = generator.choices(list(_FORMS), list(_FORMS.values()))
        if form == "quoted" and said:
            text = quotation(new.value, " ".join(said.split()))
        else:
            text = new.value if form == "worded" else with_quotation(new.value, said)
        others = [old for old in example.held if old.id != change.target and old.value != new.value]
        cosines = embedder.similarity([new.value], [old.value for old in others])[0]
        for position in (-cosines).argsort(kind="stable")[:_OTHERS]:
            if cosines[position] >= _RELATED:
                yield Pair(others[position].value, text, "coexists")
            elif generator.random() < cosines[position] + _LEAST_DRAWN:
                yield Pair(others[position].value, text, "unrelated")
        for old in example.held:
            if old.id == change.target and change.action != "add":
                yield Pair(old.value, text, _OF_TARGET[change.action])


class _Classifier(Trainable):
    def __init__(self, base: str, runtime: Runtime, examples: Sequence[Pair], folder: Path) -> None:
        super().__init__()
        with runtime.files(base).loading() as weights, _quietly():
            self._tokenizer = AutoTokenizer.from_pretrained(weights, trust_remote_code=False)
            self.model = AutoModelForSequenceClassification.from_pretrained(
                weights,
                id2label=dict(enumerate(RELATIONS)),
                label2id={relation: number for number, relation in enumerate(RELATIONS)},
                ignore_mismatched_sizes=True,  # A base that is a classifier gets a new last layer.
                dtype="float32",
                trust_remote_code=False,
            ).to(runtime.device)
        # Tuning only the words of the training languages would part them from all other languages.
        self.model.get_input_embeddings().requires_grad_(False)
        for module in self.model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0  # On a CPU it takes a third of the time.
        tune_for_cpu(self.model)
        self._pairs, self._folder = examples, folder
        self.lengths = [len(self._tokenizer.encode(old, new, verbose=False)) for old, new, _ in examples]

    def forward(self, examples: Sequence[int]) -> torch.Tensor:
        old, new, relations = zip(*(self._pairs[example] for example in examples), strict=True)
        inputs = self._tokenizer(list(old), list(new), padding=True, truncation=True, return_tensors="pt")
        labels = torch.tensor([RELATIONS.index(relation) for relation in relations])
        loss: torch.Tensor = self.model(
            **inputs.to(self.model.device), labels=labels.to(self.model.device)
        ).loss
        return loss

    def save(self) -> None:
        self.model.save_pretrained(self._folder)
        self._tokenizer.save_pretrained(self._folder)


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers would warn that the new last layer is untrained."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
