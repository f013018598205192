"""Everything that a model must remember besides its weights."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from jetviz.cases.geometry import pixel_size
from jetviz.cases.schema import MODALITIES
from jetviz.errors import JetvizError
from jetviz.models.unet import Architecture

ROLLOUT = "rollout"
CONDITIONS = ("jet_gas", "ambient_gas", "injection_pressure", "ambient_pressure", "temperature", "nozzle_diameter")

Scales = dict[str, dict[str, float]]
"""A number for each modality and variable, in SI units."""


@dataclass(frozen=True)
class ModelCard:
    task: str
    """`ROLLOUT`, or the name of a transform."""
    architecture: Architecture
    scales: Scales
    """The rms of each field in the training data. A rollout model's "rho" is that of its square root."""
    changes: Scales
    """The rms of its change over one `time_unit`."""
    pixel_sizes: dict[str, float]
    planes: dict[str, dict[str, float]]
    """Each transverse plane's position `z` and its number of `pixels` across."""
    time_unit: float
    strides: list[int]
    """The time steps that it knows, in `time_unit`s."""
    conditions: dict[str, Any]
    training_cases: list[str]
    recipe: dict[str, Any]
    history: list[dict[str, Any]] = field(default_factory=list)
    """The loss and validation scores through training."""

    def check(self, view: xr.Dataset, variables: tuple[str, ...]) -> None:
        """Refuse a view that is unlike the training data: the prediction would look plausible and be wrong."""
        modality = view.attrs["modality"]
        if modality not in self.pixel_sizes:
            raise JetvizError(f"This model knows {', '.join(self.pixel_sizes)}, not {modality}.")
        if missing := [name for name in variables if name not in view]:
            raise JetvizError(f"This model needs {', '.join(missing)}, which the case's {modality} lacks.")
        known = {**self.conditions, "pixel_size": self.pixel_sizes[modality]}
        given = {**view.attrs, "pixel_size": pixel_size(view)}
        differences = [
            f"{name.replace('_', ' ')} is {given[name]}, not {value}"
            for name, value in known.items()
            if name in given and not (given[name] == value or _close(given[name], value))
        ]
        if differences:
            raise JetvizError(
                f"This case differs from the model's training data: its {'; '.join(differences)} (SI units). "
                "`jetviz train --cases` makes a model for other jets."
            )


def _close(given: Any, known: Any) -> bool:
    return not isinstance(known, str) and not isinstance(given, str) and bool(np.isclose(given, known, 0.02, 0))


def source_token(view: xr.Dataset, with_modality: bool) -> list[float]:
    """The paper's data source token: one-hot grid, modality and turbulence model. What is unknown stays zero."""
    choices = {
        "grid": ("fine", "coarse"),
        "modality": MODALITIES if with_modality else (),
        "turbulence": ("LES", "RANS"),
    }
    return [float(view.attrs.get(name) == option) for name, options in choices.items() for option in options]
