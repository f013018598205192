"""The import page: drop files, read what was understood, correct it, and open the case."""

import logging
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any
from urllib.parse import urlencode

import panel as pn
from bokeh.models import PreText
from panel.widgets import Button, FileDropper, Select, TextInput

from jetviz import workspace
from jetviz.errors import JetvizError
from jetviz.explorer.controls import FULL, styled
from jetviz.explorer.inbox import MOST_BYTES, Inbox
from jetviz.explorer.theme import themed
from jetviz.importers.options import OPTIONS, Question

SETTLE_MS = 400
"""Files of a series arrive one after another, and are read together."""


class _Dropper(FileDropper):
    """Hands each piece on as it comes. Panel's own would hold every file in memory."""

    on_event: Any = None

    def _process_event(self, event: Any) -> None:
        self.on_event(event.event_name, event.data)


class Importer:
    def __init__(self, theme: str) -> None:
        pn.extension("filedropper")
        self._theme, self._document, self._inbox = theme, pn.state.curdoc, Inbox()
        self._deliver = self._document.add_next_tick_callback
        self._timer, self._running, self._wanted = None, False, list[bool]()
        self._dropper = _Dropper(
            multiple=True,
            previews=[],
            margin=0,
            height=150,
            max_file_size=f"{MOST_BYTES >> 20}MB",
            chunk_size=2**22,
            sizing_mode="stretch_width",
        )
        self._dropper.on_event = lambda kind, data: self._deliver(partial(self._receive, kind, data))
        self._options = {name: self._widget(name) for name in OPTIONS}
        # This model shows its text as text, whatever a file's names hold.
        self._report = PreText(
            name="report",
            text="Add your files above.",
            disable_math=True,
            styles={"white-space": "pre-wrap", "color": "var(--ink)"},
            sizing_mode="stretch_width",
        )
        self._button = Button(label="Import", disabled=True, css_classes=["primary"], **styled(FULL))
        self._button.on_click(lambda _event: self._deliver(partial(self._read_soon, write=True)))
        self._destination = TextInput(visible=False)
        self._destination.jscallback(value="location.search = source.value")
        inbox = self._inbox
        self._document.on_session_destroyed(lambda _context: inbox.close())

    def _widget(self, name: str) -> Any:
        labels = {"label": name.replace("_", " ").capitalize(), "description": OPTIONS[name]["help"], **styled(180)}
        widget = (
            Select(options={"no": "", "yes": "yes"}, **labels | {"label": "All in SI units"})
            if name == "si"
            else TextInput(**labels)
        )
        widget.param.watch(lambda _event: self._deliver(self._read_soon), "value")
        return widget

    def _receive(self, kind: str, data: dict[str, Any]) -> None:
        try:
            if kind == "delete_event":
                self._inbox.remove(data["name"])
            else:
                self._inbox.receive(
                    data["name"], data["data"], data["chunk"] == 1, data["chunk"] >= data["total_chunks"]
                )
        except (JetvizError, OSError) as error:
            self._show(str(error))
        else:
            self._read_soon()

    def _show(self, text: str, ready: bool = False) -> None:
        self._report.text, self._button.disabled = text, not ready

    def _read_soon(self, write: bool = False) -> None:
        if self._timer in self._document.session_callbacks:
            self._document.remove_timeout_callback(self._timer)
        self._wanted = [write]
        self._show("Importing…" if write else "Reading…" if self._inbox.is_whole else "Waiting for files.")
        self._timer = self._document.add_timeout_callback(self._read, SETTLE_MS)

    def _read(self) -> None:
        if self._wanted and self._inbox.is_whole and not self._running:
            write, self._running = self._wanted.pop(), True
            options = {name: widget.value for name, widget in self._options.items()}
            self._inbox.submit(options, write, lambda future: self._deliver(partial(self._finish, future, write)))

    def _finish(self, future: Future[Any], written: bool) -> None:
        self._running = False
        if self._wanted and not written:
            return self._read()
        try:
            summary, shelf, name = future.result()
        except Question as question:
            return self._show(f"{question.text}\nAnswer under '{self._options[question.option].label}' below.")
        except (JetvizError, OSError) as error:
            return self._show(str(error).replace(str(self._inbox.folder), ""))
        except BrokenProcessPool:
            return self._show("Reading these files crashed. They are damaged, or too large for this machine's memory.")
        except Exception:
            logging.getLogger(__name__).exception("An import failed")
            return self._show("These files could not be read. The server's log has the details.")
        self._show(summary, ready=not written)
        if written:
            view = {"page": "cases", "case": name, "other": name} if shelf == workspace.CASES else {"model": name}
            self._destination.value = urlencode({**view, "theme": self._theme})
        return None

    def page(self) -> Any:
        options = pn.FlexBox(*self._options.values(), self._destination, sizing_mode="stretch_width")
        roots = {"dropper": self._dropper, "report": self._report, "button": self._button, "options": options}
        return themed("importer.html", roots, self._theme, limit=f"{MOST_BYTES >> 30} GB")
