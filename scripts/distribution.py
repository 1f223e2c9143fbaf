"""Make a folder that pip installs a trained pipeline from, laid out as spaCy expects."""

import json
import re
import shutil
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.requirements import Requirement

from spacy_lbag.evaluation.curves import CURVES_FILE
from spacy_lbag.storage.files import replacing, write_bytes
from spacy_lbag.training.checkpoints import LOG_FILE

_NOTICES = "LICENSE*", "SOURCES.md"
_LOADER = '''"""A trained spaCy pipeline. Load it with ``spacy.load``."""

from importlib.util import find_spec
from typing import Any

from spacy.language import Language
from spacy.util import load_model_from_init_py


def load(**overrides: Any) -> Language:
    if find_spec("spacy_lbag") is None:
        raise ImportError(f"{__name__} needs spacy-lbag; install that from its repository")
    return load_model_from_init_py(__file__, **overrides)
'''
_PROJECT = """\
# Written by a step of spacy-lbag's project.yml.

[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[project]
name = "{name}"
version = "{version}"
description = {description}
readme = "README.md"
{licence}license-files = {notices}
# spacy-lbag is needed too, and brings spaCy. Naming it here would make pip ask an index for it,
# where anyone could have registered the name.
dependencies = []

[project.entry-points.spacy_models]
{name} = "{name}"

[tool.setuptools]
packages = ["{name}"]
package-data = {{ {name} = ["**/*"] }}
"""


def write_distribution(model: Path, meta: dict[str, Any], folder: Path) -> Path:
    """Return the package, which replaces any of its name in the folder. A card there stays."""
    name = f"{meta['lang']}_{meta['name']}"
    meta = meta | {"spacy_version": _spacy_versions()}
    with replacing(folder / name, is_folder=True) as staged:
        data = staged / f"{name}-{meta['version']}"
        shutil.copytree(model, data, ignore=shutil.ignore_patterns(LOG_FILE, CURVES_FILE))
        for place in staged, data:
            (place / "meta.json").write_text(json.dumps(meta, indent=1) + "\n", "utf-8")
        (staged / "__init__.py").write_text(_LOADER, "utf-8")
    description = json.dumps(meta["description"], ensure_ascii=False)
    notices = sorted(path.name for each in _NOTICES for path in folder.glob(each))
    project = _PROJECT.format(
        name=name,
        version=meta["version"],
        description=description,
        licence=f'license = "{_spdx(meta["license"])}"\n' if meta.get("license") else "",
        notices=json.dumps(notices),
    )
    write_bytes(folder / "pyproject.toml", project.encode())
    if not (card := folder / "README.md").exists():
        write_bytes(card, f"# {name}\n\n{meta['description']}\n\n{_credits(meta)}".encode())
    return folder / name


def _spacy_versions() -> str:
    """Return the versions that the plugin works with. spaCy would write only the installed one."""
    requirements = map(Requirement, metadata.requires("spacy-lbag") or ())
    return next(str(each.specifier) for each in requirements if each.name == "spacy")


def _spdx(licences: str) -> str:
    """Return names such as ``CC BY 4.0; MIT`` as the expression that a wheel's metadata need."""
    identifiers = []
    for name in licences.split("; "):
        slug = "-".join(re.findall(r"[A-Za-z0-9.]+", name))
        try:
            identifiers.append(str(canonicalize_license_expression(slug)))
        except InvalidLicenseExpression:
            identifiers.append(f"LicenseRef-{slug or 'unknown'}")
    return " AND ".join(identifiers)


def _credits(meta: dict[str, Any]) -> str:
    sources = (
        f"- {each['name']}, by {each.get('author')}: {each.get('license')}\n"
        for each in meta.get("sources") or ()
    )
    licence = f"Licence: {meta['license']}\n\n" if meta.get("license") else ""
    return f"It needs the plugin spacy-lbag.\n\n{licence}{''.join(sources)}"
