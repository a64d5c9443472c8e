"""A LoRA adapter on a language model, as the training loop takes it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save

from memsys.io.files import replacing
from memsys.training.card import Pinned
from memsys.training.loop import Trainable


class TrainableAdapter(Trainable):
    def __init__(self, model: Any, base: Pinned, rank: int, checkpointing: bool, folder: Path) -> None:
        super().__init__()
        if checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": False})
        task = "SEQ_2_SEQ_LM" if model.config.is_encoder_decoder else "CAUSAL_LM"
        self.model = get_peft_model(
            model, LoraConfig(task_type=task, r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        )
        self._base, self._folder = base, folder

    def save(self) -> None:
        """PEFT's layout, with the base model's own name in place of this machine's cache folder."""
        config: Any = self.model.peft_config["default"]
        revision = None if Path(self._base.name).is_absolute() else self._base.revision
        config = replace(
            config, base_model_name_or_path=self._base.name, revision=revision, inference_mode=True
        )
        config.target_modules = sorted(config.target_modules)
        config.save_pretrained(str(self._folder))
        weights = get_peft_model_state_dict(self.model, save_embedding_layers=False)
        with replacing(self._folder / "adapter_model.safetensors") as file:
            file.write(
                save({name: weight.cpu().contiguous() for name, weight in weights.items()}, {"format": "pt"})
            )
