"""A LoRA adapter on a language model, and what the trainers of such adapters share."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save

from memsys.environment import Environment
from memsys.io.files import replacing
from memsys.models.local.engine import LocalEngine
from memsys.training.card import Pinned
from memsys.training.loop import Trainable, TrainLoop
from memsys.training.settings import Schedule


class TrainableAdapter(Trainable):
    def __init__(
        self,
        model: Any,
        base: Pinned,
        rank: int,
        checkpointing: bool,
        folder: Path,
        top_layers: int | None = None,
    ) -> None:
        super().__init__()
        if checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": False})
        task = "SEQ_2_SEQ_LM" if model.config.is_encoder_decoder else "CAUSAL_LM"
        config = LoraConfig(task_type=task, r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        if top_layers and (lower := range(model.config.get_text_config().num_hidden_layers - top_layers)):
            config.exclude_modules = rf"\D*\.({'|'.join(map(str, lower))})\..*"  # By a name's first number.
        self.model = get_peft_model(model, config)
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


class AdapterTrainer(ABC):
    def __init__(self, environment: Environment, base: str, rank: int, checkpointing: bool | None) -> None:
        runtime = environment.runtime
        self._checkpointing = runtime.on_gpu if checkpointing is None else checkpointing
        # An engine of its own, so that the shared one never carries this adapter.
        self._base, self._rank, self._engine = base, rank, LocalEngine(base, runtime)
        self._pinned = Pinned.of(base, runtime)
        self._in_training: Any = None
        self.notes: list[str] = []

    @abstractmethod
    def _trainable(self, folder: Path) -> TrainableAdapter: ...

    def train(self, loop: TrainLoop, schedule: Schedule) -> None:
        def start() -> TrainableAdapter:
            trainable = self._trainable(loop.folder)
            self._in_training = trainable.model
            return trainable

        loop.fit("adapter", start, schedule)
        self._in_training = None
        self._engine.unload()

    def lending(self, environment: Environment) -> AbstractContextManager[None]:
        environment.pool.lend(self._base, self._engine)
        return self._engine.validating(self._in_training)
