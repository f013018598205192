"""From a file's fields to a case's images: all four modalities from 3D data, and one from 2D data."""

from collections.abc import Mapping
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_edt

from jetviz.cases import units
from jetviz.cases.schema import LONGITUDINAL, plane_name
from jetviz.cases.views import Camera, Framing, centred
from jetviz.errors import JetvizError, require_choice
from jetviz.importers.layouts import Array, Grid, Lattice, Layout
from jetviz.importers.options import ImportOptions, Question
from jetviz.importers.pose import Pose

USUAL_POINTS, MOST_POINTS, MOST_PIXELS = 4_000_000, 64_000_000, 4096**2
PIXELS_PER_DIAMETER = 8
PLANES_IN_DIAMETERS = (1.6, 8.0)

Images = dict[str, dict[str, Array]]


def _extent(layout: Layout, pose: Pose) -> Array:
    """The domain's lowest and highest corner along the jet's axes, in the file's unit."""
    corners = (np.array(list(product(*layout.bounds.T))) - pose.origin) @ pose.basis.T
    return np.array([corners.min(0), corners.max(0)])


def _own_axes(layout: Layout, pose: Pose) -> list[Array] | None:
    """A grid's own coordinates along the jet's axes, if they run along those."""
    order = Lattice(pose.origin, pose.basis, []).aligned_axes()
    if order is None or not isinstance(layout, Grid):
        return None
    return [np.sort((layout.axes[n] - pose.origin[n]) * pose.basis[m, n]) for m, n in enumerate(order)]


def _centres(span: Any, pixel: float) -> Array:
    low, high = span
    count = max(2, round((high - low) / pixel))
    return (low + high) / 2 + centred(count, pixel)


def _check_count(count: Any, most: int, what: str) -> None:
    if count > most:
        raise JetvizError(f"That takes {count:,.0f} {what}, and the limit is {most:,}. Give a larger --pixel-size.")


class FlatViewer:
    """2D data keeps its own pixels if they are square and even, and is otherwise sampled onto such."""

    def __init__(self, layout: Layout, pose: Pose, metres: float, projected: bool, options: ImportOptions) -> None:
        extent, own = _extent(layout, pose), _own_axes(layout, pose)
        flat = int(np.ptp(extent, axis=0).argmin())
        if options.modality:
            require_choice("modality of 2D data", options.modality, LONGITUDINAL)
        if flat == 2 and len(options.planes or ()) != 1:
            raise Question("The data is a plane across the jet. How far is it from the nozzle?", "planes")
        shown = [0, 3 - flat]
        steps = (
            np.concatenate([np.diff(own[n]) for n in shown]) if own and all(len(own[n]) > 1 for n in shown) else None
        )
        if (
            own
            and steps is not None
            and np.allclose(steps, steps.mean(), rtol=5e-3, atol=0)
            and not (options.pixel_size or options.length or options.width)
        ):
            axes, labels = (
                own,
                [own[n].mean() + centred(len(own[n]), steps.mean()) for n in shown],
            )
        else:
            if options.width:
                extent[:, 0] = np.array([-0.5, 0.5]) * options.width / metres
            if options.length and flat == 1:
                extent[:, 2] = 0, options.length / metres
            sides = np.ptp(extent, axis=0)[shown]
            pixel = (
                options.pixel_size / metres
                if options.pixel_size
                else max(min(layout.spacing(), sides.min() / 2), sides.max() / 1024)
            )
            _check_count(np.prod(sides / pixel), MOST_PIXELS, "pixels")
            axes = [extent[:1, n] if n == flat else _centres(extent[:, n], pixel) for n in range(3)]
            labels = [axes[n] for n in shown]
        self.lattice, self._flat = Lattice(pose.origin, pose.basis, axes), flat
        _check_count(np.prod(self.lattice.shape), MOST_PIXELS, "pixels")
        columns, rows = (one * metres for one in labels)
        if flat == 2:
            z = units.quantity(options.planes[0], "m", "plane's distance")
            self.coordinates: dict[str, dict[str, Any]] = {plane_name(z): {"y": rows, "x": columns, "z": z}}
        else:
            self.coordinates = {"projection" if projected else "slice": {"z": rows, "x": columns}}

    def __call__(self, fields: Mapping[str, Array], inside: Array) -> Images:
        images = {name: np.where(inside, field, np.nan).squeeze(self._flat).T for name, field in fields.items()}
        return dict.fromkeys(self.coordinates, images)


