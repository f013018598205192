"""The stretches of frames that a rollout model learns from."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from jetviz.cases.geometry import all_variables, flow_variables
from jetviz.cases.schema import LONGITUDINAL
from jetviz.cases.store import view_of
from jetviz.errors import JetvizError, require_choice
from jetviz.models.card import ModelCard
from jetviz.models.loading import Model
from jetviz.models.state import to_state
from jetviz.models.stepping import Context, step_context
from jetviz.training.describe import measure
from jetviz.training.movies import Movie, load_movies
from jetviz.training.recipes import Recipe
from jetviz.training.runs import Run
from jetviz.training.samples import Resize, coins, crop, pick, stream, swap_grid

STRIDES = (1, 2, 4)
LATE = 8
"""A rollout's steps from this one on count as late."""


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


class RolloutSamples:
    def __init__(self, recipe: Recipe, runs: Sequence[Run], parent: Model | None) -> None:
        self._recipe, chosen = recipe, _chosen_variables(recipe, runs, parent)
        self.movies = {modality: load_movies(runs, modality, names) for modality, names in chosen.items()}
        self.channels = parent.card.channels if parent else list(dict.fromkeys(n for ns in chosen.values() for n in ns))
        self.rooted = (
            parent.card.rooted if parent else recipe.loss == "mse" and all(n[0] == "rho" for n in chosen.values())
        )
        self._earlier = (parent.card.architecture if parent else recipe).frames - 1

        frames = min(movie.frames for movies in self.movies.values() for movie in movies)
        span = self._earlier + max(recipe.chains) * recipe.unroll
        # A long stride needs enough different samples to be learned.
        self.strides = [n for n in STRIDES if n == 1 or (self._earlier + recipe.unroll) * n < frames / 2]
        if span >= frames:
            raise JetvizError(f"This recipe needs {span + 1} training frames or more, and a case has only {frames}.")
        self.statistics = {modality: measure(movies, self.rooted) for modality, movies in self.movies.items()}

    def alike(self, random: np.random.Generator, names: Sequence[str]) -> list[str]:
        """The modalities of one batch, which must share their variables and image size."""
        kinds = {name: (self.movies[name][0].shape, self.movies[name][0].variables) for name in names}
        chosen = kinds[names[int(random.integers(len(names)))]]
        return [name for name in names if kinds[name] == chosen]

    def _weight(self, movie: Movie, context: Context, taken: int) -> Tensor:
        """By `(1, step, variable, 1, 1)`: one over persistence's typical error, as the loss measures it."""
        if self._recipe.loss == "mse":
            return (1 / context.change)[:, None].expand(-1, self._recipe.unroll, -1, -1, -1)
        typical = torch.tensor([*self.statistics[movie.modality].change_mean.values()]).view(-1, 1, 1)
        # The large errors of late steps must not drown the small ones of the first.
        ages = (taken + 1 + torch.arange(self._recipe.unroll)).clamp(max=LATE * 2).view(1, -1, 1, 1, 1)
        return 1 / (typical * context.stride * ages.sqrt())

    def take(self, card: ModelCard, modalities: Sequence[str], step: int, place: int, chain: int) -> list[Tensor]:
        """The part of a rollout that this `step` trains on. The same choices hold through the whole `chain`.

        It gives the frames, an ensemble's noise, the loss's weights, the steps already taken, then the context.
        """
        recipe, random = self._recipe, stream(self._recipe.seed, step // chain, place)
        both, taken = sorted(modalities, reverse=True) == list(LONGITUDINAL), step % chain * recipe.unroll
        modality = LONGITUDINAL[random.random() > recipe.slice_share] if both else str(random.choice(modalities))
        movie = self.movies[modality][pick(random, self.movies[modality])]
        shares = np.array(recipe.stride_shares[: len(self.strides)])
        stride = int(random.choice(self.strides, p=shares / shares.sum())) if chain == 1 else 1
        start = int(random.integers(movie.frames - chain * recipe.unroll * stride)) + taken
        remembers = bool(self._earlier and start >= stride) & (random.random() >= recipe.lone_frame_share)
        span = slice(start - stride * remembers, start + recipe.unroll * stride + 1, stride)
        frames = movie.mirrored(span, *coins(random, recipe.mirrors))
        resize = Resize.draw(random, modality, recipe.resize_share)
        frames = resize(to_state(frames * resize.gain(modality), card.rooted), modality)
        frames = crop(random, frames if remembers else torch.cat([frames[:1], frames]))
        context = step_context(card, movie.view.attrs, stride * resize.size)
        context = context._replace(source=swap_grid(random, context.source, recipe.grid_swap * (not self._earlier)))
        shape = (1, recipe.unroll, 2, card.architecture.noise, *frames.shape[-2:])
        noise = torch.from_numpy(stream(recipe.seed, step, recipe.batch + place).standard_normal(shape, np.float32))
        return [frames[None], noise, self._weight(movie, context, taken), torch.tensor([taken]), *context]
