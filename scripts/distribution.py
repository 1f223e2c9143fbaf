"""Make a folder that pip installs a trained pipeline from, laid out as spaCy expects."""

import json
import shutil
from pathlib import Path
from typing import Any

from spacy_lbag.evaluation.curves import CURVES_FILE
from spacy_lbag.files import replacing, write_bytes
from spacy_lbag.training.checkpoints import LOG_FILE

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
requires = ["setuptools>=70.1"]
build-backend = "setuptools.build_meta"

[project]
name = "{name}"
version = "{version}"
description = {description}
readme = "README.md"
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
    with replacing(folder / name, is_folder=True) as staged:
        data = staged / f"{name}-{meta['version']}"
        shutil.copytree(model, data, ignore=shutil.ignore_patterns(LOG_FILE, CURVES_FILE))
        for place in staged, data:
            (place / "meta.json").write_text(json.dumps(meta, indent=1) + "\n", "utf-8")
        (staged / "__init__.py").write_text(_LOADER, "utf-8")
    description = json.dumps(meta["description"], ensure_ascii=False)
    project = _PROJECT.format(name=name, version=meta["version"], description=description)
    write_bytes(folder / "pyproject.toml", project.encode())
    if not (card := folder / "README.md").exists():
        write_bytes(card, f"# {name}\n\n{meta['description']}\n\n{_credits(meta)}".encode())
    return folder / name


def _credits(meta: dict[str, Any]) -> str:
    sources = (
        f"- {each['name']}, by {each.get('author')}: {each.get('license')}\n"
        for each in meta.get("sources") or ()
    )
    licence = f"Licence: {meta['license']}\n\n" if meta.get("license") else ""
    return f"It needs the plugin spacy-lbag.\n\n{licence}{''.join(sources)}"
