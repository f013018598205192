"""Frames from arrays whose axes have been named. Only one frame of an array is ever read."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from jetviz.errors import JetvizError, require_choice
from jetviz.importers.frames import AXES, Field, Frame, Snapshot, check_size
from jetviz.importers.layouts import Array, Cloud, Grid, Layout, as_grid
from jetviz.importers.names import COORDINATE_UNITS, assign, role_of
from jetviz.importers.options import ImportOptions, Question

POINT, COMPONENT = "point", "component"
DIMS = ("t", *AXES, "sample", "variable")

Opener = Callable[[], AbstractContextManager[Any]]
"""Opens a file as a mapping from names to arrays that read only what is indexed."""


class Stored(NamedTuple):
    dims: Sequence[str | None]
    """From `DIMS`; or `POINT` for a list of points, `COMPONENT` for a vector's, and None where it is not known."""
    shape: Sequence[int]
    unit: str | None = None


class Coordinate(NamedTuple):
    values: Array
    unit: str | None = None


def coordinate_names(found: Collection[str], options: ImportOptions) -> dict[str, str]:
    """Which of the names in a file are x, y, z and t. With no X beside it, a Y is a mass fraction."""
    return assign([name for name in found if name != "Y" or "X" in found], COORDINATE_UNITS, options.fields)


def stamped_time(attrs: Mapping[Any, Any]) -> dict[str, Coordinate]:
    """The coordinate t, where an attribute holds it."""
    stamps = [np.asarray(value) for name, value in attrs.items() if role_of(str(name)) == "t"]
    return next(({"t": Coordinate(stamp)} for stamp in stamps if stamp.dtype.kind in "fiu"), {})


