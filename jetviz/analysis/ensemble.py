"""Whether an ensemble's spread is honest."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy import fft

from jetviz.analysis.errors import mae, scoring_starts
from jetviz.cases.geometry import frames_of
from jetviz.cases.schema import JET_THRESHOLD
from jetviz.errors import JetvizError
from jetviz.models.forecaster import Forecaster, Frames, check_ensemble
from jetviz.progress import track

OCTAVES = (64, 32, 16, 8, 4, 2)
"""The wavelengths, in pixels, that bound each octave. The last octave also holds the spectrum's corners."""


def fair_crps(members: Frames, truth: Frames) -> Frames:
    """Each image's CRPS, corrected for the ensemble's size (Ferro 2014), from `(member, ..., row, column)` members.

    mean |x_i - y| - sum over i != j of |x_i - x_j| / (2 m (m - 1))
    """
    count = len(members)
    ranks = (2 * np.arange(count) - count + 1).astype(np.float32) / (count * (count - 1))
    return mae(members, truth).mean(0) - np.nanmean(np.tensordot(ranks, np.sort(members, 0), 1), (-2, -1))


def spread(members: Frames) -> Frames:
    """The standard deviation at each pixel, widened so that it matches the error of an honest ensemble's mean."""
    return members.std(0, ddof=1) * np.float32((1 + 1 / len(members)) ** 0.5)


def octave_bands(rows: int, columns: int) -> NDArray[np.bool_]:
    """Which terms of an image's cosine transform lie in each octave, as `(octave, row, column)`."""
    wavenumber = np.hypot(np.arange(rows)[:, None] / rows, np.arange(columns) / columns) / 2
    edges = [1 / length for length in OCTAVES[:-1]] + [np.inf]
    return np.stack([(low <= wavenumber) & (wavenumber < high) for low, high in pairwise(edges)])


def octave_energy(images: Frames, mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The sum of squares within `mask` of each octave of `(..., row, column)` images, as `(..., octave)`."""
    # A cosine transform mirrors the image at its edges, so they add no false detail.
    waves = fft.dctn(np.nan_to_num(images), axes=(-2, -1))
    bands = (fft.idctn(waves * band, axes=(-2, -1)) for band in octave_bands(*images.shape[-2:]))
    return np.stack([(band**2 * mask).sum((-2, -1), dtype=float) for band in bands], -1)


def ensemble_scores(
    forecaster: Forecaster,
    view: xr.Dataset,
    horizons: Sequence[int] = (5, 20),
    members: int = 16,
    seed: int = 0,
    starts: Sequence[int] | None = None,
) -> xr.Dataset:
    """Scores by `(horizon, variable)`, each a ratio of sums over the start frames from which the horizon fits.

    `crps_ratio` is the fair CRPS over the MAE of the deterministic forecast, and `crps_skill` is over
    persistence's. `spread_ratio` is the rms spread over the RMSE of the members' mean. `energy_ratio`,
    also by member and octave, is a member's energy inside the true jet over the truth's.
    """
    check_ensemble(members, seed)
    if members < 2:
        raise JetvizError("An ensemble needs two members or more to have a spread.")
    if starts is None:
        scoring_starts(view, max(horizons))
    variables, last = forecaster.variables(view), view.sizes["time"] - 1
    edge = JET_THRESHOLD * float(view.rho.max()) if "rho" in variables else -np.inf
    sums = np.zeros((5, len(horizons), len(variables)))
    energy = np.zeros((1 + members, len(horizons), len(variables), len(OCTAVES) - 1))
    for start in track(scoring_starts(view, min(horizons)) if starts is None else starts):
        steps = track(range(1, max((h for h in horizons if start + h <= last), default=0) + 1))
        ensembles, forecasts = (
            forecaster.member_steps(view, start, 1, members, seed),
            forecaster.steps(view, [start], 1),
        )
        for step, states, forecast in zip(steps, ensembles, forecasts, strict=False):
            if step in horizons:
                first, truth = frames_of(view, variables, [start, start + step])
                squares = (np.nanmean(one**2, (-2, -1)) for one in (spread(states), states.mean(0) - truth))
                at = list(horizons).index(step)
                sums[:, at] += fair_crps(states, truth), mae(forecast[0], truth), mae(first, truth), *squares
                energy[:, at] += octave_energy(np.concatenate([truth[None], states]), truth[0] > edge)
    crps, deterministic, persistence, variance, squared_error = sums
    dims = ("horizon", "variable")
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = {
            "crps_ratio": (dims, crps / deterministic),
            "crps_skill": (dims, crps / persistence),
            "spread_ratio": (dims, np.sqrt(variance / squared_error)),
            "energy_ratio": (("member", *dims, "octave"), energy[1:] / energy[0]),
        }
    octaves = [f"{short} to {long} pixels" for long, short in pairwise(OCTAVES)]
    return xr.Dataset(scores, {"horizon": list(horizons), "variable": list(variables), "octave": octaves})


def calibration(members: Frames, truth: Frames, bins: int = 12) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The rms spread, and the RMSE of the mean, in groups of pixels with like spread. They match if it is honest."""
    spreads, errors = spread(members).ravel(), (members.mean(0) - truth).ravel()
    known = np.isfinite(spreads + errors)
    spreads, errors = spreads[known], errors[known]
    groups = np.digitize(spreads, np.linspace(0, np.percentile(spreads, 99.5), bins + 1)[1:-1])
    counts = np.bincount(groups)
    rms = [np.sqrt(np.bincount(groups, one**2)[counts > 0] / counts[counts > 0]) for one in (spreads, errors)]
    return rms[0], rms[1]
