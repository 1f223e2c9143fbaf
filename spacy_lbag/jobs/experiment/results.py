"""The scores of a plan's finished runs, gathered into cells over their seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...corpus.reading import Reading
from ...evaluation.protocol import Protocol, Tally
from ...evaluation.significance import Difference, difference, mean_and_deviation
from ..evaluate import FileScorer
from .grid import SEED, Run, label_of
from .plan import Job, Plan
from .settings import Table, View

Row = tuple[tuple[str, str], ...]
"""A label on each axis that is neither laid across nor averaged over."""


class Scored(NamedTuple):
    """The counts behind one run's scores on one gold file."""

    gold: Path
    protocol: str
    tallies: dict[str, Tally]


class Cell(NamedTuple):
    """One cell of a table: a score over the seeds that have finished."""

    mean: float | None
    deviation: float | None
    finished: int
    planned: int
    contrast: Difference | None = None
    """The difference from the baseline, where there is one on the same data."""


@dataclass(frozen=True)
class Cells:
    """One table's figures for one metric, by row and then by column."""

    table: Table
    metric: str
    columns: list[str]
    rows: dict[Row, dict[str, Cell]]
    protocols: dict[Row, str]


class Results:
    """The scores of all finished runs of a plan."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._scored: dict[tuple[str, str], Scored] = {}

        @lru_cache(2)
        def scorer_for(gold: Path, dropped: tuple[str, ...], protocol: Protocol) -> FileScorer:
            return FileScorer(gold, Reading(labels=dict.fromkeys(dropped)), protocol)

        wanted = [(run, job, part) for run, job in plan.runs for part in plan.grid.parts_of(run)]
        for run, job, part in sorted(wanted, key=lambda item: plan.gold(item[0], item[2])):
            if (path := plan.prediction(run, job, part)).exists():
                gold = plan.gold(run, part)
                matches = scorer_for(gold, tuple(run.settings.drop_labels), run.protocol)(path)
                self._scored[run.name, part] = Scored(gold, matches.protocol_name, matches.tallies)

    def of(self, run: Run, part: str) -> Scored | None:
        """Return a run's scores on a part, or None if it has not finished."""
        return self._scored.get((run.name, part))

    def groups(self, view: View) -> dict[Row, dict[str, list[tuple[Run, Job]]]]:
        """Return the view's runs by row and column. An axis with one label names no row."""
        runs = [(run, job) for run, job in self.plan.runs if run.is_among(view.only)]
        axes = [
            axis
            for axis in self.plan.grid.runs[0].labels
            if axis not in (SEED, view.columns) and len({run.labels[axis] for run, _ in runs}) > 1
        ]
        groups: dict[Row, dict[str, list]] = defaultdict(lambda: defaultdict(list))
        for run, job in runs:
            row = tuple((axis, run.labels[axis]) for axis in axes)
            groups[row][run.labels[view.columns]].append((run, job))
        return groups

    def cells(self, table: Table, metric: str) -> Cells:
        """Return a table's cells, without those whose data lack the metric, as NER lacks LAS."""
        groups = self.groups(table)
        order = dict.fromkeys(run.labels[table.columns] for run, _ in self.plan.runs)
        columns = [column for column in order if any(column in group for group in groups.values())]
        result = Cells(table, metric, columns, {}, {})
        for row, group in groups.items():
            scored = {
                column: [found for run, _ in runs if (found := self.of(run, table.part))]
                for column, runs in group.items()
            }
            scored = {
                column: seeds
                for column, seeds in scored.items()
                if all(_has(seed, metric) for seed in seeds)
            }
            if not scored:
                continue
            every = [seed for seeds in scored.values() for seed in seeds]
            baseline = None if table.baseline is None else label_of(table.baseline)
            result.protocols[row] = "; ".join(dict.fromkeys(seed.protocol for seed in every))
            result.rows[row] = {}
            for column, seeds in scored.items():
                scores = [seed.tallies[metric].score for seed in seeds]
                contrast = None
                if column != baseline:
                    contrast = _contrast(scored.get(baseline or ""), seeds, metric)
                result.rows[row][column] = Cell(
                    *mean_and_deviation(scores), len(seeds), len(group[column]), contrast
                )
        return result


def _has(scored: Scored, metric: str) -> bool:
    """Say whether the gold file has what a metric counts. A precision depends on the run."""
    return metric in scored.tallies and (
        metric == "ents_p" or scored.tallies[metric].score is not None
    )


def _contrast(
    baseline: Sequence[Scored] | None, system: Sequence[Scored], metric: str
) -> Difference | None:
    if not baseline or not system or len({run[:2] for run in (*baseline, *system)}) > 1:
        return None
    return difference(
        [run.tallies[metric] for run in baseline], [run.tallies[metric] for run in system]
    )
