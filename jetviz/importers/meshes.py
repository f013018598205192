"""Fields on VTK meshes. The search for each lattice point's cell is made once, and serves until the mesh changes."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyvista as pv
from scipy import sparse
from vtkmodules.vtkCommonCore import vtkLogger

from jetviz.errors import JetvizError
from jetviz.importers.frames import AXES, Field, Frame, check_size
from jetviz.importers.layouts import Array, Cloud, Lattice, Layout, Sampler, as_grid, flattened

MOST_CORNERS = 32


@contextmanager
def vtk_errors(path: Path) -> Iterator[None]:
    """VTK reports a broken file only in its log, and hands on whatever it has."""
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    with pv.VtkErrorCatcher(send_to_logging=False) as caught:
        yield
    failures = [event for event in caught.events if event.kind == "ERROR" or "rror reading" in event.alert]
    if failures:
        raise JetvizError(f"{path.name} is cut short or damaged: {failures[0].alert.strip().splitlines()[0][:200]}")


def _node_weights(points: Array, corners: Array, known: Array) -> Array:
    """Weights on `(point, corner, 3)` corners. They favour the nearest, and are exact for a linear field."""
    offsets = corners - points[:, None]
    offsets /= np.maximum(abs(offsets * known[..., None]).max(1, keepdims=True), 1e-30)
    nearness = known / ((offsets**2).sum(2) + 1e-4)
    terms = np.concatenate([np.ones_like(offsets[..., :1]), offsets], 2)
    normal = np.einsum("pc,pci,pcj->pij", nearness, terms, terms) + np.diag([0, 1e-9, 1e-9, 1e-9])
    return nearness * (terms @ np.linalg.solve(normal, np.eye(4)[:, :1]))[..., 0]


class _Mesh(Layout):
    """Cell values hold throughout their cell. Point values are interpolated within it."""

    def __init__(self, mesh: Any, places: Array, on_cells: bool) -> None:
        self._mesh, self._places, self._on_cells, self.count = mesh, places, on_cells, len(places)
        self.bounds = flattened(np.reshape(mesh.bounds, (3, 2)).T, places)

    def positions(self, places: Array) -> Array:
        return self._places[places]

    def spacing(self) -> float:
        boxes = [
            self._mesh.GetCell(n).GetBounds() for n in np.random.default_rng(0).integers(self._mesh.n_cells, size=300)
        ]
        sides = np.diff(np.reshape(boxes, (-1, 3, 2)))[:, self.bounds[1] > self.bounds[0], 0]
        return float(np.median(sides.prod(1) ** (1 / sides.shape[1])))

    def _cells(self, lattice: Lattice) -> tuple[Any, Array, Array]:
        """The mesh in the jet's axes, each lattice point's cell, and whether it has one."""
        mesh = self._mesh.cast_to_unstructured_grid().copy(deep=False)
        mesh.clear_data()
        mesh.SetPoints(pv.vtk_points((np.asarray(mesh.points, float) - lattice.origin) @ lattice.basis.T))
        mesh.cell_data["cell"] = np.arange(mesh.n_cells)
        steps = [np.ptp(axis) / (len(axis) - 1) if len(axis) > 1 else 1.0 for axis in lattice.axes]
        if all(np.allclose(np.diff(axis), step) for axis, step in zip(lattice.axes, steps, strict=True)):
            probe: Any = pv.ImageData(
                dimensions=lattice.shape, spacing=steps, origin=[axis[0] for axis in lattice.axes]
            )
        else:
            probe = pv.RectilinearGrid(*lattice.axes)
        found = probe.sample(mesh)
        cells, inside = (
            np.asarray(found[name]).reshape(lattice.shape, order="F") for name in ("cell", "vtkValidPointMask")
        )
        return mesh, np.ascontiguousarray(cells), np.ascontiguousarray(inside > 0)

    def sampler(self, lattice: Lattice) -> Sampler:
        mesh, cells, inside = self._cells(lattice)
        if self._on_cells:
            return Sampler(lambda values: values[cells], inside)
        points, nodes = (lattice.points() - lattice.origin) @ lattice.basis.T, np.asarray(mesh.points)
        offsets, connectivity, blocks = pv.convert_array(mesh.GetCells().GetOffsetsArray()), mesh.cell_connectivity, []
        corners = np.arange(min(MOST_CORNERS, np.diff(offsets).max()))
        for part in np.array_split(np.arange(cells.size), 1 + cells.size // 2**16):
            first, after = offsets[cells.ravel()[part], None], offsets[cells.ravel()[part] + 1, None]
            ids = connectivity[np.minimum(first + corners, after - 1)]
            weights = _node_weights(points[part], nodes[ids], first + corners < after).astype(np.float32)
            rows = np.arange(len(part) + 1) * len(corners)
            blocks.append(sparse.csr_array((weights.ravel(), ids.ravel(), rows), shape=(len(part), len(nodes))))
        matrix = sparse.vstack(blocks, "csr")
        return Sampler(lambda values: (matrix @ values).reshape(lattice.shape), inside)


def _description(mesh: Any) -> list[Any]:
    """Arrays that are all equal only for the same mesh."""
    if isinstance(mesh, pv.ImageData):
        return [mesh.extent, mesh.spacing, mesh.origin, mesh.direction_matrix]
    if isinstance(mesh, pv.RectilinearGrid):
        return [mesh.x, mesh.y, mesh.z]
    if isinstance(mesh, pv.UnstructuredGrid):
        return [mesh.points, mesh.cell_connectivity]
    return [mesh.points, mesh.faces if isinstance(mesh, pv.PolyData) else mesh.n_cells]


class _Geometry:
    def __init__(self, mesh: Any) -> None:
        self._mesh = mesh.copy(deep=False)
        self._mesh.clear_data()
        # A reader may write its next mesh over this one.
        self.description = [np.array(part) for part in _description(mesh)]

    def _layout(self, on_cells: bool) -> Layout:
        mesh = self._mesh
        places = np.asarray((mesh.cell_centers(vertex=False) if on_cells else mesh).points)
        bounds = np.reshape(mesh.bounds, (3, 2)).T
        grid = as_grid(places, bounds=bounds if on_cells else None)
        if grid is None and _dimension(mesh) < 2:
            return Cloud(places)
        return grid or _Mesh(mesh, places, on_cells)

    @cached_property
    def cells(self) -> Layout:
        return self._layout(on_cells=True)

    @cached_property
    def nodes(self) -> Layout:
        return self._layout(on_cells=False)


def _dimension(mesh: Any) -> int:
    return mesh.GetMaxSpatialDimension() if mesh.n_cells else 0


def _merged(data: Any, path: Path) -> Any:
    """One mesh from the parts with the most dimensions. Boundary patches are left out."""
    if isinstance(data, pv.PartitionedDataSet):
        data = pv.MultiBlock(list(data))
    if not isinstance(data, pv.MultiBlock):
        return data
    parts = list(data.recursive_iterator(skip_none=True, skip_empty=True))
    if not parts:
        raise JetvizError(f"{path.name} holds no mesh.")
    most = max(map(_dimension, parts))
    parts = [part for part in parts if _dimension(part) == most]
    if len(parts) == 1:
        return parts[0]
    # Merging drops an array that any part lacks, so such a part gets one of missing values.
    for kind, count in (("cell_data", "n_cells"), ("point_data", "n_points")):
        shapes = {
            name: one.shape[1:]
            for part in parts
            for name, one in getattr(part, kind).items()
            if one.dtype.kind in "fiu"
        }
        for part in parts:
            for name, shape in shapes.items():
                arrays = getattr(part, kind)
                arrays[name] = np.asarray(arrays.get(name, np.full((getattr(part, count), *shape), np.nan)), np.float32)
    return pv.MultiBlock(parts).combine()


class MeshFrames:
    """Turns the meshes of one series into frames, which share their layouts while the mesh stays the same."""

    def __init__(self) -> None:
        self._geometry: _Geometry | None = None

    def __call__(
        self,
        data: Any,
        path: Path,
        names: Collection[str] | None,
        unit_of: Callable[[str], str | None] = lambda _: None,
    ) -> Frame:
        mesh = _merged(data, path)
        check_size(max(mesh.n_cells, mesh.n_points), path)
        known, description = self._geometry, _description(mesh)
        if (
            known is None
            or len(known.description) != len(description)
            or not all(map(np.array_equal, known.description, description))
        ):
            known = self._geometry = _Geometry(mesh)
        frame = {}
        # Of an array that is stored both ways, the cells hold the solver's own values.
        for arrays, on_cells in ((mesh.point_data, False), (mesh.cell_data, True)):
            for name, array in arrays.items():
                if array.dtype.kind not in "fiu" or name.startswith("vtk") or array.shape[1:] not in ((), (2,), (3,)):
                    continue
                if not on_cells and name in mesh.cell_data:
                    continue
                columns = (
                    {name: array}
                    if array.ndim == 1
                    else {f"{name}_{a}": one for a, one in zip(AXES, array.T, strict=False)}
                )
                for key, values in columns.items():
                    if names is None or key in names:
                        layout = known.cells if on_cells else known.nodes
                        frame[key] = Field(layout, np.asarray(values, np.float32), unit_of(name))
        return frame
