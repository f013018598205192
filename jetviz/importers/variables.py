"""Which of a file's fields make each variable of a case, and in what units."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from jetviz.cases import units
from jetviz.cases.schema import VARIABLES
from jetviz.errors import JetvizError, require_choice
from jetviz.importers import names
from jetviz.importers.frames import Field, Frame
from jetviz.importers.layouts import Array
from jetviz.importers.options import ImportOptions, Question
from jetviz.workspace import plain

MOST_OTHERS = 16
RESERVED = ("x", "y", "z", "time", "frame", "member", "density", *VARIABLES)


class Input(NamedTuple):
    """A field of the file, with its unit there and in the case."""

    name: str
    given: str
    unit: str
    to_si: Callable[[Any], Any]


def _spellings(name: str) -> list[str]:
    """How an option may name a field: as the file does, as the case does, or by its vector."""
    return [name, plain(name), *([name[:-2]] if re.search("_[xyzXYZ]$", name) else [])]


def stated_unit(name: str, options: ImportOptions) -> str | None:
    return next((options.units[one] for one in _spellings(name) if one in (options.units or ())), None)


def _unit(name: str, field: Field, options: ImportOptions) -> str | None:
    return stated_unit(name, options) or field.unit


def _is_confined(values: Array) -> bool:
    """An injected gas fills part of the domain. The ambient gas, and the mixture, are found everywhere else."""
    peak = np.nanmax(values, initial=0)
    return bool(
        peak > 0
        and np.nanmedian(values[:: 1 + len(values) // 100_000]) < 0.2 * peak
        and np.nanmin(values) < 0.01 * peak
    )


def _mass_fraction(frame: Frame, options: ImportOptions) -> tuple[str | None, str | None]:
    """The field of the injected species, and that species."""
    species = {name: kind for name in frame if (kind := names.species_of(name))}
    if options.species:
        chosen = [name for name in frame if options.species.lower() in (name.lower(), species.get(name, "").lower())]
        if options.species.lower() != "none" and len(chosen) != 1:
            raise Question(
                f"There is no one species '{options.species}'. The file has: {', '.join(species.values() or frame)}.",
                "species",
            )
        return (chosen[0], species.get(chosen[0], chosen[0])) if chosen else (None, None)
    if "Y" in frame or not species:
        return "Y" if "Y" in frame else None, None
    confined = [name for name in species if _is_confined(frame[name].values)]
    if len(confined) != 1:
        raise Question(f"Which species is injected: {', '.join(species.values())}, or none?", "species")
    return confined[0], species[confined[0]]


class Variables:
    def __init__(self, frame: Frame, options: ImportOptions) -> None:
        for role in options.fields or ():
            require_choice("key of --fields", role, (*names.COORDINATE_UNITS, *names.ROLE_UNITS))
        for name in {*(options.units or ()), *(options.keep or ())} - {"none"}:
            if not any(name in _spellings(one) for one in frame):
                require_choice("field", name, frame)
        roles, self.species = names.assign(frame, names.ROLE_UNITS, options.fields), None
        if "Y" not in (options.fields or {}) and (options.species or "Y" not in roles):
            fraction, self.species = _mass_fraction(frame, options)
            roles = {role: name for role, name in (roles | {"Y": fraction}).items() if name}
        density = roles.get("density")
        # A mixture's density never vanishes, and only the jet gas has a finite projected density.
        if density and not {"rho", "Y"} & set(roles) and "density" not in (options.fields or {}):
            areal = units.measures(_unit(density, frame[density], options) or "1", "kg/m2")
            if areal or _is_confined(frame[density].values):
                roles["rho"] = roles.pop("density")
        rho = roles.get("rho")
        self.projected = options.modality == "projection" or bool(
            rho and not options.modality and units.measures(_unit(rho, frame[rho], options) or "1", "kg/m2")
        )
        self.inputs = {role: self._known(role, name, frame[name], options) for role, name in roles.items()}
        self.left_out: list[str] = []
        self._add_others(frame, [name for name in frame if name not in roles.values()], options)
        if not self.inputs:
            raise JetvizError("The data has coordinates but no field to show.")

    def _known(self, role: str, name: str, field: Field, options: ImportOptions) -> Input:
        unit = names.ROLE_UNITS[role]
        unit = VARIABLES["rho" if role == "density" else role].projected_units if self.projected else unit
        given = _unit(name, field, options) or (unit if options.si or unit == "1" else None)
        if given is None:
            low, high = np.nanmin(field.values), np.nanmax(field.values)
            raise Question(
                f"{name} spans {low:.3g} to {high:.3g}. In what unit? Answer as {name}={unit}, or say --si for all.",
                "units",
            )
        to_si = units.converter(given, unit, name)
        if role == "Y" and not self.projected and to_si(np.nanmax(field.values, initial=0)) > 1.05:
            raise Question(
                f"{name} passes 1, so it is no mass fraction as it stands. Answer as {name}=percent if it is that.",
                "units",
            )
        return Input(name, given, unit, to_si)

    def _add_others(self, frame: Frame, others: list[str], options: ImportOptions) -> None:
        kept = others if len(others) <= MOST_OTHERS else []
        if options.keep:
            kept = [name for name in others if set(_spellings(name)) & set(options.keep)]
        self.left_out = [name for name in others if name not in kept]
        for name in kept:
            key, given = plain(name), _unit(name, frame[name], options) or units.UNKNOWN
            while key in RESERVED or key in self.inputs:
                key += "_"
            self.inputs[key] = Input(
                name, given, units.si_unit(given), units.converter(given, units.si_unit(given), name)
            )

    def _velocities(self, basis: Array) -> dict[str, dict[str, float]]:
        """Each velocity along the jet's axes that the file's components give, as weights on those."""
        sums = {
            name: {role: float(weight) for role, weight in zip("uvw", row, strict=True) if abs(weight) > 1e-9}
            for name, row in zip("uvw", basis, strict=True)
        }
        return {name: terms for name, terms in sums.items() if set(terms) <= set(self.inputs)}

    @property
    def _forms_rho(self) -> bool:
        return "rho" not in self.inputs and {"density", "Y"} <= set(self.inputs) and not self.projected

    def outputs(self, basis: Array) -> dict[str, tuple[str, str]]:
        """Each variable of the case: its unit, and how it is made."""

        def origin(role: str) -> str:
            one = self.inputs[role]
            return one.name + (f" (in {one.given})" if one.given != one.unit else "")

        found = {"rho": ("kg/m3", f"{origin('density')} x {origin('Y')}")} if self._forms_rho else {}
        found |= {role: (one.unit, origin(role)) for role, one in self.inputs.items() if role not in ("u", "v", "w")}
        for name, terms in self._velocities(basis).items():
            words = (
                ("-" if weight < 0 else "+") + f" {abs(weight):.3g}" * (abs(weight) < 1) + f" {origin(role)}"
                for role, weight in terms.items()
            )
            found[name] = self.inputs[next(iter(terms))].unit, " ".join(words).removeprefix("+ ")
        return {name: found[name] for name in dict.fromkeys([*VARIABLES, *found]) if name in found}

    def compute(self, sampled: Mapping[str, Array], basis: Array) -> dict[str, Array]:
        """The case's variables, from the file's fields at the same points. What a frame lacks is left out."""
        values = {role: one.to_si(sampled[one.name]) for role, one in self.inputs.items() if one.name in sampled}
        found = {role: one for role, one in values.items() if role not in ("u", "v", "w")}
        if self._forms_rho and {"density", "Y"} <= set(values):
            found["rho"] = values["density"] * values["Y"]
        for name, terms in self._velocities(basis).items():
            if set(terms) <= set(values):
                parts = [values[role] if weight == 1 else weight * values[role] for role, weight in terms.items()]
                found[name] = sum(parts[1:], parts[0])
        return found
