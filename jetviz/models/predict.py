"""Any model's output as a NetCDF file."""

from pathlib import Path

import xarray as xr

from jetviz.cases.store import CaseLike, open_case
from jetviz.files import atomic, output_path
from jetviz.models.loading import ModelLike, as_model
from jetviz.models.transform import TransformModel


def predict(
    model: ModelLike,
    case: CaseLike,
    output: str | Path,
    *,
    start: int = 100,
    horizon: int = 5,
    stride: int = 1,
    modality: str | None = None,
    overwrite: bool = False,
) -> xr.DataTree:
    """Write a model's output in float32, with a group for each modality, and return it.

    A rollout model predicts `modality`, or every modality of the case. A transform infers its
    outputs at the frame `start`.
    """
    path, found, case = output_path(output, overwrite), as_model(model), open_case(case)
    if isinstance(found, TransformModel):
        result = found.transform(case, start)
    else:
        modalities = [modality] if modality else list(case.children)
        groups = {name: found.rollout(case, name, start, horizon, stride) for name in modalities}
        result = xr.DataTree.from_dict({"/": xr.Dataset(attrs={**case.attrs, "model": found.name}), **groups})
    with atomic(path) as draft:
        result.to_netcdf(draft, engine="h5netcdf")
    return result
