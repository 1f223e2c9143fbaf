"""Results as people read them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..evaluation.scores import ENTITY_PROTOCOL, TREE_PROTOCOL

if TYPE_CHECKING:
    from ..training.checkpoints import Position

_NAMES = {
    "tokens": "Tokens",
    "words": "Words",
    "sentences": "Sentences",
    "ents_p": "Precision",
    "ents_r": "Recall",
    "ents_f": "F1",
}


def format_scores(scores: Mapping[str, float]) -> str:
    rows = [f"  {_NAMES.get(name, name.upper()):<10}{score:6.2f}" for name, score in scores.items()]
    return "\n".join([*rows, f"({ENTITY_PROTOCOL if 'ents_f' in scores else TREE_PROTOCOL})"])


def format_duration(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def format_stage(name: str, position: "Position") -> str:
    return (
        f"{name.capitalize():<14}{format_duration(position.seconds):>6}  {position.steps:>7,} steps"
        f"  {position.words:>12,} words  loss {position.loss:.3f}"
    )
