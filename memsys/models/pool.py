"""One copy of each model, for all parts and users."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from memsys.models import defaults
from memsys.models.encoders import Embedder, PairScorer
from memsys.models.engine import Engine
from memsys.models.hub import is_address
from memsys.models.language import LanguageModel
from memsys.models.local.on_demand import OnDemandEngine
from memsys.models.runtime import Runtime
from memsys.runtime.timeouts import untimed

if TYPE_CHECKING:
    from memsys.models.local.engine import LocalEngine
    from memsys.models.server.engine import ServerEngine


class ModelPool:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.servers: dict[str, ServerEngine] = {}
        self.embedders: dict[str, Embedder] = {}
        self._pair_scorers: dict[str, PairScorer] = {}
        self._engines: dict[str, OnDemandEngine] = {}
        self._language_models: dict[tuple[object, int], LanguageModel] = {}

    def language_model(self, source: str | Engine | None, seed: int) -> LanguageModel:
        """The same object each time, because only calls to one object are batched together."""
        if (key := (source if isinstance(source, str) else id(source), seed)) not in self._language_models:
            self._language_models[key] = LanguageModel(source, self._engine, self.runtime, seed)
        return self._language_models[key]

    def embedder(self, name: str) -> Embedder:
        if name not in self.embedders:
            self.embedders[name] = Embedder(self._fetched(name), self.runtime, is_exact=False)
        return self.embedders[name]

    def pair_scorer(self, name: str) -> PairScorer:
        if name not in self._pair_scorers:
            self._pair_scorers[name] = PairScorer(self._fetched(name), self.runtime, is_exact=False)
        return self._pair_scorers[name]

    def lend(self, name: str, engine: "LocalEngine") -> None:
        """Calls to this model go to an engine that is loaded already."""
        self._engines[name] = OnDemandEngine(name, self.runtime)
        self._engines[name].local = engine

    def unload_all_but(self, names: Collection[str]) -> None:
        """Make room for these language models. The others load again when they are needed."""
        kept = [self._engines.get(name) for name in names]
        for engine in self._engines.values():
            if engine not in kept:
                engine.unload()

    def forget_texts(self) -> None:
        """Drop the encoders' results from memory. The models and the cache stay."""
        for embedder in self.embedders.values():
            embedder.forget()
        for scorer in self._pair_scorers.values():
            scorer.forget()

    @untimed()
    def _engine(self, name: str) -> Engine:
        if is_address(name):
            from memsys.models.server.engine import ServerEngine

            if name not in self.servers:
                self.servers[name] = ServerEngine(name, self.runtime.batch_size)
            return self.servers[name]
        if name not in self._engines:
            new = OnDemandEngine(name, self.runtime)
            # Two names, such as `id` and `id@revision`, may stand for the same weights.
            twins = (old for old in self._engines.values() if old.identity(None) == new.identity(None))
            self._engines[name] = next(twins, new)
        return self._engines[name]

    def _fetched(self, name: str) -> str:
        """Fetch a model that the user named right away, so that a typo does not stop a run halfway."""
        if name not in defaults.ENCODERS:
            self.runtime.files(name)
        return name
