"""Everything that a model must remember besides its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from jetviz.cases.schema import FLOW_VARIABLES, MODALITIES
from jetviz.models.unet import Architecture

ROLLOUT = "rollout"
CONDITIONS = ("jet_gas", "ambient_gas", "injection_pressure", "ambient_pressure", "temperature", "nozzle_diameter")
SETTINGS = ("grid", "turbulence", "eos", "schmidt", *CONDITIONS)
"""Simulations that agree in these differ only in their seed."""
SIZES = (0.65, 1.05)
"""Resized training samples span these sizes, and so these multiples of each stride."""

HIGHEST = 1.5
"""A field may reach this multiple of its peak in the training data."""

Scales = dict[str, dict[str, float]]
"""A number for each modality and variable, in SI units."""


@dataclass(frozen=True)
class ModelCard:
    task: str
    """`ROLLOUT`, or the name of a transform."""
    architecture: Architecture
    scales: Scales
    """The rms of each field in the training data. A `rooted` rollout model's "rho" is that of its root."""
    changes: Scales
    """The rms of its change over one `time_unit`."""
    pixel_sizes: dict[str, float]
    planes: dict[str, dict[str, float]]
    """Each transverse plane's position `z` and its number of `pixels` across."""
    time_unit: float
    strides: list[int]
    """The time steps that it knows, in `time_unit`s."""
    conditions: dict[str, Any]
    """What its training cases share. A number that varied among them is given as [lowest, highest]."""
    training_cases: list[str]
    recipe: dict[str, Any]
    history: list[dict[str, Any]] = field(default_factory=list)
    """The loss and validation scores through training."""
    losses: list[float] = field(default_factory=list)
    """The mean loss in each of up to 100 equal parts of training."""
    channels: list[str] = field(default_factory=lambda: list(FLOW_VARIABLES))
    """The variable on each of a rollout network's channels."""
    rooted: bool = True
    """Whether it predicts the signed root of rho, or rho itself, held at zero or more."""
    gaps: bool = False
    """Whether it has learned from frames with missing values."""
    peaks: Scales = field(default_factory=dict)
    """The largest magnitude of each field in the training data."""
    corners: dict[str, list[float]] = field(default_factory=dict)
    """Where each modality's rows and columns begin; by default, where those of our own cases do."""
    settings: list[dict[str, Any]] = field(default_factory=list)
    """The different `SETTINGS` among its training cases."""
    held_out_from: dict[str, int] = field(default_factory=dict)
    """For a training case whose last frames were held out, the first of those."""
    earlier_recipes: list[dict[str, Any]] = field(default_factory=list)
    """How the model that it started from was trained."""
    leaks: dict[str, float] = field(default_factory=dict)
    """For each modality, the share of rho that the network wrongly adds in a `time_unit`. A forecast takes it away."""

    def known_steps(self) -> list[tuple[float, float]]:
        """The spans of time steps that it has learned, in `time_unit`s."""
        low, high = SIZES if self.recipe.get("resize_share") else (0.98, 1.02)
        return [(low * stride, high * stride) for stride in self.strides]


def source_token(attrs: Mapping[str, Any], with_modality: bool, with_solver: bool = True) -> list[float]:
    """The paper's data source token: one-hot grid, modality and turbulence model. What is unknown stays zero.

    Two frames show how the flow was solved, so a network that reads both is told only the modality.
    """
    choices = {
        "grid": ("fine", "coarse") * with_solver,
        "modality": MODALITIES * with_modality,
        "turbulence": ("LES", "RANS") * with_solver,
    }
    return [float(attrs.get(name) == option) for name, options in choices.items() for option in options]
