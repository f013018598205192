"""A network's autoregressive steps, as training and forecasts both take them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import torch
from torch import Tensor

from jetviz.models.card import HIGHEST, ModelCard, source_token


class Context(NamedTuple):
    """What a step needs besides the state. Each tensor leads with the batch."""

    source: Tensor
    stride: Tensor
    scale: Tensor
    change: Tensor
    """The typical change of each variable over this step."""
    limit: Tensor
    """The largest magnitude that each variable may reach."""


def step_context(card: ModelCard, attrs: Mapping[str, Any], stride: float) -> Context:
    """The context of one sample of the view with these `attrs`, for a step of `stride` time units."""
    modality = attrs["modality"]
    scale, change = (
        torch.tensor([*table[modality].values()]).view(1, -1, 1, 1) for table in (card.scales, card.changes)
    )
    source = torch.tensor([source_token(attrs, with_modality=True, with_solver=card.architecture.frames == 1)])
    limit = [HIGHEST * card.peaks.get(modality, {}).get(name, torch.inf) for name in card.scales[modality]]
    return Context(source, torch.tensor([[float(stride)]]), scale, change * stride, torch.tensor(limit).view_as(scale))


def _on_channels(images: Tensor, channels: list[int], count: int) -> Tensor:
    """Give each variable its channel. The others, such as a plane's velocities, are zero."""
    if len(channels) == count:
        return images
    placed = images.new_zeros(len(images), count, *images.shape[2:])
    placed[:, channels] = images
    return placed


def advance(
    network: Callable[..., Tensor],
    card: ModelCard,
    variables: Sequence[str],
    frames: Tensor,
    context: Context,
    noises: Iterable[Tensor | None] = repeat(None),
    leak: float = 0.0,
) -> Iterator[Tensor]:
    """Yield each state after the two `frames`, `(batch, 2, variable, row, column)`, for as long as `noises` last.

    Equal frames say that the earlier one is unknown. Each step takes away the share `leak` of the first variable.
    """
    a, channels = card.architecture, [card.channels.index(name) for name in variables]
    previous, state = frames.unbind(1)
    floor = -context.limit.masked_fill(state.new_tensor([name == "rho" for name in variables]).view(-1, 1, 1) > 0, 0)
    for noise in noises:
        parts, source = [state / context.scale], context.source
        if a.frames == 2:
            parts.append((state - previous) / context.change)
            known = (parts[-1].abs() > 0).flatten(1).any(1, keepdim=True)
            source = torch.cat([source.expand(len(state), -1), known], 1)
        images = [_on_channels(part.nan_to_num() if card.gaps else part, channels, a.outputs) for part in parts]
        residual = network(torch.cat(images if noise is None else [*images, noise], 1), source, context.stride)
        previous, state = state, state + residual[:, channels] * context.change
        if leak:
            state[:, 0] *= 1 - leak
        if not card.rooted:
            # Density is held at zero or more, but a pixel that wrongly reads zero still gets a gradient.
            state = state + (state.clamp(floor, context.limit) - state).detach()
        yield state
