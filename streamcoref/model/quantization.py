"""Int8 for stored weights, exemplars and the CPU's matrix products."""

import numpy as np
import torch
from torch import Tensor, nn

from streamcoref.model._kernels import quantize, rescale

ROW_STEP = 16  # the kernels are compiled and cached for each shape
SMALLEST_QUANTIZED = 1 << 16  # smaller matrices cost too little to be worth their rounding


def quantize_rows(values: Tensor) -> tuple[Tensor, Tensor]:
    """Int8 values, and the scale of each row."""
    scales = values.abs().amax(-1, keepdim=True).clamp_min(1e-20) / 127
    return (values / scales).round_().to(torch.int8), scales


def cpu_has(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))


class Int8Linear(nn.Module):
    """A linear layer for the CPU, with a scale for each token: one for the batch would let neighbours matter."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, self.scales = torch.empty_like(linear.weight, dtype=torch.int8), np.empty(len(linear.bias), np.float32)
        quantize(linear.weight.detach().numpy(), weight.numpy(), self.scales)
        self.weight, self.bias = weight.t(), linear.bias.detach().numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        values = np.ascontiguousarray(inputs.numpy(), np.float32).reshape(-1, inputs.shape[-1])
        rows = len(values)
        # Torch's buffers are aligned for the kernel, and NumPy's are not.
        quantized = inputs.new_empty(rows + -rows % ROW_STEP, values.shape[1], dtype=torch.int8)
        scales = np.empty(rows, np.float32)
        quantize(values, quantized.numpy(), scales)
        sums = torch._int_mm(quantized, self.weight).numpy()
        rescale(sums, scales, self.scales, self.bias)
        return torch.from_numpy(sums[:rows].view(np.float32).reshape(*inputs.shape[:-1], sums.shape[1]))


def use_int8(network: nn.Module) -> None:
    """Replace the large linear layers in place."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear) and child.weight.numel() >= SMALLEST_QUANTIZED:
                setattr(parent, name, Int8Linear(child))
