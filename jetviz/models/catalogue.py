"""The shipped models, and how any checkpoint is found and identified. Importing this does not load torch."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open

from jetviz import workspace
from jetviz.cases.schema import FLOW_VARIABLES, PLANES
from jetviz.errors import JetvizError
from jetviz.files import ASSETS

FORMAT_VERSION = 3
"""Each version adds card fields, whose defaults describe every earlier model."""
MODEL_SOURCE = "trained by jetviz on its own simulations, not the paper's weights"
PAPER_MODELS = ("single-step", "multi-step", "pushforward")
ROLLOUT_MODELS = ("jetcast", *PAPER_MODELS)
RADIOGRAPH = "radiograph"
"""The forecaster that chains shipped models, and reads only projected density."""


class Transform(NamedTuple):
    paper_case: int
    source: str
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    outputs: tuple[str, ...]


_RHO, _VELOCITY = FLOW_VARIABLES[:1], FLOW_VARIABLES[1:]
TRANSFORMS = {
    "density-to-velocity-projection": Transform(1, "projection", _RHO, ("projection",), _VELOCITY),
    "density-to-velocity-slice": Transform(1, "slice", _RHO, ("slice",), _VELOCITY),
    "projection-to-planes": Transform(2, "projection", _RHO, PLANES, _RHO),
    "projection-to-slice": Transform(3, "projection", FLOW_VARIABLES, ("slice",), FLOW_VARIABLES),
    "slice-to-projection": Transform(4, "slice", FLOW_VARIABLES, ("projection",), FLOW_VARIABLES),
    "plane-to-plane": Transform(5, PLANES[0], _RHO, PLANES[1:], _RHO),
}
SHIPPED_MODELS = (*ROLLOUT_MODELS, *TRANSFORMS)
RADIOGRAPH_CHAIN = ("density-to-velocity-projection", "jetcast", "projection-to-slice", "projection-to-planes")


def checkpoint_path(model: str | Path) -> Path:
    """The file of a shipped model's name, of a name in the workspace, or of a path."""
    if model in SHIPPED_MODELS:
        return ASSETS / "models" / f"{model}.safetensors"
    path = workspace.find(workspace.MODELS, model) or Path(model).expanduser()
    if not path.is_file():
        known = ", ".join([*SHIPPED_MODELS, *workspace.names(workspace.MODELS)])
        raise JetvizError(f"Unknown model '{model}'. Give the path of a checkpoint, or one of: {known}.")
    return path


def holds_predictions(path: Path) -> bool:
    """Whether a model's file is its output, and not a checkpoint."""
    return path.suffix.lower() in (".nc", ".nc4", ".h5")


def read_card(path: Path) -> dict[str, Any]:
    """The fields of a checkpoint's model card."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
    except SafetensorError as error:
        raise JetvizError(f"{path} is not a whole safetensors file: {error}") from error
    if "card" not in metadata:
        raise JetvizError(f"{path} is not a jetviz checkpoint: it has no model card.")
    if (version := metadata.get("format_version")) not in [str(n + 1) for n in range(FORMAT_VERSION)]:
        raise JetvizError(
            f"{path} has checkpoint format {version}; this jetviz reads up to {FORMAT_VERSION}. Upgrade jetviz."
        )
    try:
        return {"task": (card := json.loads(metadata["card"]))["task"], **card}
    except (ValueError, KeyError, TypeError) as error:
        raise JetvizError(f"The model card of {path} is damaged: {error!r}") from error
