"""Find out whether a neural surrogate of a gas jet can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jetviz.errors import JetvizError

if TYPE_CHECKING:
    from jetviz.analysis.scorecard import evaluate
    from jetviz.cases.store import open_case
    from jetviz.figures.export import figure
    from jetviz.importers.importing import import_case, preview_import
    from jetviz.models.loading import load_model
    from jetviz.models.predict import forecast_radiograph, predict
    from jetviz.solver.run import simulate
    from jetviz.training.loop import train

__all__ = [
    "JetvizError",
    "evaluate",
    "figure",
    "forecast_radiograph",
    "import_case",
    "load_model",
    "open_case",
    "predict",
    "preview_import",
    "simulate",
    "train",
]

# Imported on first use, so that reading a case does not wait for torch or numba.
_HOMES = {
    "evaluate": "analysis.scorecard",
    "figure": "figures.export",
    "forecast_radiograph": "models.predict",
    "import_case": "importers.importing",
    "load_model": "models.loading",
    "open_case": "cases.store",
    "predict": "models.predict",
    "preview_import": "importers.importing",
    "simulate": "solver.run",
    "train": "training.loop",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jetviz' has no attribute '{name}'")
    return getattr(import_module(f"jetviz.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
