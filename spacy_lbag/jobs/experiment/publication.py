"""Writing a grid's tables, plots, analyses and figures into a folder."""

import csv
import io
import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...evaluation.plots import plotting
from ...evaluation.protocol import DASH, METRICS, format_score
from ...evaluation.significance import LEVEL, mean_and_deviation
from ...progress import activity
from ...storage.files import write_bytes
from ..analyze import analyze, write_report
from .grid import SEED, label_of
from .plan import Job, Plan
from .results import Cell, Cells, Results
from .settings import View
from .worker import training_files

logger = logging.getLogger(__name__)

PAGE = "results.md"
_FIGURE_FILE = re.compile(r"table-\d+-\w+\.png|analysis-\d+-\d+\.(html|json)")
_MARKS = (
    "† better, ‡ worse than {}: p < 0.05 in a paired permutation test over sentences. "
    "In brackets where the 95% interval over seeds and sentences still holds 0"
)


@activity("Scoring the runs and writing the tables")
def publish(plan: Plan, folder: Path) -> str:
    """Write what the finished runs give, and return the page of tables."""
    results, grid = Results(plan), plan.grid
    sections, figures = [f"# {_text(grid.title)}"], []
    for number, table in enumerate(grid.tables, 1):
        sections.append(f"## {_text(table.title)}")
        for metric in table.metrics:
            if not any((cells := results.cells(table, metric)).protocols.values()):
                continue
            sections.append(_scores_table(cells))
            figures.append(_as_json(cells))
            if table.plot != "none":
                name = f"table-{number}-{metric}.png"
                write_bytes(folder / name, _draw(cells))
                sections.append(f"![{_text(table.title)}: {METRICS[metric]}]({name})")
        if sections[-1].startswith("## "):
            sections.append(f"No finished run has {' or '.join(table.metrics)}.")
    for number, view in enumerate(grid.analyses, 1):
        links = "\n".join(_analyses(results, view, folder, f"analysis-{number}"))
        sections += [f"## {_text(view.title)}", links or "No run has finished."]
    sections += ["## CPU time", _cost_table(results, [*grid.tables, *grid.analyses][0])]
    if failed := [job for job in plan.trainings if job.error and not job.is_done]:
        lines = (f"- {_text(job.name)}: {_text(job.error or '')}" for job in failed)
        sections += ["## Failed", "\n".join(lines)]
    runs = list(_records(results))
    content = {"version": 1, "tables": figures, "runs": runs}
    write_bytes(folder / "results.json", json.dumps(content, indent=1, ensure_ascii=False).encode())
    write_bytes(folder / "runs.csv", _csv(runs))
    page = "\n\n".join(sections) + "\n"
    write_bytes(folder / PAGE, page.encode())
    for path in list(folder.iterdir()):
        if _FIGURE_FILE.fullmatch(path.name) and f"({path.stem}." not in page:
            path.unlink(missing_ok=True)
    return page


def _draw(cells: Cells) -> bytes:
    """Return a PNG. One axis of the rows runs along each panel, and the others pick the panel."""
    table, axes = cells.table, [axis for axis, _ in next(iter(cells.rows))]
    along = table.along if table.along in axes else next(reversed(axes), "")
    panels: dict[str, dict[str, dict[str, Cell]]] = defaultdict(dict)
    for row, by_column in cells.rows.items():
        title = ", ".join(label for axis, label in row if axis != along)
        panels[title][dict(row).get(along, "")] = by_column
    are_gains = table.plot == "gains"
    columns = [
        column for column in cells.columns if not are_gains or column != label_of(table.baseline)
    ]
    name = f"{table.part.capitalize()} {METRICS[cells.metric]}"

    def value(cell: Cell | None) -> float | None:
        if cell is None or not are_gains:
            return cell and cell.mean
        return cell.contrast and cell.contrast.gain

    longest = max(map(len, panels.values()))
    if table.plot == "heatmap":
        width, height = max(6 / len(panels), 4.6), 3.4
    else:
        width, height = max(6 / len(panels), 3.2, 0.3 * longest), 3.4 if longest > 6 else 2.8
    with plotting(len(panels), width, height) as plot:
        for panel, (title, rows) in zip(plot.panels, panels.items(), strict=True):
            series = {
                column: [value(by_column.get(column)) for by_column in rows.values()]
                for column in columns
            }
            if table.plot == "heatmap":
                plot.heatmap(panel, list(rows), series)
                panel.set_title(", ".join(filter(None, [title, name])))
                continue
            if table.plot == "lines":
                deviations = {
                    column: [
                        by_column[column].deviation if column in by_column else None
                        for by_column in rows.values()
                    ]
                    for column in columns
                }
                plot.lines(panel, list(rows), series, deviations)
            else:
                plot.bars(panel, list(rows), series)
                panel.axhline(0, color="black", linewidth=0.8)
            unit = f"{name} over {label_of(table.baseline)}" if are_gains else name
            panel.set(title=title, xlabel=along.replace("_", " "), ylabel=unit)
        return plot.encoded("png")


