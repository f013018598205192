"""HDF5 files. Those with a known layout go to their own reader; in a plain one, axes are told by their lengths."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from jetviz.cases.store import check_self_contained
from jetviz.errors import JetvizError
from jetviz.importers import arrays
from jetviz.importers.formats import converge, netcdf, numbers_in, well
from jetviz.importers.frames import AXES, Snapshot
from jetviz.importers.options import ImportOptions


def _unit(item: Any) -> str | None:
    unit = item.attrs.get("units", item.attrs.get("unit"))
    return unit.decode() if isinstance(unit, bytes) else unit if isinstance(unit, str) else None


def _dims(shape: tuple[int, ...], coordinates: Mapping[str, arrays.Coordinate], pdebench: bool) -> Sequence[str | None]:
    """The one order of the coordinates that fits `shape`. Where two fit, nothing is known."""
    axes = [axis for axis in AXES if axis in coordinates and coordinates[axis].values.size > 1]
    shapes = {coordinates[axis].values.shape for axis in axes}
    if pdebench:
        return ["sample", "t", *axes, "variable"][: len(shape)]
    if len(axes) > 1 and len(shapes) == 1:
        (points,) = shapes
        lead = len(shape) - len(points)
        # Equal lists of coordinates are a square grid's axes, unless a field has only one axis of their length.
        if lead in (0, 1) and shape[lead:] == points and (len(points) > 1 or shape.count(points[0]) == 1):
            return ["t"] * lead + [arrays.POINT] * len(points)
    lengths = {role: one.values.size for role, one in coordinates.items() if one.values.size > 1}
    long = [n for n, size in enumerate(shape) if size > 1]
    roles = [*lengths, *(["t"] if "t" not in lengths else [])]
    fits = [
        order
        for order in permutations(roles, len(long))
        if set(axes) <= set(order)
        and all(lengths.get(role, shape[n]) == shape[n] for role, n in zip(order, long, strict=True))
    ]
    found = dict(zip(long, fits[0], strict=True)) if len(fits) == 1 and axes else {}
    return [found.get(n) for n in range(len(shape))]


def _plain_group(
    path: Path, datasets: Mapping[str, Any], attrs: Mapping[str, Any], options: ImportOptions
) -> list[Snapshot]:
    chosen = arrays.coordinate_names(datasets, options)
    coordinates = arrays.stamped_time(attrs) | {
        role: arrays.Coordinate(np.asarray(datasets[name]), _unit(datasets[name])) for role, name in chosen.items()
    }
    stored = {
        name: arrays.Stored(_dims(one.shape, coordinates, "t-coordinate" in datasets), one.shape, _unit(one))
        for name, one in datasets.items()
        if name not in chosen.values()
    }
    stored = {
        name: one for name, one in stored.items() if arrays.POINT in one.dims or sum(size > 1 for size in one.shape) > 1
    }
    opener = partial(arrays.open_hdf5, path, {name: datasets[name].name for name in stored})
    return arrays.snapshots(path, opener, stored, coordinates, options)


def _plain(path: Path, file: h5py.File, options: ImportOptions) -> list[Snapshot]:
    """Groups that hold the same names are frames. All else is shared by every frame."""
    groups: dict[str, dict[str, Any]] = {}

    def collect(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "fiu":
            groups.setdefault(item.parent.name, {})[name.rsplit("/", 1)[-1]] = item

    file.visititems(collect)
    contents = Counter(map(frozenset, groups.values()))
    frames, shared = list[str](), dict[str, Any]()
    for name, group in groups.items():
        if contents[frozenset(group)] > 1:
            frames.append(name)
        elif repeated := set(shared) & set(group):
            raise JetvizError(f"{path.name} has {min(repeated)} in several groups that are not frames of one series.")
        else:
            shared |= group
    frames.sort(key=lambda name: numbers_in(Path(name + ".x")))
    if not frames:
        return _plain_group(path, shared, file.attrs, options)
    return [one for name in frames for one in _plain_group(path, shared | groups[name], file[name].attrs, options)]


def _read_file(path: Path, options: ImportOptions) -> tuple[str, list[Snapshot]]:
    with path.open("rb") as stream:
        if stream.read(3) == b"CDF":
            return "NetCDF 3", netcdf.read_file(path, "scipy", options)
    check_self_contained(path)
    with h5py.File(path) as file:
        if "format_version" in file.attrs and any(isinstance(item, h5py.Group) for item in file.values()):
            raise JetvizError(f"{path.name} is a jetviz case already, and needs no import.")
        if converge.CELL_DATA in file:
            return "CONVERGE", converge.read_file(path, file, options)
        if well.is_well(file):
            return "The Well", well.read_file(path, file, options)
        if not any("DIMENSION_LIST" in item.attrs for item in file.values()):
            return "HDF5", _plain(path, file, options)
    return "NetCDF 4", netcdf.read_file(path, "h5netcdf", options)


def read(paths: Sequence[Path], options: ImportOptions) -> tuple[str, list[Snapshot]]:
    found = [_read_file(path, options) for path in paths]
    return found[0][0], [snapshot for _, snapshots in found for snapshot in snapshots]
