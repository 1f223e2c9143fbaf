"""Saving a trained pipeline, with its scores and the credit for what it was made from."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from spacy.language import Language

from ...errors import InputError
from ...evaluation.curves import CURVES_FILE, draw_curves
from ...progress import activity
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


@activity("Saving the pipeline")
def save_pipeline(
    nlp: Language, result: TrainingResult, reliable: Collection[str], output: Path, log: Path
) -> None:
    """Save the pipeline with just its ``reliable`` scores, which `spacy package` will publish."""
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


def keep_credit(nlp: Language, source: Language) -> None:
    """Add to ``nlp`` the licence and the data sources of a pipeline that it is derived from."""
    nlp.meta["license"] = joined_licences(nlp.meta["license"], source.meta["license"])
    for credit in source.meta.get("sources") or ():
        if credit not in nlp.meta.setdefault("sources", []):
            nlp.meta["sources"].append(credit)


def joined_licences(*licences: str | None) -> str:
    """Join licences without repeats: ``"MIT; A"`` and ``"A; B"`` give ``"MIT; A; B"``."""
    names = (name for licence in licences if licence for name in licence.split("; "))
    return "; ".join(dict.fromkeys(names))
