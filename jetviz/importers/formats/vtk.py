"""VTK files and .pvd series, EnSight Gold and CGNS: all that VTK reads from one named file."""

from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import h5py
import numpy as np
import pyvista as pv

from jetviz.errors import JetvizError
from jetviz.importers.frames import Frame, Snapshot
from jetviz.importers.meshes import MeshFrames, vtk_errors
from jetviz.importers.options import ImportOptions

KINDS = {".pvd": "VTK series", ".case": "EnSight Gold", ".encas": "EnSight Gold", ".cgns": "CGNS"}


@lru_cache(maxsize=1)
def _reader(path: Path, _changed: int) -> Any:
    with vtk_errors(path):
        reader = pv.get_reader(path, ".case" if path.suffix.lower() == ".encas" else path.suffix.lower())
        if isinstance(reader, pv.CGNSReader):
            reader.load_boundary_patch = False
            reader.enable_all_bases()
    return reader


def _load(frames: MeshFrames, paths: Sequence[Path], time: float | None, names: Collection[str] | None) -> Frame:
    parts = []
    for path in paths:
        reader = _reader(path, path.stat().st_mtime_ns)
        with vtk_errors(path):
            if time is None:
                parts.append(reader.read())
            else:
                # A plain update would go back to the first time.
                reader.reader.UpdateTimeStep(time)
                parts.append(pv.wrap(reader.reader.GetOutputDataObject(0)))
    return frames(parts[0] if len(parts) == 1 else pv.MultiBlock(parts), paths[0], names)


def _series(path: Path) -> dict[float, list[Path]]:
    """The files of each time in a .pvd file."""
    found: dict[float, list[Path]] = {}
    try:
        for entry in ElementTree.parse(path).iter("DataSet"):
            found.setdefault(float(entry.get("timestep", 0)), []).append(
                path.parent / entry.attrib["file"].replace("\\", "/")
            )
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise JetvizError(f"{path.name} is cut short or damaged: {error}") from error
    for part in (part for parts in found.values() for part in parts if not part.is_file()):
        raise JetvizError(f"{path.name} lists {part.name}, which is missing.")
    return found


def _times(path: Path) -> list[float]:
    reader = _reader(path, path.stat().st_mtime_ns).reader
    with vtk_errors(path):
        reader.UpdateInformation()
        if path.suffix.lower() == ".vtk":
            stored = _reader(path, path.stat().st_mtime_ns).read().field_data
            return [float(stored[name][0]) for name in ("TimeValue", "TIME") if name in stored][:1]
    return list(reader.GetOutputInformation(0).Get(reader.GetExecutive().TIME_STEPS()) or ())


def _cgns_units(path: Path) -> list[str]:
    """The units of mass, length and time that a CGNS file's base declares."""
    if path.suffix.lower() != ".cgns" or not h5py.is_hdf5(path):
        return []
    with h5py.File(path) as file:
        for base in file.values():
            if isinstance(base, h5py.Group) and "DimensionalUnits" in base:
                words = np.asarray(base["DimensionalUnits/ data"]).tobytes().decode().replace("\0", " ").lower().split()
                return [] if {"null", "userdefined"} & set(words[:3]) else words[:3]
    return []


def _with_units(load: Any, base: Sequence[str], names: Collection[str] | None) -> Frame:
    """CGNS gives its standard names their dimensions."""
    mass, length, time = base
    known = {
        "Density": f"{mass}/{length}3",
        "Velocity": f"{length}/{time}",
        "TurbulentEnergyKinetic": f"{length}2/{time}2",
        "Pressure": f"{mass}/{length}/{time}2",
    }
    return {
        name: field._replace(unit=known.get(name.split("_")[0].rstrip("XYZ"))) for name, field in load(names).items()
    }


def read(paths: Sequence[Path], _options: ImportOptions) -> tuple[str, list[Snapshot]]:
    frames, snapshots = MeshFrames(), []
    for path in paths:
        if path.suffix.lower() == ".pvd":
            snapshots += [
                Snapshot(parts[0], partial(_load, frames, parts, None), t) for t, parts in _series(path).items()
            ]
            continue
        times, base = _times(path), _cgns_units(path)
        for time in times or [None]:  # type: ignore[list-item]
            load = partial(_load, frames, [path], time if len(times) > 1 else None)
            snapshots.append(
                Snapshot(path, partial(_with_units, load, base), time, base[2], base[1])
                if base
                else Snapshot(path, load, time)
            )
    # Files that all say time zero say nothing.
    if len(snapshots) > 1 and not any(snapshot.time for snapshot in snapshots):
        snapshots = [snapshot._replace(time=None, time_unit=None) for snapshot in snapshots]
    return KINDS.get(paths[0].suffix.lower(), "VTK"), snapshots
