"""A sheet of panels and charts, described once, and its export through Matplotlib."""
