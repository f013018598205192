"""The Jet page: the quantities that describe a jet, true and predicted."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from jetviz.analysis import jet
from jetviz.cases.schema import LONGITUDINAL
from jetviz.errors import JetvizError, require_choice
from jetviz.figures import sources, style
from jetviz.figures.clip import Clip
from jetviz.figures.pages.common import band_of, checked_clip, place_of, predictions, subject
from jetviz.figures.sheet import Chart, Curves, HeatMap, Line, Scale
from jetviz.figures.sources import PERSISTENCE
from jetviz.figures.view import View
from jetviz.progress import track

Quantity = Callable[[xr.DataArray], xr.DataArray]


def title(view: View) -> str:
    model = sources.forecaster(view.model)
    bands = f". Bands span {view.members} members" * model.has_ensemble
    return f"{model.name} on {subject(view, [view.model])}, from frame {view.start}{bands}"


def _densities(view: View, clip: Clip, start: int, steps: int) -> dict[str, xr.DataArray]:
    """rho from the frame `start` on: the truth, the model's, and persistence's."""
    truth = clip.view.rho.isel(time=start + np.arange(steps + 1) * view.stride)
    found = {style.TRUTH: truth}
    for model in (sources.forecaster(view.model), PERSISTENCE):
        states = predictions(replace(view, start=start), clip, model, "rho", steps)
        found[model.name] = truth.copy(data=np.stack([truth.values[0], *states]))
    return found


def _members(view: View, clip: Clip, truth: xr.DataArray) -> xr.DataArray | None:
    """rho in each member of the model's ensemble, if it has one."""
    model = sources.forecaster(view.model)
    if not model.has_ensemble:
        return None
    members, place = truth.expand_dims(member=view.members).copy(), place_of(model, clip, "rho")
    members[:, 1:] = np.stack(
        [state[:, place] for state in sources.ensemble(model, clip, view.start, view.horizon, view)], 1
    )
    return members


def _arrival_times(view: View, clip: Clip, z: float, edge: float) -> dict[str, float]:
    """When the jet reaches `z`, in rollouts that start a horizon before it truly does and run for two."""
    true_time = jet.arrival_time(clip.view.rho.interp(z=z), edge)
    start = int(
        np.clip(
            np.searchsorted(clip.view.time, true_time) - view.horizon * view.stride, 0, clip.frames - 1 - view.stride
        )
    )
    steps = min(2 * view.horizon, (clip.frames - 1 - start) // view.stride)
    try:
        densities = _densities(view, clip, start, steps)
    except JetvizError:  # predictions from a file may hold no such rollout
        return {style.TRUTH: true_time}
    return {name: jet.arrival_time(rho.interp(z=z), edge) for name, rho in densities.items()}


def _arrivals(view: View, clip: Clip, edge: float) -> HeatMap:
    planes = [float(child.z) for child in clip.case.children.values() if "z" not in child.dims] or [view.station / 1e3]
    times = (
        pd.DataFrame({f"{z * 1e3:g} mm": _arrival_times(view, clip, z, edge) for z in track(planes)})[::-1]
        * clip.per_second
    )
    scale = Scale(0.0, clip.times[-1], style.MAGNITUDE, clip.time_label)
    heading = f"Arrival ({clip.time_unit}), {view.horizon} steps ahead"
    return HeatMap(heading, "plane", "", list(times.columns), list(times.index), times.to_numpy(), scale)


def charts(view: View) -> list[Chart]:
    require_choice("modality for jet quantities", view.modality, LONGITUDINAL)
    clip = checked_clip(view, view.modality)
    if "rho" not in clip.view:
        raise JetvizError("Jet quantities need rho, the jet gas's partial density, which this case lacks.")
    z = clip.view.z.values
    if not clip.axes[0].low <= view.station <= clip.axes[0].high:
        raise JetvizError(f"The station must lie in the view, from {clip.axes[0].low:g} to {clip.axes[0].high:g} mm.")
    densities, edge = _densities(view, clip, view.start, view.horizon), view.threshold * float(clip.view.rho.max())
    frame, rho_label = view.start + view.shown_step * view.stride, f"ρ ({clip.units('rho')})"

    members, model = _members(view, clip, densities[style.TRUTH]), sources.forecaster(view.model).name

    def line(name: str, x: np.ndarray, measure: Quantity) -> Line:
        band = (
            band_of(measure(members).transpose("member", ...).values) if members is not None and name == model else None
        )
        return Line(name, x, measure(densities[name]).values, style.colour(name, [model]), band)

    def step_at(time: float, _: float) -> dict[str, int]:
        return {"step": 1 + int(abs(densities[style.TRUTH].time.values[1:] * clip.per_second - time).argmin())}

    def through_time(heading: str, label: str, quantity: Quantity, factor: float) -> Curves:
        times = densities[style.TRUTH].time.values * clip.per_second
        lines = [line(name, times, lambda rho: quantity(rho) * factor) for name in densities]
        return Curves(heading, clip.time_label, label, lines, marker=clip.times[frame], jump=step_at)

    def through_space(heading: str, label: str, quantity: Quantity, factor: float = 1.0) -> Curves:
        def profile(rho: xr.DataArray) -> xr.DataArray:
            return quantity(rho.isel(time=view.shown_step)) * factor

        (axis,) = profile(densities[style.TRUTH]).dims
        lines = [line(name, clip.view[axis].values * 1e3, profile) for name in densities]
        return Curves(f"{heading}, frame {frame}", f"{axis} (mm)", label, lines)

    gas = str(clip.view.attrs.get("jet_gas", "jet gas"))
    mass = f"{gas[:1].upper()}{gas[1:]} mass" + (" in view" if view.modality == "projection" else ", as if round")
    across = partial(jet.radial_profile, z=float(np.clip(view.station / 1e3, z[0], z[-1])))
    return [
        through_time("Tip penetration", "z (mm)", partial(jet.penetration, edge=edge), 1e3),
        through_time("Spreading angle", "full angle (°)", partial(jet.spreading_angle, edge=edge), 1),
        through_time(mass, "mass (µg)", partial(jet.argon_mass, modality=view.modality), 1e9),
        through_time("Negative density", "share of all density (%)", jet.negative_share, 100),
        through_space("Centreline", rho_label, jet.centreline),
        through_space(f"Across z = {view.station:g} mm", rho_label, across),
        through_space("Half-width", "half-width (mm)", partial(jet.half_width, edge=edge), 1e3),
        _arrivals(view, clip, edge),
    ]
