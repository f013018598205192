"""Where jetviz keeps its files, and how it writes them."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from platformdirs import user_cache_path

from jetviz.errors import JetvizError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the data inside the package; a checkout keeps it beside the package.
_ROOT = _PACKAGE if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent
ASSETS = _ROOT / "assets"
SAMPLE_DATA = _ROOT / "sample_data"


def cache_folder() -> Path:
    """The folder for simulation runs that training needs and can make again."""
    return Path(os.environ.get("JETVIZ_CACHE") or user_cache_path("jetviz"))


def output_path(path: str | Path, overwrite: bool) -> Path:
    """Check `path` before any slow work starts, and make its folder."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise JetvizError(f"{path} is a folder. Give a file name.")
    if path.exists() and not overwrite:
        raise JetvizError(f"{path} exists. Choose another name, or pass --overwrite.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft that replaces `path` only once it is whole."""
    draft = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class HoldingFile(io.FileIO):
    """Holds back a failed write until `check`. HDF5 cannot close a file after one, and crashes when it tries."""

    _failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = error
            return 0

    def check(self) -> None:
        if self._failure:
            raise self._failure


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)
