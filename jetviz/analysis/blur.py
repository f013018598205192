"""How much fine detail a prediction keeps: spectra, and prediction against truth pixel by pixel."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy import fft, signal

from jetviz.analysis.errors import rollout_pairs
from jetviz.cases.geometry import frames_of, pixel_size, rollout_frames
from jetviz.errors import JetvizError
from jetviz.models.forecaster import Forecaster, Frames

SCATTER_BINS = 160


def spectrum(images: Frames) -> NDArray[np.float64]:
    """The variance of `(..., row, column)` images in rings of wavenumber, as `(..., ring)`.

    Ring n holds n cycles over the shorter side. A taper keeps the edges from leaking into it.
    """
    rows, columns = images.shape[-2:]
    taper = np.outer(*(signal.windows.tukey(size, 0.25, sym=False) for size in (rows, columns))).astype(np.float32)
    known = np.isfinite(images)
    means = images.sum((-2, -1), keepdims=True, where=known) / known.sum(
        (-2, -1), keepdims=True, dtype=np.float32
    ).clip(1)
    waves = fft.fft2(np.nan_to_num(images - means) * taper, norm="forward")
    power = (abs(waves) ** 2 / np.mean(taper**2)).reshape(-1, rows * columns)
    side = min(rows, columns)
    ring = np.rint(side * np.hypot(fft.fftfreq(rows)[:, None], fft.fftfreq(columns))).astype(int).ravel()
    return np.reshape([np.bincount(ring, one)[1 : side // 2 + 1] for one in power], (*images.shape[:-2], -1))


def fine_detail(images: Frames) -> NDArray[np.float64]:
    """Each image's variance at wavelengths of 8 pixels or fewer."""
    return spectrum(images)[..., min(images.shape[-2:]) // 8 - 1 :].sum(-1)


class Blur(NamedTuple):
    spectra: xr.DataArray
    """By `(field, variable, wavenumber)`, in cycles per m, for the truth, the prediction and both errors."""
    scatter: dict[str, xr.DataArray]
    """For each variable, pixel counts by `(prediction, truth)`."""


def measure_blur(forecaster: Forecaster, view: xr.Dataset, horizon: int, stride: int = 1) -> Blur:
    """Compare predictions at `horizon` with the truth, from every start frame."""
    import datashader

    rollout_frames(view, 0, horizon, stride)
    variables = forecaster.variables(view)
    starts = forecaster.usable_starts(view, range(view.sizes["time"] - horizon * stride))
    canvases = {}
    for name in variables:
        low, high = float(view[name].min()), float(view[name].max())
        margin = 0.05 * (high - low) or 1.0
        canvases[name] = datashader.Canvas(SCATTER_BINS, SCATTER_BINS, *[(low - margin, high + margin)] * 2)

    totals, scatter = [], dict[str, xr.DataArray]()
    for batch, step, prediction, truth in rollout_pairs(forecaster, view, starts, horizon, stride):
        if step == horizon:
            start = frames_of(view, variables, list(batch))
            totals.append(spectrum(np.stack([truth, prediction, prediction - truth, start - truth])).sum(1))
            for n, name in enumerate(variables):
                pixels = pd.DataFrame({"truth": truth[:, n].ravel(), "prediction": prediction[:, n].ravel()})
                counts = canvases[name].points(pixels, "truth", "prediction")
                scatter[name] = counts + scatter[name] if name in scatter else counts

    if not totals:
        raise JetvizError(f"{forecaster.name} does not reach that far ahead. Shorten the horizon.")
    spectra = np.sum(totals, 0) / len(starts)
    coords = {
        "field": ["truth", "prediction", "error", "persistence error"],
        "variable": list(variables),
        "wavenumber": np.arange(1, spectra.shape[-1] + 1) / (min(truth.shape[-2:]) * pixel_size(view)),
    }
    return Blur(xr.DataArray(spectra, coords), scatter)
