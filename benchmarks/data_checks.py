"""Checks of the shipped cases against physics. The tests assert them, and `validate_data` publishes them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr

from jetviz.analysis import jet
from jetviz.cases.geometry import frame_interval, pixel_size
from jetviz.cases.store import view_of
from jetviz.cases.table import TABLE, TEST_CASE

DIAMETER = 1.25e-3
CHOKED_FLUX = 10_171.0
"""Ideal argon from 35 bar and 300 K, in kg/(m2 s)."""
CHOKED_RATE = CHOKED_FLUX * np.pi * DIAMETER**2 / 4
STEADY = slice(150, None)


class Check(NamedTuple):
    name: str
    value: float
    low: float
    high: float

    @property
    def holds(self) -> bool:
        return bool(self.low <= self.value <= self.high)


def steepest_rise(position: np.ndarray, values: np.ndarray) -> float:
    """Where a profile rises fastest, between its samples, by a parabola through the three steepest slopes."""
    slopes = np.diff(values)
    n = int(slopes.argmax())
    before, peak, after = slopes[n - 1 : n + 2]
    return float(
        np.interp(n + 0.5 + (before - after) / (2 * (before - 2 * peak + after)), range(len(position)), position)
    )


def mass_over_injected(name: str) -> xr.DataArray:
    """Argon in the projection over what the choked nozzle gave, until some reaches the edge of the view."""
    rho = view_of(name, "projection").rho[1:]
    border = np.maximum(rho.isel(z=-1).max("x"), rho.isel(x=[0, -1]).max(["z", "x"]))
    inside = (border > 0.01 * rho.max()).cumsum() == 0
    return (jet.argon_mass(rho, "projection") / (CHOKED_RATE * rho.time))[inside]


def mean_centreline(name: str) -> xr.DataArray:
    return jet.centreline(view_of(name, "slice").rho[STEADY].mean("time"))


def _spread(name: str) -> float:
    """The rms distance of argon from the axis on the 10 mm plane."""
    rho = view_of(name, "plane_10mm").rho[STEADY].mean("time")
    return float(np.sqrt((rho * (rho.x**2 + rho.y**2)).sum() / rho.sum()))


def _rms(field: xr.DataArray | np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(field))))


def _mass_checks() -> Iterator[Check]:
    for name in TABLE:
        shares = mass_over_injected(name)
        yield Check(
            f"{name}: argon in view over choked inflow, worst frame",
            float(shares[abs(shares.values - 1).argmax()]),
            0.95,
            1.05,
        )
    per_length = {name: view_of(name, "projection").rho[STEADY].mean("time").sum("x") for name in TABLE}
    # A slowing jet holds a few percent more argon in each further mm; a blocked outlet holds several times more.
    ratios = [
        float(rho.sel(z=slice(19e-3, None)).mean() / rho.sel(z=slice(17e-3, 18e-3)).mean())
        for rho in per_length.values()
    ]
    yield Check("Argon per length in the last mm over that at 17 to 18 mm, worst case", max(ratios), 0, 1.25)


def _test_case_checks() -> Iterator[Check]:
    view, plane = view_of(TEST_CASE, "slice"), view_of(TEST_CASE, "plane_10mm").rho[STEADY]
    early, rho = view.isel(time=slice(20, 101)), view.rho[20:].values
    speed = float(early.w.where(early.rho > 1).median()) * frame_interval(view) / pixel_size(view)
    yield Check(f"{TEST_CASE}: median w in the jet, frames 20 to 100 (pixels a frame)", speed, 1.3, np.inf)
    yield Check(f"{TEST_CASE}: tip at frame 100 (mm)", float(jet.penetration(view.rho[100], 0.1)) * 1e3, 0, 20)
    yield Check(
        f"{TEST_CASE}: rms of rho minus its mirror image, over rms rho",
        _rms(rho - rho[..., ::-1]) / _rms(rho),
        0.1,
        np.inf,
    )
    yield Check(f"{TEST_CASE}: rms v over rms u on the slice", _rms(view.v) / _rms(view.u), 0.5, np.inf)
    yield Check(
        f"{TEST_CASE}: rms fluctuation on the 10 mm plane, over rms rho",
        _rms(plane - plane.mean("time")) / _rms(plane),
        0.1,
        np.inf,
    )


def stored_checks() -> Iterator[Check]:
    yield from _mass_checks()
    for name in (TEST_CASE, "F-RANS-IG"):
        first_cell = mean_centreline(name).sel(z=slice(None, 3 * DIAMETER))
        yield Check(
            f"{name}: Mach disk (diameters)",
            steepest_rise(first_cell.z.values, first_cell.values) / DIAMETER,
            0.85 * 1.7,
            1.15 * 1.7,
        )
    yield from _test_case_checks()
    for lower, usual in (("C-RANS-RG-0.5", "C-RANS-RG"), ("F-RANS-RG-0.25", "F-RANS-RG")):
        yield Check(f"Argon's rms radius at 10 mm, {lower} over {usual}", _spread(lower) / _spread(usual), 1.02, np.inf)
