"""The reference CFD: a compressible two-species finite-volume solver that makes the sample data."""
