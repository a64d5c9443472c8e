"""Faster float32 matrix products on a CPU."""

from typing import Any

import torch

from memsys.models import hardware

# With MKL, `weight @ x.T` is 2.5 times as fast as `x @ weight.T` at 16 rows, and no faster at 3 or at 500.
# The bounds are estimates between those sizes.
_FEW_ROWS = range(6, 65)


class _FewRowsLinear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows = input.reshape(-1, self.in_features)
        if len(rows) not in _FEW_ROWS:
            return super().forward(input)
        output = (self.weight @ rows.T).T.contiguous().view(*input.shape[:-1], self.out_features)
        return output if self.bias is None else output + self.bias


def _by_onednn(rows: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """`rows @ weight.T`, by the operator that torch's own compiler uses."""
    product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
        rows.contiguous(), weight, None, "none", [], ""
    )
    return product


class _OneDnnProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(rows if context.needs_input_grad[1] else None, weight)
        return _by_onednn(rows, weight)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        [gradient], (rows, weight) = gradients, context.saved_tensors
        return (
            _by_onednn(gradient, weight.T) if context.needs_input_grad[0] else None,
            _by_onednn(gradient.T, rows.T) if context.needs_input_grad[1] else None,
        )


class _OneDnnLinear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows = input.reshape(-1, self.in_features)
        if len(rows) < _FEW_ROWS.start or rows.dtype != torch.float32 or torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        product: torch.Tensor = _OneDnnProduct.apply(rows, self.weight)  # type: ignore[no-untyped-call]
        output = product.view(*input.shape[:-1], self.out_features)
        return output if self.bias is None else output + self.bias


def _onednn_is_faster() -> bool:
    """MKL leaves AVX-512 unused on AMD's processors. On an EPYC, oneDNN is 1.5 to 1.9 times as fast."""
    return hardware.is_amd() and hardware.instructions().startswith("AVX512")


def tune_for_cpu(model: torch.nn.Module) -> None:
    if torch.backends.mkl.is_available():  # type: ignore[no-untyped-call]
        for module in model.modules():
            if (
                type(module) is torch.nn.Linear
                and module.weight.is_cpu
                and module.weight.dtype == torch.float32
            ):
                module.__class__ = _OneDnnLinear if _onednn_is_faster() else _FewRowsLinear
