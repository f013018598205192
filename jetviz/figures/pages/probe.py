"""A close look at one point: its history, and the profiles through it."""

from jetviz.errors import JetvizError
from jetviz.figures import sources, style
from jetviz.figures.sheet import Chart, Curves, Line, Panels, Row, pixel_at
from jetviz.figures.view import View


def _row_charts(view: View, row: Row, history: list[Line], prefix: str, time_label: str) -> list[Chart]:
    """The row's fields pair up with the `history` lines, in order."""
    fields = [image for image in row.images if image.scale.palette not in (style.ERROR, style.MAGNITUDE)]
    fields = fields[-len(history) :]
    first = fields[0]
    axes, shape = (first.rows, first.columns), first.values.shape
    pixel = pixel_at(view.probe, shape)
    centres = [axis.centres(count) for axis, count in zip(axes, shape, strict=True)]
    places = [f"{axis.name} = {along[n]:.2f}" for axis, along, n in zip(axes, centres, pixel, strict=True)]
    label = f"{prefix} ({first.scale.label})"

    found: list[Chart] = [Curves(f"At {', '.join(places)} mm", time_label, label, history)]
    for along, fixed in ((1, 0), (0, 1)):
        lines = [
            line._replace(x=centres[along], y=image.values.take(pixel[fixed], fixed), band=None)
            for line, image in zip(history, fields, strict=True)
        ]
        marker = centres[along][pixel[along]]
        found.append(Curves(f"Along {places[fixed]} mm", f"{axes[along].name} (mm)", label, lines, marker))
    return found


def charts(view: View, panels: Panels, histories: list[list[Line]]) -> list[Chart]:
    """Chart the last rows that show `view.variable`: one for each history, so one for each modality."""
    rows = [row for row in panels.rows if row.images[-1].variable == view.variable][-len(histories) :]
    if not rows:
        raise JetvizError(f"This page does not show {view.variable}. Probe one of its images.")
    time_label = sources.clip(view.case, next(iter(sources.case(view.case).children))).time_label
    return [
        chart
        for row, history in zip(rows, histories, strict=True)
        for chart in _row_charts(
            view, row, history, row.title if len(rows) > 1 else style.symbol(view.variable), time_label
        )
    ]
