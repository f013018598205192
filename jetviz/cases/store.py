"""Case files: NetCDF-4, one group per modality."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from jetviz.cases.schema import FORMAT_VERSION
from jetviz.cases.table import TABLE, plain_name
from jetviz.errors import JetvizError, require_choice
from jetviz.files import SAMPLE_DATA, atomic

CaseLike = xr.DataTree | str | Path

LEVELS = {"rho": 800, "Y": 512, "k": 1700, "u": 1600, "v": 1800, "w": 1400}
"""Packing steps in a field's peak value. They keep rounding under 2% of an LES frame's change."""
PROJECTION_LEVELS = {"rho": 1100, "Y": 1200, "k": 2600, "u": 2400, "v": 3000, "w": 2200}
SMALL_VIEW_BYTES = 2**28
"""A view up to this size is read whole. A larger one is read a frame at a time."""


def _chunks(view: xr.DataTree, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A jet is smoothest along its axis, so a view that is read whole packs best in single columns."""
    return (*shape[:2], 1) if view.nbytes < SMALL_VIEW_BYTES else (1, *shape[1:])


def _encoding(view: xr.DataTree) -> dict[str, dict[str, Any]]:
    peaks = {str(name): float(abs(variable).max()) for name, variable in view.data_vars.items()}
    # Velocities share a peak, so that a symmetric run's v, which is only rounding, is stored as zero.
    speed = max(peaks.get(name, 0.0) for name in "uvw")
    levels = PROJECTION_LEVELS if view.name == "projection" else LEVELS
    return {
        name: {
            "dtype": "int16",
            "scale_factor": np.float32((speed if name in "uvw" else peak) / levels[name] or 1),
            "_FillValue": np.int16(-(2**15)),
            "zlib": True,
            "shuffle": True,
            "complevel": 9,
            "chunksizes": _chunks(view, view[name].shape),
        }
        for name, peak in peaks.items()
    }


def write_case(case: xr.DataTree, path: Path) -> None:
    """Write `case` with its fields packed as compressed integers."""
    case = case.copy()
    case.attrs = {**case.attrs, "format_version": FORMAT_VERSION}
    encoding = {view.path: _encoding(view) for view in case.children.values()}
    with atomic(path) as draft:
        case.to_netcdf(draft, engine="h5netcdf", encoding=encoding)


def _check_format(path: Path) -> None:
    try:
        with h5py.File(path) as file:
            version = file.attrs.get("format_version")
    except OSError as error:
        raise JetvizError(f"{path} is not a whole NetCDF-4 file: {error}") from error
    if version is None:
        raise JetvizError(f"{path} is not a jetviz case: it has no format_version attribute.")
    if np.ravel(version).tolist() != [FORMAT_VERSION]:
        raise JetvizError(
            f"{path} has case format {version}; this jetviz reads format {FORMAT_VERSION}. Upgrade jetviz."
        )


def case_path(case: str | Path) -> Path:
    """The file of a Table 1 name, or of a path."""
    shipped = isinstance(case, str) and plain_name(case) in TABLE
    path = SAMPLE_DATA / f"{plain_name(str(case))}.nc" if shipped else Path(case).expanduser()
    if not path.is_file():
        raise JetvizError(f"Unknown case '{case}'. Give the path of a case file, or one of: {', '.join(TABLE)}.")
    return path


def open_case(case: CaseLike) -> xr.DataTree:
    """Open a case of Table 1 by name, or any case file by path. Fields load when they are first used."""
    if isinstance(case, xr.DataTree):
        return case
    path = case_path(case)
    _check_format(path)
    tree = xr.open_datatree(path, engine="h5netcdf", decode_timedelta=False)
    tree.attrs.setdefault("name", path.stem)
    return tree


def view_of(case: CaseLike, modality: str) -> xr.Dataset:
    """One modality of a case, with the case's attributes."""
    case = open_case(case)
    require_choice("modality", modality, case.children)
    if case[modality].nbytes < SMALL_VIEW_BYTES:
        case[modality].load()
    return case[modality].to_dataset().assign_attrs(case.attrs, modality=modality)
