"""The Blur page: what a model loses at fine scales and at extreme values."""

from functools import lru_cache

import numpy as np

from jetviz.analysis.blur import Blur, measure_blur
from jetviz.figures import sources, style
from jetviz.figures.clip import Clip
from jetviz.figures.pages.common import subject
from jetviz.figures.sheet import Chart, Curves, HeatMap, Line, Scale
from jetviz.figures.view import View
from jetviz.models.forecaster import Forecaster

ERROR_COLOUR = "#e69f00"


@lru_cache(maxsize=16)
def _blur(model: Forecaster, clip: Clip, horizon: int, stride: int) -> Blur:
    return measure_blur(model, clip.view, horizon, stride)


def title(view: View) -> str:
    name = sources.forecaster(view.model).name
    return f"{name} at horizon {view.horizon} on {subject(view, [view.model])}, over every start frame"


def charts(view: View) -> list[Chart]:
    model, clip = sources.forecaster(view.model), sources.clip(view.case, view.modality)
    spectra, scatter = _blur(model, clip, view.horizon, view.stride)
    colours = style.INK, style.colour(model.name), ERROR_COLOUR, style.MUTED
    curves, maps = list[Chart](), list[Chart]()
    for variable, counts in scatter.items():
        symbol, units = style.symbol(variable), clip.units(variable)
        lines = [
            Line(str(one.field.item()), one.wavenumber.values / 1e3, one.where(one > 0).values, colour)
            for one, colour in zip(spectra.sel(variable=variable), colours, strict=True)
        ]
        curves.append(
            Curves(f"Spectrum of {symbol}", "wavenumber (1/mm)", f"variance (({units})²)", lines, logarithmic=True)
        )
        shades = np.log10(counts.where(counts > 0).values)
        scale = Scale(0.0, float(np.log10(max(int(counts.max()), 10))), style.DENSITY, "log₁₀ pixels")
        axes = counts.truth.values.tolist(), counts.prediction.values.tolist()
        maps.append(HeatMap(symbol, f"truth ({units})", f"prediction ({units})", *axes, shades, scale, diagonal=True))
    return curves + maps
