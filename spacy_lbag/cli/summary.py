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
    if result.margins:
        _print_scores(result)
    elif result.scores:
        print(f"The {result.dev_sentences} dev sentences are too few for a score; give --dev.")
    print(f"Finished in {format_duration(time.monotonic() - STARTED)}.")
    print(f"Load the pipeline with spacy.load({str(output)!r})")


def _print_scores(result: "TrainingResult") -> None:
    """Print the dev scores that have an interval."""
    from ..workflows.dev_scores import SENTENCES_FOR_ACCURACY

    margins, count = result.margins, result.dev_sentences
    if segmentation := [
        f"{name} {score:.2f} ± {margins[name]:.1f}"
        for name, score in result.segmentation.items()
        if name in margins
    ]:
        print(f"Dev F1 on running text: {', '.join(segmentation)}")
    scores = {name: score for name, score in result.scores.items() if name in margins}
    if scores:
        tags = f" with {result.tag_input} POS as input" if result.tag_input else ""
        print(f"Dev scores after {result.kept_stage}, on gold words{tags}:")
        print(format_scores(scores, margins=margins))
    caution = "So few give only a rough idea. " * (count < _SENTENCES_FOR_A_FAIR_SCORE)
    if count < SENTENCES_FOR_ACCURACY:
        caution += "They do not measure the pipeline's accuracy, and are not saved with it. "
    interval = f"± is a 95% interval over the {count:,} dev sentences."
    print(f"{interval} {caution}Text unlike them will score lower.")
