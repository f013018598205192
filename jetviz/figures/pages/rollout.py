"""The Rollout and Compare pages: a prediction from one start frame, beside the truth."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from jetviz.analysis.errors import mae
from jetviz.analysis.scorecard import role
from jetviz.cases.geometry import flow_variables, frames_of, rollout_frames
from jetviz.errors import JetvizError, require_choice
from jetviz.figures import sources, style
from jetviz.figures.sheet import Chart, Curves, Image, Line, Panels, Row
from jetviz.figures.sources import PERSISTENCE, Clip
from jetviz.figures.view import View
from jetviz.models.catalogue import ROLLOUT_MODELS
from jetviz.progress import track

MOST_ROWS = 8


def subject(view: View, models: Sequence[str]) -> str:
    """The case, whether the models have seen it, and the modality."""
    name = sources.case(view.case).attrs["name"]
    roles = dict.fromkeys(role(sources.forecaster(model), name) for model in models if model != PERSISTENCE.name)
    return f"{name}{' (' + ' or '.join(roles) + ')' if roles else ''}, {style.MODALITY_TITLES[view.modality]}"


def checked_clip(view: View, modality: str) -> Clip:
    """The view's data, once its rollout is known to fit."""
    clip = sources.clip(view.case, modality)
    rollout_frames(clip.view, view.start, view.horizon, view.stride)
    if view.page != "compare" and view.step > view.horizon:
        raise JetvizError(f"Step {view.step} lies past the horizon, {view.horizon}.")
    return clip


def _predictions(view: View, clip: Clip, model: str, variable: str, steps: int) -> list[np.ndarray]:
    variables = flow_variables(clip.view)
    require_choice(f"variable of a {clip.modality} rollout", variable, variables)
    states = sources.rollout(sources.forecaster(model), clip, view.start, steps, view.stride)
    return [state[variables.index(variable)] for state in states]


def _row(view: View, clip: Clip, models: Sequence[str], variable: str, step: int) -> list[Image]:
    """Input and target, then each model's prediction and error."""
    predictions = [_predictions(view, clip, model, variable, step)[-1] for model in models]
    start, truth = clip.frame(variable, view.start), clip.frame(variable, view.start + step * view.stride)
    error_scale = clip.error_scale(variable, view.horizon * view.stride)
    baseline = f"persistence{'' if view.page == 'compare' else ' MAE'} {style.number(float(mae(start, truth)))}"
    images = [clip.image(variable, start, note=baseline), clip.image(variable, truth)]
    for prediction in predictions:
        score = f"MAE {style.number(float(mae(prediction, truth)))}"
        images += [clip.image(variable, prediction), clip.image(variable, prediction - truth, error_scale, score)]
    return images


def _label(view: View, clip: Clip, variable: str) -> str:
    plane = f", {style.MODALITY_TITLES[clip.modality]}" if len(view.modalities) > 1 else ""
    return style.symbol(variable) + plane


def title(view: View) -> str:
    return f"{sources.forecaster(view.model).name} on {subject(view, [view.model])}"


def panels(view: View) -> Panels:
    clips, step = [checked_clip(view, modality) for modality in view.modalities], view.shown_step
    headings = [
        f"Input\n{clips[0].moment(view.start)}",
        f"Target\n{clips[0].moment(view.start + step * view.stride)}",
        f"Prediction\nstep {step} of {view.horizon}",
        "Error\nprediction − target",
    ]
    rows = [
        Row(_label(view, clip, variable), _row(view, clip, [view.model], variable, step))
        for clip in clips
        for variable in flow_variables(clip.view)
    ]
    return Panels(headings, rows)


def curve_models(view: View) -> list[str]:
    """The chosen model, and those of the paper's three that can run on this case."""
    models = []
    for name in ROLLOUT_MODELS:
        with suppress(JetvizError):
            clip = sources.clip(view.case, view.modalities[0])
            sources.rollout(sources.forecaster(name), clip, view.start, 1, view.stride)
            models.append(name)
    return list(dict.fromkeys([*models, view.model]))


def _mae_curves(view: View, clip: Clip, models: Sequence[str]) -> dict[str, Curves]:
    variables, steps = flow_variables(clip.view), np.arange(1, view.horizon + 1)
    truth, errors = frames_of(clip.view, variables, view.start + steps * view.stride), {}
    for model in track([*map(sources.forecaster, models), PERSISTENCE]):
        errors[model.name] = mae(np.stack(sources.rollout(model, clip, view.start, view.horizon, view.stride)), truth)
    return {
        variable: Curves(
            f"{_label(view, clip, variable)} from frame {view.start}",
            "horizon (steps)",
            f"MAE ({clip.units(variable)})",
            [Line(name, steps, error[:, n], style.colour(name, list(errors))) for name, error in errors.items()],
            from_zero=True,
            marker=view.shown_step if view.page == "rollout" else None,
            jump=lambda step, _: {"page": "rollout", "step": int(np.clip(round(step), 1, view.horizon))},
        )
        for n, variable in enumerate(variables)
    }


def charts(view: View) -> list[Chart]:
    clips, models = [checked_clip(view, modality) for modality in view.modalities], curve_models(view)
    return [chart for clip in track(clips) for chart in _mae_curves(view, clip, models).values()]


def _history(view: View, modality: str) -> list[Line]:
    """The probed pixel: the truth through the whole case, and each model's rollout."""
    clip, variable = checked_clip(view, modality), view.variable
    pixel, frames = clip.pixel(view.probe), view.start + np.arange(view.horizon + 1) * view.stride
    models = view.models if view.page == "compare" else [view.model]
    names = [sources.forecaster(model).name for model in models]
    rollouts = [_predictions(view, clip, model, variable, view.horizon) for model in models]
    truth = clip.history(variable, view.probe)
    return [Line(style.TRUTH, clip.microseconds, truth, style.INK)] + [
        Line(
            name, clip.microseconds[frames], [truth[view.start], *(s[pixel] for s in states)], style.colour(name, names)
        )
        for name, states in zip(names, rollouts, strict=True)
    ]


def history(view: View) -> list[list[Line]]:
    return [_history(view, modality) for modality in view.modalities]


def compare_title(view: View) -> str:
    return f"{style.symbol(view.variable)} on {subject(view, view.models)}"


def compare_panels(view: View) -> Panels:
    """A row for each step; a long rollout shows `MOST_ROWS` steps, evenly spread."""
    clip = checked_clip(view, view.modality)
    steps = np.unique(np.linspace(1, view.horizon, MOST_ROWS).round().astype(int)).tolist()
    headings = [f"Input\nframe {view.start}", "Target\n"]
    for model in map(sources.forecaster, view.models):
        headings += [f"Prediction\n{model.name}", f"Error\n{model.name}"]
    rows = [Row(f"step {step}", _row(view, clip, view.models, view.variable, step)) for step in track(steps)]
    return Panels(headings, rows)


def compare_charts(view: View) -> list[Chart]:
    return list(_mae_curves(view, checked_clip(view, view.modality), view.models).values())
