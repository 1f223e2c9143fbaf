"""Choosing where models run."""

from typing import Any

import spacy

from ..errors import InputError, naming_missing_packages


def torch_device(gpu_id: int) -> Any:
    """Select a GPU, or the CPU for -1. Under ``torchrun`` each process takes the next GPU."""
    with naming_missing_packages():
        import torch

    from ..nn.devices import prepare
    from ..training.team import local_rank

    if gpu_id < 0:
        return torch.device("cpu")
    index = gpu_id + local_rank()
    if index >= torch.cuda.device_count():
        raise InputError(
            f"--gpu-id {gpu_id}: PyTorch {torch.__version__} sees no GPU number {index}"
        )
    torch.cuda.set_device(index)
    prepare(device := torch.device("cuda", index))
    return device


def use_device(gpu_id: int) -> None:
    """Make spaCy build its models on that device."""
    if gpu_id >= 0:
        index = torch_device(gpu_id).index
        try:
            spacy.require_gpu(index)
        except (ValueError, RuntimeError) as error:
            raise InputError(
                f"--gpu-id needs CuPy, from the cuda12x or cuda13x extra: {error}"
            ) from None
