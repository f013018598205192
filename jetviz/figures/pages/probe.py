"""A close look at one point: its history, and the profiles through it."""

from jetviz.figures import style
from jetviz.figures.sheet import Chart, Curves, Line, Panels
from jetviz.figures.view import View


def charts(view: View, panels: Panels, history: list[Line]) -> list[Chart]:
    """Chart the row that shows `view.variable`. Its fields pair up with the `history` lines, in order."""
    rows = [row for row in panels.rows if row.images[-1].variable == view.variable]
    row = rows[-1] if view.page == "compare" else rows[0]
    fields = [image for image in row.images if image.scale.palette != style.ERROR][-len(history) :]
    first = fields[0]
    axes, shape = (first.rows, first.columns), first.values.shape
    pixel = [min(int(share * count), count - 1) for share, count in zip(view.probe, shape, strict=True)]
    centres = [axis.centres(count) for axis, count in zip(axes, shape, strict=True)]
    places = [f"{axis.name} = {along[n]:.2f} mm" for axis, along, n in zip(axes, centres, pixel, strict=True)]
    label = f"{style.symbol(view.variable)} ({first.scale.label})"

    found: list[Chart] = [Curves(f"History at {', '.join(places)}", "time (µs)", label, history)]
    for along, fixed in ((1, 0), (0, 1)):
        lines = [
            line._replace(x=centres[along], y=image.values.take(pixel[fixed], fixed))
            for line, image in zip(history, fields, strict=True)
        ]
        marker = centres[along][pixel[along]]
        found.append(Curves(f"Profile at {places[fixed]}", f"{axes[along].name} (mm)", label, lines, marker))
    return found
