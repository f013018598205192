"""How the solver's arrays lie in memory, and how its kernels are compiled to vectorise over them.

Arrays are `(x, y, variable, z)`, so that each inner loop runs along one contiguous pencil in z
and a pencil's variables share cache lines with their neighbours'.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.compiler import Compiler
from numpy.typing import NDArray

Floats = NDArray[np.float32]
f32 = np.float32

# Conserved state, per volume. Primitives use the same slots, per mass where that applies:
# velocity for momentum, and internal energy (still per volume) for total energy.
JET, AMBIENT, U, V, W, ENERGY, TKE, DISSIPATION = range(8)
# Primitives only.
PRESSURE, TEMPERATURE, SOUND, FRACTION, VISCOSITY = range(8, 13)
PRIMITIVES = 13

GHOSTS = 2
LANES = 16
"""Floats in a cache line. A pencil has this much padding at each end, which holds its ghost cells."""

ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)


class Strides(NamedTuple):
    """Steps through the flattened primitives."""

    x: int
    y: int
    variable: int


class _UnaliasedCompiler(Compiler):
    """Promise LLVM that array arguments never overlap; it will not vectorise wide stencils otherwise."""

    def define_pipelines(self) -> Any:
        self.state.flags.noalias = True
        return super().define_pipelines()


_njit: Any = numba.njit
_OPTIONS = {"fastmath": True, "error_model": "numpy", "cache": True}
inlined = _njit(**_OPTIONS, forceinline=True, _nrt=False)
pencil_kernel = _njit(**_OPTIONS, pipeline_class=_UnaliasedCompiler, _nrt=False)
slab_kernel = _njit(**_OPTIONS, nogil=True)


@inlined
def at(flat: Floats, index: int) -> Any:
    """Read without Python's test for a negative index, which would stop vectorisation."""
    return flat[np.uint64(index)]


@inlined
def put(flat: Floats, index: int, value: Any) -> None:
    flat[np.uint64(index)] = value


@inlined
def first_cell(strides: Strides, i: int, j: int) -> int:
    """Where pencil `(i, j)` starts in the flattened primitives."""
    return (i + GHOSTS) * strides.x + (j + GHOSTS) * strides.y + LANES


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + LANES, f32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + size].reshape(shape)
