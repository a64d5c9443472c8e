from collections.abc import Sequence
from pathlib import Path

from pydantic import NonNegativeFloat, NonNegativeInt

from memsys import Context, Hit, Retriever
from memsys.training.card import model_folder

from .hybrid import Hybrid
from .rerank import Reranked


class TrainedRetriever:
    """What `memsys train retriever` wrote: `hybrid` on a tuned embedder, then its reranker if it has one."""

    reads_labels = True

    def __init__(
        self,
        context: Context,
        folder: Path,
        keyword_weight: NonNegativeFloat = 0.25,
        depth: NonNegativeInt = 10,
    ) -> None:
        embedder, non_latin, reranker = context.shared(_models, folder)
        self._retriever: Retriever = Hybrid(context, embedder, keyword_weight, non_latin)
        if reranker and depth:
            self._retriever = Reranked(self._retriever, context.pair_scorer(reranker), depth)

    def index(self, texts: Sequence[str]) -> None:
        self._retriever.index(texts)

    def search(self, query: str, k: int) -> list[Hit]:
        return self._retriever.search(query, k)


def _models(context: Context, folder: Path) -> tuple[str, str | None, str | None]:
    folder, recipe = model_folder(folder, "retriever")
    multilingual, reranker = folder / "multilingual", folder / "reranker"
    # While the first embedder is trained, the second is still the one that it starts from.
    untuned = recipe.needs["multilingual"].located() if recipe.needs and not multilingual.is_dir() else None
    return (
        str(folder / "embedder"),
        str(multilingual) if multilingual.is_dir() else untuned,
        str(reranker) if reranker.is_dir() else None,
    )
