"""What trees and tag chains share: each word picks one column of its row of scores."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..runtime.structures import UNKNOWN, ScoreError, best_first, require_structures

# Balances rounding against curvature in float64, for an error of about 1e-9.
_STEP = 1e-5


class Distribution:
    """The base class of distributions over trees and tag chains.

    A structure's probability is proportional to the exponential of its total score.
    A *structure* is ``(batch, rows)`` integers: heads or tags. Rows that are no words hold 0
    in results and are ignored in arguments. The scores are copied to the CPU once, all work is
    done there in float64, and results come back on the scores' device and in their type.
    """

    _first_word: ClassVar[int]
    _structure_name: ClassVar[str]
    _structure_axes = 2

    def __init__(self, parts: Sequence[Tensor], lengths: Tensor | Sequence[int]) -> None:
        """Take the kernels' score tensors, of which the first is ``(batch, rows, columns)``."""
        self._device, self._dtype = parts[0].device, parts[0].dtype
        if not self._dtype.is_floating_point:
            raise ValueError(f"scores must be floating-point numbers, not {self._dtype}")
        parts = [part.cpu() for part in parts]
        check_values(*parts)
        self._parts = tuple(part.double().contiguous() for part in parts)
        batch_size, rows, _ = parts[0].shape
        self._lengths = checked_lengths(lengths, batch_size, rows - self._first_word)

    @property
    def _kernels(self) -> Any:
        """A module with ``sums``, ``best`` and ``samples``. Importing it loads Numba."""
        raise NotImplementedError

    @property
    def log_partition(self) -> Tensor:
        """``(batch,)``, differentiable. Minus infinity where no structure is allowed."""
        return self._returned(self._sums[0])

    @property
    def marginals(self) -> Tensor:
        """Each pick's probability, shaped like the scores. Differentiable."""
        return self._returned(self._sums[1])

    @property
    def entropy(self) -> Tensor:
        """``(batch,)``, in nats. Differentiable."""
        return self._returned(without_rounding_below_zero(self._surprise_at(self)))

    def cross_entropy(self, other: Self) -> Tensor:
        """Return ``(batch,)``: the expected ``-other.log_prob``. Differentiable in both.

        It is infinite where the other forbids a structure that this one allows.
        """
        return self._returned(self._unless_forbidden_by(other, self._surprise_at(other)))

    def kl(self, other: Self) -> Tensor:
        """Return ``(batch,)``: the cross-entropy, less this one's entropy."""
        difference = self._surprise_at(other) - self._surprise_at(self)
        return self._returned(self._unless_forbidden_by(other, difference))

    def _surprise_at(self, other: Self) -> Tensor:
        """Return the cross-entropy over the picks that the other allows."""
        if other._layout != self._layout:
            raise ValueError(
                "both distributions must be of one kind, with equal shapes and lengths"
            )
        log_partition, *marginals = self._sums
        self._require_structures(log_partition.detach().numpy())
        expected = sum(
            (marginal * part.masked_fill((marginal == 0) | part.isinf(), 0)).sum((1, 2))
            for marginal, part in zip(marginals, other._parts, strict=True)
        )
        return other._sums[0] - expected

    def _unless_forbidden_by(self, other: Self, result: Tensor) -> Tensor:
        """Make the result infinite where the other forbids a structure that this one allows.

        A marginal may underflow, so the structure with the most forbidden picks is sought instead.
        """
        pairs = zip(self._parts, other._parts, strict=True)
        counts = [
            ours.detach().where(ours.isinf(), theirs.isinf().double()) for ours, theirs in pairs
        ]
        is_forbidden = torch.from_numpy(self._with(counts)._best[1] > 0)
        return without_rounding_below_zero(result.masked_fill(is_forbidden, math.inf))

    @property
    def _layout(self) -> tuple:
        settings = {name: value for name, value in vars(self).items() if name[0] != "_"}
        return type(self), settings, self._parts[0].shape, self._lengths.tolist()

    @property
    def argmax(self) -> Tensor:
        """The best structure, ``(batch, rows)``."""
        self._require_structures(self._best[1])
        return self._structures(torch.tensor(self._best[0]))

    @property
    def max(self) -> Tensor:
        """The best structure's score, ``(batch,)``. Differentiable."""
        return self._returned(self._found_scores(*self._best))

    @property
    def minimum_risk(self) -> Tensor:
        """The structure with the most picks expected to be right, ``(batch, rows)``."""
        gains = [self._sums[1].detach(), *map(torch.zeros_like, self._parts[1:])]
        pairs = zip(self._parts, gains, strict=True)
        return self._with([part.where(part.isinf(), gain) for part, gain in pairs]).argmax

    def log_prob(self, structure: Tensor) -> Tensor:
        """Return ``(batch,)`` log-probabilities. A pick of -1 is unknown, and is summed over.

        Picks that no allowed structure has give minus infinity. Leading dimensions, as those of
        ``sample`` and ``topk``, are kept.
        """
        if (structure := torch.as_tensor(structure)).ndim > self._structure_axes:
            parts = [self.log_prob(single) for single in structure]
            shape = structure.shape[: 1 - self._structure_axes]
            return torch.stack(parts) if parts else self._returned(torch.zeros(shape))
        kept = self.given(structure)._sums[0]
        surprise = (self._sums[0] - kept).masked_fill(kept.isinf(), math.inf)
        return self._returned(-without_rounding_below_zero(surprise))

    def given(self, structure: Tensor) -> Self:
        """Return the distribution over the structures with these picks; -1 leaves a word free."""
        scores, *shared = self._parts
        picks = checked_picks(structure, self._is_word, scores.shape[2]).cpu()
        return self._with([scores.masked_fill(~agrees(picks, scores.shape[2]), -math.inf), *shared])

    def topk(self, k: int) -> tuple[Tensor, Tensor]:
        """Return the ``(k, batch, rows)`` best structures and their ``(k, batch)`` scores.

        They are exact, and the best comes first. Where structures run out, the picks are 0 and
        the score is minus infinity.
        """
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        picks = np.zeros((k, *self._parts[0].shape[:2]), np.int64)
        totals = np.full(picks.shape[:2], -math.inf)
        for index, length in enumerate(self._lengths.tolist()):
            words = range(self._first_word, self._first_word + length)
            solve = partial(self._solve, index)
            ranking = best_first(self._candidates(index), words, solve, self._slack(index))
            for rank, structure in enumerate(islice(ranking, k)):
                picks[rank, index, : len(structure)], totals[rank, index] = structure, 0
        scores = torch.stack(list(map(self._found_scores, picks, totals)))
        # Rounding may have ranked two all but equal structures the other way round.
        scores, order = scores.sort(dim=0, descending=True, stable=True)
        structures = torch.from_numpy(picks).take_along_dim(order[..., None], 0)
        return self._structures(structures), self._returned(scores)

    def sample(self, count: int = 1, generator: torch.Generator | None = None) -> Tensor:
        """Return ``(count, batch, rows)`` independent, unbiased draws."""
        if count < 0:
            raise ValueError(f"count must not be negative, but is {count}")
        self._require_structures(self._best[1])
        device = generator.device if generator else "cpu"
        seed = int(torch.randint(2**32, (), generator=generator, device=device))
        picks = self._kernels.samples(*self._arrays, self._lengths, count, seed)
        return self._structures(torch.from_numpy(picks))

    def _structures(self, picks: Tensor) -> Tensor:
        return picks.to(self._device)

    def _score(self, picks: Tensor) -> Tensor:
        """Return the ``(batch,)`` totals of whole structures, on the CPU."""
        chosen = self._parts[0].gather(2, picks[..., None])[..., 0]
        return chosen.masked_fill(~self._is_word, 0).sum(1)

    def _candidates(self, index: int) -> np.ndarray:
        """Return one sentence's scores without padding."""
        return self._arrays[0][index, : self._first_word + self._lengths[index]]

    def _slack(self, index: int) -> float:
        """Return the most that parts other than the picks can add to a sentence's total."""
        return 0.0

    def _solve(self, index: int, scores: np.ndarray) -> tuple[np.ndarray, float]:
        sentence = slice(index, index + 1)
        shared = (array[sentence] for array in self._arrays[1:])
        picks, totals = self._kernels.best(scores[None], *shared, self._lengths[sentence])
        return picks[0], totals[0]

    @cached_property
    def _sums(self) -> tuple[Tensor, ...]:
        kernel, lengths = self._kernels.sums, self._lengths
        # The result is kept, so it must carry gradients even if first asked for without.
        with torch.enable_grad():
            return Sums.apply(lambda *arrays: kernel(*arrays, lengths), *self._parts)

    @cached_property
    def _best(self) -> tuple[np.ndarray, np.ndarray]:
        return self._kernels.best(*self._arrays, self._lengths)

    @cached_property
    def _arrays(self) -> list[np.ndarray]:
        return [part.detach().numpy() for part in self._parts]

    @cached_property
    def _is_word(self) -> Tensor:
        return word_mask(torch.from_numpy(self._lengths), self._parts[0].shape[1], self._first_word)

    def _found_scores(self, picks: np.ndarray, totals: np.ndarray) -> Tensor:
        is_missing = torch.from_numpy(totals == -math.inf)
        return self._score(torch.from_numpy(picks)).masked_fill(is_missing, -math.inf)

    def _with(self, parts: Sequence[Tensor]) -> Self:
        """Return a distribution of the same kind and lengths, with other scores."""
        other = object.__new__(type(self))
        caches = "_sums", "_best", "_arrays"
        vars(other).update(
            {name: value for name, value in vars(self).items() if name not in caches}
        )
        other._parts = tuple(part.contiguous() for part in parts)
        return other

    def _returned(self, result: Tensor) -> Tensor:
        return result.to(self._dtype, copy=True).to(self._device)

    def _require_structures(self, totals: np.ndarray) -> None:
        require_structures(totals, self._structure_name)


