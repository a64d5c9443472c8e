"""Embedders and cross-encoders. Each text or pair is computed once, and the disk cache keeps it."""

import json
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from memsys.errors import SetupError
from memsys.io.text import split_text
from memsys.models.batching import halving, length_batches
from memsys.models.blocks import Block
from memsys.models.cache import cache_key
from memsys.models.ordinary_text import SENTENCES
from memsys.models.runtime import Runtime
from memsys.runtime import usage
from memsys.runtime.progress import count_model_inputs
from memsys.runtime.scheduler import Service

Vectors = NDArray[np.float32]
Item = tuple[str, str]

_VERSION = 1  # Raise it when a change here alters results, so that cached ones are not reused.
_SAVE_EVERY = 512
_MOST_KNOWN = 65_536  # Results kept in memory: at most 250 MB of vectors with 768 dimensions.
_CPU_BATCH_TOKENS = 768  # Its activations stay in the processor's cache.
_GPU_BATCH_TOKENS = 32_768
_MOST_ERROR = 0.15  # Relative. For unit vectors, that is a cosine of 0.989 with the exact ones.
# Query and passage prefixes of the families that were trained with them but do not declare them.
_PREFIXES = {
    r"e5-(small|base|large)(?!-instruct)": ("query: ", "passage: "),
    r"bge-(small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
}


