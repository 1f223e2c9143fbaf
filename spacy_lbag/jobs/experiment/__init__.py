"""Grids of runs, for the ``experiment`` command.

In order: ``settings`` and ``grid`` read the file, ``plan`` turns its runs into jobs, and
``preflight`` checks them. ``runner`` starts a ``worker`` for each job, ``results`` scores the
output, and ``publication`` writes the tables.
"""
