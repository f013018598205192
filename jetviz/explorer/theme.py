"""The look that every page shares."""

from pathlib import Path
from typing import Any

import panel as pn

from jetviz.figures.style import INK, MUTED
from jetviz.files import ASSETS

THEMES = {"light": {INK: "#1c2430", MUTED: "#79838f"}, "dark": {INK: "#e3e8ef", MUTED: "#939dab"}}

_HERE = Path(__file__).parent


def themed(name: str, roots: dict[str, Any], theme: str, **variables: Any) -> Any:
    """The page whose contents are in the file `name`."""
    template = pn.Template((_HERE / "head.html").read_text() + (_HERE / name).read_text(), items=roots)
    look = {"style": (ASSETS / "explorer.css").read_text(), "logo": (ASSETS / "logo.svg").read_text()}
    for key, value in {"theme": theme, "colours": THEMES[theme], **look, **variables}.items():
        template.add_variable(key, value)
    return template
