"""The explorer: `panel serve app.py`."""

from jetviz.explorer.app import Explorer

Explorer().servable()
