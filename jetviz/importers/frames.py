"""What every format's reader hands on: snapshots, each of which can load a frame of named fields."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from jetviz.errors import JetvizError
from jetviz.importers.layouts import Layout

MOST_VALUES = 60_000_000
"""The cells, or points, of one frame."""
AXES = ("x", "y", "z")


class Field(NamedTuple):
    """One scalar, with a value for each place of its layout. A vector's components end in _x, _y and _z."""

    layout: Layout
    values: NDArray[Any]
    unit: str | None = None


Frame = Mapping[str, Field]


class Snapshot(NamedTuple):
    path: Path
    load: Callable[[Collection[str] | None], Frame]
    """Reads at least the named fields, where the frame has them; with None, all."""
    time: float | None = None
    time_unit: str | None = None
    length_unit: str | None = None


def check_size(values: int, path: Path) -> None:
    if values > MOST_VALUES:
        raise JetvizError(f"A frame of {path.name} has {values:,} cells or points. The limit is {MOST_VALUES:,}.")
    if not values:
        raise JetvizError(f"{path.name} holds no cells or points.")
