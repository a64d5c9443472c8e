"""Faster float32 matrix products on a CPU."""

from functools import cached_property
from typing import Any

import torch

from memsys.models import hardware

# Measured with MKL: at 16 rows `weight @ x.T` is 2.5 times as fast as `x @ weight.T`. At 3 rows
# and at 500 it gains next to nothing; the upper bound here is a guess between 16 and 500.
_FEW_ROWS = range(6, 65)
_DECODED_ROWS = range(2, 65)
_MOST_COPIED_BYTES = 2 * 10**9


class _FewRowsLinear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows = input.reshape(-1, self.in_features)
        if len(rows) not in _FEW_ROWS:
            return super().forward(input)
        output = (self.weight @ rows.T).T.contiguous().view(*input.shape[:-1], self.out_features)
        return output if self.bias is None else output + self.bias


def _by_onednn(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """`rows @ weight.T`, by the operator that torch's own compiler uses."""
    product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
        rows.contiguous(), weight, bias, "none", [], ""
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


class _Repacked:
    """Both libraries rearrange a weight for every product, which is most of the work of a step of decoding.

    This keeps a rearranged copy. On two EPYCs, products of 16 to 32 rows were 1.2 to 1.5 times as fast.
    """

    def __init__(self, layer: torch.nn.Linear) -> None:
        self._weight, self._bias, self._usual = layer.weight, layer.bias, layer.forward

    @cached_property
    def _copy(self) -> Any:
        return torch.ops.mkldnn._reorder_linear_weight(self._weight.detach(), _FEW_ROWS.stop - 1)

    def __getstate__(self) -> dict[str, Any]:
        """PEFT may copy a layer, and torch cannot copy a rearranged weight."""
        return {name: value for name, value in vars(self).items() if name != "_copy"}

    def __call__(self, input: torch.Tensor) -> torch.Tensor:
        if torch.is_grad_enabled() or input.shape[:-1].numel() not in _DECODED_ROWS:
            return self._usual(input)
        return _by_onednn(input, self._copy, self._bias)


def _onednn_is_faster() -> bool:
    """MKL leaves AVX-512 unused on AMD's processors. On an EPYC, oneDNN was 1.5 to 1.9 times as fast."""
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


def tune_for_decoding(model: torch.nn.Module) -> None:
    """For a model whose own weights never change. It doubles their memory, so a large one is left out."""
    layers = [
        layer
        for layer in model.modules()
        if isinstance(layer, _OneDnnLinear | _FewRowsLinear) and layer.weight.dtype == torch.float32
    ]
    is_small = sum(layer.weight.nbytes for layer in layers) <= _MOST_COPIED_BYTES
    if is_small and hasattr(torch.ops.mkldnn, "_reorder_linear_weight"):
        for layer in layers:
            layer.forward = _Repacked(layer)  # type: ignore[method-assign]
