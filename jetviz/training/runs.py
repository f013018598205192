"""The simulation runs that a recipe names, and how often each is sampled."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from jetviz.cases.store import open_case
from jetviz.cases.table import TABLE, TEST_CASE, plain_name
from jetviz.errors import JetvizError
from jetviz.files import cache_folder
from jetviz.training.recipes import VALIDATION_RUN, Recipe

VALIDATION_SEED = 101


class Run(NamedTuple):
    case: xr.DataTree
    weight: float


def _cached_run(name: str, case: str, angles: int = 1, **changes: int) -> list[Path]:
    from jetviz.solver.run import simulate, turned_paths

    paths = turned_paths(cache_folder() / f"{name}.nc", angles)
    if not all(path.exists() for path in paths):
        simulate(case, paths[0], angles=angles, overwrite=True, **changes)
    return paths


def _refuse_test_case(case: xr.DataTree) -> xr.DataTree:
    """The test case is known by its settings, so that a renamed copy or another view of it is refused too."""
    if all(case.attrs.get(name) == value for name, value in TABLE[TEST_CASE]._asdict().items()):
        raise JetvizError(f"{TEST_CASE} is the test case. It cannot be used for training or validation.")
    return case


def validation_case(name: str = VALIDATION_RUN) -> xr.DataTree:
    path = _cached_run(name, TEST_CASE, seed=VALIDATION_SEED)[0] if name == VALIDATION_RUN else name
    return _refuse_test_case(open_case(path))


def _all_views(name: str, angles: int) -> list[xr.DataTree]:
    case = _refuse_test_case(open_case(name))
    if angles == 1 or plain_name(name) not in TABLE or case.attrs["turbulence"] != "LES":
        return [case]
    return [case, *map(open_case, _cached_run(plain_name(name), name, angles)[1:])]


def _shares(cases: Sequence[xr.DataTree], les_share: float) -> list[float]:
    les = np.array([case.attrs.get("turbulence") == "LES" for case in cases])
    weights = np.where(les, les_share / max(les.sum(), 1), (1 - les_share) / max((~les).sum(), 1))
    return list(weights / weights.sum())


def training_runs(recipe: Recipe) -> list[Run]:
    """Every view of every training case. The weights add up to 1."""
    views = [_all_views(name, recipe.angles) for name in recipe.cases]
    shares = _shares([case[0] for case in views], recipe.les_share)
    kept = recipe.stored_view_share
    return [
        Run(view, share * ((1 - kept) / len(case) + kept * (n == 0)))
        for case, share in zip(views, shares, strict=True)
        for n, view in enumerate(case)
    ]
