"""The files that a job reads, so that no output replaces one of them."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..corpus.reading import ANNOTATED_FORMATS, COLUMNS, format_by_name
from ..doc.packages import pipeline_folder
from ..evaluation.curves import CURVES_FILE

if TYPE_CHECKING:
    from .options import JobOptions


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


def model_paths(source: Path | str | None) -> list[Path]:
    """Return what is read for a pipeline, an encoder or vectors, given by path or by name."""
    if source is None:
        return []
    if folder := pipeline_folder(source):
        return [folder / name for name in sorted(pipeline_entries(folder))]
    path = Path(Path(source).as_posix().removeprefix("hf:"))
    encoders = [path / "encoder.safetensors", path / "model-last.bin"]
    return [file for file in encoders if file.is_file()] or [path]


def option_paths(options: "JobOptions") -> list[Path]:
    """Return the config, the encoder and the vectors of a job that trains."""
    paths = [options.config] if options.config else []
    return [*paths, *model_paths(options.encoder), *model_paths(options.vectors)]


def config_paths(config: Mapping[str, Any]) -> list[Path]:
    """Return the files and pipelines that an interpolated config has a job load."""
    sources = [component.get("source") for component in config["components"].values()]
    names = _strings([config["initialize"], config["lbag"].get("lexical_models"), sources])
    return [path for name in names for path in model_paths(name)]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)
