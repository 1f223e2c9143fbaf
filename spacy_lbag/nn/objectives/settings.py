"""An objective's settings. They need no PyTorch, since spaCy imports whatever is registered."""

from dataclasses import dataclass

from ...errors import InputError

OBJECTIVES = ("lbag", "masklm", "hybrid", "bilm")


@dataclass(frozen=True)
class ObjectiveSettings:
    """Which objective to pre-train with, and how much of its input to corrupt."""

    name: str = "hybrid"
    max_bag_size: int | None = 7
    """None makes each sentence one bag."""
    keep_prob: float = 0.5
    """The share of bags that keep their word order."""
    mask_prob: float = 0.15
    masked_weight: float = 0.2
    """MaskLM's share of the Hybrid loss."""
    predicted_words: int = 4000
    """Masked words are predicted among this many of the commonest."""

    def __post_init__(self) -> None:
        if self.name not in OBJECTIVES:
            raise InputError(f"the objective must be one of {OBJECTIVES}, not {self.name!r}")
        if (self.max_bag_size is not None and self.max_bag_size < 2) or self.predicted_words < 1:
            raise InputError("max_bag_size must be at least 2, and predicted_words at least 1")
        if not all(0 <= p <= 1 for p in (self.keep_prob, self.mask_prob, self.masked_weight)):
            raise InputError("keep_prob, mask_prob and masked_weight must lie between 0 and 1")
