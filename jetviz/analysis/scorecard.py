"""The tables of scores that `jetviz evaluate` prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from jetviz.analysis.ensemble import ensemble_scores
from jetviz.analysis.errors import error_ratio
from jetviz.analysis.transforms import ABEL, TRAINING_MEAN, transform_mae
from jetviz.cases.store import CaseLike, open_case, view_of
from jetviz.cases.table import TEST_CASE
from jetviz.errors import JetvizError
from jetviz.models.catalogue import ROLLOUT_MODELS
from jetviz.models.forecaster import Forecaster
from jetviz.models.loading import ModelLike, as_model
from jetviz.models.recorded import Recorded
from jetviz.models.transform import TransformModel
from jetviz.progress import track

UNSEEN_SEED = "unseen seed"
"""The role of a case whose settings a model has trained on, under other seeds."""


def role(model: Forecaster | TransformModel, case: xr.DataTree) -> str:
    """How much of `case` the model has seen."""
    card, name = getattr(model, "card", None), case.attrs.get("name")
    if card is None:
        return "training unknown" if isinstance(model, Recorded) else "held out"
    if name in card.held_out_from:
        return f"trained on frames 0 to {card.held_out_from[name] - 1}"
    if name in card.training_cases:
        return "trained on"
    twin = any(all(case.attrs.get(key) == value for key, value in one.items()) for one in card.settings)
    return UNSEEN_SEED if twin else "held out"


def _rollout_rows(
    model: Forecaster, case: xr.DataTree, modalities: Sequence[str], horizons: Sequence[int]
) -> Iterator[dict[str, Any]]:
    for modality in track(modalities):
        ratios = error_ratio(model, view_of(case, modality), horizons)
        yield {"modality": modality, **{f"ratio@{int(ratio.horizon)}": float(ratio) for ratio in ratios}}


def _ensemble_rows(
    model: Forecaster, case: xr.DataTree, modalities: Sequence[str], horizons: Sequence[int], members: int, seed: int
) -> Iterator[dict[str, Any]]:
    for modality in track(modalities):
        scores = ensemble_scores(model, view_of(case, modality), horizons, members, seed)
        for horizon in horizons:
            one = scores.sel(horizon=horizon)
            yield {
                "modality": modality,
                "horizon": horizon,
                **{name: float(one[name].mean()) for name in ("crps_skill", "crps_ratio", "spread_ratio")},
                "least_energy": float(one.energy_ratio.min()),
                "most_energy": float(one.energy_ratio.max()),
            }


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
    models: Sequence[ModelLike] | ModelLike = ROLLOUT_MODELS,
    case: CaseLike = TEST_CASE,
    *,
    modalities: Sequence[str] | None = None,
    horizons: Sequence[int] = (1, 5),
    members: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Score rollout models, or transforms, on one case.

    A rollout model gets its error ratio for each modality and horizon; persistence scores 1.
    With `members`, it gets its `ensemble_scores` instead, averaged over the variables.
    A transform gets each output's MAE over all frames, its baselines' MAE, and its ratio to the
    training mean's.
    """
    single = isinstance(models, str | Path | Forecaster | TransformModel)
    case, loaded = open_case(case), [as_model(model) for model in ([models] if single else models)]  # type: ignore[arg-type, union-attr]
    if len({isinstance(model, TransformModel) for model in loaded}) > 1:
        raise JetvizError("Rollout models and transforms have different scores. Evaluate one kind at a time.")
    name, rows = case.attrs.get("name", "unnamed"), []
    for model in track(loaded):
        if isinstance(model, TransformModel):
            scores = _transform_rows(model, case)
        elif members is None:
            scores = _rollout_rows(model, case, modalities or model.modalities(case), horizons)
        else:
            scores = _ensemble_rows(model, case, modalities or model.modalities(case), horizons, members, seed)
        rows += [{"case": name, "role": role(model, case), "model": model.name, **row} for row in scores]
    return pd.DataFrame(rows)
