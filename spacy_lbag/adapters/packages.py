"""Finding a trained pipeline's files, from its folder or the name of its package."""

from pathlib import Path

from spacy.util import get_package_path, is_package


def pipeline_folder(source: Path | str | None) -> Path | None:
    """Return None for anything else, such as an encoder's own file."""
    if source is None:
        return None
    candidates = [Path(source)]
    if str(source).isidentifier() and is_package(str(source)):
        try:
            candidates += get_package_path(str(source)).glob(f"{source}-*")
        except ImportError:  # A distribution need not have a module of its own name.
            return None
    return next(filter(_holds_pipeline, candidates), None)


def _holds_pipeline(folder: Path) -> bool:
    return all((folder / name).is_file() for name in ("config.cfg", "meta.json"))
