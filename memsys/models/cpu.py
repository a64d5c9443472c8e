"""Faster batched decoding on a CPU."""

import torch

# Measured with MKL: at 16 rows `weight @ x.T` is 2.5 times as fast as `x @ weight.T`. At 3 rows
# and at 500 it gains next to nothing; the upper bound here is a guess between 16 and 500.
_FEW_ROWS = range(6, 65)


class _FewRowsLinear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows = input.reshape(-1, self.in_features)
        if len(rows) not in _FEW_ROWS:
            return super().forward(input)
        output = (self.weight @ rows.T).T.contiguous().view(*input.shape[:-1], self.out_features)
        return output if self.bias is None else output + self.bias


def tune_for_cpu(model: torch.nn.Module) -> None:
    if torch.backends.mkl.is_available():  # type: ignore[no-untyped-call]
        for module in model.modules():
            if type(module) is torch.nn.Linear:
                module.__class__ = _FewRowsLinear
