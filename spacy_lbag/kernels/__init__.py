"""Loops compiled by Numba. Each module is imported on first use, as Numba is slow to load.

``projective``, ``nonprojective`` and ``chain`` each offer three functions of float64 scores
and int64 lengths: ``sums`` gives log-partitions and marginals, ``best`` the best structures and
their totals, and ``samples`` draws. A total is minus infinity where no structure is allowed.
"""
