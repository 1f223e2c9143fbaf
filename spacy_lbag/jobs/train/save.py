"""Writing a trained pipeline, in place of nothing but another."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from spacy.language import Language

from ...errors import InputError
from ...evaluation.curves import CURVES_FILE, draw_curves
from ...storage.files import replacing
from ..inputs import foreign_files
from .dev_scores import SPACY_NAMES
from .stages import TrainingResult


def check_replaceable(output: Path) -> None:
    """Refuse an output whose replacement would destroy anything but a pipeline."""
    if not output.exists():
        return
    if not output.is_dir():
        raise InputError("the output must be a folder, but this is a file", output)
    if os.path.ismount(output.resolve()):
        raise InputError("a mount point cannot be replaced; name a folder inside it", output)
    if foreign := foreign_files(output):
        raise InputError(
            f"the output would replace this folder, but {foreign[0].as_posix()!r} in it is no "
            "part of a pipeline; choose another folder",
            output,
        )


def save_pipeline(
    nlp: Language, result: TrainingResult, reliable: Collection[str], output: Path, log: Path
) -> None:
    """Save the pipeline with its ``reliable`` scores, which `spacy package` will publish."""
    nlp.meta["performance"] = {
        SPACY_NAMES.get(name, name): score / 100
        for name, score in result.scores.items()
        if name in reliable
    }
    if result.warning:
        nlp.meta["warning"] = result.warning
    if result.tag_input:
        nlp.meta["tag_input"] = result.tag_input
    check_replaceable(output)
    with replacing(output, is_folder=True) as staged:
        nlp.to_disk(staged)
        if log.exists():
            shutil.copy(log, staged)
            draw_curves(log, staged / CURVES_FILE)
