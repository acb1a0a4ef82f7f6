"""A BERT-style encoder. It is written here so that inference need not import transformers, which takes seconds."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, scaled_dot_product_attention

from streamcoref.model._kernels import softmax
from streamcoref.model.adapters import AdaptedLinear
from streamcoref.model.config import EncoderConfig
from streamcoref.model.layers import Dropout, Linear, embedding
from streamcoref.model.quantization import cpu_has

CPU_HAS_BF16 = cpu_has("avx512_bf16")
SHAPES = 9  # three cases × three kinds of space before
VOICES = 4  # quoted or not × first in a speaker's turn or not


def _softmax_in_place(scores: Tensor) -> Tensor:
    softmax(scores.detach().view(torch.int16).flatten(0, 2).numpy())
    return scores


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor) -> Tensor:
        ctx.mark_dirty(scores)
        ctx.save_for_backward(_softmax_in_place(scores))
        return scores

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        (weights,) = ctx.saved_tensors
        back: Tensor = torch.ops.aten._softmax_backward_data(gradients[0], weights, -1, weights.dtype)
        return back


def attend(projected: Tensor, mask: Tensor | None, exact: bool) -> Tensor:
    """Attention over queries, keys and values stacked as (3, batch, heads, length, head width)."""
    if exact or not (projected.is_cpu and CPU_HAS_BF16):
        query, key, value = projected
        return scaled_dot_product_attention(query, key, value, mask)
    # With heads this narrow, plain bf16 products beat the CPU's fused kernel.
    query, key, value = projected.to(torch.bfloat16, memory_format=torch.contiguous_format).unbind()
    scores: Tensor = (query * query.shape[-1] ** -0.5) @ key.mT
    if mask is not None:
        scores += mask.to(scores.dtype)
    weights: Tensor = _Softmax.apply(scores) if scores.requires_grad else _softmax_in_place(scores)
    return weights @ value


class Layer(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.heads = config.heads
        linear = partial(AdaptedLinear, rank=config.adapter_rank) if config.adapter_rank else Linear
        self.attention_in = linear(config.width, 3 * config.width)
        self.attention_out = linear(config.width, config.width)
        self.attention_norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.expand = linear(config.width, config.inner_width)
        self.contract = linear(config.inner_width, config.width)
        self.output_norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.dropout = Dropout(0.0)

    def forward(self, hidden: Tensor, mask: Tensor | None, exact: bool) -> Tensor:
        projected = self.attention_in(hidden).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = attend(projected, mask, exact).transpose(1, 2)
        mixed = mixed.to(projected.dtype, memory_format=torch.contiguous_format).flatten(2)
        hidden = self.attention_norm(hidden + self.dropout(self.attention_out(mixed)))
        output: Tensor = self.output_norm(hidden + self.dropout(self.contract(gelu(self.expand(hidden)))))
        return output


class Encoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.subwords = embedding(config.vocabulary, config.width)
        self.positions = embedding(config.positions, config.width)
        self.shapes, self.voices = embedding(SHAPES, config.width), embedding(VOICES, config.width)
        self.norm = nn.LayerNorm(config.width, config.norm_epsilon)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.layers))
        self.exact = False  # keeps attention in the weights' own precision

    def forward(self, ids: Tensor, shapes: Tensor, padding: Tensor | None) -> Tensor:
        marks = (self.voices.weight[:, None] + self.shapes.weight).flatten(0, 1)
        inputs = self.subwords(ids) + self.positions.weight[: ids.shape[1]] + nn.functional.embedding(shapes, marks)
        hidden: Tensor = self.norm(inputs)
        if torch.is_autocast_enabled(hidden.device.type):  # sums of two precisions are slow
            hidden = hidden.to(torch.get_autocast_dtype(hidden.device.type))
        mask = None if padding is None else padding[:, None, None].to(hidden.dtype) * -1e4
        for layer in self.layers:
            hidden = layer(hidden, mask, self.exact)
        return hidden
