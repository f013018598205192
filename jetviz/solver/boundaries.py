"""Ghost cells: a slip wall at z = 0, and five open sides."""

from typing import Any

from jetviz.solver.layout import (
    AMBIENT,
    ENERGY,
    GHOSTS,
    HALF,
    JET,
    ONE,
    PRESSURE,
    PRIMITIVES,
    ZERO,
    Floats,
    Strides,
    U,
    W,
    at,
    first_cell,
    pencil_kernel,
    put,
)


@pencil_kernel
def _open_side(
    prim: Floats, start: int, count: int, row: int, axis: int, outward: int, still: Floats, pull: Any
) -> None:
    """Fill the ghosts beyond `count` edge cells; `outward` is the step that leaves the domain.

    Pressure moves only the share `pull` of the way to the chamber's, so that waves and the jet
    leave without an echo. Inflow is `still` gas that has paid for its speed, so it cannot run away.
    """
    sign = ONE if outward > 0 else -ONE
    for variable in range(PRIMITIVES):
        scales = variable in (JET, AMBIENT, ENERGY, PRESSURE)
        for cell in range(start, start + count):
            inflow = min(sign * at(prim, cell + (U + axis) * row), ZERO)
            inside = at(prim, cell + PRESSURE * row)
            pressure = inside + pull * (still[PRESSURE] - HALF * still[AMBIENT] * inflow * inflow - inside)
            copied = inflow == ZERO or variable == U + axis
            value = at(prim, cell + variable * row) if copied else still[variable]
            if scales:
                value *= pressure / (inside if copied else still[PRESSURE])
            put(prim, cell + variable * row + outward, value)
            put(prim, cell + variable * row + 2 * outward, value)


@pencil_kernel
def fill_ghosts(prim: Floats, strides: Strides, shape: tuple[int, int, int], i: int, still: Floats, pull: Any) -> None:
    """Fill the ghost cells that depend on x-plane `i`, edges and corners too."""
    nx, ny, nz = shape
    row = strides.variable
    _open_side(prim, first_cell(strides, i, 0), nz, row, 1, -strides.y, still, pull)
    _open_side(prim, first_cell(strides, i, ny - 1), nz, row, 1, strides.y, still, pull)
    for j in range(-GHOSTS, ny + GHOSTS):
        start = first_cell(strides, i, j)
        _open_side(prim, start + nz - 1, 1, row, 2, 1, still, pull)
        for variable in range(PRIMITIVES):
            cell, mirror = start + variable * row, -ONE if variable == W else ONE
            put(prim, cell - 1, mirror * at(prim, cell))
            put(prim, cell - 2, mirror * at(prim, cell + 1))
        if i == 0:
            _open_side(prim, start - GHOSTS, nz + 2 * GHOSTS, row, 0, -strides.x, still, pull)
        if i == nx - 1:
            _open_side(prim, start - GHOSTS, nz + 2 * GHOSTS, row, 0, strides.x, still, pull)
