"""What a GPU needs to be told, and moving arrays onto one."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .word_input import moved


def prepare(device: torch.device | str) -> None:
    """cuDNN's attention builds a plan for each new shape, and nearly every batch has one."""
    if torch.device(device).type == "cuda":
        torch.backends.cuda.enable_cudnn_sdp(False)


def multiplies_bfloat16(device: torch.device) -> bool:
    """Cards before Ampere, such as the T4 and the V100, only emulate it."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8


def tensor_of(array: Any, device: torch.device) -> Tensor:
    """Take an array of NumPy's or CuPy's.

    Thinc's ``xp2torch`` asks CuPy for a capsule of a version that PyTorch reads only from 2.9 on.
    """
    is_on_host = isinstance(array, np.ndarray)
    return moved(torch.as_tensor(array) if is_on_host else torch.from_dlpack(array), device)