class Sums(torch.autograd.Function):
    """Maps float64 CPU scores, each ``(batch, rows, columns)``, to a log-partition and marginals.

    The marginals' own gradient is a product with the Hessian, which is symmetric. So it is
    how they move when the scores move along the incoming gradient, and two more runs of the
    kernel measure that (Domke 2010). Taping the kernel instead would take O(n³) memory.
    """

    @staticmethod
    def forward(
        context: Any, kernel: Callable[..., tuple[np.ndarray, ...]], *scores: Tensor
    ) -> tuple[Tensor, ...]:
        log_partition, *marginals = _run(kernel, scores)
        context.kernel = kernel
        context.save_for_backward(*scores, *marginals)
        context.set_materialize_grads(False)
        return log_partition, *marginals

    @staticmethod
    @once_differentiable
    def backward(
        context: Any, by_partition: Tensor | None, *by_marginals: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        saved = context.saved_tensors
        scores, marginals = saved[: len(by_marginals)], saved[len(by_marginals) :]
        weight = 0.0 if by_partition is None else by_partition[:, None, None]
        gradients = [weight * marginal for marginal in marginals]
        if any(incoming is not None for incoming in by_marginals):
            # A part of probability 0 stays there, and must not set the step's size.
            directions = [
                torch.zeros_like(marginal) if given is None else given.masked_fill(marginal == 0, 0)
                for marginal, given in zip(marginals, by_marginals, strict=True)
            ]
            largest = torch.stack([direction.abs().amax((1, 2)) for direction in directions]).amax(
                0
            )
            step = _STEP / largest.clamp(min=1e-300)[:, None, None]
            pairs = list(zip(scores, directions, strict=True))
            ahead = _run(context.kernel, [part + step * way for part, way in pairs])[1:]
            behind = _run(context.kernel, [part - step * way for part, way in pairs])[1:]
            for gradient, high, low in zip(gradients, ahead, behind, strict=True):
                gradient += (high - low) / (2 * step)
        return None, *gradients


def _run(kernel: Callable[..., tuple[np.ndarray, ...]], scores: Any) -> list[Tensor]:
    arrays = (np.ascontiguousarray(part.detach().numpy()) for part in scores)
    return [torch.from_numpy(result) for result in kernel(*arrays)]


def word_mask(lengths: Tensor, rows: int, first_word: int) -> Tensor:
    """Return ``(batch, rows)``, true at words."""
    places = torch.arange(rows, device=lengths.device) - first_word
    return (places >= 0) & (places < lengths[:, None])


def agrees(picks: Tensor, columns: int) -> Tensor:
    """Map ``(batch, rows)`` picks to ``(batch, rows, columns)``, true where they allow a column."""
    candidates = torch.arange(columns, device=picks.device)
    return (picks == UNKNOWN)[..., None] | (picks[..., None] == candidates)


def without_rounding_below_zero(difference: Tensor) -> Tensor:
    """Lift a value that only rounding can have made negative, and keep its gradient."""
    return difference - difference.detach().clamp(max=0)


def check_values(*scores: Tensor) -> None:
    if not all(part.detach().amax().item() < math.inf for part in scores if part.numel()):
        raise ScoreError("scores must be finite or minus infinity, not NaN or plus infinity")


def checked_lengths(lengths: Tensor | Sequence[int], batch_size: int, longest: int) -> np.ndarray:
    """Return the lengths as an array, after checking their shape, type and range."""
    array = torch.as_tensor(lengths).detach().cpu().numpy()
    if array.shape != (batch_size,) or (batch_size and array.dtype.kind not in "iu"):
        raise ValueError(
            f"lengths must be integers of shape ({batch_size},), not {array.dtype} of {array.shape}"
        )
    if ((array < 1) | (array > longest)).any():
        raise ValueError(f"lengths must lie between 1 and {longest}, but are {array.tolist()}")
    return array.astype(np.int64)


def checked_picks(picks: Tensor, is_word: Tensor, columns: int) -> Tensor:
    """Return the picks with -1 outside the words, after checking their shape, type and range."""
    picks = torch.as_tensor(picks)
    if picks.shape != is_word.shape or picks.is_floating_point():
        raise ValueError(
            f"expected integers of shape {tuple(is_word.shape)}, "
            f"not {picks.dtype} of {tuple(picks.shape)}"
        )
    picks = picks.to(is_word.device, torch.long).masked_fill(~is_word, UNKNOWN)
    if ((picks < UNKNOWN) | (picks >= columns)).any():
        raise ValueError(f"expected values from 0 to {columns - 1}, or -1 for an unknown one")
    return picks
