"""The sidebar's widgets, each derived from a field of the view."""

from pathlib import Path
from typing import Any

import panel as pn
from panel.widgets import CheckButtonGroup, FloatInput, IntInput, RadioButtonGroup, Select

from jetviz.explorer.state import State
from jetviz.explorer.worker import Deliver
from jetviz.figures import style
from jetviz.figures.view import FIELDS, PAGE_FIELDS, PAPER_FIGURES, View
from jetviz.files import ASSETS

WIDGET_STYLE = (ASSETS / "widgets.css").read_text()
LABELS = {
    "other": "Compare with",
    "modality": "Modality",
    "task": "Transform",
    "model": "Model",
    "models": "Models",
    "variable": "Variable",
    "stride": "Stride",
    "horizon": "Horizon",
    "members": "Members",
    "member": "Member shown",
    "seed": "Seed",
    "reach": "Longest horizon",
    "metric": "Metric",
    "region": "Region",
    "threshold": "Jet edge",
    "station": "Profile at z (mm)",
}
WIDE = ("other", "modality", "task", "model", "models")
FULL, HALF = 276, 133


def styled(width: int | None = HALF) -> dict[str, Any]:
    return {"width": width, "margin": (4, 5), "stylesheets": [WIDGET_STYLE]}


def _option_label(name: str, value: Any) -> str:
    if name == "variable":
        return style.symbol(value)
    return style.modality_title(value) if name == "modality" else Path(str(value)).name


def _widget(name: str) -> Any:
    spec, layout = FIELDS[name], styled(FULL if name in WIDE else HALF)
    if name == "models":
        return CheckButtonGroup(description=spec.metadata["help"], css_classes=["models"], **layout)
    labels = {"label": LABELS[name], "description": spec.metadata["help"], **layout}
    if isinstance(spec.default, str) or name == "stride":
        return Select(**labels)
    return (
        IntInput(**labels)
        if isinstance(spec.default, int)
        else FloatInput(step=0.01 if name == "threshold" else 1, **labels)
    )


class Controls(pn.viewable.Viewer):
    """Shows the widgets that the page reads, and passes each change to the state."""

    def __init__(self, state: State, deliver: Deliver) -> None:
        super().__init__()
        self._state, self._deliver, self._following = state, deliver, False
        self.pages = RadioButtonGroup(
            options={page.title(): page for page in PAGE_FIELDS},
            description="Each page asks one question about a model or the data.",
            css_classes=["pages"],
            **styled(None),
        )
        self._widgets = {"page": self.pages, **{name: _widget(name) for name in LABELS}}
        presets = {"Choose a figure": 0, **{_preset_label(n, view): n for n, view in PAPER_FIGURES.items()}}
        self._presets = Select(
            label="The paper's figures",
            options=presets,
            description="Open our counterpart of a figure of the paper.",
            **styled(FULL),
        )
        self._presets.param.watch(self._open_preset, "value")
        for name, widget in self._widgets.items():
            widget.param.watch(lambda event, name=name: self._changed(name, event.new), "value")
        self.follow()

    def __panel__(self) -> Any:
        return pn.FlexBox(
            *(self._widgets[name] for name in LABELS), self._presets, margin=0, sizing_mode="stretch_width"
        )

    def _changed(self, name: str, value: Any) -> None:
        if not self._following:
            self._choose({name: "" if value is None else value})

    def _choose(self, changes: dict[str, Any]) -> None:
        def apply() -> None:
            self._state.choose(changes)
            self.follow()

        # The state's watchers write to Bokeh models, and Panel may call back without the document's lock.
        self._deliver(apply)

    def _open_preset(self, event: Any) -> None:
        if event.new:
            view = PAPER_FIGURES[event.new]
            self._choose({name: getattr(view, name) for name in ("page", *PAGE_FIELDS[view.page])})

    def follow(self) -> None:
        """Make every widget show the state, which may have refused or adjusted a choice."""
        view, self._following = self._state.view, True
        for name, widget in self._widgets.items():
            value, choices = getattr(view, name), self._state.choices(name, view)
            changes = {"value": list(value) if name == "models" else value}
            if name != "page":
                probing = name != "variable" or view.page in ("compare", "ensemble", "cases") or bool(view.probe)
                changes["visible"] = name in PAGE_FIELDS[view.page] and probing
                if choices:
                    labels = [_option_label(name, choice) for choice in choices]
                    changes["options"] = dict(
                        zip(labels if len(set(labels)) == len(labels) else choices, choices, strict=True)
                    )
            widget.param.update({key: new for key, new in changes.items() if getattr(widget, key) != new})
        if self._presets.value and PAPER_FIGURES[self._presets.value].as_text() != view.as_text():
            self._presets.value = 0
        self._following = False


def _preset_label(number: int, view: View) -> str:
    subject = view.task if view.page == "transform" else f"{view.page}, {style.modality_title(view.modality)}"
    return f"Figure {number}: {subject}"
