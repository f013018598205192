"""The usual names of coordinates and fields, and what each means."""

import re
from collections.abc import Iterable, Mapping

from jetviz.cases import units
from jetviz.errors import JetvizError
from jetviz.importers.options import Question

ROLE_UNITS = {"rho": "kg/m3", "density": "kg/m3", "Y": "1", "k": "m2/s2", "u": "m/s", "v": "m/s", "w": "m/s"}
"""`density` is the mixture's, and `rho` the jet gas's. Velocities here lie along the file's own axes."""
COORDINATE_UNITS = {"x": "m", "y": "m", "z": "m", "t": "s"}
GASES = {
    "ar": "argon",
    "n2": "nitrogen",
    "h2": "hydrogen",
    "he": "helium",
    "ch4": "methane",
    "co2": "carbon dioxide",
    "air": "air",
    "o2": "oxygen",
    "c3h8": "propane",
    "kr": "krypton",
}

_PLACE, _JET = "coords?|coordinate|pos|position", "(ar|argon|jet|fuel)"
_SPEED = "(u|v|vel|velocity|meanvelocity)"
_PATTERNS = {
    **{axis: f"({_PLACE}|resolution|n)?{axis}|{axis}({_PLACE}|axis|dim)|points_?{n}" for n, axis in enumerate("xyz")},
    "t": "t|time|times|t(coord|coordinate)|solutiontime|timevalue|nt",
    **{
        role: f"{role}|{role}(vel|velocity)|{_SPEED}{axis}|{axis}(vel|velocity)|(u|vel|velocity)_{n}|velocity{role}"
        for n, (role, axis) in enumerate(zip("uvw", "xyz", strict=True))
    },
    "rho": f"(partial|projected|areal|column)(density|mass)|(rho|density){_JET}|{_JET}(partial)?density",
    "density": "rho|dens|density|mixturedensity|thermorho",
    "k": "k|tke|turbulent(kinetic)?energy(kinetic)?|turbkineticenergy",
    "Y": "(mass|mixture)fraction|massfrac",
}
_SPECIES = re.compile(
    r"(?:massfrac(?:tion)?(?:[ _-]of)?[ _-]?|y[_ ]|y(?=[A-Z]))(\w+)|(\w+?)[ _-]mass[ _-]?fraction", re.I
)


def _key(name: str) -> str:
    """A name without its case and punctuation. Only a separated digit counts a vector's component."""
    return re.sub(r"[^a-z\d_]|_(?!\d$)", "", re.sub(r"[:\[ ]+(\d)\]?$", r"_\1", name.lower()))


def role_of(name: str) -> str | None:
    """What a name usually means. A capital T is a temperature."""
    if name == "T":
        return None
    return next((role for role, pattern in _PATTERNS.items() if re.fullmatch(pattern, _key(name))), None)


def species_of(name: str) -> str | None:
    """The species whose mass fraction a field's name usually means."""
    if _key(name) in GASES or _key(name) in GASES.values():
        return name
    found = None if role_of(name) else _SPECIES.fullmatch(name)
    species = found and (found[1] or found[2])
    # In such names as yPlus, a bare y is a coordinate.
    return (
        species
        if species and (name[0] not in "yY" or _key(species) in (*GASES, *GASES.values(), "fuel", "jet"))
        else None
    )


def assign(names: Iterable[str], roles: Iterable[str], chosen: Mapping[str, str] | None) -> dict[str, str]:
    """The name that plays each of `roles`, where one does. The user's `chosen` names come first."""
    names, chosen, found = list(names), chosen or {}, dict[str, str]()
    for role in roles:
        if role in chosen:
            if chosen[role] not in (*names, "none"):
                raise JetvizError(f"There is no '{chosen[role]}' to use as {role}. The file has: {', '.join(names)}.")
            candidates = [chosen[role]] * (chosen[role] != "none")
        else:
            candidates = [name for name in names if role_of(name) == role and name not in chosen.values()]
            # Beside a y, a capital Y is a mass fraction.
            candidates = ["y"] if sorted(candidates) == ["Y", "y"] else candidates
        if len(candidates) > 1:
            raise Question(f"Which of {', '.join(candidates)} is {role}? Answer as {role}={candidates[0]}.", "fields")
        found |= dict.fromkeys([role] * len(candidates), "".join(candidates))
    return found


def split_unit(heading: str) -> tuple[str, str | None]:
    """A column's name and unit, from such headings as "x [mm]", "U m/s" and "t_us"."""
    # Under a heading in capitals, MM is a length and a T in seconds is a time.
    name, unit = _split(heading.lower())
    like = {**COORDINATE_UNITS, **ROLE_UNITS}.get(role_of(name) or "")
    if heading.isupper() and like and unit and units.measures(unit, like):
        return name, unit
    name, unit = _split(heading)
    return "t" if name == "T" and unit and units.measures(unit, "s") else name, unit


def _split(heading: str) -> tuple[str, str | None]:
    heading = " ".join(heading.split())
    if found := re.fullmatch(r"(.+?) ?[\[(](\D.*|1)?[\])]", heading):
        return found[1], (found[2] or "1").strip()
    for gap in re.finditer("[ _/]", heading):
        name, unit = heading[: gap.start()].strip(), heading[gap.end() :].strip().replace("_", "/")
        like = {**COORDINATE_UNITS, **ROLE_UNITS}.get(role_of(name) or "")
        if like and not role_of(heading) and (units.measures(unit, like) or units.measures(unit, "kg/m2")):
            return name, unit
    return heading, None
