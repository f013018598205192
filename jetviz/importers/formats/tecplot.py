"""Tecplot ASCII, which Insight's PIV files also use."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from jetviz.errors import JetvizError

TIME = "SOLUTIONTIME"
_QUOTED = r'"[^"]*"'


def is_tecplot(text: str) -> bool:
    head = text[:20_000]
    return bool(re.search(r"\bVARIABLES\s*=", head, re.I) and re.search(r"\bZONE\b", head, re.I))


def _headings(header: str) -> list[str]:
    listed = re.split(r"\bVARIABLES\s*=", header, maxsplit=1, flags=re.I)[-1]
    found = []
    for quoted, bare in re.findall(r'"([^"]*)"|([^\s,"]+)', listed):
        if re.match(r"(DATASETAUXDATA|VARAUXDATA|FILETYPE|TITLE)\b", bare, re.I):
            break
        found.append(quoted or bare)
    return found


def _shared(record: str, earlier: list[pd.DataFrame]) -> dict[int, np.ndarray]:
    """The variables that a zone takes from an earlier one, by their place."""
    listed, found = re.search(r"VARSHARELIST\s*=\s*\(([^)]*)\)", record), dict[int, np.ndarray]()
    for spans, zone in re.findall(r"\[([\d,\s-]+)\](?:\s*=\s*(\d+))?", listed[1] if listed else ""):
        for low, high in re.findall(r"(\d+)(?:\s*-\s*(\d+))?", spans):
            found |= {
                n: earlier[int(zone or 0) - 1].iloc[:, n].to_numpy() for n in range(int(low) - 1, int(high or low))
            }
    return found


def _zone(text: str, headings: list[str], earlier: list[pd.DataFrame]) -> pd.DataFrame:
    start = re.search(r"^[ \t]*[-+.\d]", text[text.find("\n") :], re.M)
    split = text.find("\n") + (start.start() if start else len(text))
    record, body = re.sub(_QUOTED, "", text[:split]).upper(), text[split:]
    if "CELLCENTERED" in record:
        raise JetvizError("it has cell-centred variables. Save them at the nodes, or as VTK or CGNS")
    settings, shared = dict(re.findall(r"(\w+)\s*=\s*([\w.+-]+)", record)), _shared(record, earlier)
    stored = [n for n in range(len(headings)) if n not in shared]
    values = np.array(body.replace(",", " ").split(), float)
    nodes = settings.get("N", settings.get("NODES"))
    count = int(nodes) if nodes else int(np.prod([int(settings.get(axis, 1)) for axis in "IJK"]))
    count = count if nodes or "I" in settings else len(values) // len(stored)
    if len(values) < count * len(stored) or (not nodes and len(values) > count * len(stored)):
        raise JetvizError(
            f"zone {len(earlier) + 1} has {len(values):,} numbers, where its header promises {count * len(stored):,}"
        )
    packing = settings.get("DATAPACKING", settings.get("F"))
    by_point = (
        "POINT" in packing if packing else len(body.strip().split("\n", 1)[0].replace(",", " ").split()) == len(stored)
    )
    values = values[: count * len(stored)]
    columns = shared | dict(
        zip(stored, values.reshape(count, -1).T if by_point else values.reshape(-1, count), strict=True)
    )
    table = pd.DataFrame({heading: columns[n] for n, heading in enumerate(headings)})
    return table.assign(**{TIME: float(settings[TIME])}) if TIME in settings else table


def read_zones(text: str) -> Iterator[pd.DataFrame]:
    """Each zone's points, with its time in a column where it has one. An element's corners are not read."""
    text = re.sub(r"^#.*$", "", text, flags=re.M)
    starts = [found.start() for found in re.finditer(rf"{_QUOTED}|\b(ZONE)\b", text, re.I) if found[1]]
    headings, zones = _headings(text[: starts[0] if starts else None]), list[pd.DataFrame]()
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        zones.append(_zone(text[start:end], headings, zones))
        yield zones[-1]
