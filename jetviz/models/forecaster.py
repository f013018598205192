"""What every forecaster does, so that any comparison takes any of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from jetviz.cases.geometry import flow_variables, frames_of, image_dims, rollout_frames
from jetviz.cases.store import CaseLike, view_of
from jetviz.errors import JetvizError

Frames = NDArray[np.float32]
MOST_MEMBERS = 256


class Forecaster(ABC):
    name: str
    has_ensemble = False

    def covers(self, view: xr.Dataset) -> bool:
        """Whether it is meant for this kind of view. It may still refuse this one."""
        return True

    def modalities(self, case: xr.DataTree) -> list[str]:
        """Those of the case that it covers. If there are none, all: the first then gives the reason."""
        names = list(case.children)
        return [name for name in names if self.covers(view_of(case, name, preload=False))] or names

    def variables(self, view: xr.Dataset) -> tuple[str, ...]:
        """The fields of `view` that it predicts."""
        return flow_variables(view)

    def usable_starts(self, view: xr.Dataset, starts: Sequence[int]) -> Sequence[int]:
        """Those of `starts` from which it can forecast."""
        return starts

    @abstractmethod
    def steps(self, view: xr.Dataset, starts: Sequence[int], stride: int) -> Iterator[Frames]:
        """Yield each next state for as long as it can, as `(start, variable, row, column)` in SI units.

        No frame after a start is read.
        """

    def member_steps(self, view: xr.Dataset, start: int, stride: int, members: int, seed: int) -> Iterator[Frames]:
        """Yield each next state of an ensemble, as `(member, variable, row, column)`."""
        raise JetvizError(f"{self.name} has no ensemble. jetcast has one.")

    def rollout(
        self,
        case: CaseLike,
        modality: str,
        start: int,
        horizon: int,
        stride: int = 1,
        members: int | None = None,
        seed: int = 0,
    ) -> xr.Dataset:
        """Predict `horizon` steps of `stride` frames after the frame `start`.

        With `members`, the result is an ensemble along `member`. The same `seed` gives the same ensemble.
        """
        view = view_of(case, modality)
        frames = rollout_frames(view, start, horizon, stride)
        if members is None:
            steps = self.steps(view, [start], stride)
        else:
            check_ensemble(members, seed)
            steps = self.member_steps(view, start, stride, members, seed)
        states = np.stack(first_steps(self, steps, horizon), 1)
        attrs = {**view.attrs, "model": self.name, "start": start, "stride": stride}
        dims: tuple[str, ...] = ("time", *image_dims(view))
        # Reusing the view's indexes takes a fraction of the time that new ones would.
        coords = view.drop_vars(list(view.data_vars)).isel(time=slice(frames[0], frames[-1] + 1, stride)).coords
        labels = {"frame": xr.Variable("time", frames)}
        if members is None:
            states = states[0]
        else:
            dims, attrs["ensemble_seed"] = ("member", *dims), seed
            labels["member"] = xr.Variable("member", np.arange(members))
        names = self.variables(view)
        fields = {
            name: xr.Variable(dims, states[..., n, :, :], view.variables[name].attrs) for n, name in enumerate(names)
        }
        return xr.Dataset(fields | labels, coords, attrs).set_coords("frame")


def first_steps(forecaster: Forecaster, steps: Iterator[Frames], count: int) -> list[Frames]:
    states = list(islice(steps, count))
    if len(states) < count:
        raise JetvizError(f"{forecaster.name} does not reach that far ahead. Shorten the horizon.")
    return states


def check_ensemble(members: int, seed: int) -> None:
    if not isinstance(members, int | np.integer) or not 1 <= members <= MOST_MEMBERS:
        raise JetvizError(f"An ensemble has from 1 to {MOST_MEMBERS} members, not {members}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise JetvizError(f"The seed must be a whole number, 0 or more, not {seed}.")


@dataclass(frozen=True)
class Persistence(Forecaster):
    """The trivial baseline: nothing moves. As a model's baseline, it takes that model's `fields`."""

    fields: tuple[str, ...] = ()
    name = "persistence"

    def variables(self, view: xr.Dataset) -> tuple[str, ...]:
        return self.fields or flow_variables(view)

    def steps(self, view: xr.Dataset, starts: Sequence[int], stride: int) -> Iterator[Frames]:
        return repeat(frames_of(view, self.variables(view), list(starts)))
