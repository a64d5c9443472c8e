"""Matrix products in 8-bit integers, for a CPU."""

from typing import Any

import torch


def _quantised(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """A scale for each row, so that a token's result does not depend on the others in its batch."""
    scales = rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12).div_(127)
    return (rows / scales).round_().to(torch.int8), scales


def _product(rows: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    if torch.cpu._is_vnni_supported():
        return torch._int_mm(rows, weight.T)
    # Elsewhere torch multiplies integers in a plain loop, which made a model 20 times as slow.
    return rows.float() @ weight.float().T


class _Int8Linear(torch.nn.Linear):
    scales: torch.Tensor

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows, scales = _quantised(input.reshape(-1, self.in_features))
        output = (_product(rows, self.weight) * scales).mul_(self.scales)
        output = output.view(*input.shape[:-1], self.out_features)
        return output if self.bias is None else output + self.bias


def quantise(model: Any) -> None:
    """The layer that gives the logits stays as it is."""
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and layer is not model.get_output_embeddings():
            weight, scales = _quantised(layer.weight.detach())
            layer.weight = torch.nn.Parameter(weight, requires_grad=False)
            layer.register_buffer("scales", scales.flatten())
            layer.__class__ = _Int8Linear
