"""The sidebar's export."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn
from panel.widgets import Button, IntInput, Select

from jetviz.explorer.controls import FULL, styled
from jetviz.explorer.state import State
from jetviz.explorer.worker import BACKGROUND, Deliver, Lane
from jetviz.figures.options import FORMATS, WIDTHS_MM, Options
from jetviz.figures.view import View

SETTLE_MS = 150
"""Panel reports a changed setting a little later than a click that follows it."""


def _render(view: View, *settings: Any) -> tuple[str, bytes]:
    # Matplotlib's figures are slow to import, and the first picture does not need them.
    from jetviz.figures.export import file_name, render

    options = Options(*settings)
    return file_name(view, options), render(view, options)


class Download(pn.viewable.Viewer):
    """Renders the current view on the worker, and hands the file to `save`."""

    def __init__(
        self,
        state: State,
        deliver: Deliver,
        progress: Callable[[float | None], None],
        save: Callable[[str, bytes], None],
    ) -> None:
        super().__init__()
        self._state, self._progress, self._save = state, progress, save
        self.lane = Lane(deliver, self._failed, progress)
        formats = {kind.upper(): kind for kind in FORMATS}
        widths = {f"{name} column": name for name in WIDTHS_MM}
        curves = {"included": True, "left out": False}
        self._settings = [
            Select(label="Format", options=formats, description="A figure, its numbers as CSV, or a film.", **styled()),
            Select(
                label="Width",
                options=widths,
                value=Options.width,
                description="A journal's column width: 89 or 183 mm.",
                **styled(),
            ),
            IntInput(
                label="DPI", value=Options.dpi, step=50, description="Dots per inch, for PNG and films.", **styled()
            ),
            Select(label="Curves", options=curves, description="Whether the charts go under the images.", **styled()),
        ]
        self._button = Button(
            label="Export", description="Download this page.", css_classes=["primary"], **styled(FULL)
        )
        # A timeout holds the document's lock, which Panel's own callbacks may not.
        document = pn.state.curdoc
        self._button.on_click(lambda _event: document.add_timeout_callback(self._export, SETTLE_MS))

    def __panel__(self) -> Any:
        return pn.FlexBox(*self._settings, self._button, margin=0, sizing_mode="stretch_width")

    def _export(self) -> None:
        kind, width, dpi, curves = (widget.value for widget in self._settings)
        self._progress(0.0)
        self.lane.submit(partial(_render, self._state.view, kind, width, dpi or 0, curves), self._finished, BACKGROUND)

    def _finished(self, file: tuple[str, bytes]) -> None:
        self._progress(None)
        self._save(*file)

    def _failed(self, message: str) -> None:
        self._progress(None)
        self._state.message = message
