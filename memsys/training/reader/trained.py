"""What `memsys train reader` wrote."""

from pathlib import Path

from memsys.context import Context
from memsys.readers.llm import ModelReader
from memsys.training.card import model_folder


class TrainedReader(ModelReader):
    """The adapter is on for its own calls only, so other roles may share the base model."""

    def __init__(self, context: Context, folder: Path) -> None:
        folder, recipe = model_folder(folder, "reader")
        super().__init__(context, recipe.needs["base"].located())
        self._adapter = self._model.fetch_adapter(str(folder))
