"""Choosing where models run."""

import spacy

from ..errors import InputError


def use_device(gpu_id: int) -> None:
    """Select a GPU, or stay on the CPU for -1. Models built afterwards follow."""
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise InputError(f"--gpu-id needs a GPU, and CuPy from a cuda extra: {error}") from None
