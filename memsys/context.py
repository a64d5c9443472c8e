"""What a backend gets to work with: shared models, and the other swappable parts."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from memsys.errors import InputError
from memsys.models import defaults
from memsys.models.cache import Cache
from memsys.models.encoders import Embedder, PairScorer
from memsys.models.engine import Engine
from memsys.models.hub import is_address
from memsys.models.language import LanguageModel
from memsys.models.local.on_demand import OnDemandEngine
from memsys.models.runtime import Runtime
from memsys.runtime import registry
from memsys.runtime.timeouts import TIMEOUT, guarded, untimed

if TYPE_CHECKING:
    from memsys.models.server.engine import ServerEngine

Shared = TypeVar("Shared")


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
        if isinstance(cache, bool):
            cache = Cache.open() if cache else Cache.disabled()
        self.runtime = Runtime(device, dtype, batch_size, cache)
        self.seed = seed
        self.workers, self.cluster = workers, cluster
        self._timeout = timeout
        self.plugin_code: dict[str, str] = {}
        """Hashes of the source files of every plug-in built so far."""
        self.has_own_judge = judge is not None
        self._model = model
        self._judge = judge
        self._engines: dict[str, OnDemandEngine] = {}
        self.servers: dict[str, ServerEngine] = {}
        self._embedders: dict[str, Embedder] = {}
        self._pair_scorers: dict[str, PairScorer] = {}
        self._shared: dict[tuple[object, ...], Any] = {}

    @property
    def model_name(self) -> str:
        if self._model is None:
            return self.runtime.default_model
        return self._model if isinstance(self._model, str) else self._model.identity(None)

    @cached_property
    def model(self) -> LanguageModel:
        return self.language_model(self._model or self.model_name)

    @property
    def judge_name(self) -> str:
        if self._judge is None:
            return self.model_name
        return self._judge if isinstance(self._judge, str) else self._judge.identity(None)

    def judge_model(self) -> LanguageModel:
        return self.model if self._judge is None else self.language_model(self._judge)

    @untimed()
    def language_model(self, model: str | Engine) -> LanguageModel:
        """Keep what this returns: only calls to the same object are batched together."""
        if isinstance(model, str) and is_address(model):
            from memsys.models.server.engine import ServerEngine

            if model not in self.servers:
                self.servers[model] = ServerEngine(model, self.runtime.batch_size)
            model = self.servers[model]
        elif isinstance(model, str):
            if model not in self._engines:
                new = OnDemandEngine(model, self.runtime)
                # Two names, such as `id` and `id@revision`, may stand for the same weights.
                twins = (old for old in self._engines.values() if old.identity(None) == new.identity(None))
                self._engines[model] = next(twins, new)
            model = self._engines[model]
        return LanguageModel(model, self.runtime, self.seed)

    def unload_all_but(self, name: str) -> None:
        """Make room for one language model. The others load again when they are needed."""
        for engine in self._engines.values():
            if engine is not self._engines.get(name):
                engine.unload()

    def reseeded(self, seed: int) -> "Context":
        """A context for another run, which shares this one's loaded models."""
        other = copy(self)
        other.seed, other.plugin_code, other._shared = seed, {}, {}
        vars(other).pop("model", None)
        return other

    def for_workers(self) -> dict[str, Any]:
        """The arguments that make the same context in another process, on whichever GPU that is given."""
        runtime = self.runtime
        models = {"model": self._model or self.model_name, "judge": self._judge}
        running = {"device": runtime.device, "dtype": runtime.dtype, "batch_size": runtime.batch_size}
        # An experiment with --no-cache has a temporary one, which must not turn into the lasting one.
        is_cached = runtime.cache.path == Cache.open().path
        return models | running | {"seed": self.seed, "cache": is_cached, "timeout": self._timeout}

    def with_model(self, model: str | Engine | None) -> "Context":
        """A context with another language model, which shares this one's loaded models."""
        other = self.reseeded(self.seed)
        other._model = model or self._model
        return other

    def embedder(self, name: str) -> Embedder:
        if name not in self._embedders:
            self._embedders[name] = Embedder(self._named(name), self.runtime)
        return self._embedders[name]

    def pair_scorer(self, name: str) -> PairScorer:
        if name not in self._pair_scorers:
            self._pair_scorers[name] = PairScorer(self._named(name), self.runtime)
        return self._pair_scorers[name]

    @property
    def has_embedders(self) -> bool:
        return bool(self._embedders)

    @property
    def has_used_model(self) -> bool:
        return "model" in vars(self)

    def forget_texts(self) -> None:
        """Drop the encoders' results from memory. The models and the cache stay."""
        for embedder in self._embedders.values():
            embedder.forget()
        for scorer in self._pair_scorers.values():
            scorer.forget()

    def shared(self, make: Callable[..., Shared], *arguments: Hashable) -> Shared:
        """`make(context, *arguments)`, made once for all users."""
        if (key := (make, *arguments)) not in self._shared:
            self._shared[key] = make(self, *arguments)
        made: Shared = self._shared[key]
        return made

    def adapter(self, name: str | None) -> str | None:
        """The name to pass in the model's calls, once it is known that the adapter can be had."""
        return name and self._named(name)

    def _named(self, name: str) -> str:
        """Fetch a model that the user named right away, so that a typo does not stop a run halfway."""
        if name not in defaults.ENCODERS:
            self.runtime.files(name)
        return name

    def build(self, kind: registry.Kind, spec: str, *arguments: object) -> Any:
        """A new backend, extractor, updater or retriever, as its SPEC describes it."""
        name, _ = registry.parse(spec)
        is_built_in = registry.is_built_in(kind, name)
        try:
            with untimed() if is_built_in else guarded(self._timeout):
                self.plugin_code |= registry.find(kind, name).code
                return registry.build(kind, spec, self, *arguments)
        except Exception as error:
            if is_built_in or kind != "benchmark" or isinstance(error, InputError):
                raise
            raise InputError(f"Cannot construct '{spec}': {type(error).__name__}: {error}") from error

    def guard(self) -> AbstractContextManager[None]:
        """For a call that may reach a plug-in: a hang or an exit in it becomes a `Failure`."""
        return guarded(self._timeout) if self.plugin_code else nullcontext()
