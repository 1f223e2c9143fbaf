"""The paths behind a job's arguments, which its outputs must spare."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..adapters.packages import pipeline_folder
from ..workflows.pipeline_files import pipeline_entries

if TYPE_CHECKING:
    from ..workflows.job import JobOptions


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
