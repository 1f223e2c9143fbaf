"""Scores of a system's annotation against the gold one.

``alignment`` matches two files' words, ``trees`` and ``entities`` count what is right, and
``significance`` compares systems. ``analysis`` gathers ``breakdowns``, ``calibration`` and
``examples``, which ``report`` turns into a page.
"""
