"""The form in which the paper's networks predict fields that lead with rho."""

import torch
from torch import Tensor


def to_state(fields: Tensor, rooted: bool = True) -> Tensor:
    """Turn `(..., variable, row, column)` fields into a network's state: if `rooted`, rho becomes its signed root.

    Most pixels hold no argon. On rho itself, a squared error barely notices a faint haze over
    them, though that haze adds more to the MAE on a plane than the forecast takes away.
    """
    rho = fields[..., :1, :, :]
    return torch.cat([rho.sign() * rho.abs().sqrt(), fields[..., 1:, :, :]], -3) if rooted else fields


def to_fields(state: Tensor, rooted: bool = True) -> Tensor:
    root = state[..., :1, :, :]
    return torch.cat([root * root.abs(), state[..., 1:, :, :]], -3) if rooted else state
