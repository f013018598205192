"""Scripts that measure jetviz and write the results into docs/."""
