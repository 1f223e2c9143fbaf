"""Make a folder that pip installs a trained pipeline from, laid out as spaCy expects."""

import json
import shutil
from pathlib import Path

from spacy_lbag import __version__
from spacy_lbag.errors import InputError
from spacy_lbag.evaluation.curves import CURVES_FILE
from spacy_lbag.files import replacing, write_bytes
from spacy_lbag.training.checkpoints import LOG_FILE

from .plan import Plan

_LOADER = '''"""A trained spaCy pipeline. Load it with ``spacy.load``."""

from typing import Any

from spacy.language import Language
from spacy.util import load_model_from_init_py


def load(**overrides: Any) -> Language:
    return load_model_from_init_py(__file__, **overrides)
'''
_PROJECT = """\
# Written by `spacy project run ready_package`.

[build-system]
requires = ["setuptools>=70.1"]
build-backend = "setuptools.build_meta"

[project]
name = "{name}"
version = "{version}"
description = {description}
readme = "README.md"
dependencies = ["spacy-lbag>={plugin}", "spacy{spacy}"]

[project.entry-points.spacy_models]
{name} = "{name}"

[tool.setuptools]
packages = ["{name}"]
package-data = {{ {name} = ["**/*"] }}
"""


def ship(plan: Plan, model: Path, folder: Path) -> Path:
    """Return the package, which replaces any of its name in the folder. A card there stays."""
    if not (model / "meta.json").is_file():
        raise InputError("there is no pipeline here; run the workflow ready first", model)
    meta = json.loads((model / "meta.json").read_bytes()) | plan.package.model_dump()
    meta["sources"] = [
        {"name": each.name, "author": each.creators, "license": each.licence}
        for each in plan.corpora
    ]
    meta["license"] = meta.pop("licence")
    name = f"{meta['lang']}_{meta['name']}"
    with replacing(folder / name, is_folder=True) as staged:
        data = staged / f"{name}-{meta['version']}"
        shutil.copytree(model, data, ignore=shutil.ignore_patterns(LOG_FILE, CURVES_FILE))
        for place in staged, data:
            (place / "meta.json").write_text(json.dumps(meta, indent=1) + "\n", "utf-8")
        (staged / "__init__.py").write_text(_LOADER, "utf-8")
    project = _PROJECT.format(
        name=name,
        version=meta["version"],
        description=json.dumps(meta["description"], ensure_ascii=False),
        plugin=__version__,
        spacy=meta["spacy_version"],
    )
    write_bytes(folder / "pyproject.toml", project.encode())
    if not (card := folder / "README.md").exists():
        write_bytes(card, f"# {name}\n\n{meta['description']}\n".encode())
    return folder / name
