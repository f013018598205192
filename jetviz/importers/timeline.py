"""The physical time of each snapshot."""

from collections.abc import Sequence

import numpy as np

from jetviz.cases import units
from jetviz.errors import JetvizError
from jetviz.importers.formats import numbers_in
from jetviz.importers.frames import Snapshot
from jetviz.importers.layouts import Array
from jetviz.importers.options import ImportOptions, Question


def _name_numbers(snapshots: Sequence[Snapshot]) -> Array | None:
    """The last number in the files' names that tells them all apart."""
    numbers = [numbers_in(snapshot.path) for snapshot in snapshots]
    columns = zip(*numbers, strict=False) if len({len(one) for one in numbers}) == 1 else ()
    return next((np.array(one) for one in reversed(list(columns)) if len(set(one)) == len(snapshots)), None)


def _seconds(values: Array, unit: str | None, options: ImportOptions) -> Array:
    unit = options.time_unit or unit or ("s" if options.si else None)
    if unit is None:
        raise Question(f"The times run from {values.min():g} to {values.max():g}. In what unit?", "time_unit")
    if unit.lower() in ("deg", "degree", "degrees", "cad", "°"):
        if not options.rpm:
            raise Question("The times are crank degrees. What is the engine's speed?", "rpm")
        return values / (6 * options.rpm)
    return units.converter(unit, "s", "time")(values)


def order_in_time(snapshots: Sequence[Snapshot], options: ImportOptions) -> tuple[list[Snapshot], Array]:
    """The snapshots from first to last, and their times in s."""
    timed = [snapshot.time is not None for snapshot in snapshots]
    if any(timed) and not all(timed):
        raise JetvizError(f"{snapshots[timed.index(False)].path.name} has no time, though other files have one.")
    if len({snapshot.time_unit for snapshot in snapshots}) > 1 and not options.time_unit:
        raise JetvizError("The files give their times in different units.")
    stamps, unit = np.array([snapshot.time for snapshot in snapshots], float), snapshots[0].time_unit
    if len(snapshots) == 1:
        known = timed[0] and (unit or options.time_unit or options.si) and not options.time_step
        return list(snapshots), _seconds(stamps, unit, options) if known else np.zeros(1)

    numbered = None if timed[0] else _name_numbers(snapshots)
    if not timed[0]:
        if not options.time_step and not (options.time_unit and numbered is not None):
            raise Question(f"The {len(snapshots)} frames have no times. How far apart are they?", "time_step")
        stamps = np.arange(len(snapshots), dtype=float) if numbered is None else numbered
    order = np.argsort(stamps, kind="stable")
    ordered, stamps = [snapshots[n] for n in order], stamps[order]
    if not np.isfinite(stamps).all() or not np.diff(stamps).all():
        n = int(np.argmin(np.diff(stamps)))
        raise JetvizError(
            f"{ordered[n].path.name} and {ordered[n + 1].path.name} hold the same time, {stamps[n]:g}. Leave one out."
        )
    if not options.time_step:
        return ordered, _seconds(stamps, unit, options)
    if not np.allclose(steps := np.diff(stamps), steps.min(), rtol=0.05, atol=0):
        n = int(np.argmax(steps))
        raise JetvizError(
            f"The frames are unevenly numbered, from {ordered[n].path.name} to {ordered[n + 1].path.name}, so one time "
            "step cannot fit. If the numbers are times, give --time-unit in its place."
        )
    return ordered, np.arange(len(ordered)) * options.time_step
