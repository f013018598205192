"""A transform's error, beside what a researcher would do without a network."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import xarray as xr

from jetviz.analysis.abel import abel_estimate, has_abel_baseline
from jetviz.analysis.errors import batches, mae
from jetviz.cases.geometry import frames_of, image_dims
from jetviz.cases.store import CaseLike, view_of
from jetviz.errors import JetvizError
from jetviz.models.forecaster import Frames
from jetviz.models.transform import TransformModel, output_coordinates, same_pixels

TRAINING_MEAN, ABEL = "training mean", "Abel"
Estimator = Callable[[Sequence[int]], Frames]


def target_view(model: TransformModel, case: CaseLike, target: str) -> xr.Dataset:
    """The truth for one of the model's outputs, which must lie on the pixels that the model writes."""
    truth, source = view_of(case, target), view_of(case, model.task.source)
    if missing := [name for name in model.task.outputs if name not in truth]:
        raise JetvizError(f"The case's {target} has no {', '.join(missing)} to score {model.name} against.")
    coords = output_coordinates(model.card, source, target, model.similarity(source).size)
    if not same_pixels(truth, coords):
        raise JetvizError(f"The case's {target} is framed differently from the output of {model.name}.")
    return truth


def estimators(model: TransformModel, case: CaseLike, target: str) -> dict[str, Estimator]:
    """The model and each baseline that applies, as functions of frame numbers."""
    source, truth = view_of(case, model.task.source), target_view(model, case, target)
    found: dict[str, Estimator] = {model.name: lambda frames: model.estimate(source, frames, target)}
    mean = model.training_mean[target].numpy()
    if not model.similarity(source).rescales and mean.shape[1:] == tuple(
        truth.sizes[axis] for axis in image_dims(truth)
    ):
        found[TRAINING_MEAN] = lambda frames: np.broadcast_to(mean, (len(frames), *mean.shape))
    if has_abel_baseline(model.task):
        found[ABEL] = partial(abel_estimate, source, truth, model.task.outputs)
    return found


def transform_mae(
    model: TransformModel, case: CaseLike, target: str, frames: Sequence[int] | None = None
) -> xr.DataArray:
    """MAE by `(model, frame, variable)`, over every frame by default."""
    truth, variables = target_view(model, case, target), model.task.outputs
    frames = range(truth.sizes["time"]) if frames is None else frames
    methods = estimators(model, case, target)
    errors = [
        np.concatenate(
            [mae(estimate(batch), frames_of(truth, variables, list(batch))) for batch in batches(truth, frames)]
        )
        for estimate in methods.values()
    ]
    return xr.DataArray(
        errors, {"model": list(methods), "frame": list(frames), "variable": list(variables)}, name="mae"
    )
