"""The page that a visitor gets."""

from typing import Any

import panel as pn

from jetviz.explorer.app import Explorer, read_query
from jetviz.explorer.library import UPLOAD, Library, workspace_access
from jetviz.models.device import leave_one_core


def visit(library: Library | None = None) -> Any:
    """The explorer or, for a visitor who may upload and asks for it, the import page."""
    leave_one_core()
    library, query = library or Library(), read_query()
    access = workspace_access(getattr(pn.state.curdoc.session_context, "request", None))
    if query.get("page") == "import" and access == UPLOAD:
        from jetviz.explorer.importer import Importer

        return Importer("dark" if query.get("theme") == "dark" else "light").page()
    return Explorer(library.with_workspace() if access else library, may_upload=access == UPLOAD).page()
