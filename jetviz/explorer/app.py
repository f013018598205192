"""One visitor's explorer: it ties the state to the canvas, the charts and the controls."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import panel as pn
from bokeh.core import properties
from bokeh.events import DocumentReady
from bokeh.model import DataModel
from bokeh.models import CustomJS

from jetviz.cases.table import TABLE, TEST_CASE
from jetviz.errors import JetvizError, require_choice
from jetviz.explorer.canvas import Framer, canvas, palettes
from jetviz.explorer.charts import Charts
from jetviz.explorer.controls import Controls
from jetviz.explorer.download import Download
from jetviz.explorer.library import Library
from jetviz.explorer.state import State
from jetviz.explorer.theme import THEMES, themed
from jetviz.explorer.worker import BACKGROUND, PICTURE, PREFETCH, Lane
from jetviz.figures import pages
from jetviz.figures.pages.skill import worst_frame
from jetviz.figures.sheet import Chart, legend
from jetviz.figures.view import FIELDS, PAGE_FIELDS, View
from jetviz.models.device import describe_device, pick_device

QUIET_MS = 300
"""Charts follow once the visitor has stopped stepping for this long."""

_HERE = Path(__file__).parent


class Channel(DataModel):
    """What Python and `player.mjs` say to each other. The text properties hold JSON."""

    scene = properties.String(default="")
    status = properties.String(default="")
    frame = properties.Dict(properties.String, properties.Any)
    file = properties.Dict(properties.String, properties.Any)
    request = properties.String(default="")
    position = properties.String(default="")
    choice = properties.String(default="")
    worst = properties.String(default="")


class Explorer:
    def __init__(self, library: Library, may_upload: bool) -> None:
        self.state, self._document, self._may_upload = State(library), pn.state.curdoc, may_upload
        self._read_url()
        self._channel, self._colours = Channel(), THEMES[self._theme]
        self._status: dict[str, Any] = {"title": "", "credit": "", "legend": [], "progress": None, "exporting": None}
        self._scene, self._asked, self._stepping, self._timer = 0, 0, False, None
        self._framer: Framer | None = None

        deliver = self._document.add_next_tick_callback
        self._frames = Lane(deliver, self._frame_failed)
        self._captions = Lane(deliver, self._complain)
        self._curves = Lane(deliver, self._charts_failed, lambda share: self._report(progress=share))
        self._charts, self._controls = Charts(self._colours, self.state.choose), Controls(self.state, deliver)
        self._download = Download(self.state, deliver, lambda share: self._report(exporting=share), self._save)

        self.state.param.watch(self._view_changed, "view")
        self.state.param.watch(lambda _: self._report(), "message")
        handlers = {
            "request": self._send_frame,
            "position": self._step,
            "choice": self._choose,
            "worst": self._find_worst,
        }
        for name, handler in handlers.items():
            self._channel.on_change(name, lambda attr, old, new, handler=handler: handler(*json.loads(new)))
        self._document.on_session_destroyed(self._close)
        # Charts that arrive while the page is still being built are never drawn.
        self._document.on_event(DocumentReady, lambda _event: self._refresh_charts(QUIET_MS))
        self._describe_scene()
        self._report(progress=0.0)

    def _read_url(self) -> None:
        query = read_query()
        theme, self._theme = query.pop("theme", "light"), "light"
        self.state.choose({name: text for name, text in query.items() if not name.startswith("bokeh-")})
        try:
            require_choice("theme", theme, THEMES)
            self._theme = theme
        except JetvizError as error:
            self.state.message = f"{self.state.message} {error}".strip()

    def _close(self, _context: Any) -> None:
        for lane in (self._frames, self._captions, self._curves, self._download.lane):
            lane.cancel()

    def _report(self, **changes: Any) -> None:
        view = self.state.view
        self._status |= changes
        self._channel.status = json.dumps(
            {
                **self._status,
                "page": view.page,
                "case": view.case if "case" in PAGE_FIELDS[view.page] else None,
                "closeLook": "zoom" in PAGE_FIELDS[view.page] and bool(view.zoom or view.probe),
                "message": self.state.message,
                "query": urlencode(view.as_text() | ({"theme": "dark"} if self._theme == "dark" else {}), safe=","),
            }
        )

    def _complain(self, message: str) -> None:
        self.state.message = message

    def _save(self, name: str, content: bytes) -> None:
        number = self._channel.file.get("number", 0) + 1
        self._channel.file = {"number": number, "name": name, "content": np.frombuffer(content, np.uint8)}

    def _view_changed(self, _event: Any) -> None:
        if self._stepping:
            self._refresh_charts(QUIET_MS)
        else:
            self._scene, self._framer = self._scene + 1, None
            self._controls.follow()
            self._frames.cancel()
            self._describe_scene()
            self._refresh_charts(0)

    def _describe_scene(self) -> None:
        view = self.state.view
        names = PAGE_FIELDS[view.page]
        self._channel.scene = json.dumps(
            {
                "id": self._scene,
                "page": view.page,
                "images": pages.PAGES[view.page].panels is not None,
                "hasStart": "start" in names,
                "hasStep": "step" in names,
                "start": view.start,
                "step": view.shown_step,
                "lastStart": pages.last_start(view),
                "horizon": view.horizon,
                "probe": view.probe,
                # Saying the same again puts right a browser whose choice was refused.
                "after": self._channel.choice,
            }
        )

    def _step(self, _number: int, position: dict[str, int]) -> None:
        """Follow the browser, which has already moved."""
        self._stepping = True
        try:
            self.state.choose(position)
        finally:
            self._stepping = False

    def _choose(self, _number: int, changes: dict[str, Any]) -> None:
        self.state.choose(changes)
        self._describe_scene()

    def _find_worst(self, *_message: Any) -> None:
        view = self.state.view
        self._curves.submit(partial(worst_frame, view, view.horizon), self.state.choose, BACKGROUND)

    def _send_frame(self, number: int, request: dict[str, Any]) -> None:
        if request["scene"] != self._scene:
            return
        if self._framer is None or self._framer.asked_size != request["size"]:
            self._framer = Framer(request["size"])
        self._asked = number
        framer, view = self._framer, self.state.view

        def send(frame: dict[str, Any]) -> None:
            self._channel.frame = {"number": number, **frame}

        def work() -> dict[str, Any]:
            return framer.frame(replace(view, start=request["start"], step=request["step"]))

        self._frames.submit(work, send, PICTURE if request["urgent"] else PREFETCH)

    def _frame_failed(self, message: str) -> None:
        self._channel.frame = {"number": self._asked}
        self._complain(message)

    def _refresh_charts(self, delay: int) -> None:
        self._curves.cancel()
        if self._timer in self._document.session_callbacks:
            self._document.remove_timeout_callback(self._timer)
        self._timer = self._document.add_timeout_callback(self._compute_charts, delay)
        self._report(progress=0.0)

    def _compute_charts(self) -> None:
        view = self.state.view
        self._captions.submit(partial(_caption, view), lambda caption: self._report(**caption), PREFETCH)
        self._curves.submit(partial(pages.charts, view), self._show_charts, BACKGROUND)

    def _show_charts(self, charts: list[Chart]) -> None:
        self._charts.show(charts, _chart_columns(self.state.view.page, len(charts)))
        colours = [(label, self._colours.get(colour, colour)) for label, colour in legend(charts).items()]
        self._report(progress=None, legend=colours)

    def _charts_failed(self, message: str) -> None:
        self._show_charts([])
        self._complain(message)

    def page(self) -> Any:
        plot, sources = canvas(self._colours)
        parts = {"channel": self._channel, "plot": plot, "sources": sources, "palettes": palettes()}
        plot.tags = [self._channel]
        self._document.js_on_event(DocumentReady, CustomJS.from_file(_HERE / "player.mjs", **parts))
        roots = {
            "nav": self._controls.pages,
            "controls": self._controls,
            "download": self._download,
            "sheet": plot,
            "charts": self._charts,
        }
        return themed(
            "page.html",
            roots,
            self._theme,
            device=describe_device(pick_device()),
            table=TABLE,
            held_out=TEST_CASE,
            own_cases={name: Path(name).name for name in self.state.library.cases if name not in TABLE},
            help={name: spec.metadata["help"] for name, spec in FIELDS.items()},
            may_upload=self._may_upload,
        )


def read_query() -> dict[str, str]:
    return {name: values[-1].decode(errors="replace") for name, values in (pn.state.session_args or {}).items()}


def _chart_columns(page: str, charts: int) -> int:
    """Charts go in one strip under a page's images; the Cases page's six rows of images need them beside."""
    if page == "cases":
        return 1
    return max(1, charts) if pages.PAGES[page].panels else pages.PAGES[page].columns


def _caption(view: View) -> dict[str, str]:
    return {"title": pages.PAGES[view.page].title(view), "credit": pages.credit(view)}
