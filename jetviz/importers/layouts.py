"""Where a frame's values lie, and how they are sampled onto a lattice round the jet."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

Array = NDArray[Any]
SAME_PLACE = 1e-5
"""Coordinates closer than this share of the domain's size are the same."""


class Lattice(NamedTuple):
    """Points along the jet's x, y and z. All lengths are in the file's own unit."""

    origin: Array
    basis: Array
    """Its rows are the jet's x, y and z directions, in the file's axes."""
    axes: Sequence[Array]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    def points(self) -> Array:
        """In the file's axes, as `(point, 3)`."""
        return np.stack(np.meshgrid(*self.axes, indexing="ij"), -1).reshape(-1, 3) @ self.basis + self.origin

    def aligned_axes(self) -> Array | None:
        """The file's axis along each of the jet's, if each runs along one."""
        return abs(self.basis).argmax(1) if np.allclose(abs(self.basis).max(1), 1, rtol=0, atol=1e-9) else None


class Sampler(NamedTuple):
    sample: Callable[[Array], Array]
    """From a layout's values to the lattice's. Those outside the domain are arbitrary."""
    inside: Array


class Layout(ABC):
    bounds: Array
    """The domain's lowest and highest corner, `(2, 3)`. Both agree along an axis that 2D data lacks."""
    count: int

    @abstractmethod
    def positions(self, places: Array) -> Array:
        """Where some of the values lie, `(place, 3)`."""

    @abstractmethod
    def sampler(self, lattice: Lattice) -> Sampler: ...

    def spacing(self) -> float:
        """A typical distance between values."""
        sides = np.diff(self.bounds, axis=0)[0]
        return float((np.prod(sides[sides > 0]) / self.count) ** (1 / np.count_nonzero(sides)))

    def _holds(self, points: Array) -> Array:
        slack = SAME_PLACE * np.ptp(self.bounds, axis=0).max()
        return ((points >= self.bounds[0] - slack) & (points <= self.bounds[1] + slack)).all(1)


def _linear(source: Array, target: Array) -> sparse.csr_array:
    """Interpolation along one axis. A target on a source point takes that value alone, even beside a gap."""
    position = np.interp(target, source, np.arange(len(source)))
    position = np.where(abs(position - position.round()) < 1e-3, position.round(), position)
    first, rows = position.astype(int), np.arange(len(target))
    columns = np.r_[first, np.minimum(first + 1, len(source) - 1)]
    weights = np.r_[1 + first - position, position - first].astype(np.float32)
    matrix = sparse.csr_array((weights, (np.r_[rows, rows], columns)), shape=(len(target), len(source)))
    matrix.eliminate_zeros()
    return matrix


class Grid(Layout):
    """Values on rising coordinates along x, y and z. They come in that order, unless `slots` gives each one's place."""

    def __init__(self, axes: Sequence[Array], slots: Array | None = None, bounds: Array | None = None) -> None:
        self.axes, self._slots = [np.asarray(axis, float) for axis in axes], slots
        self.shape = tuple(map(len, axes))
        self.count = int(np.prod(self.shape)) if slots is None else len(slots)
        # Each value stands for a cell round it.
        edges = [
            (a[0] - (a[1] - a[0]) / 2, a[-1] + (a[-1] - a[-2]) / 2) if len(a) > 1 else (a[0], a[0]) for a in self.axes
        ]
        self.bounds, spanned = np.transpose(edges), np.array(self.shape) > 1
        if bounds is not None:
            # A single row of cells is shown with its own width.
            spanned[np.argmin(spanned)] |= spanned.sum() == 1
            self.bounds = np.where(spanned, bounds, self.bounds)

    def positions(self, places: Array) -> Array:
        indices = np.unravel_index(places if self._slots is None else self._slots[places], self.shape)
        return np.stack([axis[index] for axis, index in zip(self.axes, indices, strict=True)], 1)

    def spacing(self) -> float:
        return min(float(np.median(np.diff(axis))) for axis in self.axes if len(axis) > 1)

    def _block(self, values: Array) -> Array:
        if self._slots is None:
            return values.reshape(self.shape)
        block = np.full(self.shape, np.nan, np.float32)
        block.reshape(-1)[self._slots] = values
        return block

    def sampler(self, lattice: Lattice) -> Sampler:
        order = lattice.aligned_axes()
        if order is None:
            points = lattice.points()
            places = [np.interp(points[:, n], axis, np.arange(len(axis))) for n, axis in enumerate(self.axes)]
            inside = self._holds(points).reshape(lattice.shape)
            return Sampler(
                lambda values: map_coordinates(self._block(values), places, order=1, mode="nearest").reshape(
                    lattice.shape
                ),
                inside,
            )

        targets = [lattice.origin[n] + lattice.basis[m, n] * lattice.axes[m] for m, n in enumerate(order)]
        matrices = [_linear(self.axes[n], target) for n, target in zip(order, targets, strict=True)]
        slack = SAME_PLACE * np.ptp(self.bounds, axis=0).max()
        x, y, z = (
            (t >= self.bounds[0, n] - slack) & (t <= self.bounds[1, n] + slack)
            for n, t in zip(order, targets, strict=True)
        )

        def sample(values: Array) -> Array:
            block = self._block(values).transpose(order)
            for axis, matrix in enumerate(matrices):
                if matrix.nnz > matrix.shape[0]:
                    moved = np.moveaxis(block, axis, 0)
                    block = np.moveaxis((matrix @ moved.reshape(len(moved), -1)).reshape(-1, *moved.shape[1:]), 0, axis)
                elif not np.array_equal(matrix.indices, np.arange(block.shape[axis])):
                    block = block.take(matrix.indices, axis)
            return block

        return Sampler(sample, x[:, None, None] & y[:, None] & z)


