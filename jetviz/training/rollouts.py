"""How a rollout model learns: its batches, its loss and its validation."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import tee

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from jetviz.analysis.ensemble import ensemble_scores
from jetviz.analysis.errors import error_ratio, scoring_starts
from jetviz.cases.geometry import spread_frames
from jetviz.cases.schema import LONGITUDINAL, MODALITIES
from jetviz.cases.store import view_of
from jetviz.errors import JetvizError
from jetviz.models.card import ROLLOUT
from jetviz.models.loading import ENSEMBLE_NOISE, Model
from jetviz.models.rollout import RolloutModel
from jetviz.models.stepping import Context, advance
from jetviz.models.unet import Architecture, SwinUNet
from jetviz.training import strategies
from jetviz.training.describe import describe
from jetviz.training.leaks import measure_leak
from jetviz.training.recipes import ENSEMBLE, Recipe
from jetviz.training.rollout_samples import LATE, RolloutSamples
from jetviz.training.runs import Run
from jetviz.training.samples import stack_samples

MOST_STARTS = 24


def _architecture(recipe: Recipe, channels: int, parent: Model | None) -> Architecture:
    if recipe.objective == ENSEMBLE:
        if not (parent and parent.card.architecture.refine):
            raise JetvizError("An ensemble starts from a model like jetcast. Give --start-from.")
        return replace(parent.card.architecture, noise=ENSEMBLE_NOISE)
    if parent:
        inherited = parent.card.architecture
        return replace(inherited, extra_blocks=max(inherited.extra_blocks, recipe.extra_blocks))
    source = len(MODALITIES) + (4 if recipe.frames == 1 else 1)
    backbone = Architecture(recipe.frames * channels, channels, source, True, recipe.width, recipe.head_width)
    return replace(
        backbone, frames=recipe.frames, warp=recipe.warp, refine=recipe.refine, extra_blocks=recipe.extra_blocks
    )


class RolloutObjective:
    def __init__(self, recipe: Recipe, runs: Sequence[Run], parent: Model | None) -> None:
        self._recipe, self._parent, self._samples = recipe, parent, RolloutSamples(recipe, runs, parent)
        samples, self._movies = self._samples, self._samples.movies
        groups = [(movies, samples.statistics[modality]) for modality, movies in self._movies.items()]
        card = describe(ROLLOUT, _architecture(recipe, len(samples.channels), parent), recipe, groups, samples.strides)
        self.card = replace(card, channels=samples.channels, rooted=samples.rooted)
        self.extras: dict[str, Tensor] = {}
        self._carried = torch.empty(0)

    def _continued(self, first: Tensor, taken: Tensor, context: Context) -> Tensor:
        """The frames from which each rollout goes on. One that has blown up starts again from the truth."""
        if not taken.any():
            return first
        blown = (self._carried.abs() >= 0.99 * context.limit[:, None]).flatten(1).any(1)
        return torch.where(((taken > 0) & ~blown).view(-1, 1, 1, 1, 1), self._carried, first)

    def _batch_loss(
        self,
        network: SwinUNet,
        modalities: Sequence[str],
        step: int,
        places: range,
        device: torch.device,
        chained: bool,
    ) -> Tensor:
        recipe, members = self._recipe, self._recipe.members
        chains = [recipe.chains[place % len(recipe.chains)] if chained else 1 for place in places]
        samples = (self._samples.take(self.card, modalities, step, *one) for one in zip(places, chains, strict=True))
        frames, noise, *rest = stack_samples(samples, device)
        frames, weight, taken, *parts = (torch.cat([part] * members) for part in (frames, *rest))
        context = Context(*parts)
        first = self._continued(frames[:, :2], taken, context)
        # The statistics may have missed a rare gap.
        card = replace(self.card, gaps=True)
        noises = torch.cat(noise.unbind(2)).unbind(1) if members > 1 else [None] * recipe.unroll
        states, kept = tee(advance(network, card, self._movies[modalities[0]][0].variables, first, context, noises))
        strategy = strategies.pushforward if recipe.objective == "pushforward" else strategies.multi_step
        penalty = torch.square if recipe.loss == "mse" else partial(strategies.absolute, late=taken >= LATE)
        loss = strategy(states, frames[:, 2:], weight, strategies.fair_crps if members > 1 else penalty)
        if max(chains) > 1:
            self._carried = (pair := torch.stack([first[:, 1], *kept][-2:], 1)).detach()
            last, truth, gain = pair[:, 1], frames[:, -1], weight[:, -1]
            drift = strategies.mass_drift(((first - frames[:, :2])[:, 1] * gain)[:, 0], ((last - truth) * gain)[:, 0])
            extra = strategies.lost_detail(last * gain, truth * gain) if members > 1 else (drift * (taken > 0)).mean()
            loss = loss + recipe.lasting_weight * extra
        return loss

    def loss(self, network: SwinUNet, step: int, places: range, device: torch.device) -> Tensor:
        """The loss on some `places` of one step's batch. Now and then, a batch of planes adds its own."""
        along = [name for name in self._movies if name in LONGITUDINAL]
        planes = [name for name in self._movies if name not in along]
        lasting = np.random.default_rng([self._recipe.seed, step // math.lcm(*self._recipe.chains)])
        loss = self._batch_loss(
            network, self._samples.alike(lasting, along or planes), step, places, device, chained=True
        )
        if along and planes and step % self._recipe.steps_per_planes == 0:
            # So few batches are not worth a graph of their own.
            with torch.compiler.set_stance("force_eager"):
                loss = loss + self._batch_loss(
                    network, self._samples.alike(lasting, planes), step, places, device, chained=False
                )
        return loss

    def leaks(self, network: SwinUNet) -> dict[str, float]:
        """Only a forecast that has learned from chained rollouts is stable enough for them to be measured."""
        if max(self._recipe.chains) == 1 or self.card.rooted:
            return {}
        card = replace(self.card, peaks={}, gaps=True)
        return {
            modality: measure_leak(card, network, movies)
            for modality, movies in self._movies.items()
            if modality in LONGITUDINAL and movies[0].variables[0] == "rho"
        }

    def validate(self, network: SwinUNet, case: xr.DataTree, first: int | None) -> dict[str, float]:
        """The error ratio at horizons 1 and 5, from frame `first` on if that is given. For an ensemble, its scores."""
        # Held-out frames may leave the range of the others. A refusal here would lose the whole run.
        card, scores = replace(self.card, peaks={}, gaps=True), dict[str, float]()
        for modality in self._movies:
            view = view_of(case, modality)
            last = view.sizes["time"] - 1
            starts = scoring_starts(view) if first is None else first - 1 + spread_frames(last - first + 1, MOST_STARTS)
            horizon = min(5, last - starts[0])
            if self._recipe.objective != ENSEMBLE:
                model = RolloutModel(self._recipe.objective, card, network)
                ratios = error_ratio(model, view, sorted({1, horizon}), list(starts))
                scores |= {f"{modality}@{int(ratio.horizon)}": float(ratio) for ratio in ratios}
            elif self._parent and (modality in LONGITUDINAL or not set(LONGITUDINAL) & set(self._movies)):
                model = RolloutModel(ENSEMBLE, card, self._parent.network, network)
                found = ensemble_scores(model, view, [horizon], 4, starts=list(starts[::4])).mean("variable")
                scores |= {
                    f"{modality} {name}@{horizon}": found[name].item() for name in ("crps_ratio", "spread_ratio")
                }
        return scores
