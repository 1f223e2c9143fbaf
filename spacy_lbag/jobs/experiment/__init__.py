"""Grids of runs: their file, the jobs that they need, and their tables."""