def as_grid(points: Array, least_filled: float = 1.0, bounds: Array | None = None) -> Grid | None:
    """The grid that `points` lie on, in whatever order, if they fill that share of one and none repeats."""
    tolerance, axes, slots = SAME_PLACE * np.ptp(points, axis=0).max(), [], np.zeros(len(points), np.int64)
    for column in points.T:
        values = np.unique(column)
        firsts = values[np.r_[True, np.diff(values) > tolerance]]
        axes.append(firsts)
        if np.prod([len(axis) for axis in axes], dtype=float) * least_filled > len(points):
            return None
        slots = slots * len(firsts) + np.searchsorted(firsts, column, "right") - 1
    return Grid(axes, slots, bounds) if np.bincount(slots).max() == 1 else None


def flattened(bounds: Array, points: Array) -> Array:
    """`bounds`, closed up along any axis on which the `points` all agree: a mesh one cell thick is 2D."""
    sides = np.ptp(points, axis=0)
    return np.where(sides > 10 * SAME_PLACE * sides.max(), bounds, points[0])


class Cloud(Layout):
    """Scattered values. A place takes the value of the box that holds it or, with no boxes, the nearest value."""

    def __init__(self, points: Array, boxes: tuple[Array, Array] | None = None) -> None:
        self._points, self._boxes, self.count = points, boxes, len(points)
        low, high = boxes or (points, points)
        self.bounds = flattened(np.array([low.min(0), high.max(0)], float), points)

    def positions(self, places: Array) -> Array:
        return self._points[places]

    def spacing(self) -> float:
        if self._boxes is None:
            return super().spacing()
        low, high = (corners[:: 1 + self.count // 10_000] for corners in self._boxes)
        return float(np.median((high - low).max(1)))

    def sampler(self, lattice: Lattice) -> Sampler:
        points, tree = lattice.points(), KDTree(self._points, balanced_tree=False, compact_nodes=False)
        inside, nearest = self._holds(points), np.zeros(len(points), np.int64)
        if self._boxes is None:
            nearest[inside] = tree.query(points[inside], workers=-1)[1]
        else:
            (low, high), slack = self._boxes, SAME_PLACE * self.spacing()
            # Beside finer cells, the nearest centre is not always that of the cell which holds a point.
            unplaced, inside = np.flatnonzero(inside), np.zeros_like(inside)
            for neighbours in (1, 8, 64):
                for part in np.array_split(unplaced, 1 + len(unplaced) * neighbours // 2**21):
                    near = tree.query(points[part], list(range(1, min(neighbours, self.count) + 1)), workers=-1)[1]
                    holds = (
                        (points[part, None] >= low[near] - slack) & (points[part, None] <= high[near] + slack)
                    ).all(2)
                    nearest[part], inside[part] = near[np.arange(len(part)), holds.argmax(1)], holds.any(1)
                unplaced = unplaced[~inside[unplaced]]
        return Sampler(lambda values: values[nearest].reshape(lattice.shape), inside.reshape(lattice.shape))
