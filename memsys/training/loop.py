"""The training loop. It runs in one process or several, and goes on from where it was interrupted."""

import math
import os
import random
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import broadcast_object_list

from memsys.errors import InputError
from memsys.io.files import replacing
from memsys.models.runtime import Runtime
from memsys.records import stable_id
from memsys.runtime.progress import progress
from memsys.training.card import Epoch
from memsys.training.settings import Schedule

SECONDS_BETWEEN_CHECKPOINTS = 120

_PRECISIONS = {"float32": "no", "float16": "fp16", "bfloat16": "bf16"}
_WARM_UP = 0.06
_FEW_STEPS = 50  # A rough bound. With far fewer, an adapter does not even learn its output format.
_SORTED_BATCHES = 16  # Among so many batches, examples of like length go together, which saves padding.


class Trainable(torch.nn.Module, ABC):
    """A model with its examples. What does not require a gradient stays as it is."""

    lengths: Sequence[int]
    """One for each example."""

    @abstractmethod
    def forward(self, examples: Sequence[int]) -> torch.Tensor:
        """The mean loss of these examples."""

    @abstractmethod
    def save(self) -> None:
        """Write the model to where inference reads it."""


@dataclass
class _State:
    step: int = 0
    losses: list[float] = field(default_factory=list)
    """Of the epoch that is under way."""
    epochs: list[dict[str, Any]] = field(default_factory=list)
    best: dict[str, torch.Tensor] = field(default_factory=dict)


