"""Contrastive tuning of an embedder and a reranker, with sentence-transformers' losses."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from sentence_transformers.cross_encoder import losses as pair_losses
from sentence_transformers.sentence_transformer import losses
from sentence_transformers.util import batch_to_device

from memsys import Embedder, InputError, Memory, PairScorer, utf8_size
from memsys.environment import Environment
from memsys.io.text import indexed_text
from memsys.models import defaults
from memsys.training import examples
from memsys.training.card import Pinned, Recipe
from memsys.training.examples import Search
from memsys.training.loop import Trainable, TrainLoop
from memsys.training.settings import Schedule
from memsys.training.sources import Source

from .dense import is_latin, undated

_MINED = 8
_NEGATIVES = 3  # Drawn from the mined ones at each step.
_ALIKE_ON_CPU = 10
_SAME_MEANING = 0.85  # A text so close to a wanted one is no negative.


class Triple(NamedTuple):
    query: str
    wanted: str
    negatives: list[str]


class RetrieverTrainer:
    def __init__(
        self, environment: Environment, base: str, sources: Sequence[Source], reranker: str | None = None
    ) -> None:
        if environment.runtime.dtype == "nf4":
            raise InputError("--dtype nf4 is for language models. A retriever cannot be trained in 4 bits.")
        self._environment, self._reranker = environment, reranker
        self.recipe = Recipe(kind="retriever")
        self.notes: list[str] = []
        searches = _searches(sources)
        self._embedders = {"embedder": (base, searches)}
        if base == defaults.EMBEDDER:  # It reads English only, so other scripts get an embedder of their own.
            self.recipe.needs["multilingual"] = Pinned.of(defaults.MULTILINGUAL_EMBEDDER, environment.runtime)
            self._embedders = {
                "embedder": (base, [search for search in searches if is_latin(search.query)]),
                "multilingual": (defaults.MULTILINGUAL_EMBEDDER, searches),
            }
        readable = self._embedders["embedder"][1]
        if len({memory.value for search in readable for memory in (*search.wanted, *search.pool)}) < 2:
            raise InputError(
                f"The training data has fewer than two different memories, or no query in a script that "
                f"{base} reads."
            )
        if reranker and environment.pair_scorer(reranker).logits([("a", "b")]).shape[1] != 1:
            raise InputError(f"'{reranker}' is not a reranker: it gives several scores for a pair.")

    def train(self, loop: TrainLoop, schedule: Schedule) -> None:
        # Training gets copies of the models: a shared one would cache vectors under its old revision.
        runtime = self._environment.runtime
        mined = {}
        for role, (base, searches) in self._embedders.items():
            mined[role] = mine(self._environment.embedder(base), searches)
            trainable = partial(_TrainableEmbedder, Embedder(base, runtime), mined[role], loop.folder / role)
            loop.fit(role, trainable, schedule)
        if self._reranker:
            scorer, folder = PairScorer(self._reranker, runtime), loop.folder / "reranker"
            loop.fit("reranker", partial(_TrainableReranker, scorer, mined["embedder"], folder), schedule)

    def lending(self, environment: Environment) -> AbstractContextManager[None]:
        """All of an encoder's weights change, so validation loads what was saved."""
        return nullcontext()


def _searches(sources: Sequence[Source]) -> list[Search]:
    found = [
        one
        for source in sources
        for one in source.weighted([*examples.searches(source.episodes("training"))])
    ]
    aside = (episode for source in sources for episode in source.episodes("validation", "held out"))
    return examples.without_set_aside(found, examples.searches(aside))


