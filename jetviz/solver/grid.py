"""A rectilinear grid: uniform round the jet, and stretched towards the open sides."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jetviz.solver.layout import LANES

Edges = NDArray[np.float64]
GROWTH = 1.1


class Grid(NamedTuple):
    """Cell edges, in m."""

    x: Edges
    y: Edges
    z: Edges

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.x) - 1, len(self.y) - 1, len(self.z) - 1

    @property
    def centres(self) -> list[Edges]:
        return [(edges[1:] + edges[:-1]) / 2 for edges in self]

    @property
    def volumes(self) -> Edges:
        return np.einsum("i,j,k->ijk", *map(np.diff, self))


def _stretched(cell: float, uniform: float, extent: float, multiple: int = 1) -> Edges:
    """Edges from 0: even up to `uniform`, then growing until they pass `extent`."""
    widths = [cell] * max(1, round(uniform / cell))
    while sum(widths) < extent or len(widths) % multiple:
        widths.append(widths[-1] * GROWTH)
    return np.concatenate([[0], np.cumsum(widths)])


def jet_grid(cell: float, length: float, width: float) -> Grid:
    """A grid for a view of `length` by `width`, with every open side well outside the view."""
    half = _stretched(cell, 0.3 * width, 0.75 * width)
    across = np.concatenate([-half[:0:-1], half])
    return Grid(across, across, _stretched(cell, 0.96 * length, 1.25 * length, LANES))
