"""OpenFOAM cases, decomposed or not."""

import gzip
import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import pyvista as pv
from vtkmodules.vtkIOParallel import vtkPOpenFOAMReader

from jetviz.cases.units import si_unit
from jetviz.importers.frames import Frame, Snapshot
from jetviz.importers.meshes import MeshFrames, vtk_errors
from jetviz.importers.options import ImportOptions

BASE_UNITS = ("kg", "m", "s", "K", "mol", "A", "cd")


def _time_folders(folder: Path) -> dict[float, Path]:
    number = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")
    return {float(path.name): path for path in folder.glob("*/") if path.is_dir() and number.fullmatch(path.name)}


def _unit(path: Path) -> str | None:
    """The unit in a field file's header. It tells a kinematic pressure from a true one."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        found = re.search(rb"dimensions\s*\[([-\d\s]+)\]", file.read(4096))
    if not found:
        return None
    return si_unit(" ".join(f"{unit}{int(n)}" for unit, n in zip(BASE_UNITS, found[1].split(), strict=False) if int(n)))


class _Case:
    def __init__(self, folder: Path) -> None:
        whole, split = _time_folders(folder), _time_folders(folder / "processor0")
        # A run that was never reconstructed leaves only its first time beside the processors.
        decomposed = len(split) > len(whole) or not (folder / "constant" / "polyMesh").is_dir()
        self.folders, self._path, self._frames = split if decomposed else whole, folder, MeshFrames()
        self._reader = reader = vtkPOpenFOAMReader()
        # The reader wants a name inside the case, but no file of that name.
        reader.SetFileName(str(folder.resolve() / "case.foam"))
        reader.SetCaseType(0 if decomposed else 1)
        reader.SetCreateCellToPoint(False)
        reader.SetSkipZeroTime(False)
        with vtk_errors(folder):
            reader.UpdateInformation()
        reader.DisableAllPatchArrays()
        reader.SetPatchArrayStatus("internalMesh", 1)

    def load(self, time: float, names: Collection[str] | None) -> Frame:
        files = {path.name.removesuffix(".gz"): path for path in self.folders[time].iterdir() if path.is_file()}
        reader = self._reader
        for name in files if names is not None else ():
            reader.SetCellArrayStatus(name, name in names or any(f"{name}_{axis}" in names for axis in "xyz"))  # type: ignore[operator]
        if names is None:
            reader.EnableAllCellArrays()
        with vtk_errors(self.folders[time]):
            reader.UpdateTimeStep(time)
        frame = self._frames(
            pv.wrap(reader.GetOutput()), self._path, names, lambda name: _unit(files[name]) if name in files else None
        )
        # The reader keeps a field's old values at a time that lacks it.
        return {name: field for name, field in frame.items() if name in files or name[:-2] in files}


def read(paths: Sequence[Path], _options: ImportOptions) -> tuple[str, list[Snapshot]]:
    case = _Case(paths[0])
    return "OpenFOAM", [Snapshot(path, partial(case.load, time), time, "s", "m") for time, path in case.folders.items()]
