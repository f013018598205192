"""The quantities by which injector researchers describe a jet.

Each takes the partial density `rho` with dims `(..., z, x)`, true or predicted, and returns SI
units. `edge` is the density that marks the jet's boundary.
"""

import numpy as np
import xarray as xr

from jetviz.cases.geometry import image_dims

CONE_LENGTH = 0.6
"""The spreading angle is measured over this share of the penetration, short of the head vortex."""


def _pixel_area(rho: xr.DataArray) -> float:
    return float(np.prod([abs(rho[axis].values[1] - rho[axis].values[0]) for axis in image_dims(rho)]))


def penetration(rho: xr.DataArray, edge: float) -> xr.DataArray:
    """The farthest z that the jet reaches, between pixels; NaN once the tip has left the view."""
    peak, z = rho.max("x").astype(float), rho.z
    beyond, pixel = peak.shift(z=-1), float(z[1] - z[0])
    crossing = (z + pixel * (peak - edge) / (peak - beyond)).where((peak > edge) & (beyond <= edge), 0.0)
    return crossing.max("z").where(peak.isel(z=-1, drop=True) <= edge)


def spreading_angle(rho: xr.DataArray, edge: float) -> xr.DataArray:
    """The full angle, in degrees, of the triangle with the area of the jet's first `CONE_LENGTH`."""
    length = CONE_LENGTH * penetration(rho, edge).fillna(float(rho.z[-1]))
    area = ((rho > edge) & (rho.z <= length)).sum(["z", "x"]) * _pixel_area(rho)
    return 2 * np.degrees(np.arctan(area / length.where(length > 0) ** 2))


def argon_mass(rho: xr.DataArray, modality: str) -> xr.DataArray:
    """The mass in view. It is exact for a projection; a slice's is that of a round jet with this section."""
    weight = 1.0 if modality == "projection" else np.pi * abs(rho.x)
    return (rho.astype(float) * weight).sum(["z", "x"]) * _pixel_area(rho)


def negative_share(rho: xr.DataArray) -> xr.DataArray:
    """Negative density as a share of all density, by magnitude. The truth has none."""
    dims = list(image_dims(rho))
    total = abs(rho).sum(dims)
    return (-rho.clip(max=0).sum(dims) / total.where(total > 0)).fillna(0.0)


def centreline(field: xr.DataArray) -> xr.DataArray:
    """Any field along the axis."""
    return field.interp(x=0.0).drop_vars("x")


def radial_profile(field: xr.DataArray, z: float) -> xr.DataArray:
    """Any field across the jet, at the distance `z`."""
    return field.interp(z=z).drop_vars("z")


def half_width(rho: xr.DataArray, edge: float) -> xr.DataArray:
    """At each z, half the width over which `rho` exceeds half its peak there; NaN outside the jet."""
    peak = rho.max("x")
    excess = rho - peak / 2
    following = excess.shift(x=-1)
    # The share of each gap between pixel centres that lies above the level, for a linear profile.
    above = (excess.clip(min=0) + following.clip(min=0)) / (abs(excess) + abs(following))
    return (above.sum("x") * float(rho.x[1] - rho.x[0]) / 2).where(peak > edge)


def arrival_time(section: xr.DataArray, edge: float) -> float:
    """When `section`, a plane or one row through time, first passes `edge`; NaN if it never does."""
    arrived = section.max([dim for dim in section.dims if dim != "time"]) > edge
    return float(section.time.where(arrived).min())
