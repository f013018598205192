"""From a checkpoint to a model that is ready to run, and back."""

from dataclasses import replace
from pathlib import Path

from torch import Tensor

from jetviz.errors import JetvizError
from jetviz.models.card import ROLLOUT
from jetviz.models.catalogue import RADIOGRAPH, RADIOGRAPH_CHAIN, checkpoint_path, holds_predictions
from jetviz.models.checkpoint import read_checkpoint
from jetviz.models.device import pick_device
from jetviz.models.forecaster import Forecaster, Persistence
from jetviz.models.jetcast import build_network
from jetviz.models.radiograph import Radiograph
from jetviz.models.recorded import Recorded
from jetviz.models.rollout import RolloutModel
from jetviz.models.transform import TransformModel
from jetviz.models.unet import Architecture, SwinUNet

Model = RolloutModel | TransformModel
ModelLike = Forecaster | TransformModel | str | Path
MEAN = "training_mean."
"""The prefix of a transform's baseline images among a checkpoint's tensors."""
ENSEMBLE = "ensemble."
"""The prefix of the network that makes a rollout model's ensemble."""
ENSEMBLE_NOISE = 4


def _take(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): tensors.pop(key) for key in list(tensors) if key.startswith(prefix)}


def _network(architecture: Architecture, weights: dict[str, Tensor], device: str | None) -> SwinUNet:
    network = build_network(architecture)
    network.load_state_dict(weights)
    return network.to(pick_device(device)).eval().requires_grad_(False)


def load_model(model: str | Path, device: str | None = None) -> Model:
    """Load a model by its name, among ours or in the workspace, or by its path, onto the GPU if there is one."""
    path = checkpoint_path(model)
    card, tensors = read_checkpoint(path)
    means, members = _take(tensors, MEAN), _take(tensors, ENSEMBLE)
    network = _network(card.architecture, tensors, device)
    if card.task != ROLLOUT:
        return TransformModel(path.stem, card, network, means)
    ensemble = _network(replace(card.architecture, noise=ENSEMBLE_NOISE), members, device) if members else None
    return RolloutModel(path.stem, card, network, ensemble)


def load_radiograph() -> Radiograph:
    return Radiograph(*map(load_model, RADIOGRAPH_CHAIN))  # type: ignore[arg-type]


def as_model(model: ModelLike) -> Forecaster | TransformModel:
    """Load `model` unless it is loaded already. It may also be "persistence", "radiograph" or a file of predictions."""
    if not isinstance(model, str | Path):
        return model
    if model in (Persistence.name, RADIOGRAPH):
        return load_radiograph() if model == RADIOGRAPH else Persistence()
    path = checkpoint_path(model)
    return Recorded(path) if holds_predictions(path) else load_model(path)


def as_forecaster(model: ModelLike) -> Forecaster:
    found = as_model(model)
    if isinstance(found, TransformModel):
        raise JetvizError(f"{found.name} is a transform, not a rollout model.")
    return found


def as_transform(model: ModelLike) -> TransformModel:
    found = as_model(model)
    if not isinstance(found, TransformModel):
        raise JetvizError(f"{found.name} is a rollout model, not a transform.")
    return found
