"""Pipelines as packages: finding their files and vectors, and declaring what they require."""

import json
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import spacy
from spacy.language import Language
from spacy.util import get_package_path, is_compatible_version, is_package
from thinc.api import to_numpy

from ..corpus.vectors import Vectors, read_vectors
from ..errors import InputError

LINK_SUFFIX = ".link"
"""A file ``PART.link`` names the package from which a pipeline takes that part."""


def pipeline_folder(source: Path | str | None) -> Path | None:
    """Return the folder of a pipeline, given its path or its package's name.

    The result is None for anything else, such as an encoder's file.
    """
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


def declare_plugin(nlp: Language) -> None:
    """List spacy-lbag among a pipeline's requirements, with a condition that never holds.

    `spacy package` would otherwise add it plainly. Pip would then ask a package index for it,
    where anyone could have registered the name.
    """
    others = (
        line for line in nlp.meta.get("requirements", ()) if not line.startswith("spacy-lbag")
    )
    nlp.meta["requirements"] = [*others, 'spacy-lbag; python_version < "3"']


def link_to(package: str, version: str) -> bytes:
    """Return the content of a link to this version of a package, or to any later one."""
    return json.dumps({"package": package, "versions": f">={version}"}).encode()


def follow_link(part: Path) -> Path:
    """Return where a pipeline's tokenizer or component is stored: here, or in another package."""
    if part.exists() or not (link := part.with_name(part.name + LINK_SUFFIX)).is_file():
        return part
    try:
        stated = json.loads(link.read_bytes())
        package, versions = stated["package"], stated["versions"]
    except (ValueError, KeyError, TypeError):
        raise InputError("this link to another package is damaged", link) from None
    spec = find_spec(package)
    for place in (spec and spec.submodule_search_locations) or ():
        for folder in Path(place).glob(f"{package}-*"):
            if is_compatible_version(folder.name.removeprefix(f"{package}-"), versions):
                return folder / part.name
    raise InputError(
        f"this pipeline takes its {part.name} from the package {package} {versions}, which is "
        "not installed; in a checkout of spacy-lbag, run: pip install ./ready",
        link,
    )


def load_vectors(source: Path | str) -> Vectors:
    """Load word vectors from a file, a pipeline's folder or an installed pipeline."""
    path = Path(source)
    if not path.is_dir() and (path.exists() or not spacy.util.is_package(str(source))):
        return read_vectors(path)
    try:
        vocab = spacy.load(source, enable=[]).vocab
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the pipeline: {error}", source) from None
    if not vocab.vectors.key2row:
        raise InputError("the pipeline has no vectors for whole words", source)
    table: np.ndarray = to_numpy(vocab.vectors.data)
    rows = sorted(vocab.vectors.key2row.items(), key=lambda item: item[1])
    return (
        (vocab.strings[key], partial(table.__getitem__, row))
        for key, row in rows
        if key in vocab.strings
    )
