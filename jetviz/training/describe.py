"""The card of a new model: what its training data is like."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import torch

from jetviz.cases.geometry import frame_interval, image_dims, pixel_size, spread_frames
from jetviz.models.card import CONDITIONS, SETTINGS, ModelCard, Scales
from jetviz.models.state import to_state
from jetviz.models.unet import Architecture
from jetviz.training.movies import Movie
from jetviz.training.recipes import Recipe

SAMPLED_FRAMES = 400
"""Statistics come from about this many pairs of frames, spread over a modality's movies."""


class Statistics(NamedTuple):
    """Each by variable."""

    rms: dict[str, float]
    change_rms: dict[str, float]
    change_mean: dict[str, float]
    peak: dict[str, float]
    gaps: bool


def measure(movies: Sequence[Movie], rooted: bool) -> Statistics:
    moments, weights, peaks, gaps = [], [], [], False
    for movie in movies:
        starts = spread_frames(movie.frames - 1, max(6, SAMPLED_FRAMES // len(movies)))
        for start in starts:
            fields = movie.read(slice(start, start + 2))
            state = to_state(fields, rooted)
            change = state[1] - state[0]
            moments.append(torch.stack([state[1] ** 2, change**2, change.abs()]).nanmean((2, 3)).nan_to_num())
            weights.append(movie.weight / len(starts))
            peaks.append(fields.nan_to_num().abs().amax((0, 2, 3)))
            gaps |= bool(fields.isnan().any())
    squares, change_squares, changes = np.average(moments, 0, weights)
    # A variable that is zero throughout, such as v in RANS, must not divide by zero.
    tables = [
        {name: float(value) or 1.0 for name, value in zip(movies[0].variables, values, strict=True)}
        for values in (squares**0.5, change_squares**0.5, changes, np.max(peaks, 0))
    ]
    return Statistics(*tables, gaps)  # type: ignore[call-arg, arg-type]


def _plain(value: Any) -> Any:
    return np.asarray(value).item()


def _conditions(attrs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    found = {}
    for name in CONDITIONS:
        if all(name in one for one in attrs):
            values = sorted({_plain(one[name]) for one in attrs})
            if len(values) == 1 or not isinstance(values[0], str):
                found[name] = values[0] if len(values) == 1 else [values[0], values[-1]]
    return found


def describe(
    task: str,
    architecture: Architecture,
    recipe: Recipe,
    groups: Sequence[tuple[Sequence[Movie], Statistics]],
    strides: Sequence[int] = (),
) -> ModelCard:
    """The card of a model that trains on `groups`, each the movies of one modality with their statistics."""
    views, movies = {one[0].modality: one[0].view for one, _ in groups}, groups[0][0]
    scales: Scales = {modality: {} for modality in views}
    peaks: Scales = {modality: {} for modality in views}
    for one, statistics in groups:
        scales[one[0].modality] |= statistics.rms
        peaks[one[0].modality] |= statistics.peak
    attrs = [movie.view.attrs for movie in movies]
    settings = dict.fromkeys(tuple((n, _plain(one[n])) for n in SETTINGS if n in one) for one in attrs if "seed" in one)
    return ModelCard(
        task=task,
        architecture=architecture,
        scales=scales,
        changes={one[0].modality: statistics.change_rms for one, statistics in groups if strides},
        pixel_sizes={modality: pixel_size(view) for modality, view in views.items()},
        planes={
            modality: {"z": float(view.z), "pixels": view.sizes["x"]}
            for modality, view in views.items()
            if "z" in view.coords and "z" not in view.dims
        },
        time_unit=frame_interval(movies[0].view),
        strides=list(strides),
        conditions=_conditions(attrs),
        training_cases=list(dict.fromkeys(one["name"] for one in attrs)),
        recipe=asdict(recipe),
        gaps=any(statistics.gaps for _, statistics in groups),
        peaks=peaks,
        corners={
            name: [float(view[axis][0]) - pixel_size(view) / 2 for axis in image_dims(view)]
            for name, view in views.items()
        },
        settings=list(map(dict, settings)),
        held_out_from={m.view.attrs["name"]: m.frames for m in movies if m.frames < m.view.sizes["time"]},
    )
