"""Put a trained pipeline into a Python package's folder, laid out as spaCy expects."""

import json
import shutil
from pathlib import Path

from spacy_lbag.errors import InputError
from spacy_lbag.evaluation.curves import CURVES_FILE
from spacy_lbag.files import replacing
from spacy_lbag.training.checkpoints import LOG_FILE

from .plan import Plan

_LOADER = '''"""A trained spaCy pipeline. Load it with ``spacy.load``."""

from typing import Any

from spacy.language import Language
from spacy.util import load_model_from_init_py


def load(**overrides: Any) -> Language:
    return load_model_from_init_py(__file__, **overrides)
'''


def ship(plan: Plan, model: Path, folder: Path) -> Path:
    """Return the package, which replaces any of its name in the folder."""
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
    return folder / name
