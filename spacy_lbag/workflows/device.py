"""Choosing where models run."""

import spacy
import torch

from ..errors import InputError


def use_device(gpu_id: int) -> None:
    """Select a GPU, or stay on the CPU for -1. Models built afterwards follow."""
    if gpu_id >= 0:
        if gpu_id >= torch.cuda.device_count():
            raise InputError(f"--gpu-id {gpu_id}: PyTorch {torch.__version__} sees no such GPU")
        try:
            spacy.require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise InputError(
                f"--gpu-id needs CuPy, from the cuda12x or cuda13x extra: {error}"
            ) from None
