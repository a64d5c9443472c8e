"""A trained folder: `card.json` says how it came about, and `model/` is all that it takes to use it."""

from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from memsys.errors import SetupError
from memsys.io.files import read_text, write_atomically
from memsys.models.hub import locate
from memsys.models.runtime import Runtime

TRAINED_FORMAT = 2
"""The newest that can be read. A file is given the oldest format that describes it."""

Kind = Literal["extractor", "updater", "retriever", "reader"]
Stored = TypeVar("Stored", bound="_File")


class Pinned(BaseModel):
    """A model that a trained one depends on."""

    name: str
    """A hub id, or the absolute path of a folder."""
    revision: str

    @classmethod
    def of(cls, name: str, runtime: Runtime) -> "Pinned":
        files = runtime.files(name)
        is_folder = Path(name).expanduser().is_dir()
        return cls(
            name=str(files.folder.resolve()) if is_folder else name.partition("@")[0], revision=files.revision
        )

    def located(self) -> str:
        """The name under which exactly these weights load."""
        name = self.name if Path(self.name).is_absolute() else f"{self.name}@{self.revision}"
        if locate(name).revision != self.revision:
            raise SetupError(f"The model in {self.name} has changed since another was trained on top of it.")
        return name


class _File(BaseModel):
    format: int = 1
    kind: Kind

    @classmethod
    def read(cls: type[Stored], path: Path) -> Stored:
        try:
            stored = from_json(read_text(path))  # Unlike `json`, it limits the nesting.
            if stored["format"] > TRAINED_FORMAT:
                raise SetupError(f"{path} has format {stored['format']}. It needs a newer memsys.")
            return cls.model_validate(stored)
        except (ValidationError, ValueError, KeyError, TypeError):
            raise SetupError(f"{path} is damaged, or was not written by `memsys train`.") from None

    def write(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json(indent=2) + "\n")


class Recipe(_File):
    """`model/memsys.json`."""

    needs: dict[str, Pinned] = {}
    """Other models, by their role."""
    has_picker: bool = False
    """Of an extractor in format 2. In format 1, each has one."""


class Epoch(BaseModel):
    loss: float
    validation: float
    by_source: dict[str, float] = {}
    """The validation scores of which that is the mean."""


class Card(_File):
    base: Pinned
    settings: dict[str, Any]
    data: dict[str, str]
    """Hashes, by name."""
    licences: dict[str, str] = {}
    """Of the sources that it was trained on."""
    users: dict[str, dict[str, int]]
    """For each source, how many users are in each part."""
    versions: dict[str, str]
    hardware: str
    notes: list[str] = []
    epochs: dict[str, list[Epoch]] = {}
    """For each model that was tuned. Of those with the best validation score, the last is kept."""
    finished: bool = False
    scores: list[dict[str, Any]] = []
    """Before and after, on the held-out users."""


def model_folder(folder: Path, kind: Kind) -> tuple[Path, Recipe]:
    """`folder` is a trained folder, the `model` folder inside one, or an export."""
    folder = folder.expanduser()
    if (folder / "card.json").is_file() and not (folder / "memsys.json").is_file():
        if not Card.read(folder / "card.json").finished:
            raise SetupError(
                f"The training in {folder} is not finished. To resume it, run the same command again."
            )
        folder /= "model"
    elif not (folder / "memsys.json").is_file():
        problem = "has no card.json" if folder.is_dir() else "does not exist"
        raise SetupError(f"Expected a folder written by `memsys train {kind}`, but {folder} {problem}.")
    recipe = Recipe.read(folder / "memsys.json")
    if recipe.kind != kind:
        raise SetupError(f"{folder} holds a trained {recipe.kind}, not the {kind} that is needed here.")
    return folder, recipe
