"""The Transform page: fields inferred from other fields at one instant."""

from functools import lru_cache

import numpy as np
import xarray as xr

from jetviz.analysis.errors import batches, mae
from jetviz.analysis.scorecard import role
from jetviz.analysis.transforms import TRAINING_MEAN, estimators, transform_mae
from jetviz.cases.geometry import check_frame
from jetviz.errors import require_choice
from jetviz.figures import sources, style
from jetviz.figures.sheet import Chart, Curves, Line, Panels, Row
from jetviz.figures.sources import Clip
from jetviz.figures.view import View
from jetviz.models.transform import TransformModel
from jetviz.progress import track


def _label(model: TransformModel, target: str, variable: str) -> str:
    return style.symbol(variable) + (f", {style.MODALITY_TITLES[target]}" if len(model.task.targets) > 1 else "")


def title(view: View) -> str:
    model, name = sources.transform(view.task), sources.case(view.case).attrs["name"]
    return f"{model.name} on {name} ({role(model, name)})"


def panels(view: View) -> Panels:
    model, frame = sources.transform(view.task), view.start
    task, rows = model.task, []
    source = sources.clip(view.case, task.source)
    check_frame(source.view, frame)
    for target in task.targets:
        clip, methods = sources.clip(view.case, target), estimators(model, source.case, target)
        predictions = methods[model.name]([frame])[0]
        for n, variable in enumerate(task.outputs):
            truth, given = clip.frame(variable, frame), variable if variable in task.inputs else task.inputs[0]
            baseline = ""
            if TRAINING_MEAN in methods:
                baseline = f"training mean MAE {style.number(float(mae(methods[TRAINING_MEAN]([frame])[0, n], truth)))}"
            score = f"MAE {style.number(float(mae(predictions[n], truth)))}"
            images = [
                source.image(given, source.frame(given, frame)),
                clip.image(variable, truth, note=baseline),
                clip.image(variable, predictions[n]),
                clip.image(variable, predictions[n] - truth, clip.error_scale(variable), score),
            ]
            rows.append(Row(_label(model, target, variable), images))
    given = f"{style.symbol(task.inputs[0])}, " * (len(task.inputs) == 1) + style.MODALITY_TITLES[task.source]
    wanted = style.MODALITY_TITLES[task.targets[0] if len(task.targets) == 1 else "planes"]
    headings = [
        f"Input\n{given}",
        f"Target\n{wanted}",
        f"Prediction\n{source.moment(frame)}",
        "Error\nprediction − target",
    ]
    return Panels(headings, rows)


@lru_cache(maxsize=64)
def _errors(model: TransformModel, clip: Clip) -> xr.DataArray:
    return transform_mae(model, clip.case, clip.modality)


def charts(view: View) -> list[Chart]:
    model, found = sources.transform(view.task), list[Chart]()
    for target in track(model.task.targets):
        clip = sources.clip(view.case, target)
        errors = _errors(model, clip)
        for variable in model.task.outputs:
            lines = [
                Line(name, errors.frame.values, errors.sel(model=name, variable=variable).values, style.colour(name))
                for name in errors.model.values.tolist()
            ]
            labels = _label(model, target, variable), "frame", f"MAE ({clip.units(variable)})"
            found.append(
                Curves(
                    *labels,
                    lines,
                    from_zero=True,
                    marker=view.start,
                    jump=lambda frame, _: {"start": max(0, round(frame))},
                )
            )
    return found


def _history(view: View, model: TransformModel, target: str) -> list[Line]:
    require_choice(f"output of {model.name}", view.variable, model.task.outputs)
    source, clip = (sources.clip(view.case, modality) for modality in (model.task.source, target))
    (row, column), n = clip.pixel(view.probe), model.task.outputs.index(view.variable)
    parts = [
        model.estimate(source.view, batch, clip.modality)[:, n, row, column]
        for batch in batches(clip.view, range(clip.frames))
    ]
    return [
        Line(style.TRUTH, clip.microseconds, clip.history(view.variable, view.probe), style.INK),
        Line(model.name, clip.microseconds, np.concatenate(parts), style.colour(model.name)),
    ]


def history(view: View) -> list[list[Line]]:
    model = sources.transform(view.task)
    return [_history(view, model, target) for target in track(model.task.targets)]
