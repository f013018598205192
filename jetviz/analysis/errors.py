"""How far a rollout is from the truth, and how that compares with doing nothing."""

from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr

from jetviz.cases.geometry import check_steps, frames_of, spread_frames
from jetviz.cases.schema import JET_THRESHOLD, METRICS, REGIONS
from jetviz.errors import JetvizError
from jetviz.models.forecaster import Forecaster, Frames
from jetviz.progress import track

FIRST_START, START_SPACING = 20, 8
BATCH_PIXELS = 2**16
"""Start frames are rolled out together up to this many pixels, which keeps a step within the cache."""
ROUNDING = 1e-5
"""A baseline error below this share of the field's peak is only rounding."""


def mae(prediction: Frames, truth: Frames) -> Frames:
    """The mean absolute error of each image, over the pixels that both have."""
    errors = np.abs(prediction - truth)
    if np.isfinite(means := errors.mean((-2, -1))).all():
        return means
    with np.errstate(invalid="ignore"):
        return np.nansum(errors, (-2, -1)) / (~np.isnan(errors)).sum((-2, -1)).astype(np.float32)


def scoring_starts(view: xr.Dataset, horizon: int = 1, stride: int = 1) -> range:
    """Frames 20, 28, 36 and so on, while the horizon fits. A case too short for two of those uses every frame."""
    check_steps(horizon, stride)
    frames = view.sizes["time"]
    first, spacing = (FIRST_START, START_SPACING) if frames > FIRST_START + START_SPACING else (int(frames > 2), 1)
    starts = range(first, frames - horizon * stride, spacing)
    if not starts:
        raise JetvizError(f"Scoring starts at frame {first}, so horizon {horizon} does not fit in {frames} frames.")
    return starts


def batches(view: xr.Dataset, frames: Sequence[int]) -> Iterator[Sequence[int]]:
    size = max(1, BATCH_PIXELS * view.sizes["time"] // int(np.prod(list(view.sizes.values()))))
    return track([frames[first : first + size] for first in range(0, len(frames), size)])


def rollout_pairs(
    forecaster: Forecaster, view: xr.Dataset, starts: Sequence[int], horizon: int, stride: int
) -> Iterator[tuple[Sequence[int], int, Frames, Frames]]:
    """Yield `(starts, step, prediction, truth)` for rising `starts`, wherever the case has the truth."""
    variables, last = forecaster.variables(view), view.sizes["time"] - 1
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

    known = np.isfinite(truth) & np.isfinite(prediction)
    if not known.all():
        truth, prediction, mask = np.where(known, truth, 0), np.where(known, prediction, 0), mask * known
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
        "variable": list(forecaster.variables(view)),
        "metric": list(METRICS),
    }
    errors, has_jet = np.full([*map(len, coords.values())], np.nan), "rho" in view
    edge = JET_THRESHOLD * float(view.rho.max()) if has_jet else 0.0
    for fitting, step, prediction, truth in rollout_pairs(forecaster, view, starts, horizon, stride):
        masks = [np.ones_like(truth[:, :1])]
        if has_jet:
            masks.append((frames_of(view, ["rho"], np.add(fitting, step * stride)) > edge).astype(np.float32))
        regions = [image_errors(prediction, truth, mask) for mask in masks]
        errors[np.searchsorted(starts, fitting), step - 1, : len(masks)] = np.stack(regions, 1)
    return xr.DataArray(errors, coords)


def rounding_floor(view: xr.Dataset, variables: Sequence[str]) -> Frames:
    """For each variable, the error that is only rounding. Velocities share one scale."""
    peaks = np.nan_to_num(abs(frames_of(view, variables, spread_frames(view.sizes["time"], 8)))).max((0, 2, 3))
    velocity = np.isin(variables, ["u", "v", "w"])
    return ROUNDING * np.where(velocity, peaks[velocity].max(initial=0), peaks)


def variable_ratios(
    forecaster: Forecaster, view: xr.Dataset, horizons: Sequence[int] = (1, 5), starts: Sequence[int] | None = None
) -> xr.DataArray:
    """The summed MAE over persistence's, by `(horizon, variable)`. It is NaN where persistence's is only rounding."""
    if starts is None:
        scoring_starts(view, max(horizons))
        starts = scoring_starts(view, min(horizons))
    variables = forecaster.variables(view)
    sums, counts = np.zeros((2, len(horizons), len(variables))), np.zeros((len(horizons), 1))
    for fitting, step, prediction, truth in rollout_pairs(forecaster, view, starts, max(horizons), 1):
        if step in horizons:
            at, first = list(horizons).index(step), frames_of(view, variables, list(fitting))
            errors = np.abs(np.stack([prediction, first]) - truth)
            if np.isnan(errors.sum()):
                # Both are scored where persistence can be. A prediction that is missing there has failed.
                errors = np.where(np.isnan(errors[1]), 0, np.where(np.isnan(errors), np.inf, errors))
            sums[:, at] += errors.mean((-2, -1)).sum(1)
            counts[at] += len(fitting)
    if not counts.all():
        raise JetvizError(f"{forecaster.name} does not reach horizon {max(horizons)} here. Shorten the horizon.")
    baseline = np.where(sums[1] > counts * rounding_floor(view, variables), sums[1], np.nan)
    return xr.DataArray(sums[0] / baseline, {"horizon": list(horizons), "variable": list(variables)})


def error_ratio(
    forecaster: Forecaster, view: xr.Dataset, horizons: Sequence[int] = (1, 5), starts: Sequence[int] | None = None
) -> xr.DataArray:
    """The headline score at each horizon: MAE over persistence's, averaged over the variables that it predicts."""
    return variable_ratios(forecaster, view, horizons, starts).mean("variable")
