"""Training data, read from its files a few frames at a time."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import h5py
import numpy as np
import torch
from torch import Tensor

from jetviz.cases.geometry import flow_variables, frame_interval, image_dims, pixel_size
from jetviz.cases.store import view_of
from jetviz.errors import JetvizError
from jetviz.models.mirrors import mirrored
from jetviz.training.runs import Run

RESIDENT_BYTES = 3 * 2**30
"""Fields stay in memory, still packed, if all that a recipe names fit in this. Otherwise they stay on disk."""


class Movie:
    """One modality of one run. It reads through h5py, since xarray's overhead would rival a training step's work."""

    def __init__(self, run: Run, modality: str, variables: Sequence[str], resident: bool) -> None:
        self.view, self.modality = view_of(run.case, modality, preload=False), modality
        self.variables, self.weight = tuple(variables) or flow_variables(self.view), run.weight
        self.frames = run.frames or self.view.sizes["time"]
        self.shape = tuple(self.view.sizes[axis] for axis in image_dims(self.view))
        self._path, self._resident = run.path, resident
        if missing := set(self.variables) - set(self.view):
            raise JetvizError(f"The {modality} of {self.view.attrs['name']} lacks {', '.join(sorted(missing))}.")

    @cached_property
    def _fields(self) -> list[tuple[Any, dict[str, Any], tuple[Any, ...]]]:
        group, fields = h5py.File(self._path)[self.modality], [self.view.variables[name] for name in self.variables]
        stored = [group[name][...] if self._resident else group[name] for name in self.variables]
        return [(data, field.encoding, field.dims) for data, field in zip(stored, fields, strict=True)]

    def read(self, frames: slice) -> Tensor:
        """The fields in SI units, as `(frame, variable, row, column)`."""
        images, order = [], ("time", *image_dims(self.view))
        for data, encoding, dims in self._fields:
            raw = data[tuple(frames if dim == "time" else slice(None) for dim in dims)]
            values = raw * np.float32(encoding.get("scale_factor", 1)) + np.float32(encoding.get("add_offset", 0))
            values[raw == encoding.get("_FillValue", np.nan)] = np.nan
            images.append(values.transpose([dims.index(dim) for dim in order]))
        return torch.from_numpy(np.stack(images, 1, dtype=np.float32))

    def mirrored(self, frames: slice, in_x: bool, in_y: bool) -> Tensor:
        return mirrored(self.read(frames), self.variables, self.modality, in_x, in_y)


def _likeness(movie: Movie) -> Any:
    return movie.variables, movie.shape, f"{pixel_size(movie.view):.3g} {frame_interval(movie.view):.3g}"


def load_movies(runs: Sequence[Run], modality: str, variables: Sequence[str] = ()) -> list[Movie]:
    packed = sum(
        field.size * np.dtype(field.encoding.get("dtype", field.dtype)).itemsize
        for run in runs
        for view in run.case.children.values()
        for name, field in view.data_vars.items()
        if name not in ("Y", "k") or name in variables
    )
    movies = [Movie(run, modality, variables, packed <= RESIDENT_BYTES) for run in runs]
    for movie in movies:
        if _likeness(movie) != _likeness(movies[0]):
            names = (one.view.attrs["name"] for one in (movie, movies[0]))
            raise JetvizError(f"{' and '.join(names)} differ in variables, pixels or frame interval.")
    return movies
