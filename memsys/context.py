"""What a part is handed: the models, the seed, and a way to build other parts."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from memsys.models.cache import Cache
from memsys.models.encoders import Embedder, PairScorer
from memsys.models.engine import Engine
from memsys.models.language import LanguageModel
from memsys.models.pool import ModelPool
from memsys.models.runtime import Runtime
from memsys.runtime.parts import Parts
from memsys.runtime.registry import Kind
from memsys.runtime.timeouts import TIMEOUT

Shared = TypeVar("Shared")
Model = TypeVar("Model", LanguageModel, Embedder, PairScorer)


class Context:
    """Holds one copy of each model for all users. A model is loaded when it is first needed."""

    def __init__(
        self,
        model: str | Engine | None = None,
        *,
        judge: str | Engine | None = None,
        device: str = "auto",
        dtype: str = "auto",
        batch_size: int | None = None,
        seed: int = 0,
        cache: bool | Cache = True,
        timeout: float = TIMEOUT,
        workers: int | None = None,
        cluster: str | None = None,
    ) -> None:
        """`judge`, `workers` and `cluster` matter to no part, and are ignored: see `memsys.evaluate`."""
        if isinstance(cache, bool):
            cache = Cache.open() if cache else Cache.disabled()
        self.seed = seed
        self._model = model
        self._pool = ModelPool(Runtime(device, dtype, batch_size, cache))
        self._parts = Parts(timeout)
        self._handed_out: dict[LanguageModel | Embedder | PairScorer, None] = {}

    @property
    def model(self) -> LanguageModel:
        """The language model of every role that is not given its own: `--model`."""
        return self._noted(self._pool.language_model(self._model, self.seed))

    def language_model(self, name: str | Engine | None) -> LanguageModel:
        """A hub id, a folder or a server's address. None gives `model`, so a part can pass its option on."""
        if name is None:
            return self.model
        model = self._pool.language_model(name, self.seed)
        model.fetch()  # Now, so that a typo does not stop a run halfway.
        return self._noted(model)

    def embedder(self, name: str) -> Embedder:
        return self._noted(self._pool.embedder(name))

    def pair_scorer(self, name: str) -> PairScorer:
        """A cross-encoder: a reranker, or an entailment model."""
        return self._noted(self._pool.pair_scorer(name))

    def build(self, kind: Kind, spec: str, *arguments: object) -> Any:
        """A new backend, extractor, updater or retriever, as its SPEC describes it."""
        return self._parts.build(kind, spec, self, *arguments)

    def shared(self, make: Callable[..., Shared], *arguments: Hashable) -> Shared:
        """`make(context, *arguments)`, made once for all users."""
        if (key := (make, *arguments)) not in self._parts.shared:
            self._parts.shared[key] = make(self, *arguments)
        made: Shared = self._parts.shared[key]
        return made

    def _noted(self, model: Model) -> Model:
        self._handed_out[model] = None
        return model
