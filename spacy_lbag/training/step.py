"""One optimizer step: a batch's shards are shared among processes and threads."""

import math
import zlib
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from ..errors import InputError
from ..nn.lookups import gradients_of, noting_lookups
from ..nn.randomness import seeded
from ..runtime.structures import ScoreError
from .distributed import ProcessGroup
from .stage import Stage
from .workers import THREADS, Map


def seed_for(*place: object) -> int:
    """Return the seed for a place in a run, such as ``(seed, stage, step)``."""
    return zlib.crc32(repr(place).encode())


def shards_per_step(stage: Stage, process_group: ProcessGroup) -> int:
    """Return the stage's number of shards, rounded up so that every process gets as many."""
    return process_group.size * math.ceil(stage.shard_count / process_group.size)


def set_gradients(
    stage: Stage, shards: Sequence[Any], seed: int, process_group: ProcessGroup, map_jobs: Map = map
) -> tuple[Tensor, int]:
    """Give the parameters the gradient of the shards' mean loss, on every process.

    Return that loss, still on its device, and this process's number of words. A shard's noise
    depends only on the seed and its place, so it makes no difference who takes it.
    """
    parameters, device = stage.optimizer.parameters, stage.encoder.device
    in_bfloat16 = stage.uses_bfloat16

    def learn(place: int) -> tuple[Tensor, int, Sequence[Tensor | None]]:
        with (
            seeded(seed_for(seed, place), device, is_shared=map_jobs is map),
            torch.autocast(device.type, torch.bfloat16) if in_bfloat16 else nullcontext(),
            noting_lookups() as lookups,
        ):
            try:
                loss, words = stage.loss(shards[place])
            except ScoreError:
                raise InputError(
                    "training diverged: a score is not finite; lower learn_rate"
                ) from None
        loss = loss.float() / len(shards)
        return loss.detach(), words, gradients_of(loss, parameters, lookups)

    total, total_words = torch.zeros((), device=device), 0
    places = range(process_group.rank, len(shards), process_group.size)
    at_once = 1 if map_jobs is map else THREADS
    for first in range(0, len(places), at_once):
        # Gradients are added in the shards' order, not in the order that threads finish.
        for loss, words, gradients in map_jobs(learn, places[first : first + at_once]):
            total, total_words = total + loss, total_words + words
            _accumulate(parameters, gradients)
    if process_group.size > 1:
        # A head skips a shard without its annotation, so the processes may differ in that.
        counts = process_group.total(*(parameter.grad is not None for parameter in parameters))
        for parameter, count in zip(parameters, counts, strict=True):
            if count and parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        sums = [parameter.grad for parameter in parameters if parameter.grad is not None]
        process_group.add_up([total, *sums])
    return total, total_words


def _accumulate(parameters: Sequence[Tensor], gradients: Sequence[Tensor | None]) -> None:
    sums, terms, taken = [], [], set()
    for parameter, gradient in zip(parameters, gradients, strict=True):
        if gradient is None:
            continue
        if parameter.grad is not None:
            sums.append(parameter.grad)
            terms.append(gradient)
            continue
        # Autograd may hand two parameters one tensor, as it does an LSTM's two biases.
        is_unshared = gradient.is_contiguous() and gradient.data_ptr() not in taken
        parameter.grad = (
            gradient if is_unshared else gradient.clone(memory_format=torch.contiguous_format)
        )
        taken.add(gradient.data_ptr())
    if sums:
        torch._foreach_add_(sums, terms)
