"""The one folder that holds a user's imported cases, trained models and uploads."""

import os
import re
from pathlib import Path

from platformdirs import user_data_path

CASES, MODELS, UPLOADS = "cases", "models", "uploads"
SUFFIXES = {CASES: (".nc",), MODELS: (".safetensors", ".nc")}
_NAME = re.compile(r"\w[\w.+-]{0,79}")


def folder(shelf: str) -> Path:
    return Path(os.environ.get("JETVIZ_WORKSPACE") or user_data_path("jetviz")).expanduser() / shelf


def plain(text: str) -> str:
    """`text` as a name that is safe as a file's, in a URL and in a list."""
    return re.sub(r"[^\w.+-]+", "_", text).strip("_.+-")[:80] or "unnamed"


def new_path(shelf: str, name: str) -> Path:
    return folder(shelf) / f"{plain(name)}{SUFFIXES[shelf][0]}"


def find(shelf: str, name: object) -> Path | None:
    """The file of a name on a shelf. A link is passed over, since it may lead out of the workspace."""
    if isinstance(name, str) and _NAME.fullmatch(name):
        for suffix in SUFFIXES[shelf]:
            if (path := folder(shelf) / f"{name}{suffix}").is_file() and not path.is_symlink():
                return path
    return None


def names(shelf: str) -> list[str]:
    return sorted({path.stem for path in folder(shelf).glob("*") if find(shelf, path.stem)})
