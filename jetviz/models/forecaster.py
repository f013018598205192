"""What every forecaster does, so that any comparison takes any of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from jetviz.cases.geometry import flow_variables, frames_of, image_dims, rollout_frames
from jetviz.cases.store import CaseLike, view_of

Frames = NDArray[np.float32]


class Forecaster(ABC):
    name: str

    @abstractmethod
    def steps(self, view: xr.Dataset, starts: Sequence[int], stride: int) -> Iterator[Frames]:
        """Yield each next state without end, as `(start, variable, row, column)` in SI units.

        The variables are the view's `flow_variables`. No frame after a start is read.
        """

    def rollout(self, case: CaseLike, modality: str, start: int, horizon: int, stride: int = 1) -> xr.Dataset:
        """Predict `horizon` steps of `stride` frames after the frame `start`."""
        view = view_of(case, modality)
        frames = rollout_frames(view, start, horizon, stride)
        states = np.concatenate([state for _, state in zip(frames, self.steps(view, [start], stride), strict=False)])
        dims = ("time", *image_dims(view))
        return xr.Dataset(
            {name: (dims, states[:, n], view[name].attrs) for n, name in enumerate(flow_variables(view))},
            {**view.coords.to_dataset().isel(time=frames).coords, "frame": ("time", frames)},
            {**view.attrs, "model": self.name, "start": start, "stride": stride},
        )


class Persistence(Forecaster):
    """The trivial baseline: nothing moves."""

    name = "persistence"

    def steps(self, view: xr.Dataset, starts: Sequence[int], stride: int) -> Iterator[Frames]:
        return repeat(frames_of(view, flow_variables(view), list(starts)))
