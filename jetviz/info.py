"""What `jetviz info` prints. It loads neither torch nor any field."""

import json
from pathlib import Path

from jetviz import workspace
from jetviz.cases.schema import SIMULATED_SOURCE
from jetviz.cases.table import TABLE, TEST_CASE
from jetviz.models.catalogue import (
    MODEL_SOURCE,
    RADIOGRAPH,
    ROLLOUT_MODELS,
    SHIPPED_MODELS,
    TRANSFORMS,
    checkpoint_path,
    read_card,
)


def _overview() -> str:
    cases = [
        f"  {name:16}{row.grid:8}{row.turbulence:6}{row.eos + ' gas':11}Sc {row.schmidt:<6}"
        + ("held out" if name == TEST_CASE else "trained on")
        for name, row in TABLE.items()
    ]
    transforms = [
        f"  {name:32}{task.source} {','.join(task.inputs)} -> {' and '.join(task.targets)} {','.join(task.outputs)}"
        for name, task in TRANSFORMS.items()
    ]
    models = [
        f"Rollout models ({MODEL_SOURCE})",
        f"  {', '.join([*ROLLOUT_MODELS, RADIOGRAPH])}",
        "Transforms",
        *transforms,
    ]
    own = [f"  {shelf}: {', '.join(workspace.names(shelf)) or 'none'}" for shelf in (workspace.CASES, workspace.MODELS)]
    return "\n".join([f"Cases ({SIMULATED_SOURCE})", *cases, *models, f"Your workspace ({workspace.folder('')})", *own])


def _case(name: str) -> str:
    from jetviz.cases.store import open_case

    case = open_case(name)
    lines = [f"{key}: {value}" for key, value in case.attrs.items()]
    for modality, view in case.children.items():
        sizes = " x ".join(f"{size} {dim}" for dim, size in view.sizes.items())
        fields = ", ".join(f"{key} ({field.attrs.get('units', 'no units')})" for key, field in view.data_vars.items())
        lines.append(f"{modality}: {sizes}; {fields}")
    return "\n".join(lines)


def describe(name: str | None) -> str:
    """The cases and models; or, given a name or a path, that case or that model's card."""
    if name is None:
        return _overview()
    if name in SHIPPED_MODELS or (workspace.find(workspace.MODELS, name) or Path(name)).suffix == ".safetensors":
        return "\n".join(f"{key}: {json.dumps(value)}" for key, value in read_card(checkpoint_path(name)).items())
    return _case(name)
