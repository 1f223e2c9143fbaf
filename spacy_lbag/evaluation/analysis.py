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
    """A class's number of cases per seed, and its percentage.

    The percentage is that of right cases or, where all cases are errors, the class's share of them.
    """

    size: float
    percent: float | None


class Section(NamedTuple):
    """One breakdown's figures and examples."""

    breakdown: Breakdown
    shares: dict[str, dict[str, Share]]  # by class, then by system
    examples: dict[str, list[Example]]  # by class


@dataclass(frozen=True)
class Analysis:
    """Everything that a report shows.

    Figures are means over a system's seeds, and examples come from its first.
    """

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
                result[name][key] = {
                    label: by_system[name]._asdict() for label, by_system in shares
                }
            relations = self.relations.items()
            result[name]["relations"] = {
                label: by_system[name]._asdict() for label, by_system in relations
            }
            for kind, by_system in self.calibration.items():
                error, overall, bins = by_system[name]
                rows = [band._asdict() for band in bins]
                result[name]["calibration"][kind] = {
                    "error": error,
                    **overall._asdict(),
                    "bins": rows,
                }
        return result


def analysis_of(systems: Mapping[str, Sequence[Output]]) -> Analysis:
    """Analyse named systems, each with one output per seed."""
    firsts, shown = {name: outputs[0] for name, outputs in systems.items()}, set[int]()

    def examples(failures: Mapping[str, list[list[int]]], values: Any = None) -> list[Example]:
        """Pick examples. The systems share their number, so that a page's size is bounded."""
        names = [name for name, failed in failures.items() if failed][:_MOST_SYSTEMS_WITH_EXAMPLES]
        return [
            example
            for name in names
            for example in islice(
                examples_of(name, firsts[name].matches, failures[name], shown, values),
                max(1, _EXAMPLES // len(names)),
            )
        ]

    sections = {}
    for key, breakdown in BREAKDOWNS.items():
        runs = {
            name: [breakdown.classify(output) for output in outputs]
            for name, outputs in systems.items()
        }
        labels = _labels([run for seeds in runs.values() for run in seeds], breakdown.is_ranked)
        sections[key] = Section(
            breakdown,
            {
                label: {name: _share(seeds, label, breakdown) for name, seeds in runs.items()}
                for label in labels
            },
            {
                label: examples(
                    {name: _cases(seeds[0], label).failures for name, seeds in runs.items()},
                    breakdown.values,
                )
                for label in labels[:MOST_CLASSES]
            },
        )
    return Analysis(
        next(iter(firsts.values())).matches.protocol_name,
        {name: len(outputs) for name, outputs in systems.items()},
        {name: _mean_scores(outputs) for name, outputs in systems.items()},
        sections,
        {
            kind: {
                name: calibration([output.claims[kind] for output in outputs])
                for name, outputs in systems.items()
            }
            for kind in KINDS
        },
        examples({name: _sure_errors(first.claims["HeadProb"]) for name, first in firsts.items()}),
        _by_relation(systems),
    )


def _by_relation(systems: Mapping[str, Sequence[Output]]) -> dict[str, dict[str, LabelScore]]:
    tables = {
        name: [output.matches.labels()["relations"] for output in outputs]
        for name, outputs in systems.items()
    }
    absent = LabelScore(None, None, None, 0, 0)

    def mean(scores: Iterable[LabelScore]) -> LabelScore:
        return LabelScore._make(
            mean_and_deviation(column)[0] for column in zip(*scores, strict=True)
        )

    return {
        label: {
            name: mean(table.get(label, absent) for table in seeds)
            for name, seeds in tables.items()
        }
        for label in dict.fromkeys(
            label for seeds in tables.values() for table in seeds for label in table
        )
    }


def _labels(runs: Sequence[Classes], by_count: bool) -> list[str]:
    counts = Counter[str]()
    for run in runs:
        counts.update({label: len(cases.failures) for label, cases in run.items()})
    return [label for label, _ in counts.most_common()] if by_count else list(counts)


def _cases(run: Classes, label: str) -> Cases:
    return run.get(label, Cases(0, []))


def _share(runs: Sequence[Classes], label: str, breakdown: Breakdown) -> Share:
    count = sum(_cases(run, label).size for run in runs)
    if breakdown.counts_errors:
        share = percent(count, sum(cases.size for run in runs for cases in run.values()))
    else:
        share = percent(count - sum(len(_cases(run, label).failures) for run in runs), count)
    return Share(count / len(runs), share if count else None)


def _mean_scores(outputs: Sequence[Output]) -> dict[str, float | None]:
    return {
        metric: mean_and_deviation([output.matches.tallies[metric].score for output in outputs])[0]
        for metric in outputs[0].matches.tallies
    }


def _sure_errors(claims: Claims) -> list[list[int]]:
    return claims.words[(claims.probabilities >= _SURE) & ~claims.is_right, None].tolist()
