"""Drawing trees with displaCy, as SVG for a report."""

import re
import unicodedata
from collections.abc import Sequence
from html import escape

from spacy.displacy.render import DependencyRenderer

from ..evaluation.examples import Node

_LETTER_WIDTH, _LEAST_DISTANCE, _MOST_LETTERS = 8, 84, 24
_LEVEL_HEIGHT = 22


class _Renderer(DependencyRenderer):
    """A renderer with lower arcs. displaCy's grow with the words' distance, and waste space."""

    def get_arc(self, x_start: int, y: int, y_curve: int, x_end: int) -> str:
        level = round((y - y_curve) * 6 / self.distance)
        return super().get_arc(x_start, y, y - _LEVEL_HEIGHT * level, x_end)


def draw_tree(nodes: Sequence[Node]) -> str:
    """Return SVG in which the marked words and their arcs have the class ``marked``."""
    forms = [_shortened(node.form) for node in nodes]
    # displaCy escapes words, but neither tags nor labels.
    words = [
        {"text": form, "tag": escape(node.note)} for form, node in zip(forms, nodes, strict=True)
    ]
    arcs = [
        {
            "start": min(index, node.head),
            "end": max(index, node.head),
            "dir": "left" if index < node.head else "right",
            "label": escape(node.relation),
        }
        for index, node in enumerate(nodes)
        if node.head is not None
    ]
    distance = max(_LEAST_DISTANCE, _LETTER_WIDTH * max(map(len, forms)))
    options = {"compact": True, "distance": distance, "word_spacing": 18, "arrow_stroke": 1}
    renderer = _Renderer({**options, "offset_x": distance // 2 + 10, "arrow_spacing": 8})
    parse = {"words": words, "arcs": arcs, "settings": {"direction": _direction(forms)}}
    svg = renderer.render([parse], minify=True)

    # The SVG has an element for each word, and then one for each arc.
    drawn = [*nodes, *(node for node in nodes if node.head is not None)]
    marks = ("marked " if node.is_marked else "" for node in drawn)
    svg = re.sub(r'<(?:text|g) class="', lambda found: found[0] + next(marks), svg)
    svg = re.sub(r"\b[0-9a-f]{32}-0\b", lambda found: found[0][:10], svg)
    top = renderer.offset_y - _LEVEL_HEIGHT * renderer.highest_level - 6
    width, height = renderer.width, renderer.height - top
    opening = f'<svg viewBox="0 {top} {width} {height}" width="{width}" height="{height}">'
    return opening + svg.partition(">")[2]


def _shortened(form: str) -> str:
    return form if len(form) <= _MOST_LETTERS else form[: _MOST_LETTERS - 1] + "…"


def _direction(forms: Sequence[str]) -> str:
    kinds = [unicodedata.bidirectional(letter) for form in forms for letter in form]
    return "rtl" if kinds.count("R") + kinds.count("AL") > kinds.count("L") else "ltr"
