"""An analysis as one HTML page that needs no other file."""

import base64
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from .analysis import MOST_CLASSES, Analysis, Section
from .calibration import Calibration
from .examples import Node
from .plots import Plot, plotting
from .protocol import METRICS, format_count, format_score


def report_page(analysis: Analysis, title: str, draw_tree: Callable[[Sequence[Node]], str]) -> str:
    """Return the HTML. ``draw_tree`` gives SVG and must escape its text; the rest is escaped."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"score": format_score, "amount": format_count, "tree": draw_tree}
    template = environment.from_string(
        files(__package__).joinpath("report.html").read_text("utf-8")
    )
    return template.render(
        title=title,
        analysis=analysis,
        metrics=METRICS,
        most_classes=MOST_CLASSES,
        plots={key: _bars(section) for key, section in analysis.sections.items()},
        reliability=_reliability(analysis.calibration),
    )


def _bars(section: Section) -> str | None:
    rows = dict(list(section.shares.items())[:MOST_CLASSES])
    if not any(share.size for row in rows.values() for share in row.values()):
        return None
    counts = section.breakdown.counts_errors
    series = {
        system: [row[system].size if counts else row[system].percent for row in rows.values()]
        for system in next(iter(rows.values()))
    }
    with plotting(width=6.2) as plot:
        plot.bars(plot.panels[0], list(rows), series)
        plot.panels[0].set(
            ylabel="Errors" if counts else "Right, %", ylim=(0, None if counts else 100)
        )
        return _as_data_url(plot)


def _reliability(kinds: Mapping[str, Mapping[str, Calibration]]) -> str | None:
    kinds = {
        kind: systems
        for kind, systems in kinds.items()
        if any(result.overall.size for result in systems.values())
    }
    if not kinds:
        return None
    with plotting(len(kinds), width=2.7) as plot:
        for panel, (kind, systems) in zip(plot.panels, kinds.items(), strict=True):
            panel.plot([0, 100], [0, 100], color="#bbbbbb", linestyle="--", linewidth=1)
            for name, result in systems.items():
                bins = [band for band in result.bins if band.size]
                plot.line(
                    panel, name, [band.claimed for band in bins], [band.right for band in bins]
                )
            panel.set(title=kind, xlabel="Claimed, %", ylabel="Right, %")
        return _as_data_url(plot)


def _as_data_url(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(plot.encoded("svg")).decode()
