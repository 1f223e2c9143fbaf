"""Scores of a system's annotation against the gold one."""
