"""The spaCy components: Docs in, annotated Docs out.

``layers`` has one module for each kind of annotation, and ``models`` the Thinc models that the
components wrap.
"""

from .encoder import SharedEncoder
from .scoring import calibrate
from .senter import Senter

__all__ = ["Senter", "SharedEncoder", "calibrate"]
