"""Testing the differences between systems' outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from ..corpus.reading import DEFAULT_READING, Reading
from ..errors import InputError
from ..evaluation.protocol import CONLL_2018, Protocol, Tally
from ..evaluation.significance import (
    METHOD,
    PERMUTATIONS,
    Estimate,
    Interval,
    difference,
    estimate,
    holm,
)
from ..progress import activity
from .evaluate import FileScorer, Systems


class Contrast(NamedTuple):
    """The difference between two systems on one metric."""

    system: str
    baseline: str
    gain: float | None
    interval: Interval | None
    p: float | None
    p_holm: float | None
    """Adjusted for the number of contrasts on this metric."""


@dataclass(frozen=True)
class Comparison:
    """The systems' scores and the differences between them, both by metric."""

    protocol: str
    estimates: dict[str, dict[str, Estimate]]
    contrasts: dict[str, list[Contrast]]

    def as_json(self) -> dict[str, Any]:
        metrics = {
            metric: {
                "systems": {name: estimate._asdict() for name, estimate in estimates.items()},
                "contrasts": [contrast._asdict() for contrast in self.contrasts[metric]],
            }
            for metric, estimates in self.estimates.items()
        }
        return {"protocol": self.protocol, "method": METHOD, "metrics": metrics}


@activity("Comparing the systems")
def compare(
    gold: Path,
    systems: Systems,
    metrics: Sequence[str] = (),
    *,
    all_pairs: bool = False,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    reading: Reading = DEFAULT_READING,
    protocol: Protocol = CONLL_2018,
) -> Comparison:
    """Set each system against the first, by LAS or entity F1 unless ``metrics`` are given."""
    if len(systems) < 2 or not all(systems.values()):
        raise InputError("a comparison needs two systems or more; a pattern gives one's seeds")
    if permutations < 1:
        raise InputError("a test needs at least one permutation")
    scorer = FileScorer(
        gold, reading, protocol, any(metric.startswith("ents") for metric in metrics)
    )
    tallies: dict[str, list[dict[str, Tally]]] = {name: [] for name in systems}
    for name, paths in systems.items():
        for matches in map(scorer, paths):
            if unknown := [metric for metric in metrics if metric not in matches.tallies]:
                names = ", ".join(matches.tallies)
                raise InputError(f"{unknown[0]!r} is no metric of this file; it has {names}", gold)
            tallies[name].append(matches.tallies)
    pairs = list(combinations(systems, 2))
    if not all_pairs:
        pairs = pairs[: len(systems) - 1]  # These are the pairs with the first system.
    result = Comparison(matches.protocol_name, {}, {})
    for metric in metrics or ["ents_f" if scorer.has_entities else "las"]:
        runs = {name: [run[metric] for run in seeds] for name, seeds in tallies.items()}
        result.estimates[metric] = {name: estimate(seeds, seed) for name, seeds in runs.items()}
        gaps = [difference(runs[old], runs[new], permutations, seed) for old, new in pairs]
        result.contrasts[metric] = [
            Contrast(new, old, *gap, adjusted)
            for (old, new), gap, adjusted in zip(
                pairs, gaps, holm([gap.p for gap in gaps]), strict=True
            )
        ]
    return result
