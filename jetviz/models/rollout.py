"""Autoregressive forecasts with the SwinV2-UNet."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
import xarray as xr
from torch import Tensor, nn
from torch.nn import functional as F

from jetviz.cases.geometry import flow_variables, frame_interval, frames_of
from jetviz.cases.schema import FLOW_VARIABLES
from jetviz.errors import JetvizError
from jetviz.models.card import ModelCard, source_token
from jetviz.models.forecaster import Forecaster, Frames
from jetviz.models.state import to_fields, to_state
from jetviz.models.unet import SwinUNet


class Context(NamedTuple):
    """What a step needs besides the state. Each tensor leads with the batch."""

    source: Tensor
    stride: Tensor
    scale: Tensor
    change: Tensor
    """The typical change of each variable over this step."""


def step_context(card: ModelCard, view: xr.Dataset, stride: float) -> Context:
    """The context of one sample of `view`, for a step of `stride` time units."""
    modality = view.attrs["modality"]
    scale, change = (
        torch.tensor([*table[modality].values()]).view(1, -1, 1, 1) for table in (card.scales, card.changes)
    )
    return Context(torch.tensor([source_token(view, True)]), torch.tensor([[float(stride)]]), scale, change * stride)


def step(network: nn.Module, state: Tensor, context: Context) -> Tensor:
    """Add the predicted residual to `state`. A plane has only `rho`: its other channels are zero."""
    variables = state.shape[1]
    images = F.pad(state / context.scale, (0, 0, 0, 0, 0, len(FLOW_VARIABLES) - variables))
    return state + network(images, context.source, context.stride)[:, :variables] * context.change


class RolloutModel(Forecaster):
    def __init__(self, name: str, card: ModelCard, network: SwinUNet) -> None:
        self.name, self.card, self.network = name, card, network
        self.device = next(network.parameters()).device

    def _known_stride(self, view: xr.Dataset, stride: int) -> int:
        """A step of `stride` frames, in the model's time units."""
        interval, unit = stride * frame_interval(view), self.card.time_unit
        for known in self.card.strides:
            if np.isclose(interval, known * unit, rtol=0.01, atol=0):
                return known
        steps = ", ".join(f"{known * unit * 1e6:g}" for known in self.card.strides)
        raise JetvizError(f"Stride {stride} is a step of {interval * 1e6:g} µs. {self.name} knows steps of {steps} µs.")

    def steps(self, view: xr.Dataset, starts: Sequence[int], stride: int) -> Iterator[Frames]:
        variables = tuple(self.card.scales.get(view.attrs["modality"], ()))
        self.card.check(view, variables)
        if flow_variables(view) != variables:
            raise JetvizError(f"{self.name} predicts only {', '.join(variables)} here. Drop the other velocities.")
        context = Context(
            *(part.to(self.device) for part in step_context(self.card, view, self._known_stride(view, stride)))
        )
        state = to_state(torch.from_numpy(frames_of(view, variables, list(starts))).to(self.device))
        if not state.isfinite().all():
            raise JetvizError("The start frame has missing values, and the model needs every pixel.")
        while True:
            # Entered for each step, so that the mode does not leak to the caller between yields.
            with torch.inference_mode():
                state = step(self.network, state, context)
            yield to_fields(state).cpu().numpy()
