"""Checkpoint files: one safetensors file that holds the weights and the model card."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from jetviz.files import write_bytes
from jetviz.models.card import ModelCard
from jetviz.models.catalogue import FORMAT_VERSION, read_card
from jetviz.models.unet import Architecture

STEP = ".step"
LEAST_TO_PACK = 2**14
"""Smaller tensors cost little to keep whole, and include the sensitive first and last layers."""


def _pack(name: str, tensor: Tensor) -> dict[str, Tensor]:
    """Store a large weight matrix as 8-bit multiples of a step for each row."""
    if tensor.ndim != 2 or tensor.numel() < LEAST_TO_PACK or not name.endswith(".weight"):
        return {name: tensor}
    step = tensor.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
    return {name: (tensor / step).round().to(torch.int8), name + STEP: step}


def write_checkpoint(path: Path, card: ModelCard, tensors: Mapping[str, Tensor]) -> None:
    packed: dict[str, Tensor] = {}
    for name, tensor in tensors.items():
        packed |= _pack(name, tensor.detach().cpu().contiguous())
    write_bytes(path, save(packed, {"format_version": str(FORMAT_VERSION), "card": json.dumps(asdict(card))}))


def read_checkpoint(path: Path) -> tuple[ModelCard, dict[str, Tensor]]:
    fields, stored = read_card(path), load_file(path)
    card = ModelCard(**{**fields, "architecture": Architecture(**fields["architecture"])})
    return card, {
        name: tensor * stored.get(name + STEP, 1) for name, tensor in stored.items() if not name.endswith(STEP)
    }
