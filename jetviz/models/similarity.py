"""Whether a case is a jet that a model knows, and the rescaling that turns it into one.

The inviscid equations have no length of their own. A jet from a nozzle `size` times as wide, at the
same pressures, is the same flow with lengths and times `size` times as long.
"""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray
from torch import Tensor

from jetviz.cases.geometry import image_dims, spacing
from jetviz.cases.schema import LONGITUDINAL
from jetviz.errors import JetvizError
from jetviz.models.card import HIGHEST, ModelCard

TOLERANCE = 0.02
COARSEST = 3.0
"""A case's pixels may be this many times as wide as the model's."""
MOST_PIXELS = 2**22
LOWEST = 0.25
"""A jet's core must reach this share of its peak in the training data."""


def _refuse(differences: Sequence[str]) -> NoReturn:
    raise JetvizError(
        f"This case differs from the model's training data: {'; '.join(differences)}. "
        "`jetviz train fine-tune --cases CASE` adapts a model to it."
    )


def _span(known: Any) -> str:
    return " to ".join(f"{value:g}" for value in np.atleast_1d(known))


def _nearest(known: Any, given: float) -> float:
    """The value nearest to `given` of a number, or within a [lowest, highest]."""
    return min(max(given, known[0]), known[1]) if isinstance(known, list) else known


def _condition_differences(card: ModelCard, attrs: dict[str, Any]) -> list[str]:
    found = []
    for name, known in card.conditions.items():
        given, words = attrs.get(name), name.replace("_", " ")
        if given is None or name == "nozzle_diameter":
            continue
        if isinstance(known, str) or isinstance(given, str):
            found += [f"its {words} is {given}, not {known}"] * (str(given).lower() != str(known).lower())
        elif abs(given / _nearest(known, given) - 1) > TOLERANCE:
            found.append(f"its {words} is {given:g} {'K' if name == 'temperature' else 'Pa'}, not {_span(known)}")
    return found


def _size(card: ModelCard, attrs: dict[str, Any]) -> float | None:
    """The case's nozzle over the nearest that the model knows; None if the case does not state it."""
    if "nozzle_diameter" not in card.conditions:
        return 1.0
    if "nozzle_diameter" not in attrs:
        return None
    known, given = card.conditions["nozzle_diameter"], float(attrs["nozzle_diameter"])
    return given / _nearest(known, given)


def _known_modality(card: ModelCard, view: xr.Dataset, size: float) -> str:
    """A plane is known by its distance from the nozzle, whatever its name."""
    modality = view.attrs["modality"]
    if modality in card.pixel_sizes and (modality in LONGITUDINAL or "z" not in view.coords):
        return modality
    if "z" in view.coords and not view.z.ndim:
        for name, plane in card.planes.items():
            if np.isclose(float(view.z), plane["z"] * size, rtol=2 * TOLERANCE, atol=0):
                return name
    places = [f"a plane at {plane['z'] * size * 1e3:.3g} mm" for plane in card.planes.values()]
    known = [name for name in card.pixel_sizes if name not in card.planes] + places
    _refuse([f"the model knows {', '.join(known)}, not {modality}"])


def predicted_variables(card: ModelCard, view: xr.Dataset) -> tuple[str, ...]:
    return tuple(card.scales[_known_modality(card, view, _size(card, view.attrs) or 1.0)])


def _resampler(source: NDArray[Any], target: NDArray[Any]) -> Tensor:
    """A `(target, source)` Lanczos filter, as wide as the coarser spacing so that nothing aliases."""
    width = max(source[1] - source[0], target[1] - target[0])
    distance = (np.clip(target, source[0], source[-1])[:, None] - source) / width
    weights = np.sinc(distance) * np.sinc(distance / 3) * (abs(distance) < 3)
    return torch.from_numpy(weights / weights.sum(1, keepdims=True)).float()


