"""A LoRA adapter as the training loop takes it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save

from memsys.io.files import replacing
from memsys.models.local.padded import padded
from memsys.training.card import Pinned
from memsys.training.loop import Trainable

_IGNORED = -100


class Example(NamedTuple):
    prompt: list[int]
    answer: list[int]


class TrainableLora(Trainable):
    def __init__(
        self,
        model: Any,
        base: Pinned,
        examples: Sequence[Example],
        rank: int,
        checkpointing: bool,
        folder: Path,
    ) -> None:
        super().__init__()
        if checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": False})
        self.model = get_peft_model(
            model, LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        )
        self.lengths = [len(prompt) + len(answer) for prompt, answer in examples]
        self._mean_answer = fmean(len(answer) for _, answer in examples)
        self._base, self._examples, self._folder = base, examples, folder

    def forward(self, examples: Sequence[int]) -> torch.Tensor:
        """The loss is on the answers only. Padding is on the left, so that only the end needs logits."""
        batch = [self._examples[example] for example in examples]
        inputs = [[*prompt, *answer[:-1]] for prompt, answer in batch]
        tokens, mask = padded(inputs, self.model.device, "left")
        answers, is_real = padded([answer for _, answer in batch], self.model.device, "left")
        answers.masked_fill_(is_real == 0, _IGNORED)
        logits = self.model(
            input_ids=tokens,
            attention_mask=mask,
            position_ids=(mask.cumsum(dim=1) - 1).clamp(min=0),
            logits_to_keep=answers.shape[1],
            use_cache=False,
        ).logits[:, -answers.shape[1] :]
        loss = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1).float(), answers.flatten(), ignore_index=_IGNORED, reduction="sum"
        )
        # Each token counts alike, also however processes share a batch: a short answer must not weigh more.
        return loss / (len(batch) * self._mean_answer)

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
