"""Low-rank adapters: a model that ships as a small change to a Hub encoder."""

import torch
from torch import Tensor, nn

from streamcoref.model.layers import Linear


class AdaptedLinear(Linear):
    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__(inputs, outputs)
        self.down = Linear(inputs, rank, bias=False).weight
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(inputs) + inputs @ self.down.t() @ self.up.t()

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
