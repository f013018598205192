"""Tables of points: each row has its coordinates, perhaps a time, and its values."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from jetviz.cases import units
from jetviz.errors import JetvizError
from jetviz.importers import names
from jetviz.importers.formats import delimited, tecplot
from jetviz.importers.frames import AXES, Field, Frame, Snapshot
from jetviz.importers.layouts import Cloud, as_grid
from jetviz.importers.options import ImportOptions, Question

MOST_BYTES = 2**29
VALID_FLAGS = ("chc", "isvalid")
"""PIV programs mark a good vector with a positive number in such a column."""


class _Table(NamedTuple):
    frames: list[tuple[float | None, pd.DataFrame]]
    units: dict[str, str | None]
    coordinates: dict[str, str]


def _parts(path: Path, options: ImportOptions) -> list[pd.DataFrame]:
    if path.stat().st_size > MOST_BYTES:
        raise JetvizError(
            f"{path.name} is over {MOST_BYTES >> 20} MB, the limit for a table. Save a file for each time."
        )
    try:
        text = path.read_text("utf-8-sig")
        return (
            list(tecplot.read_zones(text)) if tecplot.is_tecplot(text) else [delimited.read_text(text, options.decimal)]
        )
    except UnicodeDecodeError as error:
        raise JetvizError(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8, or as Tecplot ASCII.") from error
    except Question:
        raise
    except ValueError as error:
        raise JetvizError(f"{path.name} cannot be read as a table: {str(error).strip().rstrip('.')}.") from error


def _read_table(path: Path, options: ImportOptions) -> _Table:
    parts = _parts(path, options)
    split = {heading: names.split_unit(heading) for part in parts for heading in part}
    if len({name for name, _ in split.values()}) < len(split):
        raise JetvizError(f"{path.name} has the same column twice, in different units.")
    parts = [part.rename(columns=lambda heading: split[heading][0]) for part in parts]
    found = names.assign(parts[0].columns, names.COORDINATE_UNITS, options.fields)
    axes = [found[axis] for axis in AXES if axis in found]
    if len(axes) < 2:
        first, second = [*parts[0].columns, "a", "b"][:2]
        raise Question(
            f"Which columns of {path.name} are the coordinates? It has {', '.join(parts[0].columns)}. "
            f"Answer as x={first},y={second}.",
            "fields",
        )
    for part in parts:
        if len(lost := part.index[~np.isfinite(part[list(found.values())]).all(axis=1)]):
            raise JetvizError(
                f"Line {lost[0]} of {path.name} lacks a coordinate or its time, or has one that is not finite."
            )
    frames: list[tuple[float | None, pd.DataFrame]]
    if "t" not in found and all(np.array_equal(part[axes], parts[0][axes]) for part in parts):
        frames = [(None, part) for part in parts]
    else:
        # Zones share the points on their seams.
        table = pd.concat(parts).drop_duplicates(list(found.values())) if len(parts) > 1 else parts[0]
        frames = [(float(time), rows) for time, rows in table.groupby(found["t"])] if "t" in found else [(None, table)]
    return _Table(frames, dict(split.values()), found)


def _load(read: Callable[[Path], _Table], path: Path, number: int, wanted: Collection[str] | None) -> Frame:
    frames, unit_of, found = read(path)
    rows, axes = frames[number][1].drop_duplicates(), [found[axis] for axis in AXES if axis in found]
    if len(twice := rows.index[rows.duplicated(axes)]):
        raise Question(
            f"Line {twice[0]} of {path.name} repeats a point. If a column holds times, answer as t=NAME.",
            "fields",
        )
    if len(stated := {unit_of[name] is None for name in axes}) > 1:
        raise JetvizError(f"Only some coordinates of {path.name} state their unit.")
    points = np.zeros((len(rows), 3))
    for n, axis in enumerate(AXES):
        if axis in found:
            name = found[axis]
            points[:, n] = (
                rows[name]
                if True in stated
                else units.converter(unit_of[name] or "", unit_of[axes[0]] or "", name)(rows[name])
            )
    layout = as_grid(points, least_filled=0.25) or Cloud(points)
    flags = [name for name in rows if name.lower() in VALID_FLAGS]
    valid = (rows[flags] > 0).all(axis=1).to_numpy()
    return {
        name: Field(layout, np.where(valid, rows[name], np.nan).astype(np.float32), unit_of[name])
        for name in rows
        if name not in (*found.values(), *flags) and (wanted is None or name in wanted)
    }


def read(paths: Sequence[Path], options: ImportOptions) -> tuple[str, list[Snapshot]]:
    # One file is in memory at a time.
    reader, snapshots = lru_cache(maxsize=1)(partial(_read_table, options=options)), []
    for path in paths:
        frames, unit_of, found = reader(path)
        time_unit, length_unit = (
            unit_of.get(found.get("t", "")),
            unit_of[next(found[axis] for axis in AXES if axis in found)],
        )
        snapshots += [
            Snapshot(path, partial(_load, reader, path, n), time, time_unit, length_unit)
            for n, (time, _) in enumerate(frames)
        ]
    return "table of points", snapshots
