"""Training data in memory: its statistics, and random mirrored samples of it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import torch
import xarray as xr
from torch import Tensor
from torch.nn import functional as F

from jetviz.cases.geometry import flow_variables, frame_interval, frames_of, pixel_size
from jetviz.cases.schema import LONGITUDINAL
from jetviz.cases.store import view_of
from jetviz.errors import JetvizError
from jetviz.models.card import CONDITIONS, ModelCard
from jetviz.models.unet import Architecture
from jetviz.training.recipes import Recipe
from jetviz.training.runs import Run

SIZES, PLANE_SIZES = (0.65, 1.05), (0.85, 1.15)


class Movie(NamedTuple):
    """One modality of one run."""

    view: xr.Dataset
    variables: tuple[str, ...]
    fields: Tensor
    weight: float

    def mirrored(self, frames: Any, in_x: bool, in_y: bool) -> Tensor:
        """The frames as they would be in a mirror-image run: an equally valid flow."""
        flips = [-1] * in_x + [-2] * (in_y and self.view.attrs["modality"] not in LONGITUDINAL)
        signs = [-1.0 if (name == "u" and in_x) or (name == "v" and in_y) else 1.0 for name in self.variables]
        return self.fields[frames].flip(flips) * torch.tensor(signs).view(-1, 1, 1)


def load_movies(runs: Sequence[Run], modality: str, variables: tuple[str, ...] | None = None) -> list[Movie]:
    movies: list[Movie] = []
    for case, weight in runs:
        view = view_of(case, modality)
        names = variables or flow_variables(view)
        if missing := set(names) - set(view):
            raise JetvizError(f"The {modality} of {view.attrs['name']} lacks {', '.join(sorted(missing))}.")
        movie = Movie(view, names, torch.from_numpy(frames_of(view, names, slice(None))), weight)
        first = movies[0] if movies else movie
        if movie.fields.shape[1:] != first.fields.shape[1:] or _spacings(view) != _spacings(first.view):
            raise JetvizError(
                f"{view.attrs['name']} and {first.view.attrs['name']} differ in variables, pixels or frame interval."
            )
        movies.append(movie)
    return movies


def _spacings(view: xr.Dataset) -> str:
    return f"{pixel_size(view):.3g} {frame_interval(view):.3g}"


def pick(random: np.random.Generator, movies: Sequence[Movie]) -> int:
    weights = np.array([movie.weight for movie in movies])
    return int(random.choice(len(movies), p=weights / weights.sum()))


def coins(random: np.random.Generator) -> tuple[bool, bool]:
    return bool(random.integers(2)), bool(random.integers(2))


class Resize(NamedTuple):
    """A jet `size` times as large, moved by `shift` pixels along the rows and columns.

    The inviscid equations have no length of their own, so that is another valid flow, whose time
    runs `size` times as slowly. A smaller jet has the finer eddies that the coarse LES lacks.
    """

    size: float = 1.0
    shift: Sequence[float] = (0.0, 0.0)

    @classmethod
    def draw(cls, random: np.random.Generator, modality: str, share: float) -> "Resize":
        if random.random() >= share:
            return cls()
        return cls(
            random.uniform(*(SIZES if modality in LONGITUDINAL else PLANE_SIZES)), random.uniform(-2, 2, 2).tolist()
        )

    def gain(self, modality: str) -> float:
        """The factor on the fields' values: a projection's path through the jet grows with it."""
        return self.size if modality == "projection" else 1.0

    def __call__(self, fields: Tensor, modality: str) -> Tensor:
        """Resize `(frame, variable, row, column)` fields about the nozzle. What lay outside the view is zero."""
        if self == Resize():
            return fields
        (rows, columns), (down, right), zoom = fields.shape[-2:], self.shift, 1 / self.size
        from_nozzle = (zoom - 1) * (modality in LONGITUDINAL)
        mapping = fields.new_tensor([[[zoom, 0, 2 * right / columns], [0, zoom, from_nozzle + 2 * down / rows]]])
        grid = F.affine_grid(mapping, [1, 1, rows, columns], align_corners=False)
        known = (grid[..., 0].abs() <= 1) & (grid[..., 1] <= 1)
        sampled = F.grid_sample(fields.flatten(0, 1)[None], grid, "bicubic", "border", align_corners=False)
        return sampled.view_as(fields) * known


def swap_grids(random: np.random.Generator, source: Tensor, share: float) -> Tensor:
    """Exchange "fine" and "coarse" in a `share` of a batch's source tokens."""
    swapped = torch.from_numpy(random.random((len(source), 1)) < share)
    return torch.cat([torch.where(swapped, source[:, :2].flip(1), source[:, :2]), source[:, 2:]], 1)


def _rms(movies: Sequence[Movie], of_change: bool) -> dict[str, float]:
    squares = sum(m.weight * (m.fields.diff(dim=0) if of_change else m.fields).square().mean((0, 2, 3)) for m in movies)
    # A variable that is zero throughout, such as v in RANS, must not divide by zero.
    return {name: float(square) ** 0.5 or 1.0 for name, square in zip(movies[0].variables, squares, strict=True)}  # type: ignore[arg-type]


def describe(
    task: str, architecture: Architecture, recipe: Recipe, groups: Sequence[Sequence[Movie]], strides: Sequence[int]
) -> ModelCard:
    """The card of a model that trains on `groups`, each the movies of one modality."""
    views = {movies[0].view.attrs["modality"]: movies[0].view for movies in groups}
    scales: dict[str, dict[str, float]] = {modality: {} for modality in views}
    for movies in groups:
        scales[movies[0].view.attrs["modality"]] |= _rms(movies, False)
    attrs = [movie.view.attrs for movie in groups[0]]
    shared = [name for name in CONDITIONS if name in attrs[0] and all(a.get(name) == attrs[0][name] for a in attrs)]
    return ModelCard(
        task=task,
        architecture=architecture,
        scales=scales,
        changes={movies[0].view.attrs["modality"]: _rms(movies, True) for movies in groups} if strides else {},
        pixel_sizes={modality: pixel_size(view) for modality, view in views.items()},
        planes={
            modality: {"z": float(view.z), "pixels": view.sizes["x"]}
            for modality, view in views.items()
            if modality not in LONGITUDINAL
        },
        time_unit=frame_interval(groups[0][0].view),
        strides=list(strides),
        conditions={name: np.asarray(attrs[0][name]).item() for name in shared},
        training_cases=list(dict.fromkeys(a["name"] for a in attrs)),
        recipe=asdict(recipe),
    )
