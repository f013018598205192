"""The cases, models and results that sheets are made from, kept in bounded caches.

A file is known by its path and its time of change, so a rewritten file is read again.
"""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from cachetools import LRUCache

from jetviz.analysis.errors import batches, error_ratio, rollout_errors
from jetviz.cases.geometry import frames_of, image_dims, rollout_frames
from jetviz.cases.schema import VARIABLES
from jetviz.cases.store import case_path, open_case, view_of
from jetviz.errors import require_choice
from jetviz.figures import style
from jetviz.figures.sheet import Axis, Image, Scale, pixel_at
from jetviz.models.catalogue import checkpoint_path
from jetviz.models.forecaster import Forecaster, Frames, Persistence
from jetviz.models.loading import as_forecaster, as_model, as_transform
from jetviz.models.transform import TransformModel
from jetviz.progress import track

LIMIT_VALUES = 2**19
"""Colour limits come from about this many values, spread over the whole case."""
ROLLOUT_BYTES = 96 * 2**20


class Clip:
    """One modality of one case, with the colour limits that stay fixed through it."""

    def __init__(self, case: xr.DataTree, modality: str) -> None:
        self.case, self.modality, self.view = case, modality, view_of(case, modality)
        self.name, self.frames = str(self.view.attrs["name"]), self.view.sizes["time"]
        self.microseconds = self.view.time.values * 1e6
        self.axes = tuple(map(self._axis, image_dims(self.view)))
        self._scales: LRUCache[Any, Scale] = LRUCache(256)

    def _axis(self, name: str) -> Axis:
        centres = self.view[name].values * 1e3
        half = (centres[-1] - centres[0]) / (len(centres) - 1) / 2
        return Axis(name, round(centres[0] - half, 9), round(centres[-1] + half, 9))

    def units(self, variable: str) -> str:
        return style.units(self.view[variable].attrs.get("units", ""))

    def _sample(self, variable: str, shift: int = 0) -> Frames:
        """Frames from all through the case, `shift` frames on. Different shifts pair up."""
        require_choice(f"variable of the {self.modality}", variable, self.view)
        count = min(self.frames, max(4, LIMIT_VALUES * self.frames // self.view[variable].size))
        frames = np.minimum(np.linspace(0, self.frames - 1, count).astype(int) + shift, self.frames - 1)
        values = frames_of(self.view, [variable], frames).ravel()
        # An odd step visits every column.
        return values[:: values.size // LIMIT_VALUES | 1]

    def scale(self, variable: str) -> Scale:
        if variable not in self._scales:
            low, high = np.nanpercentile(self._sample(variable), [0.1, 99.9])
            if variable in ("u", "v"):
                limit = _rounded(max(-low, high))
                limits = -limit, limit, style.SIGNED
            elif VARIABLES[variable].signed:
                limits = -_rounded(-low) if low < 0 else 0.0, _rounded(high), style.SPEED
            else:
                limits = 0.0, _rounded(high), style.DENSITY
            self._scales[variable] = Scale(*limits, self.units(variable))
        return self._scales[variable]

    def error_scale(self, variable: str, frames: int | None = None) -> Scale:
        """A signed scale for errors. It depends on the truth alone, so every model shares it.

        A rollout's follows the truth's change over `frames`; any other follows the field itself.
        """
        if (variable, frames) not in self._scales:
            if frames:
                limit = float(np.nanpercentile(abs(self._sample(variable, frames) - self._sample(variable)), 99))
            else:
                limit = self.scale(variable).high / 2
            self._scales[variable, frames] = Scale(-_rounded(limit), _rounded(limit), style.ERROR, self.units(variable))
        return self._scales[variable, frames]

    def frame(self, variable: str, frame: int) -> Frames:
        return frames_of(self.view, [variable], [frame])[0, 0]

    def image(self, variable: str, values: Frames, scale: Scale | None = None, note: str = "") -> Image:
        return Image(values, self.axes[0], self.axes[1], scale or self.scale(variable), variable, note)

    def moment(self, frame: int) -> str:
        return f"frame {frame}, {self.microseconds[frame]:.1f}\N{NO-BREAK SPACE}µs"

    def pixel(self, probe: tuple[float, ...]) -> tuple[int, ...]:
        return pixel_at(probe, [self.view.sizes[axis.name] for axis in self.axes])

    def history(self, variable: str, probe: tuple[float, ...]) -> Frames:
        """One pixel through the whole case."""
        (row, column), parts = self.pixel(probe), batches(self.view, range(self.frames))
        return np.concatenate(
            [frames_of(self.view, [variable], list(part))[:, 0, row, column].copy() for part in parts]
        )


def _rounded(limit: float) -> float:
    """Two significant figures. A field that is zero throughout still needs a scale."""
    return float(f"{limit:.2g}") if limit > 0 else 1.0


def _stamp(path: Path) -> tuple[Path, int]:
    return path.resolve(), path.stat().st_mtime_ns


@lru_cache(maxsize=8)
def _case(path: Path, _changed: int) -> xr.DataTree:
    return open_case(path)


@lru_cache(maxsize=32)
def _clip(path: Path, changed: int, modality: str) -> Clip:
    return Clip(_case(path, changed), modality)


@lru_cache(maxsize=16)
def _model(path: Path, _changed: int) -> Forecaster | TransformModel:
    return as_model(path)


def case(name: str) -> xr.DataTree:
    return _case(*_stamp(case_path(name)))


def clip(case: str, modality: str) -> Clip:
    return _clip(*_stamp(case_path(case)), modality)


PERSISTENCE = Persistence()


def forecaster(name: str) -> Forecaster:
    return PERSISTENCE if name == PERSISTENCE.name else as_forecaster(_model(*_stamp(checkpoint_path(name))))


def transform(name: str) -> TransformModel:
    return as_transform(_model(*_stamp(checkpoint_path(name))))


_rollouts: LRUCache[Any, tuple[list[Frames], Iterator[Frames]]] = LRUCache(
    ROLLOUT_BYTES, lambda entry: min(ROLLOUT_BYTES, sum(state.nbytes for state in entry[0]))
)


def rollout(model: Forecaster, source: Clip, start: int, steps: int, stride: int) -> list[Frames]:
    """The first `steps` states, each `(variable, row, column)`. A longer rollout continues a shorter one."""
    rollout_frames(source.view, start, steps, stride)
    key = model, source, start, stride
    states: list[Frames] = []
    for step in track(range(steps)):
        # Taken out while it grows, so that a rollout which fails is not kept.
        states, rest = _rollouts.pop(key) if key in _rollouts else ([], model.steps(source.view, [start], stride))
        while len(states) <= step:
            states.append(next(rest)[0])
        _rollouts[key] = states, rest
    return states[:steps]


@lru_cache(maxsize=64)
def skill(model: Forecaster, source: Clip, starts: range, horizon: int, stride: int) -> xr.DataArray:
    return rollout_errors(model, source.view, starts, horizon, stride)


@lru_cache(maxsize=1024)
def ratios(model: Forecaster, source: Clip, horizons: tuple[int, ...]) -> xr.DataArray:
    return error_ratio(model, source.view, horizons)
