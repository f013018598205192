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
from jetviz.cases.geometry import all_variables, flow_variables, spread_frames
from jetviz.cases.schema import LONGITUDINAL, MODALITIES
from jetviz.cases.store import view_of
from jetviz.errors import JetvizError, require_choice
from jetviz.models.card import ROLLOUT
from jetviz.models.loading import ENSEMBLE_NOISE, Model
from jetviz.models.rollout import RolloutModel
from jetviz.models.state import to_state
from jetviz.models.stepping import Context, advance, step_context
from jetviz.models.unet import Architecture, SwinUNet
from jetviz.training import strategies
from jetviz.training.describe import describe, measure
from jetviz.training.movies import Movie, load_movies
from jetviz.training.recipes import ENSEMBLE, Recipe
from jetviz.training.runs import Run
from jetviz.training.samples import Resize, coins, crop, pick, stack_samples, stream, swap_grid

STRIDES = (1, 2, 4)
STEPS_PER_PLANES = 20
"""Beside longitudinal views, planes get few batches: their frames are soon memorised."""
LATE = 8
"""A rollout's steps from this one on count as late."""
MOST_STARTS = 24


def _chosen_variables(recipe: Recipe, runs: Sequence[Run], parent: Model | None) -> dict[str, tuple[str, ...]]:
    """The variables to predict in each modality."""
    case = runs[0].case
    shared = [name for name in case.children if all(name in run.case.children for run in runs)]
    for modality in recipe.modalities:
        require_choice("modality that the cases share", modality, shared)
    views = {name: view_of(case, name, preload=False) for name in recipe.modalities or shared}
    for name in recipe.variables:
        require_choice("variable", name, dict.fromkeys(n for view in views.values() for n in all_variables(view)))
        if parent and name not in parent.card.channels:
            raise JetvizError(f"{parent.name} has no channel for {name}. The recipe 'new' takes any variables.")
    chosen = {}
    for modality, view in views.items():
        wanted = recipe.variables or (parent.card.channels if parent else flow_variables(view))
        chosen[modality] = tuple(name for name in all_variables(view) if name in wanted)
    if not any(chosen.values()):
        raise JetvizError("The cases share no modality with these variables. The recipe 'new' takes any variables.")
    return {modality: names for modality, names in chosen.items() if names}


