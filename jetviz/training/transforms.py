"""How the feature transforms of the paper's section 4.2 learn."""

from collections.abc import Sequence

import numpy as np
import torch
import xarray as xr
from torch import Tensor, nn

from jetviz.analysis.transforms import TRAINING_MEAN, transform_mae
from jetviz.models.card import ModelCard, source_token
from jetviz.models.catalogue import TRANSFORMS
from jetviz.models.loading import MEAN
from jetviz.models.state import to_state
from jetviz.models.transform import LIFTED_CHANNELS, TransformModel, crosses_geometry, decode, encode, field_scale
from jetviz.models.unet import Architecture, SwinUNet
from jetviz.training.recipes import Recipe
from jetviz.training.runs import Run
from jetviz.training.samples import Movie, Resize, coins, describe, load_movies, pick, swap_grids


def euclidean_loss(output: Tensor, truth: Tensor) -> Tensor:
    """The mean over pixels of the unsquared norm over channels."""
    return ((output - truth).square().sum(1) + 1e-8).sqrt().mean()


def _mean_image(movies: Sequence[Movie]) -> Tensor:
    """The mean over the cases and their frames. Each case counts once, from its stored direction."""
    return torch.stack([movie.fields.mean(0) for movie in movies if not movie.view.attrs.get("view_angle")]).mean(0)


class TransformObjective:
    def __init__(self, recipe: Recipe, runs: Sequence[Run]) -> None:
        self._recipe, self._task = recipe, TRANSFORMS[recipe.objective]
        task = self._task
        self._sources = load_movies(runs, task.source, task.inputs)
        self._targets = {target: load_movies(runs, target, task.outputs) for target in task.targets}
        inputs = LIFTED_CHANNELS if crosses_geometry(task) else len(task.inputs)
        architecture = Architecture(inputs, len(task.outputs), 4, timed=False, width=recipe.width)
        self.card: ModelCard = describe(
            recipe.objective, architecture, recipe, [self._sources, *self._targets.values()], ()
        )
        self._means = {target: _mean_image(movies) for target, movies in self._targets.items()}
        self.extras = {MEAN + target: mean for target, mean in self._means.items()}

    def _sample(self, random: np.random.Generator) -> tuple[Tensor, ...]:
        run, target = pick(random, self._sources), self._task.targets[random.integers(len(self._task.targets))]
        source, mirrors = self._sources[run], coins(random)
        frame = [random.integers(len(source.fields))]
        resize = Resize.draw(random, target, self._recipe.resize_share)
        given = resize(source.mirrored(frame, *mirrors), self._task.source) * resize.gain(self._task.source)
        wanted = resize(self._targets[target][run].mirrored(frame, *mirrors), target) * resize.gain(target)
        wanted = wanted / field_scale(self.card, target, self._task.outputs)
        return (
            *encode(self.card, source.view, given, target),
            torch.tensor([source_token(source.view, with_modality=False)]),
            to_state(wanted) if "rho" in self._task.outputs else wanted,
        )

    def batch(self, random: np.random.Generator) -> list[Tensor]:
        images, gain, source, truth = map(
            torch.cat, zip(*(self._sample(random) for _ in range(self._recipe.batch)), strict=True)
        )
        return [images, gain, swap_grids(random, source, self._recipe.grid_swap), truth]

    def loss(self, network: nn.Module, batch: Sequence[Tensor]) -> Tensor:
        images, gain, source, truth = batch
        measure = euclidean_loss if self._task.paper_case == 1 else nn.functional.mse_loss
        return measure(decode(self._task, network(images, source), gain), truth)

    def validate(self, network: SwinUNet, case: xr.DataTree) -> dict[str, float]:
        """Each output's MAE over the training mean's, on every fourth frame."""
        model, scores = TransformModel(self._recipe.objective, self.card, network, self._means), dict[str, float]()
        for target in self._task.targets:
            errors = transform_mae(model, case, target, range(0, case[target].sizes["time"], 4)).mean("frame")
            ratios = errors.sel(model=model.name) / errors.sel(model=TRAINING_MEAN)
            scores |= {f"{target}.{name}": float(ratios.sel(variable=name)) for name in self._task.outputs}
        return scores
