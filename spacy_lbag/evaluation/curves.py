"""Learning curves, from a training log."""

import json
from collections import defaultdict
from pathlib import Path

from ..storage.files import write_bytes

CURVES_FILE = "curves.png"


def draw_curves(log: Path, target: Path) -> None:
    """Give each stage a panel of losses, and one of percentages if it measured any."""
    from .plots import count_along, plotting

    panels: dict[tuple[str, str], dict[str, dict[int, float]]] = {}
    for entry in map(json.loads, log.read_bytes().splitlines()):
        for key, value in entry.items():
            if key.endswith(("loss", "accuracy", "score")):
                unit = "Loss" if key.endswith("loss") else "Percent"
                name = "training loss" if key == "loss" else key.replace("_", " ")
                curves = panels.setdefault((entry["stage"], unit), defaultdict(dict))
                curves[name.replace("held out", "held-out")][entry["step"]] = value
    if not panels:
        return
    with plotting(len(panels), width=3.8, across=2) as plot:
        for panel, ((stage, unit), curves) in zip(plot.panels, panels.items(), strict=True):
            for name, points in curves.items():
                plot.line(panel, name, list(points), list(points.values()))
            panel.set(title=stage.capitalize(), xlabel="Step", ylabel=unit)
            count_along(panel)
        write_bytes(target, plot.encoded("png"))
