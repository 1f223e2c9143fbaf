"""Setting a GPU up, and moving arrays onto it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .word_input import moved


def prepare(device: torch.device | str) -> None:
    """Turn off cuDNN's attention, which plans anew for each shape, so for nearly every batch."""
    if torch.device(device).type == "cuda":
        torch.backends.cuda.enable_cudnn_sdp(False)


def multiplies_bfloat16(device: torch.device) -> bool:
    """Say whether a device has bfloat16. GPUs before Ampere, such as the T4, only emulate it."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8


def tensor_of(array: Any, device: torch.device) -> Tensor:
    """Return a NumPy or CuPy array as a tensor on a device.

    Thinc's ``xp2torch`` asks CuPy for a capsule of a version that PyTorch reads only from 2.9 on.
    """
    is_on_host = isinstance(array, np.ndarray)
    return moved(torch.as_tensor(array) if is_on_host else torch.from_dlpack(array), device)