def _planes(length: float, width: float, options: ImportOptions) -> tuple[tuple[float, float], ...]:
    if options.planes:
        sizes = [
            [units.quantity(part, "m", "plane's distance") for part in text.split(":")]
            for text in options.planes
            if text != "none"
        ]
        for z, *_ in sizes:
            if not 0 <= z <= length:
                raise JetvizError(
                    f"A plane at {z * 1e3:g} mm lies outside the view, which ends at {length * 1e3:.4g} mm."
                )
        return tuple((z, rest[0] if rest and rest[0] > 0 else width) for z, *rest in sizes)
    distances = np.array(PLANES_IN_DIAMETERS) * (options.nozzle_diameter or 1.25e-3)
    if not distances[-1] < length or (not options.nozzle_diameter and length > 0.2):
        distances = np.array([0.1, 0.5]) * length
    return tuple((float(f"{z:.4g}"), width) for z in distances)


class SolidViewer:
    """3D data goes through the solver's own camera. Unless it lies on a grid, it is first sampled onto one."""

    def __init__(self, layout: Layout, pose: Pose, metres: float, projected: bool, options: ImportOptions) -> None:
        if projected or options.modality:
            raise JetvizError("This data is 3D, so it gives every modality. --modality and kg/m2 are for 2D data.")
        extent = _extent(layout, pose) * metres
        width, length = options.width or 2 * abs(extent[:, 0]).max(), options.length or extent[1, 2]
        if length <= 0:
            raise JetvizError("No data lies downstream of the nozzle. Check --axis and --nozzle.")
        usual = options.nozzle_diameter / PIXELS_PER_DIAMETER if options.nozzle_diameter else layout.spacing() * metres
        pixel = options.pixel_size or max(usual, (width * np.ptp(extent[:, 1]) * length / USUAL_POINTS) ** (1 / 3))
        pixels = max(2, round(width / pixel))
        pixel = pixel if options.pixel_size or options.nozzle_diameter else width / pixels
        _check_count(pixels * max(pixels, length / pixel), MOST_PIXELS, "pixels")
        planes = _planes(length, pixels * pixel, options)
        self._framing = Framing(max(length, 2 * pixel), pixels * pixel, pixels, planes)
        self.coordinates, self._extent = self._framing.coordinates(), extent

        own = _own_axes(layout, pose)
        if own is None:
            reach = max([self._framing.width, *(size for _, size in planes)]) / 2
            spans = (
                (-reach, reach),
                (pixel * np.floor(extent[0, 1] / pixel + 0.01), pixel * np.ceil(extent[1, 1] / pixel - 0.01)),
                (0, len(self.coordinates["slice"]["z"]) * pixel),
            )
            _check_count(np.prod(np.diff(spans) / pixel), MOST_POINTS, "sample points")
            own = [_centres(span, pixel) / metres for span in spans]
            self._extent[:, 1] = spans[1]
        self.lattice = Lattice(pose.origin, pose.basis, own)
        self._axes = [axis * metres for axis in own]
        self._mask: tuple[Array, Any, dict[str, Array]] | None = None

    @cached_property
    def _camera(self) -> Camera:
        x, y, z = self._axes
        return Camera(x, y, z, self._framing, depth=(self._extent[0, 1], self._extent[1, 1]))

    def _outside(self, inside: Array) -> tuple[Array, Any, dict[str, Array]]:
        """For a domain that does not fill the lattice: each point's nearest within it, and each view's empty pixels."""
        if self._mask is None or not (self._mask[0] is inside or np.array_equal(self._mask[0], inside)):
            nearest = (
                None
                if inside.all()
                else tuple(distance_transform_edt(~inside, return_distances=False, return_indices=True))
            )
            empty = {}
            for modality, coords in self.coordinates.items():
                share = self._camera.view(modality, "share", inside.astype(np.float32))
                rows, columns = list(coords)[:2]
                beyond = [
                    (coords[a] < self._extent[0, n]) | (coords[a] > self._extent[1, n])
                    for a in (rows, columns)
                    for n in ["xyz".index(a)]
                ]
                least = 1e-3 * share.max() if modality == "projection" else 0.5
                empty[modality] = (share <= least) | beyond[0][:, None] | beyond[1]
            self._mask = inside, nearest, empty
        return self._mask

    def __call__(self, fields: Mapping[str, Array], inside: Array) -> Images:
        (_, nearest, empty), images = self._outside(inside), Images()
        for name, field in fields.items():
            field = np.ascontiguousarray(field, np.float32)
            # A wall must not bleed into a section beside it, and adds nothing to a line of sight.
            filled, hollow = (field, field) if nearest is None else (field[nearest], np.where(inside, field, 0))
            # The camera's cubic weights must not invent a value beyond the data's.
            limits = np.fmin.reduce(filled, None), np.fmax.reduce(filled, None)
            for modality in self.coordinates:
                if modality == "projection":
                    image = self._camera.view(modality, name, hollow)
                else:
                    image = self._camera.view(modality, name, filled).clip(*limits)
                images.setdefault(modality, {})[name] = np.where(empty[modality], np.nan, image)
        return images
