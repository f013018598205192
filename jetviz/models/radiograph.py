"""Forecasts from projected density alone, which is all that an X-ray measurement gives."""

from collections.abc import Iterator, Sequence
from itertools import tee

import numpy as np
import xarray as xr

from jetviz.cases.geometry import frame_interval, frames_of, image_dims, rollout_frames
from jetviz.cases.schema import FLOW_VARIABLES, LONGITUDINAL, plane_name
from jetviz.cases.store import CaseLike, case_of, view_of
from jetviz.cases.views import label_view
from jetviz.errors import JetvizError
from jetviz.models.catalogue import RADIOGRAPH
from jetviz.models.forecaster import Forecaster, Frames, first_steps
from jetviz.models.rollout import RolloutModel
from jetviz.models.transform import TransformModel, output_coordinates, same_pixels


class Radiograph(Forecaster):
    """Estimate the velocities, roll the projection forward, and infer the other views from each step."""

    name = RADIOGRAPH

    def __init__(
        self, to_velocity: TransformModel, stepper: RolloutModel, to_slice: TransformModel, to_planes: TransformModel
    ) -> None:
        self.card, self._to_velocity, self._stepper = stepper.card, to_velocity, stepper
        self._to_slice, self._to_planes = to_slice, to_planes

    def outputs(self, case: CaseLike) -> dict[str, tuple[str, dict[str, np.ndarray]]]:
        """Each modality that it forecasts for `case`: the models' name for it, and its pixel centres."""
        source = view_of(case, "projection")
        size, found = self._to_velocity.similarity(source).size, {}
        for target in ("projection", "slice", *self._to_planes.task.targets):
            coords = output_coordinates(self._to_planes.card, source, target, size)
            found[target if target in LONGITUDINAL else plane_name(coords["z"])] = target, coords
        return found

    def variables(self, view: xr.Dataset) -> tuple[str, ...]:
        return tuple(name for name in _predicted(view.attrs["modality"]) if name in view)

    def _completed(self, source: xr.Dataset, start: int, stride: int) -> xr.Dataset:
        """The two frames that a rollout reads, with estimated velocities."""
        frames = [start - stride * (start >= stride), start]
        fields = np.concatenate(
            [frames_of(source, ["rho"], frames), self._to_velocity.estimate(source, frames, "projection")], 1
        )
        interval = stride * frame_interval(source)
        movies = dict(zip(FLOW_VARIABLES, fields.swapaxes(0, 1), strict=True))
        coords = {axis: source[axis].values for axis in image_dims(source)}
        return label_view("projection", movies, coords, np.array([0, interval])).assign_attrs(source.attrs)

    def _projections(self, source: xr.Dataset, starts: Sequence[int], stride: int) -> Iterator[Frames]:
        rollouts = [self._stepper.steps(self._completed(source, start, stride), [1], 1) for start in starts]
        return (np.concatenate(states) for states in zip(*rollouts, strict=True))

    def _derived(self, source: xr.Dataset, projections: Iterator[Frames], target: str) -> Iterator[Frames]:
        if target == "projection":
            return projections
        model = self._to_slice if target == "slice" else self._to_planes
        # Only the geometry matters here, so rho stands in for the velocities.
        similar = model.similarity(source.assign(dict.fromkeys(model.task.inputs, source.rho)))
        return (_non_negative(model.infer(similar, one[:, : len(model.task.inputs)], target)) for one in projections)

    def steps(self, view: xr.Dataset, starts: Sequence[int], stride: int) -> Iterator[Frames]:
        case, modality = case_of(view), view.attrs["modality"]
        source, (target, coords) = view_of(case, "projection"), self.outputs(case).get(modality, ("", {}))
        if not target or not same_pixels(view, coords):
            raise JetvizError(f"The case's {modality} is framed differently from what {self.name} forecasts.")
        kept = [_predicted(modality).index(name) for name in self.variables(view)]
        return (state[:, kept] for state in self._derived(source, self._projections(source, starts, stride), target))

    def forecast(self, case: CaseLike, start: int, horizon: int, stride: int = 1) -> xr.DataTree:
        """Every modality after the frame `start`. The case needs only a projection with `rho`."""
        source, outputs = view_of(case, "projection"), self.outputs(case)
        frames = rollout_frames(source, start, horizon, stride)
        attrs = {name: value for name, value in source.attrs.items() if name != "modality"}
        groups = {"/": xr.Dataset(attrs={**attrs, "model": self.name, "start": start, "stride": stride})}
        copies = tee(self._projections(source, [start], stride), len(outputs))
        for (name, (target, coords)), projections in zip(outputs.items(), copies, strict=True):
            states = np.concatenate(first_steps(self, self._derived(source, projections, target), horizon))
            movies = dict(zip(_predicted(name), states.swapaxes(0, 1), strict=True))
            groups[name] = label_view(name, movies, coords, source.time.values[frames]).assign_coords(
                frame=("time", frames)
            )
        return xr.DataTree.from_dict(groups)


def _predicted(modality: str) -> tuple[str, ...]:
    return FLOW_VARIABLES if modality in LONGITUDINAL else FLOW_VARIABLES[:1]


def _non_negative(fields: Frames) -> Frames:
    fields[:, 0] = fields[:, 0].clip(0)
    return fields
