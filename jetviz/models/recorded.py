"""Someone else's predictions, read from a NetCDF file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from jetviz.cases.geometry import all_variables, image_dims
from jetviz.cases.store import read_tree
from jetviz.cases.units import converter
from jetviz.errors import JetvizError
from jetviz.models.forecaster import Forecaster, Frames

LAYOUT = "See 'Predictions' in docs/formats.md."


class Recorded(Forecaster):
    """A group for each modality holds fields by `(start, step, row, column)`, or one rollout from `jetviz predict`."""

    def __init__(self, path: Path) -> None:
        self.name, self._tree = path.stem, read_tree(path)
        attrs = self._tree.attrs
        if "format_version" in attrs and "model" not in attrs:
            raise JetvizError(f"{path.name} is a case, not a model's predictions.")
        if not self._tree.children or not (case := attrs.get("case", attrs.get("name"))):
            raise JetvizError(f"{path.name} needs a group for each modality, and a `case` attribute. {LAYOUT}")
        self._case = str(case)

    def covers(self, view: xr.Dataset) -> bool:
        return view.attrs["modality"] in self._tree.children

    def _fields(self, view: xr.Dataset) -> xr.Dataset:
        modality = view.attrs["modality"]
        if self._case != view.attrs["name"] or modality not in self._tree.children:
            held = ", ".join(self._tree.children)
            raise JetvizError(f"{self.name} predicts {self._case} ({held}), not {view.attrs['name']} ({modality}).")
        fields = self._tree[modality].to_dataset()
        fields.attrs = {**self._tree.attrs, **fields.attrs}
        if "time" in fields.dims and "start" in fields.attrs:
            fields = fields.drop_vars(["time", "frame"], errors="ignore").rename_dims(time="step")
            fields = fields.assign_coords(start=("start", [fields.attrs["start"]]))
        if "start" not in fields.indexes or not {"step", *image_dims(view)} <= set(fields.dims):
            raise JetvizError(f"{self.name} needs the dimensions start, step, {', '.join(image_dims(view))}. {LAYOUT}")
        if "step" in fields.coords and not np.array_equal(fields.step, np.arange(1, fields.sizes["step"] + 1)):
            raise JetvizError(f"The steps of {self.name} must count 1, 2, 3 and so on. Step 1 is the first prediction.")
        for axis in image_dims(view):
            given, wanted = fields.sizes[axis], view[axis].values
            if given == len(wanted) and axis in fields.coords:
                fields = fields if fields[axis][0] < fields[axis][-1] else fields.isel({axis: slice(None, None, -1)})
                centres = converter(fields[axis].attrs.get("units", "m"), "m", axis)(fields[axis].values)
                given *= np.allclose(centres, wanted, rtol=0, atol=0.05 * (wanted[1] - wanted[0]))
            if given != len(wanted):
                raise JetvizError(f"{self.name} has other pixels along {axis} than the case's {modality}.")
        return fields

    def variables(self, view: xr.Dataset) -> tuple[str, ...]:
        fields = self._fields(view)
        if shared := tuple(name for name in all_variables(view) if name in fields):
            return shared
        raise JetvizError(f"{self.name} has none of the case's variables: {', '.join(all_variables(view))}.")

    def usable_starts(self, view: xr.Dataset, starts: Sequence[int]) -> Sequence[int]:
        return sorted(set(starts) & set(self._fields(view).start.values.tolist()))

    def steps(self, view: xr.Dataset, starts: Sequence[int], stride: int) -> Iterator[Frames]:
        fields, names = self._fields(view), self.variables(view)
        if (known := fields.attrs.get("stride", 1)) != stride:
            raise JetvizError(f"{self.name} was predicted at stride {known}, not {stride}.")
        if missing := sorted(set(starts) - set(held := fields.start.values.tolist())):
            listed = ", ".join(map(str, held[:6])) + " and more" * (len(held) > 6)
            raise JetvizError(f"{self.name} has no rollout from frame {missing[0]}. It starts from {listed}.")
        for step in range(fields.sizes["step"]):
            images = []
            for name in names:
                field, units = fields[name].isel(step=step), view[name].attrs.get("units", "1")
                field = field.sel(start=list(starts)) if "start" in field.dims else field.expand_dims("start")
                if field.ndim != 3:
                    raise JetvizError(f"The {name} of {self.name} has more dimensions than one forecast's. {LAYOUT}")
                values = field.transpose("start", *image_dims(view)).values
                images.append(converter(field.attrs.get("units", units), units, name)(values))
            yield np.stack(images, 1, dtype=np.float32)
