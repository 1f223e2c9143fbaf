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
    gold: Path
    protocol: str
    tallies: dict[str, Tally]


class Cell(NamedTuple):
    mean: float | None
    deviation: float | None
    finished: int
    planned: int
    contrast: Difference | None = None
    """With the baseline, where there is one on the same data."""


@dataclass(frozen=True)
class Cells:
    """One table's figures for one metric, by row and then by column."""

    table: Table
    metric: str
    columns: list[str]
    rows: dict[Row, dict[str, Cell]]
    protocols: dict[Row, str]


class Results:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._scored: dict[tuple[str, str], Scored] = {}

        @lru_cache(2)
        def judge(gold: Path, dropped: tuple[str, ...], protocol: Protocol) -> FileScorer:
            return FileScorer(gold, Reading(labels=dict.fromkeys(dropped)), protocol)

        wanted = [(run, job, part) for run, job in plan.runs for part in plan.grid.parts_of(run)]
        for run, job, part in sorted(wanted, key=lambda each: plan.gold(each[0], each[2])):
            if (path := plan.prediction(run, job, part)).exists():
                gold = plan.gold(run, part)
                verdicts = judge(gold, tuple(run.settings.drop_labels), run.protocol)(path)
                self._scored[run.name, part] = Scored(
                    gold, verdicts.protocol_name, verdicts.tallies
                )

    def of(self, run: Run, part: str) -> Scored | None:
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
        """A cell whose data have no such metric, as NER has no LAS, is left out."""
        groups = self.groups(table)
        order = dict.fromkeys(run.labels[table.columns] for run, _ in self.plan.runs)
        columns = [each for each in order if any(each in own for own in groups.values())]
        result = Cells(table, metric, columns, {}, {})
        for row, group in groups.items():
            scored = {
                column: [found for run, _ in runs if (found := self.of(run, table.part))]
                for column, runs in group.items()
            }
            scored = {
                column: own
                for column, own in scored.items()
                if all(_has(each, metric) for each in own)
            }
            if not scored:
                continue
            every = [each for own in scored.values() for each in own]
            baseline = None if table.baseline is None else label_of(table.baseline)
            result.protocols[row] = "; ".join(dict.fromkeys(each.protocol for each in every))
            result.rows[row] = {
                column: Cell(
                    *mean_and_deviation([each.tallies[metric].score for each in own]),
                    len(own),
                    len(group[column]),
                    None
                    if column == baseline
                    else _contrast(scored.get(baseline or ""), own, metric),
                )
                for column, own in scored.items()
            }
        return result


def _has(scored: Scored, metric: str) -> bool:
    """Say whether the gold file has what a metric counts. A precision depends on the run."""
    return metric in scored.tallies and (
        metric == "ents_p" or scored.tallies[metric].score is not None
    )


def _contrast(
    baseline: Sequence[Scored] | None, system: Sequence[Scored], metric: str
) -> Difference | None:
    if not baseline or not system or len({each[:2] for each in (*baseline, *system)}) > 1:
        return None
    return difference(
        [each.tallies[metric] for each in baseline], [each.tallies[metric] for each in system]
    )
