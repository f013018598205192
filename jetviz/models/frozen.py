"""A trained network, rearranged to run fast. Nothing is compiled, so the first call is as quick as the next.

What depends only on the weights is worked out once, and matrices are in bfloat16 where that is fast.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from jetviz.models.device import has_fast_bfloat16
from jetviz.models.swin import SwinBlock, partition, seam_mask
from jetviz.models.unet import ConvNeXtBlock, SwinUNet, Unpatch

Network = Callable[..., Tensor]
GRAPHED_PIXELS = 2**17
"""Up to this many pixels, a GPU spends longer on launching kernels than on running them."""


class _Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        super().__init__()
        # oneDNN would otherwise reorder the weights on every call.
        self._packed = weight.is_cpu and weight.dtype == torch.bfloat16
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.data, 128) if self._packed else weight.data
        self._bias, self._gelu = None if bias is None else bias.data, gelu

    def __call__(self, tokens: Tensor) -> Tensor:
        if self._packed:
            after: Any = ("gelu", [], "none") if self._gelu else ("none", [], "")
            return torch.ops.mkldnn._linear_pointwise.default(tokens, self._weight, self._bias, *after)
        output = F.linear(tokens, self._weight, self._bias)
        return F.gelu(output) if self._gelu else output


def _norm(layer: Any) -> Callable[[Tensor], Tensor]:
    shape, weight, bias = layer.normalized_shape, layer.weight.data, layer.bias.data
    return lambda tokens: torch.layer_norm(tokens, shape, weight, bias)


def _regroupings(windows: int, size: int, heads: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Look-ups that group a window's rows by head, and by token again. They are quicker than strided copies."""
    rows = torch.arange(windows * size * 3 * heads, device=device)
    by_head = rows.view(windows, size, 3, heads).permute(2, 0, 3, 1)
    return by_head.flatten(), rows[: len(rows) // 3].view(windows, heads, size).mT.flatten()


class _Block(nn.Module):
    """A `SwinBlock` that shifts and parts its tokens in one look-up, and keeps them so until it ends."""

    def __init__(self, block: Any, dtype: torch.dtype) -> None:
        super().__init__()
        attention, self._shift, self._window = block.attention, block.shift, block.window
        self._bias, self._scale, self._heads = attention.position_bias(), attention.scale(), attention.heads
        block.to(dtype)
        qkv_bias = torch.cat([attention.query_bias, torch.zeros_like(attention.query_bias), attention.value_bias])
        self._qkv = _Linear(attention.qkv.weight, qkv_bias).__call__
        self._out = _Linear(attention.out.weight, attention.out.bias).__call__
        self._widen = _Linear(block.mlp[0].weight, block.mlp[0].bias, gelu=True).__call__
        self._narrow = _Linear(block.mlp[2].weight, block.mlp[2].bias).__call__
        self._attention_norm, self._mlp_norm = _norm(block.attention_norm), _norm(block.mlp_norm)
        # On a GPU, a recorded graph goes on reading these, so none may be dropped.
        remember = lru_cache(maxsize=None if self._bias.is_cuda else 8)
        self._tables, self._regroupings = remember(self._make_tables), remember(_regroupings)

    def _make_tables(self, rows: int, columns: int) -> tuple[Tensor, Tensor, Tensor]:
        (down, right), device = self._shift(rows, columns), self._bias.device
        places = torch.arange(rows * columns, device=device).view(1, rows, columns, 1)
        order = partition(places.roll((-down, -right), (1, 2)), self._window).flatten()
        bias = self._bias + seam_mask(rows, columns, self._window, (down, right), device)
        # The logits would take on a strided bias's layout, and softmax would copy them back.
        return order, order.argsort(), bias.contiguous()

    def __call__(self, tokens: Tensor) -> Tensor:
        batch, rows, columns, width = shape = tokens.shape
        (order, back, bias), size, heads = self._tables(rows, columns), self._window**2, self._heads
        tokens = tokens.reshape(batch, -1, width).index_select(1, order).view(-1, width)
        by_head, by_token = self._regroupings(len(tokens) // size, size, heads, tokens.device)
        qkv = self._qkv(tokens).view(-1, width // heads).index_select(0, by_head).float()
        query, key, value = qkv = qkv.view(3, -1, size, width // heads)
        # Scaling the products touches less memory than making unit vectors would.
        lengths = torch.linalg.vector_norm(qkv[:2], dim=-1).clamp_(min=1e-12).view(2, batch, -1, heads, size, 1)
        logits = torch.bmm(query, key.mT).view(batch, -1, heads, size, size).mul_(self._scale / lengths[0])
        weights = torch.addcdiv(bias, logits, lengths[1].mT).softmax(-1)
        mixed = torch.bmm(weights.view(-1, size, size), value).to(tokens.dtype)
        mixed = mixed.view(-1, width // heads).index_select(0, by_token).view(-1, width)
        tokens.add_(self._attention_norm(self._out(mixed)))
        tokens.add_(self._mlp_norm(self._narrow(self._widen(tokens))))
        return tokens.view(batch, -1, width).index_select(1, back).view(shape)


class _Unpatch(nn.Module):
    def __init__(self, unpatch: Unpatch, dtype: torch.dtype) -> None:
        super().__init__()
        self._patch, kernel = unpatch.patch, unpatch.kernel()
        self._bias = unpatch.conv.bias.data.view(-1, 1, 1)  # type: ignore[union-attr]
        self._patches = _Linear(kernel.flatten(1).T.contiguous().to(dtype), None)

    def __call__(self, tokens: Tensor) -> Tensor:
        patch, (batch, rows, columns, _) = self._patch, tokens.shape
        patches = self._patches(tokens).view(batch, rows * columns, -1).mT.float()
        return F.fold(patches, (rows * patch, columns * patch), patch + 2, padding=1, stride=patch).add_(self._bias)


def _rearrange(module: nn.Module, dtype: torch.dtype) -> nn.Module:
    if isinstance(module, SwinBlock | Unpatch):
        return _Block(module, dtype) if isinstance(module, SwinBlock) else _Unpatch(module, dtype)
    if isinstance(module, nn.Linear):
        return _Linear(module.to(dtype).weight, module.bias)
    if isinstance(module, ConvNeXtBlock):
        norm, widen, _, narrow = module.to(dtype, memory_format=torch.channels_last).mlp  # type: ignore[call-overload]
        module.mlp = nn.Sequential(norm, _Linear(widen.weight, widen.bias, True), _Linear(narrow.weight, narrow.bias))
        return module
    for name, child in module.named_children():
        setattr(module, name, _rearrange(child, dtype))
    return module.to(dtype)


def _graphed(run: Network) -> Network:
    """Record the kernels for each small input shape once, and replay them with one launch."""

    @lru_cache(maxsize=8)
    def recorded(*shapes: torch.Size) -> tuple[Any, list[Tensor], Tensor]:
        inputs, graph, side = (
            [torch.ones(one, device="cuda") for one in shapes],
            torch.cuda.CUDAGraph(),
            torch.cuda.Stream(),
        )
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            run(*inputs)
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            return graph, inputs, run(*inputs)

    def replay(*given: Tensor) -> Tensor:
        if given[0][:, 0].numel() > GRAPHED_PIXELS:
            return run(*given)
        with torch.cuda.device(given[0].device):
            graph, inputs, output = recorded(*(one.shape for one in given))
            for place, one in zip(inputs, given, strict=True):
                place.copy_(one)
            graph.replay()
            return output.clone()

    return replay


@torch.no_grad()
def freeze(network: nn.Module) -> Network:
    """A function that takes and gives what `network` does. Call it in inference mode."""
    if not isinstance(network, SwinUNet):
        return network
    device = next(network.parameters()).device
    dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    frozen = _rearrange(deepcopy(network).requires_grad_(False), dtype)

    def run(images: Tensor, *context: Tensor) -> Tensor:
        return frozen(images, *(one.to(dtype) for one in context))

    return _graphed(run) if device.type == "cuda" else run