def mine(embedder: Embedder, searches: Sequence[Search]) -> list[Triple]:
    """Each wanted memory with the wrong ones that the embedder ranks highest.

    They come from the query's own pool or, if that has none, from all queries' memories.
    """

    def text(memory: Memory) -> str:
        return undated(indexed_text(memory, with_label=True))

    every = list(dict.fromkeys(text(m) for search in searches for m in (*search.wanted, *search.pool)))
    rows = {one: row for row, one in enumerate(every)}
    vectors = embedder.passages(every)
    triples = []
    for search, query in zip(searches, embedder.queries([search.query for search in searches]), strict=True):
        wanted = [rows[text(memory)] for memory in search.wanted]
        others = {rows[text(memory)] for memory in search.pool} - set(wanted)
        pool = np.array(sorted(others or set(rows.values()) - set(wanted)), int)
        is_alike = (vectors[pool] @ vectors[wanted].T).max(axis=1) >= _SAME_MEANING
        pool = pool if is_alike.all() else pool[~is_alike]
        if hardest := [every[row] for row in pool[np.argsort(-vectors[pool] @ query)[:_MINED]]]:
            triples += [Triple(search.query, every[row], hardest) for row in wanted]
    if not triples:
        raise InputError("Every memory is gold for every query, so there are no negatives to train on.")
    return triples


class _Contrastive(Trainable):
    def __init__(self, model: Any, triples: Sequence[Triple], folder: Path) -> None:
        super().__init__()
        self.model, self._triples, self._folder = model, triples, folder
        self.lengths = [len(triple.query) for triple in triples]

    def columns(self, examples: Sequence[int]) -> list[Sequence[str]]:
        """The queries, their wanted texts, and columns of negatives."""
        rows = []
        for query, wanted, negatives in (self._triples[example] for example in examples):
            drawn = [negatives[i] for i in torch.randperm(len(negatives)).tolist()] * _NEGATIVES
            rows.append([query, wanted, *drawn[:_NEGATIVES]])
        return [list(column) for column in zip(*rows, strict=True)]

    def save(self) -> None:
        self.model.save(str(self._folder), create_model_card=False)


class _TrainableEmbedder(_Contrastive):
    def __init__(self, embedder: Embedder, triples: Sequence[Triple], folder: Path) -> None:
        super().__init__(embedder.model, triples, folder)
        self._prefixes = embedder.prefixes
        self.model.prompts = dict(zip(("query", "document"), self._prefixes, strict=True))
        self.loss = losses.MultipleNegativesRankingLoss(self.model)
        # Few words would get a gradient, and a multilingual table is most of the optimiser's work.
        if backbone := self.model.transformers_model:
            backbone.get_input_embeddings().requires_grad_(False)

    def forward(self, examples: Sequence[int]) -> torch.Tensor:
        columns = [
            [self._prefixes[number > 0] + text for text in column]
            for number, column in enumerate(self.columns(examples))
        ]
        vectors = self._vectors([text for column in columns for text in column])
        stacked = [torch.stack([vectors[text] for text in column]) for column in columns]
        loss: torch.Tensor = self.loss.compute_loss_from_embeddings(stacked, None)
        return loss

    def _vectors(self, texts: Sequence[str]) -> dict[str, torch.Tensor]:
        """Each text once, beside others of like length, which saves padding."""
        ordered = sorted(dict.fromkeys(texts), key=utf8_size)
        size = _ALIKE_ON_CPU if self.model.device.type == "cpu" else len(ordered)
        vectors = []
        for start in range(0, len(ordered), size):
            features = self.model.preprocess(ordered[start : start + size])
            vectors += self.model(batch_to_device(features, self.model.device))["sentence_embedding"].unbind()
        return dict(zip(ordered, vectors, strict=True))


class _TrainableReranker(_Contrastive):
    def __init__(self, scorer: PairScorer, triples: Sequence[Triple], folder: Path) -> None:
        super().__init__(scorer.model, triples, folder)
        self.loss = pair_losses.MultipleNegativesRankingLoss(self.model, 1, scale=1, activation_fn=None)

    def forward(self, examples: Sequence[int]) -> torch.Tensor:
        loss: torch.Tensor = self.loss(self.columns(examples), None)
        return loss
