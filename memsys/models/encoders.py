"""Embedders and cross-encoders. A run computes each text or pair once, and the disk cache keeps it."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsys.errors import SetupError
from memsys.io.text import split_text
from memsys.models.batching import halving
from memsys.models.cache import cache_key
from memsys.models.runtime import Runtime
from memsys.runtime import usage
from memsys.runtime.scheduler import Service

Vectors = NDArray[np.float32]
Item = tuple[str, str]

_VERSION = 1  # Raise it when a change here alters results, so that cached ones are not reused.
_SAVE_EVERY = 512
# Query and passage prefixes of the families that were trained with them but do not declare them.
_PREFIXES = {
    r"e5-(small|base|large)(?!-instruct)": ("query: ", "passage: "),
    r"bge-(small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
}


class _Memo:
    """Looks in memory, then on disk, and only then computes, together with other users' items."""

    def __init__(self, name: str, runtime: Runtime, compute: Callable[[Sequence[Item]], Any]) -> None:
        self._name, self._runtime, self._compute = name, runtime, compute
        self._known: dict[Item, Vectors] = {}
        self._service = Service(self._fetch)

    def __call__(self, items: Sequence[Item]) -> Vectors:
        missing = [item for item in items if item not in self._known]
        "".join(map("".join, missing)).encode()  # What is not text fails here, and not in a shared batch.
        self._service(missing)
        return np.stack([self._known[item] for item in items]) if items else np.zeros((0, 0), np.float32)

    def forget(self) -> None:
        self._known.clear()

    def _fetch(self, items: Sequence[Item]) -> list[Vectors]:
        revision = self._runtime.files(self._name).revision
        keys = {item: cache_key("encoder", _VERSION, revision, item) for item in items}
        stored = self._runtime.cache.get(list(keys.values()))
        self._known |= {item: np.frombuffer(stored[k], np.float32) for item, k in keys.items() if k in stored}
        missing = sorted((item for item in keys if item not in self._known), key=lambda item: len(str(item)))
        for start in range(0, len(missing), _SAVE_EVERY):
            batch = missing[start : start + _SAVE_EVERY]
            for item, row in zip(batch, halving(self._compute, batch, lambda _: None), strict=True):
                if row is None:
                    raise SetupError(
                        f"'{self._name}' does not fit on {self._runtime.device}. Try --device cpu."
                    )
                self._known[item] = np.asarray(row, np.float32).reshape(-1)
            self._runtime.cache.put({keys[item]: self._known[item].tobytes() for item in batch})
        return [self._known[item] for item in items]


class Embedder:
    """Gives unit vectors, so that a dot product is a cosine."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self.name = name
        self._runtime = runtime
        self._embed = _Memo(name, runtime, self._encode)
        self.forget = self._embed.forget

    def queries(self, texts: Sequence[str]) -> Vectors:
        return self._embed([(self.prefixes[0], text) for text in texts])

    def passages(self, texts: Sequence[str]) -> Vectors:
        return self._embed([(self.prefixes[1], text) for text in texts])

    def similarity(self, first: Sequence[str], second: Sequence[str]) -> Vectors:
        """Cosines between texts of the same kind: a row for each of `first`."""
        if not first or not second:
            return np.zeros((len(first), len(second)), np.float32)
        vectors = self.queries([*first, *second])
        return vectors[: len(first)] @ vectors[len(first) :].T

    @cached_property
    def prefixes(self) -> tuple[str, str]:
        config = self._runtime.files(self.name).folder / "config_sentence_transformers.json"
        prompts = (json.loads(config.read_bytes()).get("prompts") if config.exists() else None) or {}
        declared = (prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or "")
        known = (pair for family, pair in _PREFIXES.items() if re.search(family, self.name, re.IGNORECASE))
        return declared if any(declared) else next(known, declared)

    @cached_property
    def model(self) -> Any:
        import torch
        from sentence_transformers import SentenceTransformer

        from memsys.models.cpu import tune_for_cpu

        with self._runtime.files(self.name).loading() as folder:
            model = SentenceTransformer(
                folder, device=self._runtime.device, model_kwargs={"dtype": torch.float32}
            )
        tune_for_cpu(model)
        return model

    def _encode(self, items: Sequence[tuple[str, str]]) -> list[Vectors]:
        """A text that is longer than the model's window is read in parts, which are averaged by length."""
        window = min(self.model.max_seq_length or 512, 2048)

        def size(text: str) -> int:
            return len(self.model.tokenizer.encode(text, add_special_tokens=False, verbose=False))

        parts = [split_text(text, window - size(prefix) - 2, size) for prefix, text in items]
        texts = [prefix + part for (prefix, _), group in zip(items, parts, strict=True) for part in group]
        vectors = iter(
            self.model.encode(texts, prompt="", normalize_embeddings=True, show_progress_bar=False)
        )
        sums = [sum(next(vectors) * max(1, len(part)) for part in group) for group in parts]
        return [total / np.linalg.norm(total) for total in sums]


class PairScorer:
    """A cross-encoder: a reranker has one output, an entailment model one for each label."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self.name = name
        self._runtime = runtime
        self._score = _Memo(name, runtime, self._predict)
        self.forget = self._score.forget

    def logits(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """A row for each pair. The end of a pair that exceeds the model's window is not read."""
        window = self._config.get("max_position_embeddings", 512)
        for pair in pairs:
            # Characters first: counting tokens loads the model, which cached pairs do not need.
            if (
                sum(map(len, pair)) > window
                and len(self.model.tokenizer.encode(*pair, verbose=False)) > window
            ):
                usage.count("pair_cut_at_window")
        return self._score(pairs)

    def probabilities(self, pairs: Sequence[tuple[str, str]], label: str) -> Vectors:
        labels = {name.lower(): int(column) for column, name in self._config.get("id2label", {}).items()}
        if label not in labels:
            raise SetupError(f"The model '{self.name}' has no label '{label}': it is no entailment model.")
        odds = np.exp(self.logits(pairs))
        shares: Vectors = odds[:, labels[label]] / odds.sum(axis=1)
        return shares

    @cached_property
    def _config(self) -> Any:
        return json.loads((self._runtime.files(self.name).folder / "config.json").read_bytes())

    @cached_property
    def model(self) -> Any:
        import torch
        from sentence_transformers import CrossEncoder

        from memsys.models.cpu import tune_for_cpu

        with self._runtime.files(self.name).loading() as folder:
            if not self._config["architectures"][0].endswith(("ForSequenceClassification", "ForCausalLM")):
                raise ValueError("it is not a cross-encoder")
            model = CrossEncoder(
                folder,
                device=self._runtime.device,
                activation_fn=torch.nn.Identity(),
                model_kwargs={"dtype": torch.float32},
            )
        tune_for_cpu(model)
        return model

    def _predict(self, pairs: Sequence[tuple[str, str]]) -> Any:
        return self.model.predict(list(pairs), show_progress_bar=False)
