"""From a checkpoint to a model that is ready to run, and back."""

from pathlib import Path

from jetviz.errors import JetvizError
from jetviz.models.card import ROLLOUT
from jetviz.models.catalogue import checkpoint_path
from jetviz.models.checkpoint import read_checkpoint
from jetviz.models.device import pick_device
from jetviz.models.forecaster import Forecaster, Persistence
from jetviz.models.rollout import RolloutModel
from jetviz.models.transform import TransformModel
from jetviz.models.unet import SwinUNet

Model = RolloutModel | TransformModel
ModelLike = Forecaster | TransformModel | str | Path
MEAN = "training_mean."
"""The prefix of a transform's baseline images among a checkpoint's tensors."""


def load_model(model: str | Path, device: str | None = None) -> Model:
    """Load a shipped model by name, or any checkpoint by path, onto the GPU if there is one."""
    path = checkpoint_path(model)
    card, tensors = read_checkpoint(path)
    means = {key.removeprefix(MEAN): tensors.pop(key) for key in list(tensors) if key.startswith(MEAN)}
    network = SwinUNet(card.architecture)
    network.load_state_dict(tensors)
    network.to(pick_device(device)).eval().requires_grad_(False)
    if card.task == ROLLOUT:
        return RolloutModel(path.stem, card, network)
    return TransformModel(path.stem, card, network, means)


def as_model(model: ModelLike) -> Forecaster | TransformModel:
    """Load `model` unless it is loaded already. The name "persistence" gives that baseline."""
    if model == Persistence.name:
        return Persistence()
    return load_model(model) if isinstance(model, str | Path) else model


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
