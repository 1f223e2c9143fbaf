"""The few kinds of plot that reports and tables need. A missing value is None, and is not drawn."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

Series = Mapping[str, Sequence[float | None]]

# Okabe and Ito's colours, which colour-blind readers can tell apart, and two greys.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"),
    *("#F0E442", "#999999", "#333333"),
)
_MARKERS = "os^Dv<>"
_PANELS_ACROSS = 4
_STYLE: dict[Any, Any] = {
    # Names come from users' files, where a dollar sign starts no formula.
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e5e5e5",
}


class Plot:
    """Panels that share one legend, and give each series the same colour."""

    def __init__(self, panels: int, width: float, height: float, across: int) -> None:
        across = min(panels, across)
        down = -(-panels // across)
        self.figure = Figure((width * across, height * down + 0.5), layout="constrained")
        self.panels = [self.figure.add_subplot(down, across, 1 + index) for index in range(panels)]
        self._styles = zip(cycle(_COLOURS), cycle(_MARKERS))
        self._style_of: dict[str, tuple[str, str]] = {}
        self._legend: dict[str, Any] = {}

    def bars(self, panel: Axes, labels: Sequence[str], series: Series) -> None:
        width = 0.8 / len(series)
        for index, (name, values) in enumerate(series.items()):
            places = np.arange(len(labels)) + (index + 0.5) * width - 0.4
            colour = self._style(name)[0]
            self._legend[name] = panel.bar(places, np.array(values, float), width, color=colour)
        _label_places(panel, labels)
        panel.grid(axis="y")

    def line(
        self,
        panel: Axes,
        name: str,
        places: Sequence[float | None],
        values: Sequence[float | None],
        deviations: Sequence[float | None] | None = None,
    ) -> None:
        colour, marker = self._style(name)
        across, up = np.array(places, float), np.array(values, float)
        (self._legend[name],) = panel.plot(across, up, color=colour, marker=marker, markersize=4)
        if deviations is not None:
            spread = np.array(deviations, float)
            panel.vlines(across, up - spread, up + spread, color=colour, linewidth=1)
        panel.grid(axis="y", visible=True)

    def lines(self, panel: Axes, labels: Sequence[str], series: Series, deviations: Series) -> None:
        for name, values in series.items():
            self.line(panel, name, range(len(labels)), values, deviations[name])
        _label_places(panel, labels)

    def heatmap(self, panel: Axes, rows: Sequence[str], series: Series) -> None:
        """Shade by rank, so that one collapsed cell does not wash out the others."""
        values = np.array(list(series.values()), float).T
        known = np.unique(values[~np.isnan(values)])
        shades = np.searchsorted(known, values) / max(len(known) - 1, 1)
        shown = np.where(np.isnan(values), np.nan, shades)
        panel.imshow(shown, cmap="Blues", vmin=-0.1, vmax=1.1, aspect="auto")
        for (row, column), value in np.ndenumerate(values):
            text = "–" if np.isnan(value) else f"{value:.1f}"
            colour = "white" if shown[row, column] > 0.6 else "black"
            panel.text(column, row, text, ha="center", va="center", color=colour)
        _label_places(panel, list(series))
        panel.set_yticks(range(len(rows)), rows)

    def encoded(self, kind: str) -> bytes:
        """Return the plot as ``png`` or ``svg``."""
        if len(self._legend) > 1:
            handles, names = list(self._legend.values()), list(self._legend)
            columns = int(self.figure.get_figwidth() / (0.7 + 0.07 * max(map(len, names))))
            legend = self.figure.legend(
                handles,
                ["x"] * len(names),
                loc="outside lower center",
                ncols=max(1, columns),
                frameon=False,
            )
            # Set afterwards, since a legend passes over names that start with an underscore.
            for text, name in zip(legend.get_texts(), names, strict=True):
                text.set_text(name)
        stream = io.BytesIO()
        metadata = {"Date": None} if kind == "svg" else None
        self.figure.savefig(stream, format=kind, dpi=110, metadata=metadata)
        return stream.getvalue()

    def _style(self, name: str) -> tuple[str, str]:
        if name not in self._style_of:
            self._style_of[name] = next(self._styles)
        return self._style_of[name]


@contextmanager
def plotting(
    panels: int = 1, width: float = 3.4, height: float = 2.6, across: int = _PANELS_ACROSS
) -> Iterator[Plot]:
    """Yield a plot with panels of this size in inches, and leave Matplotlib's settings alone."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Plot(panels, width, height, across)


def count_along(panel: Axes) -> None:
    """Put the ticks of the horizontal axis on whole numbers."""
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _label_places(panel: Axes, labels: Sequence[str]) -> None:
    inches = panel.get_position().width * panel.figure.bbox.width / panel.figure.dpi
    if len(labels) * max(map(len, labels), default=0) > 14 * inches:
        panel.set_xticks(
            range(len(labels)), labels, rotation=30, ha="right", rotation_mode="anchor"
        )
    else:
        panel.set_xticks(range(len(labels)), labels)
    panel.set_xlim(-0.5, len(labels) - 0.5)
