"""Colours and labels. Every palette and line colour stays distinct under colour blindness."""

import re
from collections.abc import Sequence

from jetviz.analysis.transforms import ABEL, TRAINING_MEAN
from jetviz.models.catalogue import ROLLOUT_MODELS
from jetviz.models.forecaster import Persistence

TRUTH = "truth"
INK, MUTED = "ink", "muted"
PRINT_COLOURS = {INK: "#000000", MUTED: "#777777"}

# Okabe and Ito's colours.
_MODEL_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9")
_FIXED_COLOURS = {TRUTH: INK, Persistence.name: MUTED, TRAINING_MEAN: MUTED, ABEL: "#e69f00"}

DENSITY, SPEED, SIGNED, ERROR, MAGNITUDE = "viridis", "magma", "RdBu_r", "PuOr_r", "cividis"
MODALITY_TITLES = {
    "slice": "slice",
    "projection": "projection",
    "plane_2mm": "2 mm plane",
    "plane_10mm": "10 mm plane",
    "planes": "both planes",
}


def colour(label: str, among: Sequence[str] = ()) -> str:
    """A line's colour. Shipped models keep theirs; others take the next free one, by their place `among`."""
    if label in _FIXED_COLOURS:
        return _FIXED_COLOURS[label]
    order = list(dict.fromkeys([*ROLLOUT_MODELS, *(name for name in among if name not in _FIXED_COLOURS)]))
    return _MODEL_COLOURS[order.index(label) % len(_MODEL_COLOURS) if label in order else 0]


def symbol(variable: str) -> str:
    return "ρ" if variable == "rho" else variable


def units(text: str) -> str:
    """Units as they are printed: kg/m3 becomes kg/m³."""
    return "no unit" if text == "1" else re.sub(r"(?<=[a-z])[23]", lambda power: "²³"[int(power[0]) - 2], text)


def number(value: float) -> str:
    """Three significant figures, in at most seven characters."""
    text = f"{value:.2e}".replace("e-0", "e-") if 0 < abs(value) < 1e-3 else f"{value:.3g}"
    return (f"{float(text):.0f}" if 1e3 <= abs(value) < 1e6 else text).replace("-", "−")
