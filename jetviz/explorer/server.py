"""`jetviz serve`."""

from collections.abc import Sequence
from pathlib import Path

import panel as pn

from jetviz.explorer.app import Explorer
from jetviz.explorer.state import Library
from jetviz.models.device import pick_device


def serve(
    files: Sequence[Path] = (),
    port: int = 5006,
    address: str = "localhost",
    origins: Sequence[str] = (),
    show: bool = False,
) -> None:
    """Serve the explorer at /app until interrupted. `files` are case files and checkpoints to offer as well."""
    library = Library().with_files(files)
    pick_device()
    pn.serve(
        {"app": lambda: Explorer(library).page()},
        port=port,
        address=address,
        websocket_origin=[f"localhost:{port}", f"127.0.0.1:{port}", f"{address}:{port}", *origins],
        show=show,
        title="jetviz",
    )
