"""Torch's layers, made cheaper."""

import torch
from torch import nn


class Linear(nn.Linear):
    """Costs nothing to make on the meta device, where torch's random initialisation imports 500 modules."""

    def reset_parameters(self) -> None:
        if not self.weight.is_meta:
            super().reset_parameters()


class Dropout(nn.Dropout):
    """Takes eight decisions from each random number. On a CPU, torch's own takes one, and 6% of a training step."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not (self.training and self.p):
            return input
        dropped, numbers = round(256 * self.p), input.new_empty(-(-input.numel() // 8), dtype=torch.int64)
        noise = numbers.random_(-(2**63), None).view(torch.uint8)[: input.numel()].view(input.shape)
        return input * noise.to(input.dtype).sub_(dropped - 1).clamp_(0, 1).mul_(256 / (256 - dropped))


def embedding(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding(rows, width, _weight=torch.zeros(rows, width))
