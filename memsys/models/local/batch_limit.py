"""How many tokens a batch may hold."""

import logging
from typing import Any

_FOR_KV_CACHE = 0.5  # Of the free memory. The rest is for activations, logits and the encoders.


def kv_bytes(model: Any) -> int:
    """For each token. It errs on the high side for a model whose layers do not all keep keys."""
    config = model.config.get_text_config()
    is_uneven = getattr(config, "is_heterogeneous", False)  # Gemma 4's layers differ in their heads.
    layers = config.per_layer_config if is_uneven else [config] * config.num_hidden_layers
    return int(2 * sum(map(_key_features, layers)) * model.dtype.itemsize)


def _key_features(layer: Any) -> int:
    heads = getattr(layer, "num_attention_heads", 1)
    head_size = getattr(layer, "head_dim", None) or layer.hidden_size // heads
    return int((getattr(layer, "num_key_value_heads", None) or heads) * head_size)


class BatchLimit:
    """It falls when memory runs out, and rises again, because another program may have been the cause."""

    def __init__(self, model: Any, free_bytes: int, most: int) -> None:
        self._ceiling = max(1, min(most, int(_FOR_KV_CACHE * free_bytes / kv_bytes(model))))
        self.tokens = self._lowest = self._ceiling
        self._has_fallen = False

    def lower(self, failed_tokens: int) -> None:
        self.tokens, self._has_fallen = max(1, min(self.tokens, failed_tokens) // 2), True
        if self.tokens < self._lowest:
            self._lowest = self.tokens
            logging.getLogger("memsys").warning(
                "Memory ran out, so batches fall from %s to %s tokens. They grow again while it suffices.",
                f"{self._ceiling:,}",
                f"{self.tokens:,}",
            )

    def recover(self) -> None:
        """Called after each batch."""
        if not self._has_fallen:
            self.tokens = min(self._ceiling, 2 * self.tokens)
        self._has_fallen = False