class Similarity:
    """A view as the model must see it. Making one refuses a case whose prediction would look plausible and be wrong."""

    def __init__(self, card: ModelCard, view: xr.Dataset, variables: Sequence[str] | None = None) -> None:
        if differences := _condition_differences(card, view.attrs):
            _refuse(differences)
        self.unchecked = [name.replace("_", " ") for name in card.conditions if name not in view.attrs]
        """The training data's conditions that the case does not state."""
        size = _size(card, view.attrs)
        self._card, self.size = card, size or 1.0
        self.modality = _known_modality(card, view, self.size)
        self.variables = tuple(variables or card.scales[self.modality])
        if missing := [name for name in self.variables if name not in view]:
            _refuse([f"the model needs {', '.join(missing)}, which the case's {view.attrs['modality']} lacks"])

        self._gain = self.size if self.modality == "projection" else 1.0
        pixel, dims = card.pixel_sizes[self.modality], image_dims(view)
        steps = [spacing(view, axis) / self.size for axis in dims]
        same_pixels = all(abs(step / pixel - 1) <= TOLERANCE for step in steps)
        if size is None and not same_pixels:
            _refuse(
                [f"its pixel size is {steps[1]:.3g} m, not {pixel:.3g}, and it states no nozzle diameter to rescale by"]
            )
        if max(steps) > COARSEST * pixel:
            _refuse([f"its pixel size is {max(steps) / pixel:.2g} times the model's, too coarse to show its eddies"])

        given = [view.variables[axis].values / self.size for axis in dims]
        centres = given
        if size is not None and "nozzle_diameter" in card.conditions:
            centres = [self._aligned(axis, one, pixel) for axis, one in zip(dims, given, strict=True)]
        elif not same_pixels:
            centres = [np.arange(one[0], one[-1] + pixel, pixel) for one in given]
        self._filters: list[tuple[Tensor, Tensor]] = []
        if any(a.shape != b.shape or abs(a - b).max() > TOLERANCE * pixel for a, b in zip(given, centres, strict=True)):
            if len(centres[0]) * len(centres[1]) > MOST_PIXELS:
                _refuse([f"at the model's pixel size it would have over {MOST_PIXELS:,} pixels"])
            self._filters = [(_resampler(a, b), _resampler(b, a)) for a, b in zip(given, centres, strict=True)]
        self._centres, self.attrs = dict(zip(dims, centres, strict=True)), view.attrs | {"modality": self.modality}

    @cached_property
    def view(self) -> xr.Dataset:
        """The model's pixels, with no fields."""
        return xr.Dataset(coords=self._centres, attrs=self.attrs)

    def _aligned(self, axis: str, given: NDArray[Any], pixel: float) -> NDArray[Any]:
        """Pixel centres that cover `given`, with the nozzle on the same patches as in training."""
        card, half, block = self._card, (given[1] - given[0]) / 2, self._card.architecture.tile // 2 * pixel
        low, high = given[0] - half, given[-1] + half
        corner = card.corners.get(self.modality, [-block * (axis != "z")] * 2)[axis == "x"]
        if axis != "z" and corner < -pixel:
            if not low < 0 < high:
                _refuse([f"its view does not hold the jet's axis, {axis} = 0"])
            corner -= block * max(0, np.ceil((corner - low) / block - TOLERANCE))
        elif abs(low - corner) > _nearest(card.conditions["nozzle_diameter"], 0.0) / 4:
            given_mm, known_mm = low * self.size * 1e3, corner * self.size * 1e3
            _refuse([f"its view begins at {axis} = {given_mm:.3g} mm, not {known_mm:.3g}"])
        return corner + (np.arange(max(2, round((high - corner) / pixel))) + 0.5) * pixel

    @property
    def is_centred(self) -> bool:
        """Whether a mirror leaves the model's pixels where they are."""
        across = (one for axis, one in self._centres.items() if axis != "z")
        return all(abs(one[0] + one[-1]) < TOLERANCE * (one[1] - one[0]) for one in across)

    @property
    def rescales(self) -> bool:
        return bool(self._filters) or abs(self.size - 1) > 1e-6

    def _resampled(self, fields: Tensor, variables: Sequence[str], direction: int) -> Tensor:
        if not self._filters:
            return fields
        rows, columns = (pair[direction].to(fields.device) for pair in self._filters)
        # The filter rings at a sharp edge.
        floor = fields.new_tensor([0.0 if name == "rho" else -torch.inf for name in variables]).view(-1, 1, 1)
        resampled = (rows @ fields.nan_to_num() @ columns.T).clamp(min=floor)
        return resampled.masked_fill(rows @ fields.isnan().float() @ columns.T > 0.5, torch.nan)

    def inward(self, fields: Tensor) -> Tensor:
        """The case's `(..., variable, row, column)` fields on the model's pixels, once their values are checked."""
        fields = fields / self._gain
        self._check_values(fields.flatten(0, -4))
        if self.unchecked:
            warnings.warn(
                f"The case states no {', '.join(self.unchecked)}, so the model assumes its own.", stacklevel=1
            )
        return self._resampled(fields, self.variables, 0)

    def outward(self, fields: Tensor, variables: Sequence[str], modality: str) -> Tensor:
        """The model's fields of a `modality` that shares the view's geometry, on the case's pixels."""
        return self._resampled(fields, variables, 1) * (self.size if modality == "projection" else 1.0)

    def _check_values(self, fields: Tensor) -> None:
        card = self._card
        magnitudes, differences = np.abs(fields.flatten(2).cpu().numpy()), []
        peaks = magnitudes.max(2)
        if not np.isfinite(peaks).all():
            if not card.gaps:
                _refuse(["its frame has missing values, and the model needs every pixel"])
            peaks = (magnitudes := np.nan_to_num(magnitudes)).max(2)
        for n, name in enumerate(self.variables):
            known, reached = card.peaks.get(self.modality, {}).get(name), peaks[:, n]
            if known and reached.max() > HIGHEST * known:
                differences.append(f"its {name} reaches {reached.max() / known:.2g} times the training data's peak")
            # While a jet blows, its core is about as dense and as fast as ever.
            if (
                known
                and name in ("rho", "w")
                and self.modality in LONGITUDINAL
                and "injection_pressure" in card.conditions
            ):
                blowing = (magnitudes[:, n] > reached[:, None] / 10).mean(1) > 0.03
                if (weak := reached[blowing & (reached < LOWEST * known)]).size:
                    differences.append(f"its {name} reaches only {weak.min() / known:.2g} of the training data's peak")
                if name == "rho" and (magnitudes[:, n].min(1) > reached / 20).any():
                    differences.append("its rho is nowhere near zero, as the jet gas's partial density would be")
        if differences:
            _refuse(differences)
