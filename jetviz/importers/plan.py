"""All that is understood of some files, before anything is written."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from jetviz.cases import units
from jetviz.cases.schema import VARIABLES, variable_attrs
from jetviz.cases.views import label_view
from jetviz.errors import JetvizError
from jetviz.importers import formats, names
from jetviz.importers.frames import Frame, Snapshot
from jetviz.importers.layouts import Layout, Sampler
from jetviz.importers.options import ImportOptions, Question
from jetviz.importers.pose import direction_name, find_pose
from jetviz.importers.timeline import order_in_time
from jetviz.importers.variables import Variables, stated_unit
from jetviz.importers.viewing import FlatViewer, Images, SolidViewer
from jetviz.progress import track

CONDITIONS = ("nozzle_diameter", "injection_pressure", "ambient_pressure", "temperature", "jet_gas", "ambient_gas")


def _metres(snapshots: Sequence[Snapshot], layout: Layout, options: ImportOptions) -> tuple[str, float]:
    stated = {snapshot.length_unit for snapshot in snapshots}
    if len(stated) > 1 and not options.length_unit:
        raise JetvizError("The files give their coordinates in different units.")
    # A spacing is given in its own unit.
    unit = (
        (None if options.spacing and stated == {"m"} else options.length_unit)
        or stated.pop()
        or ("m" if options.si else None)
    )
    if unit is None:
        sides = " x ".join(f"{side:.4g}" for side in np.ptp(layout.bounds, axis=0) if side)
        raise Question(f"The domain measures {sides}. In what unit? If all is in SI units, say --si.", "length_unit")
    return unit, units.converter(unit, "m", "the coordinates")(1.0)


class Plan:
    def __init__(self, paths: Sequence[Path], options: ImportOptions) -> None:
        self._kind, snapshots = formats.read(paths, options)
        self._snapshots, self.times = order_in_time(snapshots, options)
        self._options, self._origin = options, paths[0].resolve().name if len(paths) == 1 else f"{len(paths)} files"
        # The last frame shows the jet at its fullest. The first may hold fields that were not kept later.
        self._ends = {n: self._snapshots[n].load(None) for n in {0, len(snapshots) - 1}}
        frame = {name: field for n in sorted(self._ends) for name, field in self._ends[n].items()}
        if not frame:
            raise JetvizError(f"{self._origin} holds a mesh or coordinates, but no field.")
        layout = next(iter((self._ends[len(snapshots) - 1] or frame).values())).layout
        self._variables = Variables(frame, options)
        self._length_unit, self._metres = _metres(snapshots, layout, options)
        self._pose, self._count = find_pose(frame, layout, self._variables, self._metres, options), layout.count
        viewer = SolidViewer if np.ptp(layout.bounds, axis=0).all() else FlatViewer
        self._viewer = viewer(layout, self._pose, self._metres, self._variables.projected, options)
        self._outputs = self._variables.outputs(self._pose.basis)
        if not self._outputs:
            raise JetvizError("The file lacks a velocity component that this axis needs, and has no other field.")

    def attrs(self, name: str) -> dict[str, Any]:
        options, species = self._options, self._variables.species
        gases = {"jet_gas": options.jet_gas or species, "ambient_gas": options.ambient_gas}
        stated = {key: getattr(options, key) for key in CONDITIONS} | {
            key: gas and names.GASES.get(gas.lower(), gas) for key, gas in gases.items()
        }
        return {
            "name": options.name or name,
            "source": options.credit or f"{self._origin} ({self._kind}), imported",
            "jet_axis": self._pose.basis[2],
            "across_axis": self._pose.basis[0],
            "nozzle_position": self._pose.origin * self._metres,
            **{key: value for key, value in stated.items() if value},
        }

    def _attrs_of(self, name: str, modality: str) -> dict[str, str]:
        unit, origin = self._outputs[name]
        if name in VARIABLES:
            return {key: text.replace("argon", "jet gas") for key, text in variable_attrs(name, modality).items()}
        if modality == "projection" and isinstance(self._viewer, SolidViewer):
            unit = units.si_unit(f"({unit}) m") if units.parse(unit) is not None else units.UNKNOWN
        return {"long_name": "mixture density" if name == "density" else origin, "units": unit}

    def views(self) -> dict[str, xr.Dataset]:
        """The case's groups, with fields that take no memory and hold nothing."""
        found = {}
        for modality, coords in self._viewer.coordinates.items():
            view = found[modality] = label_view(modality, {}, coords, self.times)
            dims = ("time", *list(coords)[:2])
            blank = np.broadcast_to(np.float32(np.nan), [view.sizes[dim] for dim in dims])
            view.update({name: (dims, blank, self._attrs_of(name, modality)) for name in self._outputs})
        return found

    def frames(self) -> Iterator[Images]:
        wanted, samplers = {one.name for one in self._variables.inputs.values()}, dict[Layout, Sampler]()
        for n, snapshot in enumerate(track(self._snapshots)):
            frame = self._ends.pop(n) if n in self._ends else snapshot.load(wanted)
            fields = {name: field for name, field in frame.items() if name in wanted}
            self._check_units(fields, snapshot)
            layouts = dict.fromkeys(field.layout for field in fields.values())
            samplers = {layout: samplers.get(layout) or layout.sampler(self._viewer.lattice) for layout in layouts}
            masks = [sampler.inside for sampler in samplers.values()]
            inside = masks[0] if len(masks) == 1 else np.all(masks, 0)
            if fields and not inside.any():
                raise JetvizError(
                    f"No data of {snapshot.path.name} lies in the view. Check --axis, --nozzle and the units."
                )
            sampled = {name: samplers[field.layout].sample(field.values) for name, field in fields.items()}
            yield self._viewer(self._variables.compute(sampled, self._pose.basis), inside) if fields else {}

    def _check_units(self, fields: Frame, snapshot: Snapshot) -> None:
        for one in self._variables.inputs.values():
            unit = fields[one.name].unit if one.name in fields else None
            if unit and unit != one.given and not stated_unit(one.name, self._options):
                raise JetvizError(
                    f"{snapshot.path.name} has {one.name} in {unit}, and another file has it in {one.given}."
                )

    def summary(self) -> str:
        """What was understood, a line for each guess, with the option that corrects it."""
        times, steps = self.times, np.diff(self.times)
        pace = (
            ""
            if not steps.size
            else f", every {steps.mean():.4g} s"
            if np.allclose(steps, steps.mean(), rtol=0.02, atol=0)
            else ", unevenly spaced: models need even steps"
        )
        nozzle = ", ".join(f"{value * self._metres * 1e3 + 0:.5g}" for value in self._pose.origin)
        x, _, z = map(direction_name, self._pose.basis)
        rows = [
            ("Read", f"{self._origin}: {self._kind}, {self._count:,} values a field", ""),
            ("Frames", f"{len(times)}, from {times[0]:.6g} s to {times[-1]:.6g} s{pace}", "--time-unit, --time-step"),
            ("Lengths", f"in {self._length_unit}", "--length-unit"),
            ("Jet", f"along {z}, which becomes z; {x} becomes x", "--axis, --across"),
            ("Nozzle", f"at {nozzle} mm, which becomes the origin", "--nozzle"),
        ]
        for modality, coords in self._viewer.coordinates.items():
            along, across = list(coords.values())[:2]
            option = "--planes" if "y" in coords else "--length, --width, --pixel-size"
            rows.append(
                (modality, f"{len(along)} x {len(across)} pixels of {(across[1] - across[0]) * 1e3:.4g} mm", option)
            )
        for name, (unit, origin) in self._outputs.items():
            option = (
                "--species, --fields"
                if name in ("rho", "Y")
                else "--fields, --units"
                if name in (*VARIABLES, "density")
                else "--keep, --units"
            )
            rows.append(
                (
                    name,
                    f"{origin}, as {'mixture density in ' * (name == 'density')}{unit}".replace(
                        f"as {units.UNKNOWN}", "unit unknown"
                    ),
                    option,
                )
            )
        if left := self._variables.left_out:
            rows.append(("Left out", ", ".join(left), "--keep"))
        width = max(len(label) for label, *_ in rows)
        return "\n".join(f"{label:{width}}  {text}" + f"  [{option}]" * bool(option) for label, text, option in rows)
