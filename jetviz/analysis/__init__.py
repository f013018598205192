"""Errors, baselines, jet quantities and spectra."""
