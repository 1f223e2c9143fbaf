"""Whole jobs as plain functions. The commands only pass their arguments on to these."""