class _Encoder(ABC):
    """Looks in memory, then on disk, and only then computes, together with other users' items."""

    def __init__(self, name: str, runtime: Runtime, is_exact: bool = True) -> None:
        self.name = name
        self._runtime, self._is_exact = runtime, is_exact
        self._known: dict[Item, Vectors] = {}
        self._service = Service(self._fetch)

    @cached_property
    def exact(self) -> Self:
        """The same model in float32, whereas this one may run in a lower precision.

        Use it for a score that is compared with a threshold, which must not depend on the processor.
        """
        return self if self._dtype == "float32" else type(self)(self.name, self._runtime)

    def forget(self) -> None:
        for encoder in (self, vars(self).get("exact", self)):
            encoder._known.clear()

    @cached_property
    def model(self) -> Any:
        import torch

        from memsys.models.cpu import tune_for_cpu
        from memsys.models.int8 import quantise

        model = self._load()
        if self._dtype != "float32":
            wanted = self._sample(model)
            if self._dtype == "int8":
                quantise(model)
            else:
                model.to(getattr(torch, self._dtype))
            if not np.linalg.norm(self._sample(model) - wanted) < _MOST_ERROR * np.linalg.norm(wanted):
                message = "'%s' is too inexact in %s, so it runs in float32."
                logging.getLogger("memsys").warning(message, self.name, self._dtype)
                return self.exact.model
        tune_for_cpu(model)
        return model

    @property
    def _dtype(self) -> str:
        return "float32" if self._is_exact else self._runtime.encoder_dtype

    @abstractmethod
    def _load(self) -> Any:
        """In float32."""

    @abstractmethod
    def _sample(self, model: Any) -> Vectors:
        """The outputs for some ordinary text."""

    @abstractmethod
    def _encode(self, items: Sequence[Item]) -> Sequence[Any]: ...

    def _rows(self, items: Sequence[Item]) -> Vectors:
        rows = {item: self._known[item] for item in items if item in self._known}
        missing = [item for item in items if item not in rows]
        "".join(map("".join, missing)).encode()  # What is not text fails here, and not in a shared batch.
        rows.update(zip(missing, self._service(missing), strict=True))
        return np.stack([rows[item] for item in items]) if items else np.zeros((0, 0), np.float32)

    @property
    def _weights(self) -> str:
        return self._runtime.files(self.name).revision + ("" if self._dtype == "float32" else self._dtype)

    def _keys(self, items: Sequence[Item]) -> list[bytes]:
        weights = self._weights
        return [cache_key("encoder", _VERSION, weights, item) for item in items]

    def _fetch(self, items: Sequence[Item]) -> list[Vectors]:
        keys = dict(zip(items, self._keys(items), strict=True))
        stored = self._runtime.cache.get(list(keys.values()))
        self._known |= {item: np.frombuffer(stored[k], np.float32) for item, k in keys.items() if k in stored}
        missing = sorted((item for item in keys if item not in self._known), key=lambda item: len(str(item)))
        for start in range(0, len(missing), _SAVE_EVERY):
            batch = missing[start : start + _SAVE_EVERY]
            for item, row in zip(batch, self._encode(batch), strict=True):
                self._known[item] = np.asarray(row, np.float32).reshape(-1)
            self._runtime.cache.put({keys[item]: self._known[item].tobytes() for item in batch})
            count_model_inputs(len(batch))
        rows = [self._known[item] for item in items]
        if len(self._known) > _MOST_KNOWN:  # The older half goes, and is on disk if it is needed again.
            self._known = dict(islice(self._known.items(), len(self._known) - _MOST_KNOWN // 2, None))
        return rows

    def _in_batches(
        self, compute: Callable[..., Any], inputs: Sequence[Any], lengths: Sequence[int]
    ) -> list[Any]:
        """Of about equal numbers of tokens, and little padding."""
        most = _CPU_BATCH_TOKENS if self._runtime.device.startswith("cpu") else _GPU_BATCH_TOKENS

        def of_batch(batch: Sequence[int]) -> Any:
            return compute([inputs[n] for n in batch], batch_size=len(batch), show_progress_bar=False)

        rows: dict[int, Any] = {}
        for batch in length_batches(lengths, len(inputs), most, most // 16):
            rows.update(zip(batch, halving(of_batch, batch, lambda _: None), strict=True))
        if any(row is None for row in rows.values()):
            raise SetupError(f"'{self.name}' does not fit on {self._runtime.device}. Try --device cpu.")
        return [rows[n] for n in range(len(inputs))]


class Embedder(_Encoder):
    """A text embedding model, as `context.embedder(name)` gives it. Its calls are batched and cached.

    It returns NumPy arrays of unit vectors, so a dot product is a cosine similarity. A text that is longer
    than the model's window is embedded in parts, which are averaged.
    """

    def queries(self, texts: Sequence[str]) -> Vectors:
        """Embed search queries, with the model's query prefix. The result has a row for each text."""
        return self._rows([(self.prefixes[0], text) for text in texts])

    def passages(self, texts: Sequence[str]) -> Vectors:
        """Embed the texts to be searched, with the model's passage prefix. The result has a row for each."""
        return self._rows([(self.prefixes[1], text) for text in texts])

    def write_passages(self, texts: Sequence[str], embedded: Callable[[str], str], out: Vectors) -> None:
        """Writes the vector of each text's `embedded` part into `out`. A store keeps these in blocks."""

        def build(some: Sequence[str]) -> Block:
            parts = list(map(embedded, some))
            return Block(self.passages(parts).tobytes(), self._keys([(self.prefixes[1], p) for p in parts]))

        kind = f"vectors {_VERSION} {self._weights} {self.prefixes[1]} {embedded.__name__}"
        for block in self._runtime.cache.blocks(kind, texts, build):
            rows = np.frombuffer(block, np.float32).reshape(-1, out.shape[1])
            out[: len(rows)] = rows
            out = out[len(rows) :]

    def similarity(self, first: Sequence[str], second: Sequence[str]) -> Vectors:
        """Return the cosine similarities of two lists of like texts, computed in float32.

        The result has a row for each text of `first`, and a column for each text of `second`.
        """
        if not first or not second:
            return np.zeros((len(first), len(second)), np.float32)
        vectors = self.exact.queries([*first, *second])
        return vectors[: len(first)] @ vectors[len(first) :].T

    @cached_property
    def prefixes(self) -> tuple[str, str]:
        config = self._runtime.files(self.name).folder / "config_sentence_transformers.json"
        prompts = (json.loads(config.read_bytes()).get("prompts") if config.exists() else None) or {}
        declared = (prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or "")
        known = (pair for family, pair in _PREFIXES.items() if re.search(family, self.name, re.IGNORECASE))
        return declared if any(declared) else next(known, declared)

    def _load(self) -> Any:
        from sentence_transformers import SentenceTransformer

        with self._runtime.files(self.name).loading() as folder:
            return SentenceTransformer(folder, device=self._runtime.device, model_kwargs={"dtype": "float32"})

    def _sample(self, model: Any) -> Vectors:
        return np.asarray(model.encode(list(SENTENCES), show_progress_bar=False), np.float32)

    def _encode(self, items: Sequence[Item]) -> list[Vectors]:
        """A text that is longer than the model's window is read in parts, which are averaged by length."""
        window = min(self.model.max_seq_length or 512, 2048)

        @cache
        def size(text: str) -> int:
            return len(self.model.tokenizer.encode(text, add_special_tokens=False, verbose=False))

        parts = [split_text(text, window - size(prefix) - 2, size) for prefix, text in items]
        texts = [prefix + part for (prefix, _), group in zip(items, parts, strict=True) for part in group]
        encode = partial(self.model.encode, prompt="", normalize_embeddings=True)
        lengths = [size(text) + 2 for text in texts]
        vectors = iter(np.asarray(self._in_batches(encode, texts, lengths), np.float32))
        sums = [sum(next(vectors) * max(1, len(part)) for part in group) for group in parts]
        return [total / np.linalg.norm(total) for total in sums]


class PairScorer(_Encoder):
    """A cross-encoder, as `context.pair_scorer(name)` gives it. Its calls are batched and cached.

    A reranker has one output for a pair of texts, and an entailment model has one for each label.
    """

    def logits(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """Return the raw outputs, a row for each pair. A pair that exceeds the model's window is cut."""
        window = self._config.get("max_position_embeddings", 512)
        for pair in pairs:
            # Characters first: counting tokens loads the model, which cached pairs do not need.
            if (
                sum(map(len, pair)) > window
                and len(self.model.tokenizer.encode(*pair, verbose=False)) > window
            ):
                usage.count("pair_cut_at_window")
        return self._rows(pairs)

    def relevance(self, query: str, texts: Sequence[str]) -> Vectors:
        """Return a reranker's score for each text. A higher score means more relevant to the query."""
        if not texts:
            return np.zeros(0, np.float32)
        logits = self.logits([(query, text) for text in texts])
        if logits.shape[1] != 1:
            raise SetupError(f"'{self.name}' is not a reranker: it has {logits.shape[1]} outputs.")
        return logits[:, 0]

    def probabilities(self, pairs: Sequence[tuple[str, str]], label: str) -> Vectors:
        """Return an entailment model's probability of `label` for each pair, computed in float32.

        A pair is a premise and a hypothesis. The label is in lower case, such as `entailment`.
        """
        labels = {name.lower(): int(column) for column, name in self._config.get("id2label", {}).items()}
        if label not in labels:
            raise SetupError(
                f"The model '{self.name}' has no label '{label}': it is not an entailment model."
            )
        if not pairs:
            return np.zeros(0, np.float32)
        odds = np.exp(self.exact.logits(pairs))
        shares: Vectors = odds[:, labels[label]] / odds.sum(axis=1)
        return shares

    @cached_property
    def _config(self) -> Any:
        return json.loads((self._runtime.files(self.name).folder / "config.json").read_bytes())

    def _load(self) -> Any:
        import torch
        from sentence_transformers import CrossEncoder

        with self._runtime.files(self.name).loading() as folder:
            if not self._config["architectures"][0].endswith(("ForSequenceClassification", "ForCausalLM")):
                raise ValueError("it is not a cross-encoder")
            return CrossEncoder(
                folder,
                device=self._runtime.device,
                activation_fn=torch.nn.Identity(),
                model_kwargs={"dtype": "float32"},
            )

    def _sample(self, model: Any) -> Vectors:
        pairs = [(SENTENCES[0], sentence) for sentence in SENTENCES]
        return np.asarray(model.predict(pairs, show_progress_bar=False), np.float32)

    def _encode(self, items: Sequence[Item]) -> list[Any]:
        lengths = [len(self.model.tokenizer.encode(*pair, truncation=True)) for pair in items]
        return self._in_batches(self.model.predict, items, lengths)
