import pytest
import torch
from torch.nn import functional

from nmt_gru.training import loss as fused


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_the_fused_loss_and_its_gradients_are_torchs(monkeypatch, smoothing):
    monkeypatch.setattr(fused, "CACHED_LOGITS", 50)  # several chunks, the last one short
    torch.manual_seed(0)
    inputs = [torch.randn(shape).double().requires_grad_() for shape in ((14, 5), (11, 5), (11,))]
    labels, logits = torch.randint(11, (14,)), functional.linear(*inputs)
    loss, nll = fused.cross_entropy(*inputs, labels, smoothing)
    expected = functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=smoothing)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(nll, functional.cross_entropy(logits, labels, reduction="sum"))
    torch.testing.assert_close(*(torch.autograd.grad(x / 3, inputs) for x in (loss, expected)))
