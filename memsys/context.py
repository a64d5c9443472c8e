"""What a part is handed: the models, the seed, its user's name, and a way to build other parts."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import nullcontext
from copy import copy
from importlib.util import find_spec
from secrets import token_hex
from typing import Any, TypeVar, cast

from memsys.errors import SetupError
from memsys.models import defaults
from memsys.models.blocks import Build
from memsys.models.cache import Cache
from memsys.models.encoders import Embedder, PairScorer
from memsys.models.engine import Engine
from memsys.models.language import LanguageModel
from memsys.models.pool import ModelPool
from memsys.models.relayed import Relayed
from memsys.models.runtime import Runtime
from memsys.runtime.bridge import Bridge
from memsys.runtime.parts import Parts
from memsys.runtime.registry import Kind
from memsys.runtime.scheduler import relay_here
from memsys.runtime.timeouts import TIMEOUT

Shared = TypeVar("Shared")
Model = TypeVar("Model", LanguageModel, Embedder, PairScorer)


class Context:
    """The first argument of every plug-in's constructor. It provides the models and builds other parts.

    All users share one copy of each model, which is loaded when it is first needed. Calls to the models are
    batched across users and cached. memsys makes the context of a run. To try a part on its own, as in a unit
    test, make one with `Context()`.
    """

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
        """The arguments are those of `evaluate`. `judge`, `workers` and `cluster` are ignored."""
        if isinstance(cache, bool):
            cache = Cache.open() if cache else Cache.disabled()
        self.seed = seed
        """The run's seed."""
        self.user = _new_name()
        """A random name that no other instance of a backend has, in any run. Use it as the key for state that
        is kept outside the process. It reveals nothing about the data."""
        self._bridge: Bridge | None = None
        self._model = model
        self._pool = ModelPool(Runtime(device, dtype, batch_size, cache))
        self._parts = Parts(timeout)
        self._handed_out: dict[LanguageModel | Embedder | PairScorer, None] = {}

    @property
    def model(self) -> LanguageModel:
        """The run's language model, which `--model` names. See `LanguageModel` for its methods."""
        return self._noted(self._pool.language_model(self._model, self.seed))

    def language_model(self, name: str | Engine | None) -> LanguageModel:
        """Return the language model with this hub id, folder or server address.

        None returns `model`, so a part can pass on a `model` option of its own as it is.
        """
        if name is None:
            return self.model
        model = self._pool.language_model(name, self.seed)
        model.fetch()  # Now, so that a typo does not stop a run halfway.
        return self._noted(model)

    def embedder(self, name: str) -> Embedder:
        """Return the sentence-transformers model with this hub id or folder."""
        return self._noted(self._pool.embedder(name))

    def pair_scorer(self, name: str) -> PairScorer:
        """Return the cross-encoder with this hub id or folder: a reranker, or an entailment model."""
        return self._noted(self._pool.pair_scorer(name))

    def serve(self, port: int = 0, embedder: str = defaults.EMBEDDER) -> str:
        """Serve `model` and the embedder on 127.0.0.1 in the OpenAI protocol, and return the base URL.

        Without a `port`, each user gets a URL of their own. With one, all users share
        `http://127.0.0.1:PORT/v1`. It needs the extra `serve`.
        """
        if not (find_spec("starlette") and find_spec("uvicorn")):
            raise SetupError(
                "Serving the models needs an extra. Install it with: pip install 'memsys[serve]'"
            )
        if not self._bridge:
            raise SetupError("The models are served only to a backend that runs in a thread of its own.")
        from memsys.models.serving.loopback import Served, serve

        return serve(Served(self.user, self._bridge, self.model, self.embedder(embedder)), port)

    def build(self, kind: Kind, spec: str, *arguments: object) -> Any:
        """Build a new backend, extractor, updater or retriever, as in `build("retriever", "bm25")`."""
        context = self
        if kind == "backend":
            context = copy(self)
            context.user = _new_name()
        return self._parts.build(kind, spec, context, *arguments)

    def shared(self, make: Callable[..., Shared], *arguments: Hashable) -> Shared:
        """Return `make(context, *arguments)`. It is computed once, and then shared by all users."""
        key = (make, *arguments)
        # The scheduler's thread takes no lock, since its holder may be waiting for a model.
        with self._parts.sharing if relay_here.get() else nullcontext():
            if key not in self._parts.shared:
                self._parts.shared[key] = make(self, *arguments)
                if relay_here.get():
                    self._parts.made_in_threads.add(key)
        made: Shared = self._parts.shared[key]
        return made

    def _index_blocks(self, kind: str, texts: Sequence[str], build: Build) -> Iterator[bytes]:
        """For the built-in retrievers: see `Cache.blocks`."""
        return self._pool.runtime.cache.blocks(kind, texts, build)

    def _noted(self, model: Model) -> Model:
        self._handed_out[model] = None
        return cast(Model, Relayed(model, self._bridge.relay)) if self._bridge else model


def _new_name() -> str:
    return f"memsys-{token_hex(8)}"
