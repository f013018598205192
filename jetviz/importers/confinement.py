"""Uploads are unpacked into one folder, and may refer to nothing outside it."""

import gzip
import re
import zipfile
from collections.abc import Iterator
from html import unescape
from pathlib import Path

import h5py

from jetviz.cases.store import check_self_contained
from jetviz.errors import JetvizError
from jetviz.importers.formats import SUFFIXES, is_openfoam

MOST_UNPACKED_BYTES, MOST_FILES, MOST_FILE_BYTES = 8 * 2**30, 100_000, 2**30
_GAP = rb"(?:\s|/\*.*?\*/|//[^\n]*)*+"
_INCLUDE = re.compile(rb"#" + _GAP + rb'"?s?include(?!Etc|Func|Model)\w*"?' + _GAP + rb'(?:"([\w./ +-]+)")?', re.S)


def unpack(folder: Path) -> Path:
    """Unpack the folder's zip files, and return the folder that holds the data. A link becomes a plain file."""
    for archive in [path for path in folder.iterdir() if path.suffix.lower() == ".zip" and path.is_file()]:
        try:
            with zipfile.ZipFile(archive) as file:
                entries = [entry for entry in file.infolist() if not entry.filename.startswith("__MACOSX")]
                if len(entries) > MOST_FILES or sum(entry.file_size for entry in entries) > MOST_UNPACKED_BYTES:
                    raise JetvizError(
                        f"{archive.name} unpacks to over {MOST_UNPACKED_BYTES >> 30} GB or {MOST_FILES:,} files. "
                        "Use `jetviz import`."
                    )
                file.extractall(folder, entries)
        except (zipfile.BadZipFile, RuntimeError) as error:
            raise JetvizError(f"{archive.name} is not a whole, open zip file: {error}") from error
        archive.unlink()
    while (
        len(inner := [path for path in folder.iterdir() if not path.name.startswith(".")]) == 1
        and inner[0].is_dir()
        and not is_openfoam(folder)
    ):
        folder = inner[0]
    return folder


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    with (gzip.open if zipped else open)(path, "rb") as file:
        content = file.read(MOST_FILE_BYTES + 1)
    if len(content) > MOST_FILE_BYTES:
        raise JetvizError(f"{path.name} holds over {MOST_FILE_BYTES >> 30} GB. Use `jetviz import`.")
    return content


def _references(path: Path, in_openfoam: bool) -> Iterator[str | None]:
    """The other files that a file names. None stands for one whose name cannot be made out."""
    suffix = path.suffix.lower()
    if in_openfoam:
        yield from (found[1].decode() if found[1] else None for found in _INCLUDE.finditer(_content(path)))
    elif suffix in (".case", ".encas"):
        lines = (
            line.partition(":")[2] for line in _content(path).decode("latin-1").splitlines() if not line.startswith("#")
        )
        yield from (word for line in lines for word in re.findall(r'[^\s"]+', line))
    elif suffix in SUFFIXES["series"] or (suffix != ".vtk" and _content_starts(path, b"<")):
        content = _content(path).split(b"<AppendedData")[0]
        if b"<!DOCTYPE" in content or b"\0" in content:
            yield None
        yield from (
            unescape(found[2].decode("latin-1"))
            for found in re.finditer(rb"""\b(?:file|Source)\s*=\s*(["'])(.*?)\1""", content, re.S)
        )
    elif suffix == ".cgns" and not h5py.is_hdf5(path):
        raise JetvizError(f"{path.name} is not in CGNS's HDF5 form, the one that can be uploaded. Use `jetviz import`.")


def _content_starts(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(start)


def check_confined(folder: Path) -> None:
    """Refuse files that would make a reader open anything outside `folder`."""
    root, in_openfoam = folder.resolve(), is_openfoam(folder)
    for path in folder.rglob("*"):
        if path.is_symlink():
            raise JetvizError(f"{path.name} is a link. Upload the file itself.")
        if not path.is_file():
            continue
        if h5py.is_hdf5(path):
            check_self_contained(path)
        for name in _references(path, in_openfoam):
            target = (
                None if name is None or re.match(r"\w:", name) else (path.parent / name.replace("\\", "/")).resolve()
            )
            if target is None or not target.is_relative_to(root):
                raise JetvizError(f"{path.name} refers to a file outside the upload. Put all its data inside.")
