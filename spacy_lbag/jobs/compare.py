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
from .evaluate import FileScorer, Systems


class Contrast(NamedTuple):
    system: str
    baseline: str
    gain: float | None
    interval: Interval | None
    p: float | None
    p_holm: float | None
    """Adjusted for the number of contrasts on this metric."""


@dataclass(frozen=True)
class Comparison:
    """Both mappings go by metric."""

    protocol: str
    estimates: dict[str, dict[str, Estimate]]
    contrasts: dict[str, list[Contrast]]

    def as_json(self) -> dict[str, Any]:
        metrics = {
            metric: {
                "systems": {name: own._asdict() for name, own in estimates.items()},
                "contrasts": [each._asdict() for each in self.contrasts[metric]],
            }
            for metric, estimates in self.estimates.items()
        }
        return {"protocol": self.protocol, "method": METHOD, "metrics": metrics}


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
    judge = FileScorer(gold, reading, protocol, any(each.startswith("ents") for each in metrics))
    tallies: dict[str, list[dict[str, Tally]]] = {name: [] for name in systems}
    for name, paths in systems.items():
        for verdicts in map(judge, paths):
            if unknown := [each for each in metrics if each not in verdicts.tallies]:
                names = ", ".join(verdicts.tallies)
                raise InputError(f"{unknown[0]!r} is no metric of this file; it has {names}", gold)
            tallies[name].append(verdicts.tallies)
    pairs = list(combinations(systems, 2))[: None if all_pairs else len(systems) - 1]
    result = Comparison(verdicts.protocol_name, {}, {})
    for metric in metrics or ["ents_f" if judge.has_entities else "las"]:
        runs = {name: [run[metric] for run in own] for name, own in tallies.items()}
        result.estimates[metric] = {name: estimate(own, seed) for name, own in runs.items()}
        gaps = [difference(runs[old], runs[new], permutations, seed) for old, new in pairs]
        result.contrasts[metric] = [
            Contrast(new, old, *gap, adjusted)
            for (old, new), gap, adjusted in zip(
                pairs, gaps, holm([gap.p for gap in gaps]), strict=True
            )
        ]
    return result
