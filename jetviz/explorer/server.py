"""`jetviz serve`."""

import os
from collections.abc import Sequence
from pathlib import Path

import panel as pn

from jetviz.explorer.entry import visit
from jetviz.explorer.library import Library
from jetviz.models.device import pick_device


def serve(
    files: Sequence[Path] = (),
    port: int = 5006,
    address: str = "localhost",
    origins: Sequence[str] = (),
    share: str | None = None,
    show: bool = False,
) -> None:
    """Serve the explorer at /app until interrupted. `files` are cases and models to offer to every visitor."""
    library = Library().with_files(files)
    pick_device()
    if share:
        os.environ["JETVIZ_SHARE"] = share
    pn.serve(
        {"app": lambda: visit(library)},
        port=port,
        address=address,
        websocket_origin=[f"localhost:{port}", f"127.0.0.1:{port}", f"{address}:{port}", *origins],
        show=show,
        title="jetviz",
    )
