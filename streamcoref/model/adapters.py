"""Low-rank adapters: a model that ships as a small change to a Hub encoder."""

from typing import Any

import torch
from torch import Tensor, nn

from streamcoref.model.layers import Linear


class _AdaptedProduct(torch.autograd.Function):
    """One product with the merged weight, whose own gradient is never formed."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, up: Tensor, down: Tensor) -> Tensor:
        merged = weight.addmm(up, down)
        inputs, up, down = (part.to(merged.dtype) for part in (inputs, up, down))  # as autocast chose
        ctx.save_for_backward(inputs.flatten(0, -2), merged, up, down)
        return nn.functional.linear(inputs, merged, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, merged, up, down = ctx.saved_tensors
        rows = gradients[0].flatten(0, -2)
        return gradients[0] @ merged, None, rows.sum(0), rows.t() @ (inputs @ down.t()), (rows @ up).t() @ inputs


class AdaptedLinear(Linear):
    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__(inputs, outputs)
        self.down = Linear(inputs, rank, bias=False).weight
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        output: Tensor = _AdaptedProduct.apply(inputs, self.weight, self.bias, self.up, self.down)
        return output

    def merged(self) -> nn.Linear:
        linear = Linear(self.in_features, self.out_features, device="meta")
        linear.weight, linear.bias = nn.Parameter(self.weight.detach().addmm_(self.up.data, self.down.data)), self.bias
        return linear


def merge_adapters(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, AdaptedLinear):
                setattr(parent, name, child.merged())


def borrowed_weights(network: nn.Module) -> set[str]:
    """The names of the weights that stay the Hub encoder's own, if the network has adapters."""
    adapted = {f"{name}.weight" for name, module in network.named_modules() if isinstance(module, AdaptedLinear)}
    return adapted and adapted | {"encoder.subwords.weight", "encoder.positions.weight"}
