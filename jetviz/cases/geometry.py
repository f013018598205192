"""The spacing of a view in space and time, and which frames it has."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from jetviz.cases.schema import FLOW_VARIABLES, VARIABLES
from jetviz.errors import JetvizError


def spacing(view: xr.Dataset, axis: str) -> float:
    steps = np.diff(view.variables[axis].values)
    # A solver with an adaptive time step writes its frames at only nearly even times.
    if not steps.size or steps[0] <= 0 or not np.ptp(steps) <= 0.04 * steps[0]:
        raise JetvizError(f"The case's {axis} coordinate must have two values or more, and rise in even steps.")
    return float(steps.mean())


def image_dims(view: xr.Dataset | xr.DataArray) -> tuple[str, str]:
    """The names of the row and column axes."""
    return "z" if "z" in view.dims else "y", "x"


def pixel_size(view: xr.Dataset) -> float:
    height, width = (spacing(view, axis) for axis in image_dims(view))
    if not np.isclose(height, width, rtol=1e-3, atol=0):
        raise JetvizError(f"The case's pixels must be square, not {width:g} m by {height:g} m.")
    return width


def frame_interval(view: xr.Dataset) -> float:
    return spacing(view, "time")


def all_variables(view: xr.Dataset) -> tuple[str, ...]:
    """The view's fields: those of the schema in its order, then any others."""
    return tuple(dict.fromkeys([*(name for name in VARIABLES if name in view), *map(str, view.data_vars)]))


def flow_variables(view: xr.Dataset) -> tuple[str, ...]:
    """The fields that are predicted unless a model says otherwise: all but Y and k, if that leaves any."""
    names = all_variables(view)
    return tuple(name for name in names if name in FLOW_VARIABLES or name not in VARIABLES) or names


def spread_frames(frames: int, count: int) -> NDArray[np.int64]:
    """At most `count` frame numbers, evenly spread from the first to the last."""
    return np.linspace(0, frames - 1, min(frames, count)).astype(int)


def frames_of(view: xr.Dataset, variables: Sequence[str], frames: Any) -> NDArray[np.float32]:
    """The fields at `frames`, as `(frame, variable, row, column)`."""
    order = ("time", *image_dims(view))
    fields = (field if (field := view.variables[name]).dims == order else field.transpose(*order) for name in variables)
    # xarray's indexing reads only what is asked for, but is slow for a field that is in memory already.
    return np.stack([one.data[frames] if one._in_memory else one[frames].values for one in fields], 1, dtype=np.float32)


def check_frame(view: xr.Dataset, frame: int) -> None:
    if not isinstance(frame, int | np.integer) or not 0 <= frame < view.sizes["time"]:
        raise JetvizError(f"There is no frame {frame}: the case has frames 0 to {view.sizes['time'] - 1}.")


def check_steps(horizon: int, stride: int) -> None:
    for name, value in (("horizon", horizon), ("stride", stride)):
        if not isinstance(value, int | np.integer) or value < 1:
            raise JetvizError(f"The {name} must be a whole number, 1 or more, not {value}.")


def rollout_frames(view: xr.Dataset, start: int, horizon: int, stride: int) -> NDArray[np.int64]:
    """The frames that a rollout predicts. All must lie within the case."""
    check_frame(view, start)
    check_steps(horizon, stride)
    end, last = start + horizon * stride, view.sizes["time"] - 1
    if end > last:
        raise JetvizError(
            f"Horizon {horizon} at stride {stride} from frame {start} ends at frame {end}, "
            f"past the last frame ({last}). Start earlier or shorten the horizon."
        )
    return np.arange(start + stride, end + 1, stride)