@contextmanager
def open_hdf5(path: Path, places: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    with h5py.File(path) as file:
        yield {name: file[place] for name, place in places.items()}


def _named_dims(name: str, array: Stored, given: Sequence[str] | None, longest: int) -> list[str]:
    """An axis of length one needs no name: it is never space."""
    dims = list(array.dims)
    if given:
        dims = ["t" if dim == "time" else dim for dim in given] if len(given) == len(dims) else dims
        for dim in given:
            require_choice("axis in --dims", dim, (*DIMS, "time"))
        if len(given) != longest or len(set(given)) < len(given):
            raise Question(f"The file's arrays have {longest} axes, and each needs its own name.", "dims")
    if any(dim is None and size > 1 for dim, size in zip(dims, array.shape, strict=True)):
        shape = " x ".join(map(str, array.shape))
        raise Question(
            f"What are the axes of {name}, which is {shape}? Name each in order, from {', '.join(DIMS)}.", "dims"
        )
    return [dim or "single" for dim in dims]


def _grid(
    sizes: Mapping[str, int], coordinates: Mapping[str, Coordinate], options: ImportOptions
) -> tuple[Grid, list[slice]]:
    """The grid, and how each axis must be turned so that it rises."""
    axes, turns = [], []
    for axis in AXES:
        size, values = sizes.get(axis, 1), coordinates[axis].values.ravel() if axis in coordinates else None
        if values is None and size > 1 and not options.spacing:
            raise Question(f"The file has no {axis} coordinate. How far apart are its points?", "spacing")
        if values is None:
            values = (np.arange(size) + 0.5) * options.spacing if size > 1 else np.zeros(1)
        elif len(values) == size + 1:
            values = (values[1:] + values[:-1]) / 2
        turns.append(slice(None, None, -1 if values[0] > values[-1] else 1))
        if len(values) != size or not (np.diff(values[turns[-1]]) > 0).all():
            raise JetvizError(f"The {axis} coordinate must have {size} values that all rise or all fall.")
        axes.append(values[turns[-1]])
    return Grid(axes), turns


def _load(
    opener: Opener,
    arrays: Mapping[str, tuple[list[str], Stored]],
    layout: Layout,
    turns: list[slice],
    picks: Mapping[str, int],
    names: Collection[str] | None,
) -> Frame:
    frame = {}
    with opener() as file:
        for name, (dims, array) in arrays.items():
            channel = next((n for n, dim in enumerate(dims) if dim in ("variable", COMPONENT)), None)
            labels = (
                [name]
                if channel is None
                else [f"{name}_{AXES[n] if dims[channel] == COMPONENT else n}" for n in range(array.shape[channel])]
            )
            for n, label in enumerate(labels):
                if names is None or label in names:
                    spatial = [dim for dim in dims if dim in (*AXES, POINT)]
                    index = tuple(
                        slice(None) if dim in spatial else {**picks, "variable": n, COMPONENT: n}.get(dim, 0)
                        for dim in dims
                    )
                    values = np.asarray(file[name][index], np.float32)
                    if turns and isinstance(layout, Grid):
                        values = values.transpose([spatial.index(axis) for axis in AXES if axis in spatial])
                        values = np.expand_dims(values, [n for n, axis in enumerate(AXES) if axis not in spatial])
                        values = np.broadcast_to(values, layout.shape)[tuple(turns)]
                    frame[label] = Field(layout, values.ravel(), array.unit)
    return frame


def snapshots(
    path: Path,
    opener: Opener,
    stored: Mapping[str, Stored],
    coordinates: Mapping[str, Coordinate],
    options: ImportOptions,
) -> list[Snapshot]:
    """`coordinates` go by x, y, z and t. Beside arrays of `POINT`s they have those points' shape."""
    if not stored:
        raise JetvizError(f"{path.name} holds no array of numbers with two axes or more.")
    longest = max(len(array.dims) for array in stored.values())
    arrays = {name: (_named_dims(name, array, options.dims, longest), array) for name, array in stored.items()}
    sizes: dict[str, int] = {}
    for name, (dims, array) in arrays.items():
        for dim, size in zip(dims, array.shape, strict=True):
            if dim in ("t", "sample", *AXES) and size > 1 and sizes.setdefault(dim, size) != size:
                raise JetvizError(f"{name} has {size} values along {dim}, and another array has {sizes[dim]}.")
    if (samples := sizes.get("sample", 1)) > 1 and options.sample is None:
        raise Question(f"{path.name} holds {samples} trajectories. Which one, counted from 0?", "sample")
    if (options.sample or 0) >= samples:
        raise JetvizError(f"There is no sample {options.sample}: {path.name} has samples 0 to {samples - 1}.")

    places = [coordinates[axis] for axis in AXES if axis in coordinates]
    if len({place.unit for place in places if place.values.size > 1}) > 1:
        raise JetvizError(f"The coordinates of {path.name} have different units. Give them one.")
    layout: Layout
    if any(POINT in dims for dims, _ in arrays.values()):
        nothing = Coordinate(np.zeros(places[0].values.size))
        points = np.stack([coordinates.get(axis, nothing).values.ravel() for axis in AXES], 1, dtype=float)
        layout, turns = as_grid(points, 0.5) or Cloud(points), list[slice]()
    else:
        check_size(int(np.prod([sizes.get(axis, 1) for axis in AXES], dtype=float)), path)
        if any(axis in sizes and axis not in coordinates for axis in AXES):
            coordinates, places = (
                {name: one for name, one in coordinates.items() if name == "t"},
                [Coordinate(np.zeros(2), "m")],
            )
        layout, turns = _grid(sizes, coordinates, options)

    frames, (times, time_unit) = sizes.get("t", 1), coordinates.get("t", (None, None))
    # PDEBench lists one time more than it stores.
    if times is not None and times.size not in (frames, frames + 1):
        raise JetvizError(f"{path.name} has {frames} frames but {times.size} times.")
    length_unit = next((place.unit for place in places if place.values.size > 1), None)
    return [
        Snapshot(
            path,
            partial(_load, opener, arrays, layout, turns, {"t": n, "sample": options.sample or 0}),
            None if times is None else float(times.ravel()[n]),
            time_unit,
            length_unit,
        )
        for n in range(frames)
    ]
