"""How far a rollout is from the truth, and how that compares with doing nothing."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import xarray as xr

from jetviz.cases.geometry import check_steps, flow_variables, frames_of
from jetviz.errors import JetvizError
from jetviz.models.forecaster import Forecaster, Frames, Persistence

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
    return (frames[first : first + size] for first in range(0, len(frames), size))


def rollout_pairs(
    forecaster: Forecaster, view: xr.Dataset, starts: Sequence[int], horizon: int, stride: int
) -> Iterator[tuple[Sequence[int], int, Frames, Frames]]:
    """Yield `(starts, step, prediction, truth)` for rising `starts`, wherever the case has the truth."""
    variables, last = flow_variables(view), view.sizes["time"] - 1
    for batch in batches(view, starts):
        steps = min(horizon, (last - batch[0]) // stride)
        for step, states in enumerate(islice(forecaster.steps(view, batch, stride), steps), 1):
            fitting = [start for start in batch if start + step * stride <= last]
            truth = frames_of(view, variables, [start + step * stride for start in fitting])
            yield fitting, step, states[: len(fitting)], truth


def rollout_mae(
    forecaster: Forecaster, view: xr.Dataset, starts: Sequence[int], horizon: int, stride: int = 1
) -> xr.DataArray:
    """MAE by `(start, horizon, variable)`; NaN past the end of the case."""
    coords = {"start": list(starts), "horizon": np.arange(1, horizon + 1), "variable": list(flow_variables(view))}
    errors = xr.DataArray(np.nan, coords, list(coords), "mae")
    for fitting, step, prediction, truth in rollout_pairs(forecaster, view, starts, horizon, stride):
        errors.loc[fitting, step] = mae(prediction, truth)
    return errors


def rounding_floor(view: xr.Dataset) -> xr.DataArray:
    """For each variable, the error that is only rounding. Velocities share one scale."""
    peaks = {name: float(abs(view[name]).max()) for name in flow_variables(view)}
    speed = max((peak for name, peak in peaks.items() if name != "rho"), default=0.0)
    return ROUNDING * xr.DataArray(
        [peaks[name] if name == "rho" else speed for name in peaks], {"variable": list(peaks)}
    )


def ratio_to_baseline(errors: xr.DataArray, baseline: xr.DataArray, floor: xr.DataArray) -> xr.DataArray:
    """Summed `errors` over summed `baseline` errors; NaN where the baseline's are only rounding."""
    reference = baseline.mean("start")
    return errors.mean("start") / reference.where(reference > floor)


def error_ratio(forecaster: Forecaster, view: xr.Dataset, horizons: Sequence[int] = (1, 5)) -> xr.DataArray:
    """The headline score at each horizon: MAE over persistence's, averaged over rho, u, v and w."""
    scoring_starts(view, max(horizons))
    starts = scoring_starts(view, min(horizons))
    errors, baseline = (rollout_mae(one, view, starts, max(horizons)) for one in (forecaster, Persistence()))
    return ratio_to_baseline(errors, baseline, rounding_floor(view)).mean("variable").sel(horizon=list(horizons))
