"""`memsys export`: the adapter merged into its base model."""

import shutil
import tempfile
from pathlib import Path

from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from memsys import InputError
from memsys.environment import Environment
from memsys.evaluation.overlap import TRAINED_ON
from memsys.training.card import model_folder


def export_merged(folder: Path, out: Path) -> None:
    source, recipe = model_folder(folder, "extractor")
    if not (base := recipe.needs.pop("base", None)):
        raise InputError(f"{folder} is merged already.")
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} exists. Choose a new or empty folder for --out.")
    runtime = Environment(device="cpu", cache=False).runtime
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=out.parent, prefix=".export-")
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from None
    with scratch as name:
        # In float32, whatever was stored: half precision would round away much of the adapter.
        with runtime.files(base.located()).loading() as weights:
            model = AutoModelForCausalLM.from_pretrained(weights, dtype="float32", trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(weights, trust_remote_code=False)
        with runtime.files(str(source)).loading() as adapter:
            merged = PeftModel.from_pretrained(model, adapter).merge_and_unload()
        merged.save_pretrained(staged := Path(name) / "model")
        tokenizer.save_pretrained(staged)
        for file in [*source.glob("*.npz"), source / TRAINED_ON, *source.parent.glob("card.json")]:
            shutil.copy(file, staged)
        recipe.write(staged / "memsys.json")
        if out.exists():
            out.rmdir()
        staged.rename(out)
