"""The Cases page: two cases side by side, and their difference."""

from functools import lru_cache

import numpy as np

from jetviz.analysis.errors import batches, mae
from jetviz.cases.geometry import check_frame, frames_of, image_dims
from jetviz.cases.schema import VARIABLES
from jetviz.errors import JetvizError, require_choice
from jetviz.figures import sources, style
from jetviz.figures.sheet import Chart, Curves, Line, Panels, Row
from jetviz.figures.sources import Clip
from jetviz.figures.view import View
from jetviz.models.forecaster import Frames

OTHER_COLOUR = "#d55e00"


def _pair(view: View) -> tuple[Clip, Clip, list[str]]:
    """Both cases, and the variables that they share."""
    one, other = (sources.clip(name, view.modality) for name in (view.case, view.other))
    frames = min(one.frames, other.frames)
    same_pixels = one.axes == other.axes and all(one.view.sizes[a] == other.view.sizes[a] for a in image_dims(one.view))
    if not same_pixels or not np.allclose(one.microseconds[:frames], other.microseconds[:frames]):
        raise JetvizError(f"{one.name} and {other.name} have different pixels or times, so they cannot be subtracted.")
    check_frame(min(one, other, key=lambda clip: clip.frames).view, view.start)
    return one, other, [name for name in VARIABLES if name in one.view and name in other.view]


def title(view: View) -> str:
    one, other, _ = _pair(view)
    return f"{one.name} and {other.name}, {style.MODALITY_TITLES[view.modality]}"


def panels(view: View) -> Panels:
    one, other, variables = _pair(view)
    rows = []
    for name in variables:
        wider = max(one, other, key=lambda clip: clip.scale(name).high)
        scale = wider.scale(name)._replace(low=min(clip.scale(name).low for clip in (one, other)))
        first, second = one.frame(name, view.start), other.frame(name, view.start)
        images = [one.image(name, first, scale), one.image(name, second, scale)]
        rows.append(Row(style.symbol(name), [*images, one.image(name, second - first, wider.error_scale(name))]))
    moment = one.moment(view.start)
    return Panels([f"{one.name}\n{moment}", f"{other.name}\n{moment}", "Difference\nsecond − first"], rows)


@lru_cache(maxsize=64)
def _differences(one: Clip, other: Clip, variables: tuple[str, ...]) -> Frames:
    frames = batches(one.view, range(min(one.frames, other.frames)))
    return np.concatenate([mae(*(frames_of(c.view, variables, list(batch)) for c in (one, other))) for batch in frames])


def charts(view: View) -> list[Chart]:
    one, other, variables = _pair(view)
    differences = _differences(one, other, tuple(variables))
    return [
        Curves(
            style.symbol(name),
            "frame",
            one.units(name),
            [Line("mean absolute difference", np.arange(len(differences)), differences[:, n], OTHER_COLOUR)],
            from_zero=True,
            marker=view.start,
            jump=lambda frame, _: {"start": max(0, round(frame))},
        )
        for n, name in enumerate(variables)
    ]


def history(view: View) -> list[list[Line]]:
    one, other, variables = _pair(view)
    require_choice(f"variable of the {view.modality}", view.variable, variables)
    colours = (one, style.INK), (other, OTHER_COLOUR)
    return [[Line(c.name, c.microseconds, c.history(view.variable, view.probe), colour) for c, colour in colours]]
