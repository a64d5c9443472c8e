"""The models of a folder from `memsys train extractor`."""

from collections.abc import Sequence
from pathlib import Path

from memsys import Context, Message
from memsys.training.card import model_folder


class TunedModel:
    def __init__(self, context: Context, folder: Path) -> None:
        self.folder, self.recipe = model_folder(folder, "extractor")
        base = self.recipe.needs.get("base")  # An export has none: its adapter is merged.
        self.model = context.language_model(base.located() if base else str(self.folder))
        self._adapter = self.model.fetch_adapter(str(self.folder)) if base else None
        self.embedder = context.embedder(self.recipe.needs["embedder"].located())

    def reply(self, messages: Sequence[Message], max_tokens: int) -> str:
        return self.model.generate(messages, max_tokens, adapter=self._adapter)
