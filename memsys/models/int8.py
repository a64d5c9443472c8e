"""Matrix products in 8-bit integers, for a CPU."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from memsys.models import hardware


class _Int8Linear(torch.nn.Linear):
    scales: Tensor
    sums: Tensor

    def forward(self, input: Tensor) -> Tensor:
        """Each token has a range of its own, so that its result does not depend on its batch."""
        rows = input.reshape(-1, self.in_features)
        low = rows.amin(dim=1, keepdim=True)
        step = (rows.amax(dim=1, keepdim=True) - low).clamp_(min=1e-6).div_(255)
        scaled = (rows * (1 / step)).add_(0.5 - low / step).detach()
        levels = torch.from_numpy(scaled.numpy().astype("uint8"))  # torch's own cast is six times as slow.
        output = self._product(levels).mul_(step).addcmul_(low, self.sums)
        return (output if self.bias is None else output.add_(self.bias)).view(*input.shape[:-1], -1)

    def _product(self, levels: Tensor) -> Tensor:
        if not hardware.instructions():
            return (levels.float() @ self.weight.float().T).mul_(self.scales)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *self._for_onednn, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return product

    @cached_property
    def _for_onednn(self) -> tuple[Any, ...]:
        zero_points = torch.zeros(self.out_features, dtype=torch.long)
        return torch.ops.onednn.qlinear_prepack(self.weight, None), self.scales, zero_points


def quantise(model: torch.nn.Module, but: torch.nn.Module | None = None) -> None:
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer is not but:
            weight = layer.weight.detach()
            # AVX2 adds the products of two neighbours in 16 bits, so their sum must be in range as well.
            neighbours = weight[:, :-1:2] + weight[:, 1::2]
            scales = torch.cat([weight, neighbours], dim=1).abs_().amax(dim=1).clamp_(min=1e-12) / 127
            rounded = (weight / scales[:, None]).round_()
            layer.weight = torch.nn.Parameter(rounded.to(torch.int8), requires_grad=False)
            layer.register_buffer("scales", scales)
            layer.register_buffer("sums", rounded.sum(dim=1) * scales)
            layer.__class__ = _Int8Linear
