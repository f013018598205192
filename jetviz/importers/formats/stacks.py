"""Bare arrays: .npy files and TIFF images. A file's name, without its numbers, names its field."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from jetviz.errors import JetvizError
from jetviz.importers import arrays
from jetviz.importers.formats import unnumbered
from jetviz.importers.frames import Frame, Snapshot
from jetviz.importers.options import ImportOptions


class _Pages:
    """A TIFF file's pages as an array that reads only those which are indexed."""

    def __init__(self, file: tifffile.TiffFile) -> None:
        self._pages, first = file.pages, file.pages[0]
        if len(first.shape) != 2:
            raise JetvizError(f"{file.filename} is a colour image. Save the measured values as grey levels.")
        self.shape, self.dtype = (len(file.pages), *first.shape), np.dtype(first.dtype)
        if int((file.imagej_metadata or {}).get("images", self.shape[0])) != self.shape[0] or (
            file.shaped_metadata
            and sum(int(np.prod(one["shape"])) for one in file.shaped_metadata) != np.prod(self.shape)
        ):
            raise JetvizError(f"{file.filename} is cut short: it holds fewer images than it declares.")

    def __getitem__(self, index: tuple[Any, ...]) -> Any:
        pages = range(self.shape[0])[index[0]]
        if isinstance(pages, int):
            return self._pages[pages].asarray()[index[1:]]
        return np.stack([self._pages[n].asarray()[index[1:]] for n in pages])


@contextmanager
def _open(path: Path, name: str) -> Iterator[dict[str, Any]]:
    if path.suffix.lower() == ".npy":
        yield {name: np.lib.format.open_memmap(path, "r")}
    else:
        with tifffile.TiffFile(path, is_ome=False) as file:
            yield {name: _Pages(file)}


def _read_file(path: Path, name: str, options: ImportOptions) -> list[Snapshot]:
    with _open(path, name) as file:
        shape, kind = file[name].shape, file[name].dtype.kind
    if kind not in "fiub":
        raise JetvizError(f"{path.name} does not hold plain real numbers.")
    # An image's rows run along y. A larger array could be in any order.
    dims = ("t", "y", "x") if path.suffix.lower() != ".npy" else ("y", "x") if len(shape) == 2 else (None,) * len(shape)
    stored = {name: arrays.Stored(dims, shape)} if len(shape) > 1 else {}
    return arrays.snapshots(path, partial(_open, path, name), stored, {}, options)


def _load(parts: Sequence[Snapshot], names: Collection[str] | None) -> Frame:
    return {name: field for part in parts for name, field in part.load(names).items()}


def read(paths: Sequence[Path], options: ImportOptions) -> tuple[str, list[Snapshot]]:
    series: dict[str, list[Snapshot]] = {}
    for path in paths:
        name = unnumbered(path) or "value"
        series.setdefault(name, []).extend(_read_file(path, name, options))
    if len({len(one) for one in series.values()}) > 1:
        counts = ", ".join(f"{name} has {len(one)}" for name, one in series.items())
        raise JetvizError(f"These files have different numbers of frames: {counts}. Name those to import.")
    kind = "NumPy" if paths[0].suffix.lower() == ".npy" else "TIFF"
    return kind, [parts[0]._replace(load=partial(_load, parts)) for parts in zip(*series.values(), strict=True)]
