"""Everything that defines a run."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from jetviz.cases.schema import SIMULATED_SOURCE
from jetviz.cases.table import TABLE, plain_name
from jetviz.cases.views import Framing
from jetviz.errors import JetvizError, require_choice
from jetviz.solver.flow import Flow
from jetviz.solver.gases import GASES, Mixture, Throat, choked_throat, species
from jetviz.solver.grid import jet_grid
from jetviz.solver.nozzle import Nozzle

CELLS_PER_DIAMETER = {"coarse": 7.0, "fine": 10.0}
MOST_CELLS = 60_000_000
"""At about 130 bytes a cell, 8 GB."""


@dataclass(frozen=True)
class Setup:
    """A run's physics, grid and output, in SI units."""

    turbulence: str
    eos: str
    schmidt: float
    seed: int
    cells_per_diameter: float
    injection_pressure: float = 35e5
    ambient_pressure: float = 5e5
    temperature: float = 300.0
    nozzle_diameter: float = 1.25e-3
    jet_gas: str = "argon"
    ambient_gas: str = "nitrogen"
    frames: int = 201
    frame_interval: float = 0.8e-6
    framing: Framing = field(default_factory=Framing)

    def __post_init__(self) -> None:
        require_choice("turbulence model", self.turbulence, ("LES", "RANS"))
        require_choice("equation of state", self.eos, ("ideal", "real"))
        require_choice("gas", self.jet_gas, GASES)
        require_choice("gas", self.ambient_gas, GASES)
        for name, value in vars(self).items():
            if name != "seed" and isinstance(value, int | float) and not 0 < value < math.inf:
                raise JetvizError(f"The {name.replace('_', ' ')} must be a positive number, not {value}.")
        if self.seed < 0:
            raise JetvizError(f"The seed must be 0 or more, not {self.seed}.")
        if self.cells_per_diameter < 2:
            raise JetvizError("The grid needs at least 2 cells per nozzle diameter.")
        if 0.6 * self.framing.width**2 * self.framing.length / self.cell**3 > MOST_CELLS:
            raise JetvizError(f"That grid has more than {MOST_CELLS:,} cells. Use fewer cells per diameter.")
        if self.throat.pressure < self.ambient_pressure:
            least = self.ambient_pressure * self.injection_pressure / self.throat.pressure
            raise JetvizError(f"The nozzle must be choked, which takes an injection pressure over {least:.3g} Pa.")

    @classmethod
    def from_table(cls, name: str, **changes: Any) -> "Setup":
        """A case of Table 1, with any field changed."""
        require_choice("case", plain_name(name), TABLE)
        row = TABLE[plain_name(name)]
        return replace(cls(row.turbulence, row.eos, row.schmidt, row.seed, CELLS_PER_DIAMETER[row.grid]), **changes)

    @property
    def cell(self) -> float:
        return self.nozzle_diameter / self.cells_per_diameter

    @property
    def mixture(self) -> Mixture:
        return Mixture(species(self.jet_gas, self.eos), species(self.ambient_gas, self.eos))

    @cached_property
    def throat(self) -> Throat:
        return choked_throat(self.injection_pressure, self.temperature, self.mixture)

    @property
    def attrs(self) -> dict[str, Any]:
        """The root attributes of the case that this run makes."""
        grid = "fine" if self.cells_per_diameter >= CELLS_PER_DIAMETER["fine"] else "coarse"
        described = {name: value for name, value in asdict(self).items() if not name.startswith("fram")}
        return {"source": SIMULATED_SOURCE, "grid": grid, **described}

    def start(self) -> Flow:
        """The chamber at the moment that the nozzle opens."""
        grid, rans = jet_grid(self.cell, self.framing.length, self.framing.width), self.turbulence == "RANS"
        nozzle = Nozzle(grid, self.nozzle_diameter, self.throat, None if rans else self.seed)
        return Flow(
            grid, self.mixture, self.ambient_pressure, self.temperature, rans=rans, schmidt=self.schmidt, nozzle=nozzle
        )
