"""What a command works with. Parts see only its `Context`."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Any, Self

from memsys.context import Context
from memsys.models.cache import Cache
from memsys.models.engine import Engine
from memsys.models.language import LanguageModel
from memsys.runtime import registry
from memsys.runtime.bridge import Bridge
from memsys.runtime.parts import Parts
from memsys.runtime.plugins import Plugin
from memsys.runtime.registry import Kind

DEFAULT_ROLE = "llm"
"""The SPEC of the reader and of the judge, unless another is named."""


class Environment(Context):
    def __init__(
        self,
        model: str | Engine | None = None,
        *,
        reader: str | Engine | None = None,
        judge: str | Engine | None = None,
        workers: int | None = None,
        cluster: str | None = None,
        defined: Mapping[str, Plugin] | None = None,
        encoder_dtype: str | None = None,
        **settings: Any,
    ) -> None:
        """`reader` and `judge` are SPECs or bare models. `settings` are those of `Context`."""
        super().__init__(model, **settings)
        self._parts = Parts(self._parts.timeout, defined)
        self.reader, self.judge, self.workers, self.cluster = reader, judge, workers, cluster
        self.pool, self.runtime = self._pool, self._pool.runtime
        if encoder_dtype:
            self.runtime.encoder_dtype = encoder_dtype

    @property
    def parts(self) -> Parts:
        return self._parts

    @property
    def model_name(self) -> str:
        """Unlike `model`, it does not count the model as being in use."""
        return self.pool.language_model(self._model, self.seed).name

    @property
    def has_named_model(self) -> bool:
        return self._model is not None

    @cached_property
    def context(self) -> Context:
        """The same models and parts, with nothing else."""
        context = Context(self._model, seed=self.seed, cache=False)
        context._pool, context._parts, context._handed_out = self._pool, self._parts, self._handed_out
        return context

    def build(self, kind: Kind, spec: str, *arguments: object) -> Any:
        return self.context.build(kind, spec, *arguments)

    def bridged(self, bridge: Bridge) -> Context:
        """For a backend that runs in another thread."""
        context = copy(self.context)
        context._bridge = bridge
        return context

    def build_role(self, kind: Kind, given: str | Engine | None) -> tuple[Any, Self]:
        """A reader or a judge, in an environment of its own, which tells what models and code it uses."""
        is_spec = isinstance(given, str) and (
            given in self.parts.defined or not registry.names_a_model(kind, given)
        )
        apart = self.fork(self.seed)
        if given and not is_spec:
            apart._model = given
            apart.model.fetch()
        return apart.build(kind, str(given) if is_spec else DEFAULT_ROLE), apart

    def fork(self, seed: int) -> Self:
        """It shares the loaded models, and has built and used nothing yet."""
        other = copy(self)
        other.seed, other._parts, other._handed_out = seed, Parts(self.parts.timeout, self.parts.defined), {}
        vars(other).pop("context", None)
        return other

    @property
    def language_models(self) -> list[LanguageModel]:
        """Those that it has handed out."""
        return [model for model in self._handed_out if isinstance(model, LanguageModel)]

    @property
    def model_names(self) -> list[str]:
        """The same, with the encoders."""
        return [model.name for model in self._handed_out]

    def for_workers(self) -> dict[str, Any]:
        """The arguments that make the same environment in another process, on whichever GPU it is given."""
        runtime, parts = self.runtime, self.parts
        # An experiment with --no-cache has a temporary one, which must not turn into the lasting one.
        is_cached = runtime.cache.path == Cache.open().path
        roles = {"model": self._model, "reader": self.reader, "defined": parts.defined}
        running = {"device": runtime.device, "dtype": runtime.dtype, "batch_size": runtime.batch_size}
        running["encoder_dtype"] = runtime.encoder_dtype  # A worker's own hardware might choose otherwise.
        return roles | running | {"seed": self.seed, "cache": is_cached, "timeout": parts.timeout}
