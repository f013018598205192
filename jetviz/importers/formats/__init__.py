"""A reader for each outside format, and the choice among them. Each turns its files into snapshots."""

import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from jetviz.errors import JetvizError
from jetviz.importers.frames import Snapshot
from jetviz.importers.options import ImportOptions

MOST_FRAMES = 100_000
SUFFIXES = {
    "series": (".pvd", ".case", ".encas", ".vtm", ".pvtu", ".pvti", ".pvtr", ".pvts"),
    "vtk": (".vtk", ".vtu", ".vtr", ".vti", ".vts", ".vtp", ".cgns"),
    "hdf5": (".h5", ".hdf5", ".hdf", ".nc", ".nc4", ".cdf"),
    "stacks": (".npy", ".tif", ".tiff"),
    "tables": (".csv", ".tsv", ".vec", ".dat", ".tec", ".plt", ".txt"),
}
"""A folder's files of the earliest kind are the data. So a .pvd file goes before the files that it lists."""
_NUMBER = re.compile(r"(?:(?:(?<=[_ =])|^)[-+])?\d+(?:\.\d+)?(?:[eE][-+]\d+)?")


def numbers_in(path: Path) -> list[float]:
    return [float(number) for number in _NUMBER.findall(path.stem)]


def unnumbered(path: Path) -> str:
    return _NUMBER.sub("", path.stem).strip("_-. ")


def is_openfoam(folder: Path) -> bool:
    return any((folder / place / "constant" / "polyMesh").is_dir() for place in (".", "processor0"))


def _data_files(folder: Path) -> list[Path]:
    files = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")]
    for suffix in (suffix for suffixes in SUFFIXES.values() for suffix in suffixes):
        if found := [path for path in files if path.suffix.lower() == suffix]:
            # CONVERGE writes its maps and tables beside its frames.
            return [path for path in found if re.match(r"post\d", path.name)] or found
    raise JetvizError(f"{folder} holds no OpenFOAM case, and no file of a kind that jetviz reads. {_kinds()}")


def _kinds() -> str:
    return f"Those end in: {' '.join(suffix for suffixes in SUFFIXES.values() for suffix in suffixes)}."


def _reader_of(paths: Sequence[Path]) -> str:
    suffix = paths[0].suffix.lower()
    kind = next((kind for kind, suffixes in SUFFIXES.items() if suffix in suffixes), None)
    if kind is None:
        raise JetvizError(f"{paths[0].name} is of no kind that jetviz reads. {_kinds()}")
    if kind != "stacks" and len({(unnumbered(path), path.suffix.lower()) for path in paths}) > 1:
        names = ", ".join(sorted({unnumbered(path) + path.suffix for path in paths})[:5])
        raise JetvizError(f"These files are not one series: {names}. Name those to import.")
    for path in paths:
        if not path.stat().st_size:
            raise JetvizError(f"{path.name} is empty.")
    return "vtk" if kind == "series" else kind


def read(paths: Sequence[Path], options: ImportOptions) -> tuple[str, list[Snapshot]]:
    """The format's name, and the snapshots in a folder or in some files, in the order of the numbers in their names."""
    for path in paths:
        if not path.exists():
            raise JetvizError(f"{path} does not exist.")
    first = paths[0].parent if paths[0].suffix.lower() in (".foam", ".openfoam") else paths[0]
    if first.is_dir() and len(paths) > 1:
        raise JetvizError("Give one folder, or the files of one series.")
    if first.is_dir() and is_openfoam(first):
        reader, files = "openfoam", [first]
    else:
        files = sorted(_data_files(first) if first.is_dir() else paths, key=lambda path: (numbers_in(path), path.name))
        reader = _reader_of(files)
    # A table need not wait for VTK to load.
    kind, snapshots = import_module(f"{__name__}.{reader}").read(files, options)
    if not 0 < len(snapshots) <= MOST_FRAMES:
        raise JetvizError(f"{first.name} has {len(snapshots):,} frames. An import takes from 1 to {MOST_FRAMES:,}.")
    return kind, snapshots
