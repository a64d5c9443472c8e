import copy

import pytest
import torch

from memsys.models import cpu


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="only builds with MKL are tuned")
@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize("rows", [1, 8, 100])
def test_tuned_layers_give_the_same_outputs_and_gradients(monkeypatch, onednn, rows):
    monkeypatch.setattr(cpu, "_onednn_is_faster", lambda: onednn)
    torch.manual_seed(0)
    plain = torch.nn.Sequential(
        torch.nn.Linear(24, 40), torch.nn.Linear(40, 16, bias=False).requires_grad_(False)
    )
    cpu.tune_for_cpu(tuned := copy.deepcopy(plain))
    assert type(tuned[0]) is not torch.nn.Linear
    given, found = torch.randn(2, rows, 24, requires_grad=True), []
    for model in (plain, tuned):
        output = model(given)
        found.append([output, *torch.autograd.grad(output.square().sum(), [given, *model[0].parameters()])])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)
