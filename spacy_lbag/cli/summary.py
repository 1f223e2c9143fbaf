"""What ``train`` and ``distill`` print at their end."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from .process import STARTED, is_leader
from .report import format_duration, format_stage
from .tables import format_scores

if TYPE_CHECKING:
    from ..workflows.stages import TrainingResult

_SENTENCES_FOR_A_FAIR_SCORE = 100


def print_summary(result: "TrainingResult", output: Path) -> None:
    if not is_leader():
        return
    if result.taught_words:
        print(f"The teacher annotated {result.taught_words:,} words.")
    for name, position in result.stages.items():
        print(format_stage(name, position))
    if result.segmentation:
        scores = (
            f"{name} {score:.2f}"
            + f" ± {result.margins.get(name, 0):.1f}" * (name in result.margins)
            for name, score in result.segmentation.items()
        )
        print(f"Dev F1 on running text: {', '.join(scores)}")
    if result.scores:
        tags = f" with {result.tag_input} POS as input" if result.tag_input else ""
        print(f"Dev scores after {result.kept_stage}, on gold words{tags}:")
        print(format_scores(result.scores, margins=result.margins))
        print(_on_intervals(result.dev_sentences, bool(result.margins)))
    print(f"Finished in {format_duration(time.monotonic() - STARTED)}.")
    print(f"Load the pipeline with spacy.load({str(output)!r})")


def _on_intervals(sentences: int, has_any: bool) -> str:
    if not has_any:
        return f"The {sentences} dev sentences are too few for an interval, or to tell anything."
    caution = "So few give only a rough idea. " * (sentences < _SENTENCES_FOR_A_FAIR_SCORE)
    interval = f"± is a 95% interval over the {sentences:,} dev sentences."
    return f"{interval} {caution}Text unlike them will score lower."
