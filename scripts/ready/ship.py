"""Make the plan's student installable."""

import json
from pathlib import Path

from spacy_lbag.errors import InputError

from ..distribution import write_distribution
from .plan import Plan


def ship(plan: Plan, model: Path, folder: Path) -> Path:
    if not (model / "meta.json").is_file():
        raise InputError("there is no pipeline here; run the workflow ready first", model)
    meta = json.loads((model / "meta.json").read_bytes()) | plan.package.model_dump()
    meta["sources"] = [
        {"name": each.name, "author": each.creators, "license": each.licence}
        | ({"url": each.upstream.url} if each.upstream else {})
        for each in plan.corpora
    ]
    meta["license"] = meta.pop("licence")
    return write_distribution(model, meta, folder)
