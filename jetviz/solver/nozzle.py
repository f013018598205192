"""The choked nozzle: what flows through the wall at z = 0."""

import numpy as np

from jetviz.solver.gases import Throat
from jetviz.solver.grid import Grid
from jetviz.solver.layout import DISSIPATION, ENERGY, JET, TKE, Floats, U, V, W, f32
from jetviz.solver.turbulence import C_MU

INTENSITY = 0.06
"""The rms of each velocity component at the throat, over the mean speed."""
EDDY_SIZE = 0.35
"""The correlation length of that turbulence, in diameters."""
MODES = 96


def open_share(grid: Grid, diameter: float, samples: int = 32) -> Floats:
    """The share of each wall face that lies inside the nozzle. Stair steps would lose mass flow."""
    offsets = (np.arange(samples) + 0.5) / samples
    x, y = (edges[:-1, None] + np.diff(edges)[:, None] * offsets for edges in grid[:2])
    return (x[:, None, :, None] ** 2 + y[None, :, None, :] ** 2 < diameter**2 / 4).mean((2, 3)).astype(f32)


class Nozzle:
    """Sonic inflow. Its turbulence is resolved for LES, given a `seed`, and enters as k for RANS."""

    def __init__(self, grid: Grid, diameter: float, throat: Throat, seed: int | None) -> None:
        self.opening = open_share(grid, diameter)
        self._throat, self._resolved = throat, seed is not None
        self._cells = np.nonzero(self.opening)
        self._flux = np.zeros((*self.opening.shape, DISSIPATION + 1), f32)
        self._eddy = EDDY_SIZE * diameter

        # Random solenoidal Fourier modes, carried through the throat at the mean speed.
        random = np.random.default_rng(seed or 0)
        waves = random.normal(size=(MODES, 3)) / self._eddy
        directions = np.cross(waves, random.normal(size=(MODES, 3)))
        self._amplitudes = directions * INTENSITY * throat.speed / np.sqrt((directions**2).sum(0) / 2)
        points = np.stack([centres[index] for centres, index in zip(grid.centres, self._cells, strict=False)], 1)
        self._phases = points @ waves[:, :2].T + random.uniform(0, 2 * np.pi, MODES)
        self._frequencies = waves[:, 2] * throat.speed

    def flux(self, time: float) -> Floats:
        """The flux of each conserved variable through the open part of each face, `(x, y, variable)`."""
        density, speed, pressure, enthalpy = self._throat
        flux = np.zeros((len(self._phases), DISSIPATION + 1))
        gusts = np.zeros((len(self._phases), 3))
        if self._resolved:
            gusts = np.einsum("cm,mv->cv", np.cos(self._phases - self._frequencies * time), self._amplitudes)
            # A choked nozzle's mass flow does not fluctuate.
            gusts[:, 2] -= np.average(gusts[:, 2], weights=self.opening[self._cells])
        mass = density * (speed + gusts[:, 2])
        tke = 1.5 * (INTENSITY * speed) ** 2
        flux[:, JET], flux[:, ENERGY] = mass, mass * enthalpy
        flux[:, U], flux[:, V] = mass * gusts[:, 0], mass * gusts[:, 1]
        flux[:, W] = mass * (speed + gusts[:, 2]) + pressure
        flux[:, TKE], flux[:, DISSIPATION] = mass * tke, mass * C_MU**0.75 * tke**1.5 / (self._eddy / 2)
        self._flux[self._cells] = flux
        return self._flux
