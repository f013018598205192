"""Where models run."""

import os

import torch

from jetviz.errors import JetvizError


def pick_device(name: str | None = None) -> torch.device:
    """The device called `name`; by default $JETVIZ_DEVICE, then CUDA, Apple's MPS and the CPU."""
    name = name or os.environ.get("JETVIZ_DEVICE")
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    present = [kind for kind, found in available.items() if found]
    choices = present + [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name is not None and name not in choices:
        raise JetvizError(f"This machine has no device '{name}'. Choose from: {', '.join(choices)}.")
    return torch.device(name or present[0])


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"GPU ({torch.cuda.get_device_name(device)})"
    return "Apple GPU" if device.type == "mps" else "CPU"
