"""The local engine, started only for a call that is not cached.

Importing transformers would take most of the time of a run that finds all its calls in the cache. So the
little else that such a run asks of a model, its window and token counts, comes from the cache too.
"""

import json
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from tokenizers import Tokenizer

from memsys.errors import Failure
from memsys.models.cache import cache_key
from memsys.models.chat import defusing
from memsys.models.engine import Completion, GenerateRequest, Likelihoods, ScoreRequest
from memsys.models.runtime import Runtime
from memsys.runtime.timeouts import untimed

if TYPE_CHECKING:
    from memsys.models.local.engine import LocalEngine

_VERSION = 3  # Raise it when a change to the local engine alters results, so that cached ones are not reused.


class OnDemandEngine:
    window: int

    def __init__(self, name: str, runtime: Runtime) -> None:
        self._name, self._runtime = name, runtime
        self._revision = runtime.files(name, partial(_check, name)).revision
        # transformers amends what a tokenizer's own file says, so its version is part of the key.
        key = cache_key("tokenizer", _VERSION, self._revision, version("transformers"))
        if kept := runtime.cache.get([key]):
            self.window, described = json.loads(kept[key])
            self._count = _counter(described)
            return
        self.window, self._count = self.local.window, self.local.count_tokens
        if runtime.cache.path and (described := self.local.chat.description()):
            runtime.cache.put({key: json.dumps([self.window, described]).encode()})
            self._count = _counter(described)

    @cached_property
    def local(self) -> "LocalEngine":
        with untimed():
            from memsys.models.local.engine import LocalEngine

            return LocalEngine(self._name, self._runtime)

    @cached_property
    def is_encoder_decoder(self) -> bool:
        config = json.loads((self._runtime.files(self._name).folder / "config.json").read_bytes())
        return bool(config.get("is_encoder_decoder"))

    def identity(self, adapter: str | None) -> str:
        tuned = self._runtime.files(adapter).revision if adapter else ""
        device_kind = self._runtime.device.partition(":")[0]
        return f"local {_VERSION} {self._revision} {tuned} {self._runtime.dtype} {device_kind}"

    def count_tokens(self, text: str) -> int:
        return self._count(text)

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Completion | Failure]:
        return self.local.generate(requests)

    def stream(self, request: GenerateRequest, watch: Callable[[str], None]) -> Completion | Failure:
        return self.local.stream(request, watch)

    def score(self, requests: Sequence[ScoreRequest]) -> list[Likelihoods | Failure]:
        return self.local.score(requests)

    def unload(self) -> None:
        if "local" in vars(self):
            self.local.unload()


def _check(name: str, config: dict[str, Any]) -> None:
    from memsys.models.local.loading import model_class

    model_class(name, config)


@lru_cache(maxsize=1)  # An experiment makes a model's engine twice: to check its cells, and to run them.
def _counter(described: str) -> Callable[[str], int]:
    tokenizer = Tokenizer.from_str(described)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    defused = defusing(tokenizer.get_added_tokens_decoder())
    return lambda text: len(tokenizer.encode(defused(text), add_special_tokens=False))
