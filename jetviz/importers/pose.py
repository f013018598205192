"""Where the jet lies in a file: its direction, and its nozzle."""

from typing import NamedTuple

import numpy as np

from jetviz.errors import JetvizError
from jetviz.importers.frames import AXES, Field, Frame
from jetviz.importers.layouts import Array, Layout
from jetviz.importers.options import ImportOptions, Question
from jetviz.importers.variables import Variables

SAMPLED = 400_000


class Pose(NamedTuple):
    origin: Array
    """The nozzle's centre, in the file's axes and unit."""
    basis: Array
    """Its rows are the case's x, y and z directions. They are right-handed, and the jet runs along z."""


def direction(text: str, subject: str) -> Array:
    sign, name = -1.0 if text.startswith("-") else 1.0, text.lstrip("+-").lower()
    try:
        vector = sign * np.eye(3)[AXES.index(name)] if name in AXES else np.array([*text.split(","), 0][:3], float)
    except ValueError:
        vector = np.zeros(3)
    if vector.shape != (3,) or not 0 < np.linalg.norm(vector) < np.inf:
        raise JetvizError(
            f"The {subject} must be x, y or z, perhaps with a minus, or a vector such as 1,1,0; not '{text}'."
        )
    return vector / np.linalg.norm(vector)


def direction_name(vector: Array) -> str:
    n = int(abs(vector).argmax())
    return f"{'-+'[int(vector[n] > 0)]}{AXES[n]}" if abs(vector[n]) > 1 - 1e-9 else ",".join(f"{v:.4g}" for v in vector)


def _places(layout: Layout) -> Array:
    return (
        np.arange(layout.count)
        if layout.count <= SAMPLED
        else np.random.default_rng(0).integers(layout.count, size=SAMPLED)
    )


def _strong_points(field: Field, sign: float = 1.0) -> Array:
    """Where a field passes half its peak."""
    places = _places(field.layout)
    values = np.nan_to_num(sign * field.values[places])
    return field.layout.positions(places[values > max(values.max(), 0) / 2])


def _axis_of_flow(velocities: list[Field | None]) -> Array | None:
    """The file's axis along which nearly all the momentum flows one way."""
    flux, energy = np.zeros(3), 0.0
    for n, field in enumerate(velocities):
        values = np.nan_to_num(field.values[_places(field.layout)]).astype(float) if field else np.zeros(1)
        flux[n], energy = np.mean(values * abs(values)), energy + np.mean(values**2)
    n = int(abs(flux).argmax())
    clear = energy > 0 and abs(flux[n]) > 0.6 * energy and np.linalg.norm(np.delete(flux, n)) < 0.05 * abs(flux[n])
    return np.sign(flux[n]) * np.eye(3)[n] if clear else None


def _axis_of_gas(field: Field) -> Array | None:
    """The direction away from the one side of the domain that the dense gas touches."""
    points, (low, high), reach = _strong_points(field), field.layout.bounds, 1.5 * field.layout.spacing()
    if not len(points):
        return None
    touched = np.array([points.min(0) < low + reach, points.max(0) > high - reach]) & (high > low)
    return touched[0].astype(float) - touched[1] if touched.sum() == 1 else None


def _basis(axis: Array, flat: Array, across: str | None) -> Array:
    if abs(axis @ flat) > 1e-9 and abs(axis @ flat) < 1 - 1e-9:
        raise JetvizError("For 2D data, the jet's axis must lie in the data's plane, or stand at right angles to it.")
    if across:
        wanted = direction(across, "direction across the slice")
    else:
        wanted = next(one for one in np.eye(3) if abs(one @ axis) < 0.9 and not one @ flat)
    x = wanted - (wanted @ axis) * axis
    if np.linalg.norm(x) < 1e-6 or abs(x @ flat) > 1e-9:
        raise JetvizError("The direction across the slice must differ from the jet's axis, and lie in the data.")
    x /= np.linalg.norm(x)
    return np.array([x, np.cross(axis, x), axis])


def _nozzle(layout: Layout, axis: Array, core: Array, plane: bool) -> Array:
    """The middle of the core's upstream end. The file's own origin is taken if it lies in line with that."""
    (low, high), cell = layout.bounds, layout.spacing()
    inflow = np.where(axis > 0, low, high) @ axis
    if not len(core):
        middle = (low + high) / 2
        return middle + (inflow - middle @ axis) * axis if (high > low).all() else np.where(high > low, 0.0, low)
    along = core @ axis
    mouth = core[along < along.min() + 1.5 * cell] if not plane else core
    centre = (mouth.min(0) + mouth.max(0)) / 2
    centre += ((inflow if along.min() < inflow + 2 * cell else along.min()) - centre @ axis) * axis
    zero = np.where(high > low, 0.0, low)
    aside = (zero - centre) - ((zero - centre) @ axis) * axis
    if np.linalg.norm(aside) > max(cell, np.ptp(mouth, axis=0).max() / 4):
        return centre
    # A mesh may reach upstream into the nozzle, and a measurement may begin downstream of it.
    return (
        zero
        if zero @ axis < (along.min() + along.max()) / 2
        and (centre - zero) @ axis < 0.25 * np.ptp(layout.bounds @ axis)
        else centre + aside
    )


def find_pose(frame: Frame, layout: Layout, variables: Variables, metres: float, options: ImportOptions) -> Pose:
    """`frame` shows the jet at its fullest, and `metres` is the file's unit of length."""
    fields = {role: frame.get(one.name) for role, one in variables.inputs.items()}
    velocities, gas = [fields.get(role) for role in "uvw"], fields.get("rho") or fields.get("Y")
    flat = (layout.bounds[0] == layout.bounds[1]).astype(float)
    if flat.sum() > 1:
        raise JetvizError("The data lies along one line. jetviz needs a 2D or 3D field.")
    axis = direction(options.axis, "jet's axis") if options.axis else _axis_of_flow(velocities)
    if axis is None and not any(velocities) and gas:
        axis = _axis_of_gas(gas)
    if axis is None:
        choices = ", ".join(f"{name}, -{name}" for name, absent in zip(AXES, flat, strict=True) if not absent)
        raise Question(f"Along which direction does the jet run: {choices}, or a vector?", "axis")
    basis = _basis(axis, flat, options.across)
    if options.nozzle:
        given = np.array(options.nozzle) / metres
        if len(given) not in (3, 3 - flat.sum()):
            raise JetvizError(f"The nozzle's position takes 3 numbers, not {len(given)}.")
        origin = layout.bounds[0].copy()
        origin[flat == 0] = given[flat == 0] if len(given) == 3 else given
        return Pose(origin, basis)
    main = int(abs(axis).argmax())
    marker = gas or velocities[main]
    core = _strong_points(marker, 1.0 if gas else float(np.sign(axis[main]))) if marker else np.zeros((0, 3))
    # What fills the domain's whole width is no jet, and nor is a flow with no clear direction.
    narrow = len(core) > 0 and np.ptp(core @ basis[0]) < 0.6 * np.ptp(layout.bounds @ basis[0])
    is_jet = len(core) > 0 if abs(axis[main]) < 1 - 1e-9 else narrow and (gas or _axis_of_flow(velocities) is not None)
    return Pose(_nozzle(layout, axis, core if is_jet else core[:0], plane=bool(axis @ flat)), basis)