def start_processes(runtime: Runtime) -> Accelerator:
    # The other processes wait while the first validates.
    patience = InitProcessGroupKwargs(timeout=timedelta(days=1))
    return Accelerator(
        cpu=runtime.device == "cpu",
        device_placement=False,
        mixed_precision=_PRECISIONS[runtime.arithmetic],
        kwargs_handlers=[patience, DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def process_device(device: str) -> str:
    """Under `accelerate launch`, each process takes the GPU of its own number."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and device != "cpu" and torch.cuda.is_available():
        return f"cuda:{os.environ['LOCAL_RANK']}"
    return device


def batches(lengths: Sequence[int], size: int, seed: str) -> list[list[int]]:
    """Every example once."""
    generator = random.Random(seed)
    order = generator.sample(range(len(lengths)), len(lengths))
    found = []
    for start in range(0, len(order), size * _SORTED_BATCHES):
        alike = sorted(order[start : start + size * _SORTED_BATCHES], key=lengths.__getitem__)
        found += [alike[first : first + size] for first in range(0, len(alike), size)]
    generator.shuffle(found)
    return found


class TrainLoop:
    """What a trainer works with. `validate` scores the model folder as it is then, on each source."""

    def __init__(
        self, out: Path, accelerator: Accelerator, seed: int, validate: Callable[[], dict[str, float]]
    ) -> None:
        self.folder = out / "model"
        self.epochs: dict[str, list[Epoch]] = {}
        self._checkpoints = out / "checkpoints"
        self._accelerator = accelerator
        self._seed = seed
        self._validate = validate

    def once(self, name: str, write: Callable[[], None]) -> None:
        """Have one process write some files, unless an earlier attempt has done so."""
        done = self._checkpoints / f"{name}.done"
        if self._accelerator.is_main_process and not done.exists():
            write()
            done.touch()
        self._accelerator.wait_for_everyone()

    def fit(self, name: str, new_trainable: Callable[[], Trainable], schedule: Schedule) -> None:
        """Leaves the epoch with the best validation score in the model folder."""
        torch.manual_seed(int(stable_id(self._seed, name), 16))
        trainable = new_trainable()
        try:
            state = self._train(name, trainable, schedule)
        except torch.OutOfMemoryError:
            raise InputError(
                "Training does not fit in memory. Lower --micro-batch-size (for a retriever, --batch-size, "
                "with a new --out), or try --dtype nf4 or a smaller --model, with a new --out."
            ) from None
        self.epochs[name] = [Epoch(**epoch) for epoch in state.epochs]
        trainable.load_state_dict(state.best, strict=False)
        self.once(name, trainable.save)
        self._accelerator.free_memory()

    def _train(self, name: str, trainable: Trainable, schedule: Schedule) -> _State:
        plan = [
            batch
            for epoch in range(schedule.epochs)
            for batch in batches(trainable.lengths, schedule.batch_size, f"{self._seed} {epoch}")
        ]
        tuned = [weight for weight in trainable.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(tuned, weight_decay=0.01)
        model, optimizer = self._accelerator.prepare(trainable, optimizer)
        state = self._restore(name, trainable, optimizer)
        saved = time.monotonic()
        is_main = self._accelerator.is_main_process
        if is_main and len(plan) < _FEW_STEPS:
            advice = "For more steps, add data, raise --epochs or lower --batch-size."
            print(f"The {name} may learn little in so few steps ({len(plan)}). {advice}", file=sys.stderr)
        with progress((len(plan) - state.step) * is_main, f"steps of the {name}") as advance:
            while state.step < len(plan):
                for group in optimizer.param_groups:
                    group["lr"] = schedule.learning_rate * _rate(state.step, len(plan))
                torch.manual_seed(int(stable_id(self._seed, state.step), 16))  # The same dropout on resuming.
                batch = plan[state.step]
                state.losses.append(self._step(model.train(), optimizer, batch, schedule.micro_batch_size))
                state.step += 1
                advance()
                ends_epoch = state.step % (len(plan) // schedule.epochs) == 0
                if ends_epoch:
                    self._end_epoch(name, trainable, state)
                if is_main and (ends_epoch or time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS):
                    stored = {"state": vars(state), "weights": _weights(trainable)}
                    with replacing(self._checkpoints / f"{name}.pt") as file:
                        torch.save(stored | {"optimizer": optimizer.state_dict()}, file)
                    saved = time.monotonic()
        return state

    def _restore(self, name: str, trainable: Trainable, optimizer: Any) -> _State:
        if not (path := self._checkpoints / f"{name}.pt").exists():
            return _State()
        try:
            stored = torch.load(path, map_location="cpu", weights_only=True)
        except Exception:  # Its errors have no common base.
            raise InputError(f"{path} is damaged. Delete it to train the {name} from the start.") from None
        trainable.load_state_dict(stored["weights"], strict=False)
        optimizer.load_state_dict(stored["optimizer"])
        return _State(**stored["state"])

    def _step(
        self, model: torch.nn.Module, optimizer: Any, batch: Sequence[int], at_once: int | None
    ) -> float:
        accelerator = self._accelerator
        share = batch[accelerator.process_index :: accelerator.num_processes]
        size = at_once or len(batch)
        # A process that gets nothing of a small batch must still take part, with no weight.
        parts = [share[first : first + size] for first in range(0, len(share), size)] or [share]
        losses = []
        for part in parts:
            # Processes may have unequal numbers of parts, so they exchange gradients only after the last.
            with nullcontext() if part is parts[-1] else accelerator.no_sync(model):
                loss = model(part or batch[:1]) * len(part) * accelerator.num_processes / len(batch)
                accelerator.backward(loss)
            losses.append(loss.detach())
        accelerator.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        if not math.isfinite(mean := float(accelerator.reduce(torch.stack(losses).sum(), "mean"))):
            raise InputError(
                "The loss is not finite. Start again in a new --out, with a lower --learning-rate or a more "
                "precise --dtype."
            )
        return mean

    def _end_epoch(self, name: str, trainable: Trainable, state: _State) -> None:
        loss, scores = fmean(state.losses), {}
        if self._accelerator.is_main_process:
            trainable.save()
            torch.cuda.empty_cache()
            scores = self._validate()
        [scores] = broadcast_object_list([scores])
        score = fmean(scores.values())
        if self._accelerator.is_main_process:
            report = f"epoch {len(state.epochs) + 1}: loss {loss:.3f}, validation score {score:.3f}"
            print(f"\n{name}, {report}", file=sys.stderr)
        if all(score >= epoch["validation"] for epoch in state.epochs):
            state.best = _weights(trainable)
        state.epochs.append({"loss": loss, "validation": score, "by_source": scores})
        state.losses = []


def _rate(step: int, steps: int) -> float:
    """The share of the peak learning rate: a linear warm-up, then a linear decay to zero."""
    rising = math.ceil(_WARM_UP * steps)
    return (step + 1) / rising if step < rising else (steps - step) / (steps - rising)


def _weights(trainable: Trainable) -> dict[str, torch.Tensor]:
    tuned = ((name, weight) for name, weight in trainable.named_parameters() if weight.requires_grad)
    return {name: weight.detach().to("cpu", copy=True) for name, weight in tuned}
