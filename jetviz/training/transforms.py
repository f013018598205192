"""How the feature transforms of the paper's section 4.2 learn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import xarray as xr
from torch import Tensor, nn

from jetviz.analysis.transforms import TRAINING_MEAN, transform_mae
from jetviz.models.card import source_token
from jetviz.models.catalogue import TRANSFORMS
from jetviz.models.loading import MEAN, Model
from jetviz.models.state import to_state
from jetviz.models.transform import LIFTED_CHANNELS, TransformModel, crosses_geometry, decode, encode, field_scale
from jetviz.models.unet import Architecture, SwinUNet
from jetviz.training.describe import describe, measure
from jetviz.training.movies import Movie, load_movies
from jetviz.training.recipes import Recipe
from jetviz.training.runs import Run
from jetviz.training.samples import Resize, coins, pick, stack_samples, stream, swap_grid


def euclidean_loss(output: Tensor, truth: Tensor) -> Tensor:
    """The mean over pixels of the unsquared norm over channels."""
    return ((output - truth).square().sum(1) + 1e-8).sqrt().mean()


def _mean_image(movies: Sequence[Movie]) -> Tensor:
    """The mean over the cases and their frames. Each case counts once, from its stored direction."""
    stored = [movie for movie in movies if not movie.view.attrs.get("view_angle")]
    means = [sum(movie.read(slice(n, n + 1))[0] for n in range(movie.frames)) / movie.frames for movie in stored]
    return sum(means) / len(means)  # type: ignore[return-value]


class TransformObjective:
    def __init__(self, recipe: Recipe, runs: Sequence[Run], parent: Model | None) -> None:
        self._recipe, self._task = recipe, TRANSFORMS[recipe.objective]
        task = self._task
        self._sources = load_movies(runs, task.source, task.inputs)
        self._targets = {target: load_movies(runs, target, task.outputs) for target in task.targets}
        inputs = LIFTED_CHANNELS if crosses_geometry(task) else len(task.inputs)
        architecture = Architecture(
            inputs, len(task.outputs), 4, timed=False, width=recipe.width, head_width=recipe.head_width
        )
        groups = [(movies, measure(movies, rooted=False)) for movies in (self._sources, *self._targets.values())]
        self.card = describe(recipe.objective, parent.card.architecture if parent else architecture, recipe, groups)
        self._means = {target: _mean_image(movies) for target, movies in self._targets.items()}
        self.extras = {MEAN + target: mean for target, mean in self._means.items()}

    def _sample(self, random: np.random.Generator) -> tuple[Tensor, ...]:
        run, target = pick(random, self._sources), self._task.targets[random.integers(len(self._task.targets))]
        source, mirrors = self._sources[run], coins(random, self._recipe.mirrors)
        first = int(random.integers(source.frames))
        frame = slice(first, first + 1)
        resize = Resize.draw(random, target, self._recipe.resize_share)
        given = resize(source.mirrored(frame, *mirrors), self._task.source) * resize.gain(self._task.source)
        wanted = resize(self._targets[target][run].mirrored(frame, *mirrors), target) * resize.gain(target)
        wanted = wanted / field_scale(self.card, target, self._task.outputs)
        return (
            *encode(self.card, source.view, given, target),
            swap_grid(
                random, torch.tensor([source_token(source.view.attrs, with_modality=False)]), self._recipe.grid_swap
            ),
            to_state(wanted) if "rho" in self._task.outputs else wanted,
        )

    def loss(self, network: SwinUNet, step: int, places: range, device: torch.device) -> Tensor:
        images, gain, source, truth = stack_samples(
            (self._sample(stream(self._recipe.seed, step, place)) for place in places), device
        )
        penalty = euclidean_loss if self._task.paper_case == 1 else nn.functional.mse_loss
        return penalty(decode(self._task, network(images, source), gain), truth)

    def validate(self, network: SwinUNet, case: xr.DataTree, first: int | None) -> dict[str, float]:
        """Each output's MAE over the training mean's, on every fourth frame."""
        model, scores = (
            TransformModel(self._recipe.objective, replace(self.card, peaks={}), network, self._means),
            dict[str, float](),
        )
        for target in self._task.targets:
            errors = transform_mae(model, case, target, range(first or 0, case[target].sizes["time"], 4)).mean("frame")
            ratios = errors.sel(model=model.name) / errors.sel(model=TRAINING_MEAN)
            scores |= {f"{target}.{name}": float(ratios.sel(variable=name)) for name in self._task.outputs}
        return scores
