"""How far a rollout is from the truth, and how that compares with doing nothing."""

from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr

from jetviz.cases.geometry import check_steps, flow_variables, frames_of
from jetviz.cases.schema import JET_THRESHOLD, METRICS, REGIONS
from jetviz.errors import JetvizError
from jetviz.models.forecaster import Forecaster, Frames, Persistence
from jetviz.progress import track

FIRST_START, START_SPACING = 20, 8
BATCH_PIXELS = 2**16
"""Start frames are rolled out together up to this many pixels, which keeps a step within the cache."""
ROUNDING = 1e-5
"""A baseline error below this share of the field's peak is only rounding."""


def mae(prediction: Frames, truth: Frames) -> Frames:
    """The mean absolute error of each image."""
    return np.abs(prediction - truth).mean((-2, -1))


def scoring_starts(view: xr.Dataset, horizon: int = 1, stride: int = 1) -> range:
    """Frames 20, 28, 36 and so on, while the horizon fits."""
    check_steps(horizon, stride)
    starts = range(FIRST_START, view.sizes["time"] - horizon * stride, START_SPACING)
    if not starts:
        raise JetvizError(
            f"Scoring starts at frame {FIRST_START}, so horizon {horizon} does not fit in {view.sizes['time']} frames."
        )
    return starts


def batches(view: xr.Dataset, frames: Sequence[int]) -> Iterator[Sequence[int]]:
    size = max(1, BATCH_PIXELS * view.sizes["time"] // int(np.prod(list(view.sizes.values()))))
    return track([frames[first : first + size] for first in range(0, len(frames), size)])


def rollout_pairs(
    forecaster: Forecaster, view: xr.Dataset, starts: Sequence[int], horizon: int, stride: int
) -> Iterator[tuple[Sequence[int], int, Frames, Frames]]:
    """Yield `(starts, step, prediction, truth)` for rising `starts`, wherever the case has the truth."""
    variables, last = flow_variables(view), view.sizes["time"] - 1
    for batch in batches(view, starts):
        steps = track(range(1, min(horizon, (last - batch[0]) // stride) + 1))
        for step, states in zip(steps, forecaster.steps(view, batch, stride), strict=False):
            fitting = [start for start in batch if start + step * stride <= last]
            truth = frames_of(view, variables, [start + step * stride for start in fitting])
            yield fitting, step, states[: len(fitting)], truth


def image_errors(prediction: Frames, truth: Frames, mask: Frames) -> Frames:
    """MAE, RMSE and VRMSE of each image over the pixels in `mask`, stacked on a last axis.

    VRMSE is the RMSE over the truth's standard deviation. Any of them is NaN where it is undefined.
    """

    def mean(values: Frames) -> Frames:
        return np.einsum("...ij,...ij->...", values, mask) / mask.sum((-2, -1))

    error = prediction - truth
    with np.errstate(invalid="ignore"):
        rmse, spread = np.sqrt(mean(error**2)), np.sqrt(mean((truth - mean(truth)[..., None, None]) ** 2))
        return np.stack([mean(abs(error)), rmse, rmse / np.where(spread > 0, spread, np.nan)], -1)


def rollout_errors(
    forecaster: Forecaster, view: xr.Dataset, starts: Sequence[int], horizon: int, stride: int = 1
) -> xr.DataArray:
    """Errors by `(start, horizon, region, variable, metric)`; NaN past the end of the case.

    The region "jet" holds the pixels where the true rho is over `JET_THRESHOLD` of the case's peak.
    """
    coords: dict[str, list] = {
        "start": list(starts),
        "horizon": list(range(1, horizon + 1)),
        "region": list(REGIONS),
        "variable": list(flow_variables(view)),
        "metric": list(METRICS),
    }
    errors, edge = np.full([*map(len, coords.values())], np.nan), JET_THRESHOLD * float(view.rho.max())
    for fitting, step, prediction, truth in rollout_pairs(forecaster, view, starts, horizon, stride):
        jet = (truth[:, :1] > edge).astype(np.float32)
        regions = [image_errors(prediction, truth, mask) for mask in (np.ones_like(jet), jet)]
        errors[np.searchsorted(starts, fitting), step - 1] = np.stack(regions, 1)
    return xr.DataArray(errors, coords)


def rounding_floor(view: xr.Dataset) -> xr.DataArray:
    """For each variable, the error that is only rounding. Velocities share one scale."""
    peaks = {name: float(abs(view[name]).max()) for name in flow_variables(view)}
    speed = max((peak for name, peak in peaks.items() if name != "rho"), default=0.0)
    return ROUNDING * xr.DataArray(
        [peaks[name] if name == "rho" else speed for name in peaks], {"variable": list(peaks)}
    )


def ratio_to_persistence(errors: xr.DataArray, view: xr.Dataset, stride: int = 1) -> xr.DataArray:
    """The summed MAE in `rollout_errors` over persistence's, by `(horizon, variable)`.

    It is NaN where persistence's error is only rounding.
    """
    baseline = rollout_errors(Persistence(), view, errors.start.values.tolist(), errors.sizes["horizon"], stride)
    mean, reference = (one.sel(region="all", metric="MAE", drop=True).mean("start") for one in (errors, baseline))
    return mean / reference.where(reference > rounding_floor(view))


def error_ratio(forecaster: Forecaster, view: xr.Dataset, horizons: Sequence[int] = (1, 5)) -> xr.DataArray:
    """The headline score at each horizon: MAE over persistence's, averaged over rho, u, v and w."""
    scoring_starts(view, max(horizons))
    errors = rollout_errors(forecaster, view, scoring_starts(view, min(horizons)), max(horizons))
    return ratio_to_persistence(errors, view).mean("variable").sel(horizon=list(horizons))
