"""The shipped models, and how any checkpoint is found and identified. Importing this does not load torch."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open

from jetviz.cases.schema import FLOW_VARIABLES, PLANES
from jetviz.errors import JetvizError
from jetviz.files import ASSETS

FORMAT_VERSION = 1
MODEL_SOURCE = "trained by jetviz on its own simulations, not the paper's weights"
ROLLOUT_MODELS = ("single-step", "multi-step", "pushforward")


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


def checkpoint_path(model: str | Path) -> Path:
    """The file of a shipped model's name, or of a path."""
    path = ASSETS / "models" / f"{model}.safetensors" if model in SHIPPED_MODELS else Path(model).expanduser()
    if not path.is_file():
        raise JetvizError(
            f"Unknown model '{model}'. Give the path of a checkpoint, or one of: {', '.join(SHIPPED_MODELS)}."
        )
    return path


def read_card(path: Path) -> dict[str, Any]:
    """The fields of a checkpoint's model card."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
    except SafetensorError as error:
        raise JetvizError(f"{path} is not a whole safetensors file: {error}") from error
    if "card" not in metadata:
        raise JetvizError(f"{path} is not a jetviz checkpoint: it has no model card.")
    if (version := metadata.get("format_version")) != str(FORMAT_VERSION):
        raise JetvizError(
            f"{path} has checkpoint format {version}; this jetviz reads {FORMAT_VERSION}. Upgrade jetviz."
        )
    return json.loads(metadata["card"])
