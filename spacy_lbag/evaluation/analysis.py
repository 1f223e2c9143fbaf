"""Several systems' errors side by side, as figures and as examples."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from .breakdowns import BREAKDOWNS, Breakdown, Cases, Classes, Output
from .calibration import KINDS, Calibration, Claims, calibration
from .examples import Example, examples_of
from .protocol import LabelScore, percent
from .significance import mean_and_deviation

MOST_CLASSES = 10
"""A page shows this many of a breakdown's classes."""
_EXAMPLES = 2
_MOST_SYSTEMS_WITH_EXAMPLES = 6
_SURE = 0.9


class Share(NamedTuple):
    """A class's cases a seed, and the percent that are right or, of errors, that are its own."""

    size: float
    percent: float | None


class Section(NamedTuple):
    breakdown: Breakdown
    shares: dict[str, dict[str, Share]]  # by class, then by system
    examples: dict[str, list[Example]]  # by class


@dataclass(frozen=True)
class Analysis:
    """Figures are means over a system's seeds, and examples come from its first."""

    protocol: str
    seeds: dict[str, int]
    scores: dict[str, dict[str, float | None]]  # by system, then by metric
    sections: dict[str, Section]
    calibration: dict[str, dict[str, Calibration]]  # by kind, then by system
    sure_errors: list[Example]
    relations: dict[str, dict[str, LabelScore]] = field(default_factory=dict)  # then by system

    def as_json(self) -> dict[str, Any]:
        return {"version": 1, "protocol": self.protocol, "systems": self._by_system()}

    def _by_system(self) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for name, seeds in self.seeds.items():
            result[name] = {"seeds": seeds, "scores": self.scores[name], "calibration": {}}
            for key, section in self.sections.items():
                shares = section.shares.items()
                result[name][key] = {label: own[name]._asdict() for label, own in shares}
            relations = self.relations.items()
            result[name]["relations"] = {label: own[name]._asdict() for label, own in relations}
            for kind, by_system in self.calibration.items():
                error, overall, bins = by_system[name]
                rows = [each._asdict() for each in bins]
                result[name]["calibration"][kind] = {
                    "error": error,
                    **overall._asdict(),
                    "bins": rows,
                }
        return result


def analysis_of(systems: Mapping[str, Sequence[Output]]) -> Analysis:
    firsts, shown = {name: outputs[0] for name, outputs in systems.items()}, set[int]()

    def examples(failures: Mapping[str, list[list[int]]], values: Any = None) -> list[Example]:
        """The systems share the room, so that a page's size is bounded."""
        names = [name for name, own in failures.items() if own][:_MOST_SYSTEMS_WITH_EXAMPLES]
        return [
            example
            for name in names
            for example in islice(
                examples_of(name, firsts[name].verdicts, failures[name], shown, values),
                max(1, _EXAMPLES // len(names)),
            )
        ]

    sections = {}
    for key, breakdown in BREAKDOWNS.items():
        runs = {
            name: [breakdown.classify(each) for each in outputs]
            for name, outputs in systems.items()
        }
        labels = _labels([run for own in runs.values() for run in own], breakdown.is_ranked)
        sections[key] = Section(
            breakdown,
            {
                label: {name: _share(own, label, breakdown) for name, own in runs.items()}
                for label in labels
            },
            {
                label: examples(
                    {name: _of(own[0], label).failures for name, own in runs.items()},
                    breakdown.values,
                )
                for label in labels[:MOST_CLASSES]
            },
        )
    return Analysis(
        next(iter(firsts.values())).verdicts.protocol_name,
        {name: len(outputs) for name, outputs in systems.items()},
        {name: _mean_scores(outputs) for name, outputs in systems.items()},
        sections,
        {
            kind: {
                name: calibration([each.claims[kind] for each in own])
                for name, own in systems.items()
            }
            for kind in KINDS
        },
        examples({name: _sure_errors(first.claims["HeadProb"]) for name, first in firsts.items()}),
        _by_relation(systems),
    )


def _by_relation(systems: Mapping[str, Sequence[Output]]) -> dict[str, dict[str, LabelScore]]:
    tables = {
        name: [each.verdicts.labels()["relations"] for each in own] for name, own in systems.items()
    }
    absent = LabelScore(None, None, None, 0, 0)

    def mean(scores: Iterable[LabelScore]) -> LabelScore:
        return LabelScore._make(mean_and_deviation(each)[0] for each in zip(*scores, strict=True))

    return {
        label: {
            name: mean(table.get(label, absent) for table in own) for name, own in tables.items()
        }
        for label in dict.fromkeys(
            label for own in tables.values() for table in own for label in table
        )
    }


def _labels(runs: Sequence[Classes], by_count: bool) -> list[str]:
    counts = Counter[str]()
    for run in runs:
        counts.update({label: len(cases.failures) for label, cases in run.items()})
    return [label for label, _ in counts.most_common()] if by_count else list(counts)


def _of(run: Classes, label: str) -> Cases:
    return run.get(label, Cases(0, []))


def _share(runs: Sequence[Classes], label: str, breakdown: Breakdown) -> Share:
    count = sum(_of(run, label).size for run in runs)
    if breakdown.counts_errors:
        share = percent(count, sum(cases.size for run in runs for cases in run.values()))
    else:
        share = percent(count - sum(len(_of(run, label).failures) for run in runs), count)
    return Share(count / len(runs), share if count else None)


def _mean_scores(outputs: Sequence[Output]) -> dict[str, float | None]:
    return {
        metric: mean_and_deviation([each.verdicts.tallies[metric].score for each in outputs])[0]
        for metric in outputs[0].verdicts.tallies
    }


def _sure_errors(claims: Claims) -> list[list[int]]:
    return claims.words[(claims.probabilities >= _SURE) & ~claims.is_right, None].tolist()
