"""The ``distill`` job: a slow, accurate pipeline teaches a fast one."""

import math
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from .options import JobOptions
from .train import train
from .train.stages import TrainingResult
from .train.teacher import Teacher

# How much the teacher annotates: without a budget, with --steps, and with --minutes.
_DEFAULT_WORDS = 1_000_000
_WORDS_PER_STEP = 500
_SHARE_OF_MINUTES = 0.4


def distill(
    teacher: str | Path,
    train_paths: Sequence[Path],
    raw: Sequence[Path],
    output: Path,
    options: JobOptions | None = None,
    *,
    dev: Path | Sequence[Path] | None = None,
    teacher_words: int | None = None,
    auxiliary: Sequence[Path] = (),
    sentences: Sequence[Path] = (),
) -> TrainingResult:
    """Train a pipeline on annotated data, and on raw text that the teacher annotates.

    Without ``teacher_words``, the budget says how much of the text that is.
    """
    options = options or JobOptions()
    if not raw:
        raise InputError("the teacher needs raw text to annotate")
    if teacher_words is not None and teacher_words < 1:
        raise InputError("the teacher must annotate at least one word")
    if Path(teacher).resolve() == output.resolve():
        raise InputError("the student would replace its teacher; choose another folder", output)
    words, seconds = teacher_words or math.inf, math.inf
    if options.minutes is not None and teacher_words is None:
        seconds = _SHARE_OF_MINUTES * 60 * options.minutes
    elif teacher_words is None:
        words = _WORDS_PER_STEP * options.steps if options.steps else _DEFAULT_WORDS
    loaded = Teacher(teacher, options.gpu_id, words, seconds)
    return train(
        train_paths,
        output,
        options,
        dev=dev,
        raw=raw,
        teacher=loaded,
        auxiliary=auxiliary,
        sentences=sentences,
    )
