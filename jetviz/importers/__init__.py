"""Other people's files, turned into cases. `importing.py` shows the steps; `formats/` has the readers."""
