"""What a stored model consists of."""

from typing import Any

import numpy as np

SCALES = ":scales"
"""A matrix of 8-bit integers has its rows' scales under its own name and this."""

Arrays = dict[str, np.ndarray]
Description = dict[str, Any]
