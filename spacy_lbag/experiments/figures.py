"""A table's plot."""

from collections import defaultdict

from ..evaluation.plots import plotting
from ..evaluation.protocol import METRICS
from .grid import label_of
from .results import Cell, Cells


def draw(cells: Cells) -> bytes:
    """Return a PNG. One axis of the rows runs along each panel, and the others pick the panel."""
    table, axes = cells.table, [axis for axis, _ in next(iter(cells.rows))]
    along = table.along if table.along in axes else next(reversed(axes), "")
    panels: dict[str, dict[str, dict[str, Cell]]] = defaultdict(dict)
    for row, own in cells.rows.items():
        title = ", ".join(label for axis, label in row if axis != along)
        panels[title][dict(row).get(along, "")] = own
    are_gains = table.plot == "gains"
    columns = [each for each in cells.columns if not are_gains or each != label_of(table.baseline)]
    name = f"{table.part.capitalize()} {METRICS[cells.metric]}"

    def value(cell: Cell | None) -> float | None:
        if cell is None or not are_gains:
            return cell and cell.mean
        return cell.contrast and cell.contrast.gain

    longest = max(map(len, panels.values()))
    width = max(6 / len(panels), 3.2, 0.3 * longest * (table.plot != "heatmap"))
    height = 3.4 if table.plot == "heatmap" or longest > 6 else 2.8
    with plotting(len(panels), max(width, 4.6 * (table.plot == "heatmap")), height) as plot:
        for panel, (title, rows) in zip(plot.panels, panels.items(), strict=True):
            series = {each: [value(own.get(each)) for own in rows.values()] for each in columns}
            if table.plot == "heatmap":
                plot.heatmap(panel, list(rows), series)
                panel.set_title(", ".join(filter(None, [title, name])))
                continue
            if table.plot == "lines":
                deviations = {
                    each: [own[each].deviation if each in own else None for own in rows.values()]
                    for each in columns
                }
                plot.lines(panel, list(rows), series, deviations)
            else:
                plot.bars(panel, list(rows), series)
                panel.axhline(0, color="black", linewidth=0.8)
            unit = f"{name} over {label_of(table.baseline)}" if are_gains else name
            panel.set(title=title, xlabel=along.replace("_", " "), ylabel=unit)
        return plot.encoded("png")
