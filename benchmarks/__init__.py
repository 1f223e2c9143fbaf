"""Measurements of accuracy, speed and memory. docs/results.md has their figures."""