class RolloutObjective:
    def __init__(self, recipe: Recipe, runs: Sequence[Run], parent: Model | None) -> None:
        self._recipe, chosen = recipe, _chosen_variables(recipe, runs, parent)
        self._movies = {modality: load_movies(runs, modality, names) for modality, names in chosen.items()}
        channels = parent.card.channels if parent else list(dict.fromkeys(n for ns in chosen.values() for n in ns))
        rooted = parent.card.rooted if parent else recipe.loss == "mse" and all(n[0] == "rho" for n in chosen.values())
        source = len(MODALITIES) + (4 if recipe.frames == 1 else 1)
        architecture = Architecture(
            recipe.frames * len(channels), len(channels), source, True, recipe.width, recipe.head_width
        )
        architecture = replace(architecture, frames=recipe.frames, warp=recipe.warp, refine=recipe.refine)
        architecture = parent.card.architecture if parent else architecture
        if recipe.objective == ENSEMBLE:
            if not (parent and architecture.refine):
                raise JetvizError("An ensemble starts from a model like jetcast. Give --start-from.")
            architecture = replace(architecture, noise=ENSEMBLE_NOISE)
        self._parent, self._earlier = parent, architecture.frames - 1

        frames = min(movie.frames for movies in self._movies.values() for movie in movies)
        span = self._earlier + max(recipe.chains) * recipe.unroll
        # A long stride needs enough different samples to be learned.
        self._strides = [n for n in STRIDES if n == 1 or (self._earlier + recipe.unroll) * n < frames / 2]
        if span >= frames:
            raise JetvizError(f"This recipe needs {span + 1} training frames or more, and a case has only {frames}.")
        self._statistics = {modality: measure(movies, rooted) for modality, movies in self._movies.items()}
        groups = [(self._movies[modality], self._statistics[modality]) for modality in chosen]
        self.card = replace(
            describe(ROLLOUT, architecture, recipe, groups, self._strides), channels=channels, rooted=rooted
        )
        self.extras: dict[str, Tensor] = {}
        self._carried = torch.empty(0)

    def _alike(self, random: np.random.Generator, names: Sequence[str]) -> list[str]:
        """The modalities of one batch, which must share their variables and image size."""
        kinds = {name: (self._movies[name][0].shape, self._movies[name][0].variables) for name in names}
        chosen = kinds[names[int(random.integers(len(names)))]]
        return [name for name in names if kinds[name] == chosen]

    def _weight(self, movie: Movie, context: Context, taken: int) -> Tensor:
        """By `(1, step, variable, 1, 1)`: one over persistence's typical error, as the loss measures it."""
        if self._recipe.loss == "mse":
            return (1 / context.change)[:, None].expand(-1, self._recipe.unroll, -1, -1, -1)
        typical = torch.tensor([*self._statistics[movie.modality].change_mean.values()]).view(-1, 1, 1)
        # The large errors of late steps must not drown the small ones of the first.
        ages = (taken + 1 + torch.arange(self._recipe.unroll)).clamp(max=LATE * 2).view(1, -1, 1, 1, 1)
        return 1 / (typical * context.stride * ages.sqrt())

    def _sample(self, modalities: Sequence[str], step: int, place: int, chain: int) -> list[Tensor]:
        """The part of a rollout that this `step` trains on. The same choices hold through the whole `chain`."""
        recipe, random = self._recipe, stream(self._recipe.seed, step // chain, place)
        both, taken = sorted(modalities, reverse=True) == list(LONGITUDINAL), step % chain * recipe.unroll
        modality = LONGITUDINAL[random.random() > recipe.slice_share] if both else str(random.choice(modalities))
        movie = self._movies[modality][pick(random, self._movies[modality])]
        shares = np.array(recipe.stride_shares[: len(self._strides)])
        stride = int(random.choice(self._strides, p=shares / shares.sum())) if chain == 1 else 1
        start = int(random.integers(movie.frames - chain * recipe.unroll * stride)) + taken
        remembers = bool(self._earlier and start >= stride) & (random.random() >= recipe.lone_frame_share)
        span = slice(start - stride * remembers, start + recipe.unroll * stride + 1, stride)
        frames = movie.mirrored(span, *coins(random, recipe.mirrors))
        resize = Resize.draw(random, modality, recipe.resize_share)
        frames = resize(to_state(frames * resize.gain(modality), self.card.rooted), modality)
        frames = crop(random, frames if remembers else torch.cat([frames[:1], frames]))
        context = step_context(self.card, movie.view.attrs, stride * resize.size)
        context = context._replace(source=swap_grid(random, context.source, recipe.grid_swap * (not self._earlier)))
        shape = (1, recipe.unroll, 2, self.card.architecture.noise, *frames.shape[-2:])
        noise = torch.from_numpy(stream(recipe.seed, step, recipe.batch + place).standard_normal(shape, np.float32))
        return [frames[None], noise, self._weight(movie, context, taken), torch.tensor([taken]), *context]

    def _batch_loss(
        self,
        network: SwinUNet,
        modalities: Sequence[str],
        step: int,
        places: range,
        device: torch.device,
        chained: bool,
    ) -> Tensor:
        recipe, members = self._recipe, 2 if self._recipe.objective == ENSEMBLE else 1
        chains = [recipe.chains[place % len(recipe.chains)] if chained else 1 for place in places]
        samples = (self._sample(modalities, step, *one) for one in zip(places, chains, strict=True))
        frames, noise, *rest = stack_samples(samples, device)
        frames, weight, taken, *parts = (torch.cat([part] * members) for part in (frames, *rest))
        first, context = frames[:, :2], Context(*parts)
        if taken.any():
            # A rollout that has blown up starts again from the truth.
            sound = (
                (self._carried.abs() < 0.99 * context.limit[:, None])
                .logical_or(self._carried.isnan())
                .flatten(1)
                .all(1)
            )
            first = torch.where(((taken > 0) & sound).view(-1, 1, 1, 1, 1), self._carried, first)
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
            loss = loss + extra / 2
        return loss

    def loss(self, network: SwinUNet, step: int, places: range, device: torch.device) -> Tensor:
        """The loss on some `places` of one step's batch. Now and then, a batch of planes adds its own."""
        along = [name for name in self._movies if name in LONGITUDINAL]
        planes = [name for name in self._movies if name not in along]
        lasting = np.random.default_rng([self._recipe.seed, step // math.lcm(*self._recipe.chains)])
        loss = self._batch_loss(network, self._alike(lasting, along or planes), step, places, device, chained=True)
        if along and planes and step % STEPS_PER_PLANES == 0:
            # So few batches are not worth a graph of their own.
            with torch.compiler.set_stance("force_eager"):
                loss = loss + self._batch_loss(
                    network, self._alike(lasting, planes), step, places, device, chained=False
                )
        return loss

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
