"""Telling a saved pipeline's files from a user's files in the same folder."""

import json
from pathlib import Path

from ..corpus.formats import ANNOTATED_FORMATS, COLUMNS, format_by_name
from ..evaluation.curves import CURVES_FILE


def pipeline_entries(folder: Path) -> set[str]:
    """Return the names at the top of a pipeline's folder, or none if it holds no pipeline."""
    try:
        components = json.loads((folder / "meta.json").read_bytes())["components"]
        parts = {"config.cfg", "meta.json", "tokenizer", "vocab", *components}
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    return parts | {f"{name}.sha256" for name in parts} | {"log.jsonl", CURVES_FILE, ".DS_Store"}


def foreign_files(folder: Path) -> list[Path]:
    """Return what a user has put in a folder, relative to it.

    A component may store JSON or text, so inside its folder only corpora and tables count.
    """
    entries = pipeline_entries(folder)
    if foreign := sorted(Path(path.name) for path in folder.iterdir() if path.name not in entries):
        return foreign
    return sorted(
        path.relative_to(folder)
        for path in folder.glob("*/**/*")
        if format_by_name(path) in (*ANNOTATED_FORMATS, COLUMNS)
    )
