"""NetCDF 3 and 4, whose dimensions have names."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

import xarray as xr

from jetviz.importers import arrays, names
from jetviz.importers.frames import AXES, Snapshot
from jetviz.importers.options import ImportOptions

Engine = Literal["scipy", "h5netcdf"]


@contextmanager
def _open(path: Path, engine: Engine) -> Iterator[Any]:
    # Fill values and packing are decoded. Times stay plain numbers, beside their unit.
    with xr.open_dataset(path, engine=engine, decode_times=False, decode_timedelta=False, cache=False) as dataset:
        yield dataset.variables


def read_file(path: Path, engine: Engine, options: ImportOptions) -> list[Snapshot]:
    with xr.open_dataset(path, engine=engine, decode_times=False, decode_timedelta=False) as dataset:
        variables = {str(name): one for name, one in dataset.variables.items() if one.dtype.kind in "fiu"}
        widest = max((one.ndim for one in variables.values()), default=0)
        named_dims = [name for name in map(str, dataset.dims) if name in (options.fields or {}).values()]
        chosen = arrays.coordinate_names(dict.fromkeys([*variables, *named_dims]), options)
        coordinates = arrays.stamped_time(dataset.attrs) | {
            role: arrays.Coordinate(variables[name].values, variables[name].attrs.get("units"))
            for role, name in chosen.items()
            if name in variables
        }
        roles: dict[Any, str | None] = {dim: names.role_of(str(dim)) or _other_role(str(dim)) for dim in dataset.dims}
        roles = {dim: role if role in (*arrays.DIMS, arrays.COMPONENT) else None for dim, role in roles.items()}
        roles |= {
            variables[name].dims[0] if name in variables else name: role
            for role, name in chosen.items()
            if name not in variables or variables[name].ndim == 1
        }
        shapes = [
            variables[name].dims
            for role, name in chosen.items()
            if role in AXES and name in variables and variables[name].size > 1
        ]
        if len(shapes) > 1 and len(set(shapes)) == 1:
            roles |= dict.fromkeys(shapes[0], arrays.POINT)
        stored = {
            name: arrays.Stored([roles[dim] for dim in one.dims], one.shape, one.attrs.get("units"))
            for name, one in variables.items()
            if name not in chosen.values()
            and name not in dataset.coords
            and _is_field([roles[dim] for dim in one.dims], widest)
        }
    return arrays.snapshots(path, partial(_open, path, engine), stored, coordinates, options)


def _other_role(dim: str) -> str | None:
    return {"frame": "t", "step": "t", "sample": "sample", "member": "sample", "component": arrays.COMPONENT}.get(
        dim.lower()
    )


def _is_field(dims: list[str | None], widest: int) -> bool:
    """Bounds, profiles and time series lie beside the fields in many files."""
    return arrays.POINT in dims or sum(dim in AXES for dim in dims) > 1 or (len(dims) == widest > 1 and None in dims)
