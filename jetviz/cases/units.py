"""Units as files and people write them, and their conversion to SI."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from jetviz.errors import JetvizError

UNKNOWN = "unknown"
_SPELLING = re.compile(r"[A-Za-zµμ°%_ */().^²³⁻¹·\d-]{1,40}")


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def parse(text: str) -> Any:
    """The unit that `text` names, such as kg/m3, m s-1 or µs; None if it names none."""
    text = text.split(" since ")[0].strip()
    if text in ("", "-", "1"):
        return _registry().dimensionless
    # Powers of powers are no unit, and could take hours to work out.
    if not _SPELLING.fullmatch(text) or re.search(r"\d{2}|[\d)²³¹] *(\^|\*\*|[²³¹⁻])", text):
        return None
    try:
        return _registry().parse_units(re.sub(r"(?<=[A-Za-z])(-?\d)", r"**\1", text))
    except Exception:  # pint reports bad text through many unrelated exceptions
        return None


def measures(unit: str, like: str) -> bool:
    """Whether `unit` measures the same kind of quantity as `like`."""
    return parse(unit) is not None and parse(unit).dimensionality == parse(like).dimensionality


def si_unit(unit: str) -> str:
    """The SI unit of the same kind, as a case spells it."""
    if parse(unit) is None:
        return unit
    base = _registry().Quantity(1, parse(unit)).to_base_units().units
    return "Pa" if measures(unit, "Pa") else f"{base:~C}".replace("**", "") or "1"


def converter(unit: str, wanted: str, subject: str) -> Callable[[Any], Any]:
    """A function that turns the values of `subject` from `unit` into `wanted`."""
    if unit == wanted:
        return lambda values: values
    if parse(wanted) is None or not measures(unit, wanted):
        raise JetvizError(f"'{unit}' is no unit for {subject}, which needs one like {wanted}.")
    zero, one = (float(_registry().Quantity(value, parse(unit)).m_as(parse(wanted))) for value in (0.0, 1.0))
    return lambda values: values * (one - zero) + zero


def quantity(value: Any, wanted: str, subject: str) -> float:
    """A number in `wanted` units, or text such as "1.25 mm", as a number in `wanted` units."""
    found = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*([^\d.,].*)?", str(value))
    if not found:
        raise JetvizError(f"The {subject} must be a number with its unit, such as '1.5 {wanted}', not '{value}'.")
    return converter((found[2] or wanted).strip(), wanted, f"the {subject}")(float(found[1]))
