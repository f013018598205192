"""The spacing of a view in space and time, and which frames it has."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from jetviz.cases.schema import FLOW_VARIABLES
from jetviz.errors import JetvizError


def _spacing(view: xr.Dataset, axis: str) -> float:
    steps = np.diff(view[axis].values)
    if not steps.size or steps[0] <= 0 or not np.allclose(steps, steps[0], rtol=1e-3, atol=0):
        raise JetvizError(f"The case's {axis} coordinate must rise in even steps.")
    return float(steps.mean())


def image_dims(view: xr.Dataset | xr.DataArray) -> tuple[str, str]:
    """The names of the row and column axes."""
    return "z" if "z" in view.dims else "y", "x"


def pixel_size(view: xr.Dataset) -> float:
    height, width = (_spacing(view, axis) for axis in image_dims(view))
    if not np.isclose(height, width, rtol=1e-3, atol=0):
        raise JetvizError(f"The case's pixels must be square, not {width:g} m by {height:g} m.")
    return width


def frame_interval(view: xr.Dataset) -> float:
    return _spacing(view, "time")


def flow_variables(view: xr.Dataset) -> tuple[str, ...]:
    """Those of rho, u, v and w that the view has."""
    return tuple(name for name in FLOW_VARIABLES if name in view)


def frames_of(view: xr.Dataset, variables: Sequence[str], frames: Any) -> NDArray[np.float32]:
    """The fields at `frames`, as `(frame, variable, row, column)`."""
    order = ("time", *image_dims(view))
    return np.stack([view.variables[name].transpose(*order)[frames].values for name in variables], 1, dtype=np.float32)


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
