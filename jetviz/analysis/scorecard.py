"""The tables of scores that `jetviz evaluate` prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from jetviz.analysis.errors import error_ratio
from jetviz.analysis.transforms import ABEL, TRAINING_MEAN, transform_mae
from jetviz.cases.store import CaseLike, open_case, view_of
from jetviz.cases.table import TEST_CASE
from jetviz.errors import JetvizError
from jetviz.models.catalogue import ROLLOUT_MODELS
from jetviz.models.forecaster import Forecaster
from jetviz.models.loading import ModelLike, as_model
from jetviz.models.transform import TransformModel
from jetviz.progress import track


def role(model: Forecaster | TransformModel, case: str) -> str:
    """Whether `model` has seen the case called `case`."""
    card = getattr(model, "card", None)
    return "trained on" if card and case in card.training_cases else "held out"


def _rollout_rows(
    model: Forecaster, case: xr.DataTree, modalities: Sequence[str], horizons: Sequence[int]
) -> Iterator[dict[str, Any]]:
    for modality in track(modalities):
        ratios = error_ratio(model, view_of(case, modality), horizons)
        yield {"modality": modality, **{f"ratio@{int(ratio.horizon)}": float(ratio) for ratio in ratios}}


def _transform_rows(model: TransformModel, case: xr.DataTree) -> Iterator[dict[str, Any]]:
    for target in track(model.task.targets):
        errors = transform_mae(model, case, target).mean("frame").to_pandas()
        for variable in model.task.outputs:
            scores = errors[variable]
            yield {
                "modality": target,
                "variable": variable,
                "units": case[target][variable].attrs["units"],
                "MAE": scores[model.name],
                TRAINING_MEAN: scores.get(TRAINING_MEAN, float("nan")),
                ABEL: scores.get(ABEL, float("nan")),
                "ratio": scores[model.name] / scores.get(TRAINING_MEAN, float("nan")),
            }


def evaluate(
    models: Sequence[ModelLike] | str | Path = ROLLOUT_MODELS,
    case: CaseLike = TEST_CASE,
    *,
    modalities: Sequence[str] | None = None,
    horizons: Sequence[int] = (1, 5),
) -> pd.DataFrame:
    """Score rollout models, or transforms, on one case.

    A rollout model gets its error ratio for each modality and horizon; persistence scores 1.
    A transform gets each output's MAE over all frames, its baselines' MAE, and its ratio to the
    training mean's.
    """
    case, loaded = open_case(case), list(map(as_model, [models] if isinstance(models, str | Path) else models))
    if len({isinstance(model, TransformModel) for model in loaded}) > 1:
        raise JetvizError("Rollout models and transforms have different scores. Evaluate one kind at a time.")
    name, rows = case.attrs.get("name", "unnamed"), []
    for model in track(loaded):
        if isinstance(model, TransformModel):
            scores = _transform_rows(model, case)
        else:
            scores = _rollout_rows(model, case, modalities or list(case.children), horizons)
        rows += [{"case": name, "role": role(model, name), "model": model.name, **row} for row in scores]
    return pd.DataFrame(rows)
