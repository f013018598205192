"""The paper's three ways to train a rollout model."""

from collections.abc import Sequence

import numpy as np
import torch
import xarray as xr
from torch import Tensor, nn

from jetviz.analysis.errors import error_ratio
from jetviz.cases.schema import FLOW_VARIABLES, LONGITUDINAL, MODALITIES, PLANES
from jetviz.cases.store import view_of
from jetviz.errors import JetvizError
from jetviz.models.card import ROLLOUT, ModelCard
from jetviz.models.rollout import Context, RolloutModel, step, step_context
from jetviz.models.state import to_state
from jetviz.models.unet import Architecture, SwinUNet
from jetviz.training.recipes import Recipe
from jetviz.training.runs import Run
from jetviz.training.samples import Resize, coins, describe, load_movies, pick, swap_grids

STRIDE_SHARES = {1: 0.72, 2: 0.18, 4: 0.1}
PLANE_SHARE = 0.05
"""Planes get few batches: the one training LES has only 200 frames of each, which are soon memorised."""


def _mse(state: Tensor, truth: Tensor, context: Context) -> Tensor:
    return ((state - truth) / context.change).square().mean()


def multi_step(network: nn.Module, frames: Tensor, context: Context) -> Tensor:
    """Average the loss over a rollout through `(batch, frame, ...)`, with gradients through every step."""
    state, losses = frames[:, 0], []
    for truth in frames[:, 1:].unbind(1):
        state = step(network, state, context)
        losses.append(_mse(state, truth, context))
    return torch.stack(losses).mean()


def pushforward(network: nn.Module, frames: Tensor, context: Context) -> Tensor:
    """Roll out without gradients, and learn from the last step alone."""
    state = frames[:, 0]
    with torch.no_grad():
        for _ in range(frames.shape[1] - 2):
            state = step(network, state, context)
    return _mse(step(network, state, context), frames[:, -1], context)


STRATEGIES = {"single-step": multi_step, "multi-step": multi_step, "pushforward": pushforward}
"""Single-step training is multi-step training unrolled once."""


class RolloutObjective:
    def __init__(self, recipe: Recipe, runs: Sequence[Run]) -> None:
        self._recipe = recipe
        self._movies = {
            modality: [movie._replace(fields=to_state(movie.fields)) for movie in load_movies(runs, modality)]
            for modality in MODALITIES
        }
        needed = recipe.unroll * max(STRIDE_SHARES) + 1
        if any(len(movie.fields) < needed for movies in self._movies.values() for movie in movies):
            raise JetvizError(f"This recipe needs cases of at least {needed} frames.")
        architecture = Architecture(len(FLOW_VARIABLES), len(FLOW_VARIABLES), 8, timed=True, width=recipe.width)
        self.card: ModelCard = describe(ROLLOUT, architecture, recipe, [*self._movies.values()], [*STRIDE_SHARES])
        self.extras: dict[str, Tensor] = {}

    def _sample(self, random: np.random.Generator, modality: str) -> tuple[Tensor, ...]:
        movie = self._movies[modality][pick(random, self._movies[modality])]
        stride = int(random.choice([*STRIDE_SHARES], p=[*STRIDE_SHARES.values()]))
        span = self._recipe.unroll * stride
        start = random.integers(len(movie.fields) - span)
        frames = movie.mirrored(slice(start, start + span + 1, stride), *coins(random))
        resize = Resize.draw(random, modality, self._recipe.resize_share)
        gain = to_state(torch.full((len(movie.variables), 1, 1), resize.gain(modality)))
        return resize(frames * gain, modality)[None], *step_context(self.card, movie.view, stride * resize.size)

    def batch(self, random: np.random.Generator) -> list[Tensor]:
        """Frames and their context, from the two modalities that share an image size."""
        pair = PLANES if random.random() < PLANE_SHARE else LONGITUDINAL
        samples = [self._sample(random, pair[random.integers(2)]) for _ in range(self._recipe.batch)]
        frames, source, *rest = map(torch.cat, zip(*samples, strict=True))
        return [frames, swap_grids(random, source, self._recipe.grid_swap), *rest]

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        return STRATEGIES[self._recipe.objective](network, batch[0], Context(*batch[1:]))

    def validate(self, network: SwinUNet, case: xr.DataTree) -> dict[str, float]:
        """The error ratio at horizons 1 and 5."""
        model = RolloutModel(self._recipe.objective, self.card, network)
        ratios = {modality: error_ratio(model, view_of(case, modality)) for modality in MODALITIES}
        return {f"{modality}@{int(r.horizon)}": float(r) for modality, ratio in ratios.items() for r in ratio}
