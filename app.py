"""The explorer: `panel serve app.py`."""

from jetviz.explorer.entry import visit

visit().servable(title="jetviz")
