"""A sheet's images on screen: one Bokeh figure, and the frames that the browser draws into it.

The browser asks for one frame at a time and keeps those that it has seen, so stepping needs no
round trip and dragging builds no backlog. `player.mjs` is the other half.
"""

import json
import math
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import ColumnDataSource, Range1d
from bokeh.plotting import figure
from matplotlib import colormaps

from jetviz.figures import pages, style
from jetviz.figures.layout import Arrangement, Layout, Picture, arrange
from jetviz.figures.view import View

FONT = 12
PALETTES = (style.DENSITY, style.SPEED, style.SIGNED, style.ERROR, style.MAGNITUDE)
LARGEST_SIDE = 4000


@cache
def palettes() -> dict[str, list[int]]:
    """Each palette as 256 packed RGBA values."""
    return {name: colormaps[name](np.arange(256), bytes=True).view("<u4").ravel().tolist() for name in PALETTES}


def _fitted(picture: Picture) -> np.ndarray:
    """The picture's values, averaged down by Datashader if it has more pixels than its box."""
    rows, columns = picture.values.shape
    shrink = math.floor(max(rows / picture.box.height, columns / picture.box.width))
    if shrink < 2 or picture.image is None:
        return picture.values
    import datashader

    field = xr.DataArray(picture.values, {"y": np.arange(rows), "x": np.arange(columns)})
    return datashader.Canvas(max(1, columns // shrink), max(1, rows // shrink)).raster(field, agg="mean").values


class Framer:
    """Makes the frames of one scene: a view and a canvas size, at any start frame and step."""

    def __init__(self, size: list[int]) -> None:
        self.asked_size = size
        self._width, self._height = np.clip(size, 200, LARGEST_SIDE).tolist()
        self._arrangement: Arrangement | None = None

    def frame(self, view: View) -> dict[str, Any]:
        panels = pages.panels(view)
        assert panels is not None
        self._arrangement = self._arrangement or arrange(panels, self._width, self._height, FONT)
        layout = Layout(panels, self._arrangement)
        values = [np.ascontiguousarray(_fitted(picture), np.float32) for picture in layout.pictures]
        places = ((n, heading) for n in range(len(panels.rows)) for heading in panels.headings)
        pictures: list[dict[str, Any]] = []
        for (box, full, scale, image), shown in zip(layout.pictures, values, strict=True):
            pictures.append({"box": box, "shape": shown.shape, "scale": scale})
            if image:
                row, heading = next(places)
                pictures[-1] |= {
                    "row": row,
                    "heading": heading.split("\n")[0],
                    "variable": image.variable,
                    "axes": [image.rows, image.columns],
                    "window": image.window,
                    "averaged": shown.shape != full.shape,
                }
        drawing = {"pictures": pictures, "texts": layout.texts, "ticks": layout.ticks, "width": layout.width}
        return {"drawing": json.dumps(drawing), "values": np.concatenate([shown.ravel() for shown in values])}


def canvas(colours: dict[str, str]) -> tuple[Any, dict[str, Any]]:
    """The figure, in pixel units, and its sources. Only the browser writes to them."""
    columns = {
        "images": ("image", "x", "y", "width", "height"),
        "texts": ("x", "y", "text", "align", "angle", "weight"),
        **dict.fromkeys(("ticks", "cursor"), ("x0", "y0", "x1", "y1")),
    }
    sources = {name: ColumnDataSource({key: [] for key in keys}, syncable=False) for name, keys in columns.items()}
    plot = figure(
        x_range=Range1d(syncable=False),
        y_range=Range1d(syncable=False),
        sizing_mode="stretch_both",
        x_axis_location=None,
        y_axis_location=None,
        tools="",
        toolbar_location=None,
        min_border=0,
        outline_line_color=None,
        background_fill_color=None,
        border_fill_color=None,
    )
    plot.grid.visible = False
    plot.image_rgba("image", "x", "y", "width", "height", source=sources["images"])
    plot.segment(*columns["ticks"], source=sources["ticks"], color=colours[style.MUTED])
    plot.text(
        "x",
        "y",
        "text",
        "angle",
        source=sources["texts"],
        text_align="align",
        text_baseline="middle",
        text_font={"value": "system-ui"},
        text_font_size=f"{FONT}px",
        text_font_style="weight",
        text_color=colours[style.INK],
    )
    # On the overlay, the crosshair moves without repainting the images.
    plot.segment(*columns["cursor"], source=sources["cursor"], color="#19c3e6", level="overlay")
    return plot, sources
