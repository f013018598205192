"""The losses of a rollout: the paper's three strategies, and an ensemble's.

Each takes the model's `states` as they come, and the `truth` and its `weight` by `(batch, step, variable, ...)`.
A missing true value adds no loss.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional as F

from jetviz.analysis.ensemble import octave_bands

Penalty = Callable[[Tensor], Tensor]
FAINTEST = 0.01
"""Detail below this share of persistence's error does not count."""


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


def _log_octave_rms(images: Tensor) -> Tensor:
    rows, columns = images.shape[-2:]
    # The Fourier transform of an image among its mirror images is its cosine transform, but for phases.
    for axis in (-2, -1):
        images = torch.cat([images, images.flip(axis)], axis)
    waves = torch.view_as_real(torch.fft.rfft2(images, norm="forward")[..., :rows, :columns])
    bands = torch.from_numpy(octave_bands(rows, columns)).to(images.device)
    return (4 * (waves.square().sum(-1)[..., None, :, :] * bands).sum((-2, -1)) + FAINTEST**2).log() / 2


def lost_detail(state: Tensor, truth: Tensor) -> Tensor:
    """By what factor the rms in each octave differs from the truth's. The CRPS alone lets members fade."""
    state, truth = (_log_octave_rms(one.masked_fill(state.isnan() | truth.isnan(), 0)) for one in (state, truth))
    return (state - truth).abs().mean()
