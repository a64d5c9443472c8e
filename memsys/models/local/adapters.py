"""PEFT adapters on one shared copy of the base model."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from memsys.models.hub import ModelFiles


class Adapters:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._peft: Any = None

    @contextmanager
    def using(self, adapter: ModelFiles | None) -> Iterator[None]:
        """Inside the block the base model runs with this adapter and no other."""
        if adapter:
            self._activate(adapter)
        if adapter or not self._peft:
            yield
        else:
            with self._peft.disable_adapter():
                yield

    def _activate(self, adapter: ModelFiles) -> None:
        from peft import PeftConfig, PeftModel

        name = f"adapter_{adapter.revision}"
        if not self._peft or name not in self._peft.peft_config:
            with adapter.loading() as folder:
                if PeftConfig.from_pretrained(folder).is_prompt_learning:
                    raise ValueError("only adapters that change weights, such as LoRA, are supported")
                if self._peft:
                    self._peft.load_adapter(folder, adapter_name=name)
                else:
                    self._peft = PeftModel.from_pretrained(self._model, folder, adapter_name=name)
        self._peft.set_adapter(name)
        self._peft.eval()


class InTraining:
    """The adapter that is being trained stands in for its saved copy, so validation needs no second model."""

    def __init__(self, peft_model: Any) -> None:
        self._peft = peft_model

    def using(self, adapter: ModelFiles | None) -> AbstractContextManager[None]:
        return nullcontext() if adapter else self._peft.disable_adapter()