def _scores_table(cells: Cells) -> str:
    table, axes = cells.table, [axis for axis, _ in next(iter(cells.rows))]
    rows = [
        [
            *(_text(label) for _, label in row),
            *(_cell(by_column.get(column)) for column in cells.columns),
        ]
        for row, by_column in cells.rows.items()
    ]
    planned = {cell.planned for by_column in cells.rows.values() for cell in by_column.values()}
    seeds = f"up to {max(planned)}" if len(planned) > 1 else max(planned)
    notes = [
        f"{table.part.capitalize()} {METRICS[cells.metric]} by {table.columns}, on gold words"
        + (f": mean ± deviation over {seeds} seeds" if seeds != 1 else ", from one seed")
    ]
    protocols = list(dict.fromkeys(filter(None, cells.protocols.values())))
    for protocol in protocols:
        names = (
            " ".join(dict(row).values())
            for row, used in cells.protocols.items()
            if used == protocol
        )
        notes.append(protocol if len(protocols) == 1 else f"For {', '.join(names)}: {protocol}")
    if table.baseline is not None:
        notes.append(_MARKS.format(label_of(table.baseline)))
    header = [_text(name) for name in (*axes, *cells.columns)]
    return _markdown([header, *rows]) + "\n\n" + _text(". ".join(notes) + ".")


def _cell(cell: Cell | None) -> str:
    if cell is None or cell.mean is None:
        return DASH
    text = f"{cell.mean:.2f}" + ("" if cell.deviation is None else f" ± {cell.deviation:.2f}")
    gain, interval, p = cell.contrast or (None, None, None)
    if gain and interval and p is not None and p < LEVEL:
        mark = "†" if gain > 0 else "‡"
        text += f" {mark}" if interval[0] * interval[1] > 0 else f" ({mark})"
    if cell.finished < cell.planned:
        text += f" ({cell.finished} of {cell.planned})"
    return text


def _cost_table(results: Results, view: View) -> str:
    columns: dict[str, dict[Path, Job]] = {}
    for run, job in results.plan.runs:
        columns.setdefault(run.labels[view.columns], {})[job.folder] = job

    def minutes(jobs: Sequence[Job | None]) -> str:
        costs = {job.folder: job.cpu_minutes for job in jobs if job and job.is_done}
        return format_score(mean_and_deviation(list(costs.values()))[0], ".1f")

    rows = [
        ["", *map(_text, columns)],
        [
            "Pre-training",
            *(minutes([job.pretraining for job in jobs.values()]) for jobs in columns.values()),
        ],
        ["Training and annotating", *(minutes(list(jobs.values())) for jobs in columns.values())],
    ]
    return _markdown(rows) + "\n\nMean CPU minutes of one job, over all its threads."


def _analyses(results: Results, view: View, folder: Path, stem: str) -> Iterator[str]:
    """Write a report for each row, and yield its link."""
    plan = results.plan
    for number, (row, group) in enumerate(results.groups(view).items(), 1):
        done = {
            column: finished
            for column, runs in group.items()
            if (finished := [(run, job) for run, job in runs if results.of(run, view.part)])
        }
        if not done:
            continue
        run, _ = next(iter(done.values()))[0]
        systems = {
            column: [plan.prediction(*finished_run, view.part) for finished_run in finished_runs]
            for column, finished_runs in done.items()
        }
        trained = {
            column: [training_files(job) for _, job in finished_runs]
            for column, finished_runs in done.items()
        }
        title = ", ".join([view.title, *(f"{axis} {label}" for axis, label in row)])
        try:
            analysis = analyze(plan.gold(run, view.part), systems, trained, protocol=run.protocol)
        except InputError as error:
            logger.warning("No analysis for %s: %s", title, error)
            yield f"- {_text(title)}: none, since it needs the trees of one gold file"
            continue
        write_report(analysis, title, folder / f"{stem}-{number}.html")
        yield f"- [{_text(title)}]({stem}-{number}.html)"


def _as_json(cells: Cells) -> dict[str, Any]:
    table = cells.table
    records = [
        {
            "labels": {**dict(row), table.columns: column},
            **cell._asdict(),
            "contrast": cell.contrast and cell.contrast._asdict(),
            "protocol": cells.protocols[row],
        }
        for row, by_column in cells.rows.items()
        for column, cell in by_column.items()
    ]
    return {"title": table.title, "part": table.part, "metric": cells.metric, "cells": records}


def _records(results: Results) -> Iterator[dict[str, Any]]:
    plan = results.plan
    for run, job in plan.runs:
        for part in plan.grid.parts_of(run):
            if scored := results.of(run, part):
                figures = {
                    "part": part,
                    **{name: tally.score for name, tally in scored.tallies.items()},
                    "cpu_minutes": job.cpu_minutes,
                    "pretraining_cpu_minutes": job.pretraining and job.pretraining.cpu_minutes,
                    "output": plan.prediction(run, job, part).relative_to(plan.output).as_posix(),
                    "protocol": scored.protocol,
                }
                # An axis may be named like a score, as `sentences` is.
                labels = {
                    f"{axis}_axis" if axis in figures or axis in METRICS else axis: label
                    for axis, label in run.labels.items()
                }
                yield {SEED: run.settings.seed, **labels, **figures}


def _csv(records: Sequence[dict[str, Any]]) -> bytes:
    def cell(value: object) -> object:
        """Return a cell's value, so that no spreadsheet takes a label for a formula."""
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
            return "'" + value
        return round(value, 4) if isinstance(value, float) else value

    keys, stream = dict.fromkeys(key for record in records for key in record), io.StringIO()
    rows = [keys, *([record.get(key) for key in keys] for record in records)]
    csv.writer(stream, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return stream.getvalue().encode()


def _markdown(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width for width in widths]
    lines = (" | ".join(map(str.ljust, row, widths)) for row in (rows[0], rule, *rows[1:]))
    return "\n".join(f"| {line} |" for line in lines)


def _text(text: str) -> str:
    """Escape what Markdown would act on. An underscore inside a word is harmless."""
    return re.sub(r"[\\`*\[\]|&~$]|<(?! )|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))
