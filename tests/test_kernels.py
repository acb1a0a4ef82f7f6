import pytest
import torch

from streamcoref.model._kernels import softmax
from streamcoref.model.quantization import Int8Linear


@pytest.mark.parametrize(("size", "spread"), [(1, 1), (37, 0.01), (256, 4), (272, 300)])
def test_softmax_is_torchs(size, spread):
    scores = (torch.randn(50, size, generator=torch.Generator().manual_seed(0)) * spread - spread).bfloat16()
    expected = scores.float().softmax(-1)
    softmax(scores.view(torch.int16).numpy())
    assert torch.allclose(scores.float(), expected, rtol=0.005, atol=1e-9)


@torch.inference_mode()
def test_int8_is_close_to_float_and_rows_do_not_affect_each_other():
    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(384, 200), torch.randn(21, 384) * torch.logspace(-2, 2, 21)[:, None]
    rows[3] = 0
    int8, expected = Int8Linear(linear), linear(rows)
    assert ((int8(rows) - expected).norm(dim=1) < 0.02 * expected.norm(dim=1)).all()
    assert torch.equal(int8(rows)[5], int8(rows[5:6])[0])
