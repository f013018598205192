"""CONVERGE's post*.h5 files: one for each time, each on its own mesh."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from jetviz.errors import JetvizError
from jetviz.importers.frames import Field, Frame, Snapshot, check_size
from jetviz.importers.layouts import Array, Cloud, Layout, as_grid
from jetviz.importers.options import ImportOptions

CELL_DATA = "STREAM_00/CELL_CENTER_DATA"
CENTRES = ("XCEN_X", "XCEN_Y", "XCEN_Z")
UNITS = {
    "DENSITY": "kg/m3",
    "VELOCITY": "m/s",
    "TKE": "m2/s2",
    "PRESSURE": "Pa",
    "TEMPERATURE": "K",
    "MASSFRAC": "1",
    "MOLEFRAC": "1",
    "EPS": "m2/s3",
    "VOLUME": "m3",
}


def _boxes(stream: Any, cells: int) -> tuple[Array, Array]:
    """Each cell's lowest and highest corner. Its cells are boxes, save where a wall cuts them."""
    mesh = stream["CONNECTIVITY"]
    firsts, vertices, sides = mesh["POLYGON_OFFSET"][:-1], mesh["POLYGON_TO_VERTEX"][...], mesh["CONNECTED_CELLS"][...]
    # A negative side is a boundary. It goes to a spare last cell.
    sides, corners = np.where(sides < 0, cells, sides).reshape(-1, 2).T.copy(), []
    for extreme, start in ((np.minimum, np.inf), (np.maximum, -np.inf)):
        corners.append(np.full((3, cells + 1), start, np.float32))
        for row, axis in zip(corners[-1], "XYZ", strict=True):
            faces = extreme.reduceat(stream["VERTEX_COORDINATES"][axis].astype(np.float32)[...][vertices], firsts)
            for side in sides:
                extreme.at(row, side, faces)
    return corners[0][:, :-1].T.copy(), corners[1][:, :-1].T.copy()


def _layout(stream: Any, cells: int, path: Path) -> Layout:
    data = stream["CELL_CENTER_DATA"]
    if "CONNECTIVITY" in stream and "VERTEX_COORDINATES" in stream:
        low, high = _boxes(stream, cells)
        return Cloud((low + high) / 2, (low, high))
    if not all(name in data for name in CENTRES):
        raise JetvizError(f"{path.name} has neither a mesh nor cell centres (XCEN).")
    centres = np.stack([data[name][...] for name in CENTRES], 1)
    return as_grid(centres) or Cloud(centres)


def _load(path: Path, names: Collection[str] | None) -> Frame:
    with h5py.File(path) as file:
        data = file[CELL_DATA]
        check_size(cells := max((len(array) for array in data.values()), default=0), path)
        layout = _layout(file["STREAM_00"], cells, path)
        return {
            name: Field(layout, array.astype(np.float32)[...], UNITS.get(name.split("_")[0]))
            for name, array in data.items()
            if name not in CENTRES and array.shape == (cells,) and (names is None or name in names)
        }


def read_file(path: Path, file: h5py.File, options: ImportOptions) -> list[Snapshot]:
    if "STREAM_01" in file:
        raise JetvizError(f"{path.name} holds several streams. jetviz reads a file with one, STREAM_00.")
    attrs = {
        name: float(np.ravel(file.attrs[name])[0])
        for name in ("OUTPUT_TIME_SEC", "OUTPUT_TIME", "CRANK_FLAG", "RPM")
        if name in file.attrs
    }
    time, unit = attrs.get("OUTPUT_TIME_SEC", attrs.get("OUTPUT_TIME")), "s"
    if "OUTPUT_TIME_SEC" not in attrs and attrs.get("CRANK_FLAG") and time is not None:
        time, unit = (time / (6 * attrs["RPM"]), "s") if attrs.get("RPM") and not options.rpm else (time, "deg")
    return [Snapshot(path, partial(_load, path), time, unit, "m")]
