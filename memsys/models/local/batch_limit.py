"""How many tokens a batch may hold."""

import logging
from typing import Any

_FOR_KV_CACHE = 0.5  # Of the free memory. The rest is for activations, logits and the encoders.


def kv_bytes(model: Any) -> int:
    """For each token. It errs on the high side for a model whose layers do not all keep keys."""
    config = model.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    head_size = getattr(config, "head_dim", None) or config.hidden_size // heads
    key_heads = getattr(config, "num_key_value_heads", None) or heads
    return int(2 * config.num_hidden_layers * key_heads * head_size * model.dtype.itemsize)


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
