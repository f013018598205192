"""The losses of a rollout: the paper's three strategies, and an ensemble's.

Each takes the model's `states` as they come, and the `truth` and its `weight` by `(batch, step, variable, ...)`.
A missing true value adds no loss.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import torch
from scipy import fft
from torch import Tensor
from torch.nn import functional as F

from jetviz.analysis.ensemble import octave_bands
from jetviz.cases.schema import JET_THRESHOLD

Penalty = Callable[[Tensor], Tensor]
FAINTEST = 0.1
"""Detail below this share of persistence's error counts for little."""


def multi_step(states: Iterator[Tensor], truth: Tensor, weight: Tensor, penalty: Penalty) -> Tensor:
    """Average the loss over a rollout, with gradients through every step."""
    steps = zip(truth.unbind(1), weight.unbind(1), states, strict=False)
    errors = (torch.where(one.isnan() | state.isnan(), 0, state - one) * gain for one, gain, state in steps)
    return torch.stack([penalty(error).mean() for error in errors]).mean()


def pushforward(states: Iterator[Tensor], truth: Tensor, weight: Tensor, penalty: Penalty) -> Tensor:
    """Roll out without gradients, and learn from the last step alone."""
    with torch.no_grad():
        for _ in islice(states, truth.shape[1] - 1):
            pass
    return multi_step(states, truth[:, -1:], weight[:, -1:], penalty)


def absolute(errors: Tensor, late: Tensor) -> Tensor:
    """The absolute error, and for `late` samples also that of local and whole means.

    Far ahead, the least absolute error is each pixel's median, which holds too little of a patchy gas.
    """
    means = (F.avg_pool2d(errors, 16, ceil_mode=True), errors.mean((2, 3), keepdim=True))
    return errors.abs().mean((1, 2, 3)) + late.flatten() * sum(0.4 * one.abs().mean((1, 2, 3)) for one in means)


def fair_crps(errors: Tensor) -> Tensor:
    """The fair CRPS (Ferro 2014) of two members, which follow one another along the batch.

    It is taken on the pixels, on their finest detail and on their local means. On the pixels alone,
    speckle would pass for spread.
    """
    smooth = F.avg_pool2d(errors, 3, 1, 1, count_include_pad=False)
    pairs = (one.chunk(2) for one in (errors, 2 * (errors - smooth), F.avg_pool2d(errors, 4, ceil_mode=True)))
    return torch.stack([((a.abs() + b.abs() - (a - b).abs()) / 2).mean() for a, b in pairs])


def mass_drift(first: Tensor, last: Tensor) -> Tensor:
    """How much the error in each image's mean grows, from its `first` to its `last` errors.

    A leak too small to show in a few steps empties a jet over a hundred.
    """
    return (last - first).nan_to_num().mean((-2, -1)).abs()


def _octave_energy(images: Tensor, mask: Tensor) -> Tensor:
    """As `analysis.ensemble.octave_energy` has it, but with gradients."""
    shape = images.shape[-2:]
    down, across = (images.new_tensor(fft.dct(np.eye(size), axis=0, norm="ortho")) for size in shape)
    with torch.autocast(images.device.type, enabled=False):
        bands = down.T @ ((down @ images @ across.T)[:, :, None] * images.new_tensor(octave_bands(*shape))) @ across
    return (bands.square() * mask[:, :, None]).mean((-2, -1)) + FAINTEST**2


def lost_detail(state: Tensor, truth: Tensor) -> Tensor:
    """How far each octave's energy inside the jet lies from the truth's. The CRPS alone lets members fade.

    It is the Itakura-Saito divergence, which is least at the truth's mean energy. A difference of logs would aim lower.
    """
    state, truth = (one.masked_fill(state.isnan() | truth.isnan(), 0) for one in (state, truth))
    first = truth[:, :1].abs()
    jet = first > JET_THRESHOLD * first.amax((2, 3), keepdim=True)
    ratio = _octave_energy(truth, jet) / _octave_energy(state, jet)
    return (ratio - 1 - ratio.log()).mean()
