"""From a checkpoint to a model that is ready to run, and back."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from torch import Tensor

from jetviz.errors import JetvizError, require_choice
from jetviz.models.card import ROLLOUT, ModelCard
from jetviz.models.catalogue import SHIPPED_MODELS, checkpoint_path
from jetviz.models.checkpoint import read_checkpoint
from jetviz.models.device import pick_device
from jetviz.models.forecaster import Forecaster, Persistence
from jetviz.models.rollout import RolloutModel
from jetviz.models.transform import TransformModel
from jetviz.models.unet import SwinUNet

Model = RolloutModel | TransformModel
MEAN = "training_mean."
"""The prefix of a transform's baseline images among a checkpoint's tensors."""


def wrap(name: str, card: ModelCard, network: SwinUNet, extras: Mapping[str, Tensor]) -> Model:
    if card.task == ROLLOUT:
        return RolloutModel(name, card, network)
    return TransformModel(name, card, network, {key.removeprefix(MEAN): mean for key, mean in extras.items()})


def load_model(model: str | Path, device: str | None = None) -> Model:
    """Load a shipped model by name, or any checkpoint by path, onto the GPU if there is one."""
    path = checkpoint_path(model)
    card, tensors = read_checkpoint(path)
    extras = {key: tensors.pop(key) for key in list(tensors) if key.startswith(MEAN)}
    network = SwinUNet(card.architecture)
    network.load_state_dict(tensors)
    return wrap(path.stem, card, network.to(pick_device(device)).eval().requires_grad_(False), extras)


@cache
def _shipped_model(name: str, device: str | None) -> Model:
    require_choice("model", name, SHIPPED_MODELS)
    return load_model(name, device)


def resolve_model(model: str | Path, device: str | None = None) -> Model:
    """Like `load_model`, but shipped models are loaded once and shared."""
    return _shipped_model(str(model), device) if model in SHIPPED_MODELS else load_model(model, device)


def as_forecaster(model: Forecaster | str | Path, device: str | None = None) -> Forecaster:
    if isinstance(model, Forecaster):
        return model
    found = Persistence() if model == Persistence.name else resolve_model(model, device)
    if isinstance(found, TransformModel):
        raise JetvizError(f"{found.name} is a transform, not a rollout model.")
    return found


def as_transform(model: TransformModel | str | Path, device: str | None = None) -> TransformModel:
    found = model if isinstance(model, TransformModel) else resolve_model(model, device)
    if not isinstance(found, TransformModel):
        raise JetvizError(f"{found.name} is a rollout model, not a transform.")
    return found
