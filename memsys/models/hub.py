"""From a model's name to its files, without touching the network when they are already here."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from memsys.errors import SetupError
from memsys.io.files import sha256
from memsys.records import stable_id

# Hub repositories often hold the same weights in several formats.
_WANTED = ["*.json", "*.jinja", "*.txt", "*.model", "*model*.safetensors"]
_UNWANTED = ["onnx/*", "openvino/*", "original/*", "coreml/*"]
_HASHED = {".json", ".jinja", ".txt", ".model", ".safetensors", ".bin", ".npz"}
_TOKENIZERS = ("tokenizer.json", "vocab.*", "*.model")

Check = Callable[[dict[str, Any]], None]
"""Is given a model's config.json before its weights are downloaded, and raises if they would be of no use."""


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path
    revision: str
    """The hub commit, or a hash of a local folder's contents."""

    @contextmanager
    def loading(self) -> Iterator[str]:
        """Gives the folder to load from, and turns what a loader says of bad files into one message."""
        from transformers.utils import logging

        logging.disable_progress_bar()
        try:
            yield str(self.folder)
        except Exception as error:
            raise SetupError(f"Cannot load the model '{self.name}': {_first_line(error)}") from error


def is_address(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def locate(name: str, check: Check | None = None) -> ModelFiles:
    """`name` is a folder, a hub id, or a hub id followed by `@revision`."""
    if is_address(name):
        raise SetupError(
            f"A server will not do here: name a Hugging Face model or a folder instead of {name}."
        )
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not any(folder.glob("*config*.json")):
            raise SetupError(f"The folder '{name}' holds no model: it has no config.json.")
        files = sorted(file for file in folder.rglob("*") if file.suffix in _HASHED and file.is_file())
        digest = stable_id(*((file.relative_to(folder).as_posix(), sha256(file)) for file in files))
        return ModelFiles(name, folder, digest)
    if name.startswith((".", "/", "~")):
        raise SetupError(f"No such model folder: {name}")
    folder = _snapshot(name, check)
    return ModelFiles(name, folder, folder.name)


def _snapshot(name: str, check: Check | None) -> Path:
    from huggingface_hub import constants, snapshot_download

    repository, _, wanted = name.partition("@")
    fetch = partial(snapshot_download, repository, allow_patterns=_WANTED, ignore_patterns=_UNWANTED)
    receipts = Path(constants.HF_ASSETS_CACHE) / "memsys"
    cached = None
    with suppress(OSError, ValueError):
        cached = Path(str(fetch(revision=wanted or None, local_files_only=True)))
    # A snapshot that was interrupted, or that another program fetched, may lack the pooling settings or
    # the chat template, and would still load. So only one that we have fetched ourselves is trusted.
    if cached and (receipts / cached.name).exists() and _can_load(cached):
        return cached
    download = partial(fetch, revision=cached.name if cached else wanted or None, local_files_only=False)
    try:
        if check and (config := Path(str(download(allow_patterns=["config.json"]))) / "config.json").exists():
            check(json.loads(config.read_bytes()))
        folder = Path(str(download()))
    except SetupError:
        raise
    except Exception as error:  # The hub client's errors have no common base across its versions.
        if cached and _can_load(cached):
            return cached
        raise SetupError(
            f"Cannot get the model '{name}': it is not a folder, it is not downloaded, and the hub did not "
            f"give it ({_first_line(error)}). Check the name, your connection and your access to the model."
        ) from error
    if not _can_load(folder):
        raise SetupError(f"Cannot get the model '{name}': its safetensors weights or tokenizer are missing.")
    with suppress(OSError):  # A shared model cache may be read-only.
        receipts.mkdir(parents=True, exist_ok=True)
        (receipts / folder.name).touch()
    return folder


def _can_load(folder: Path) -> bool:
    if (folder / "adapter_config.json").exists():
        return (folder / "adapter_model.safetensors").exists()
    index = folder / "model.safetensors.index.json"
    weights = (
        json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ["model.safetensors"]
    )
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in _TOKENIZERS)
    return has_tokenizer and all((folder / file).exists() for file in {"config.json", *weights})


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]
