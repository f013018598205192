"""The Well's HDF5 layout. Flags on each field say which axes it leaves out."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np

from jetviz.errors import JetvizError
from jetviz.importers import arrays
from jetviz.importers.frames import AXES, Snapshot
from jetviz.importers.options import ImportOptions


def is_well(file: h5py.File) -> bool:
    return "dimensions" in file and ("t0_fields" in file or "t1_fields" in file)


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def read_file(path: Path, file: h5py.File, options: ImportOptions) -> list[Snapshot]:
    dimensions = file["dimensions"]
    spatial = list(map(_text, dimensions.attrs.get("spatial_dims", [axis for axis in AXES if axis in dimensions])))
    if not set(spatial) <= set(AXES):
        raise JetvizError(f"{path.name} has the axes {', '.join(spatial)}. jetviz reads Cartesian grids.")
    coordinates = {}
    for name in (*spatial, "time"):
        values = dimensions[name][...]
        coordinates[name[0]] = arrays.Coordinate(
            values[min(options.sample or 0, len(values) - 1)] if values.ndim > 1 else values
        )
    stored, places = {}, {}
    for group, last in (("t0_fields", []), ("t1_fields", [arrays.COMPONENT])):
        for name, field in file.get(group, {}).items():
            leading = [
                dim
                for dim, flag in (("sample", "sample_varying"), ("t", "time_varying"))
                if field.attrs.get(flag, True)
            ]
            varying = [
                axis
                for axis, flag in zip(
                    spatial, np.broadcast_to(field.attrs.get("dim_varying", True), len(spatial)), strict=True
                )
                if flag
            ]
            # Some files keep a constant axis, with length one.
            kept = spatial if field.ndim == len(leading + spatial + last) else varying
            stored[name], places[name] = arrays.Stored([*leading, *kept, *last], field.shape), field.name
    if spatial != list(AXES[: len(spatial)]) and "t1_fields" in file and len(file["t1_fields"]):
        raise JetvizError(f"{path.name} lists its axes as {', '.join(spatial)}, so its vectors' order is unclear.")
    return arrays.snapshots(path, partial(arrays.open_hdf5, path, places), stored, coordinates, options)
