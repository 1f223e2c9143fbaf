"""Make the plan's pipelines installable, described by the data that they really had."""

import json
import shutil
from pathlib import Path
from typing import Any

from spacy.util import load_config

from spacy_lbag.doc.packages import LINK_SUFFIX, link_to
from spacy_lbag.errors import InputError

from ..distribution import write_distribution
from .plan import GATHERED, LEXICAL_FOLDER, Package, Plan

LARGE_FOLDER = "large"
"""Where the teacher's distribution lies, inside the student's."""
_LEXICAL_PARTS = "tokenizer", "senter", "lemmatizer"


def shipped(package: Package, folder: Path) -> Path:
    """Return the pipeline that a distribution's folder holds, whatever its version."""
    found = sorted(folder.glob(f"*_{package.name}/*_{package.name}-*"))
    if not found:
        raise InputError(f"there is no {package.name} here to go on from", folder)
    return found[-1]


def ship_student(plan: Plan, work: Path, folder: Path) -> Path:
    model = work / "student"
    package = write_distribution(model, _meta(model, plan.package, work), folder)
    if (work / LEXICAL_FOLDER).exists():
        shutil.copytree(work / LEXICAL_FOLDER, shipped(plan.package, folder), dirs_exist_ok=True)
    return package


def ship_teacher(plan: Plan, work: Path, folder: Path) -> Path:
    """The teacher's package takes tokens, sentences and lemmas from the student's."""
    assert plan.teacher_package is not None
    meta = _meta(model := work / "teacher", plan.teacher_package, work)
    package = write_distribution(model, meta, folder / LARGE_FOLDER)
    link = link_to(student := f"{meta['lang']}_{plan.package.name}", plan.package.version)
    pipeline = shipped(plan.teacher_package, folder / LARGE_FOLDER)
    config = load_config(pipeline / "config.cfg")
    if config["lbag"].get("lexical_models"):  # a folder that only this machine has
        config["lbag"]["lexical_models"] = student
        config.to_disk(pipeline / "config.cfg", interpolate=False)
    for part in (pipeline / name for name in _LEXICAL_PARTS if (pipeline / name).exists()):
        for path in [*pipeline.glob(f"{part.name}*")]:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        part.with_name(part.name + LINK_SUFFIX).write_bytes(link)
    return package


def _meta(model: Path, package: Package, work: Path) -> dict[str, Any]:
    if not (model / "meta.json").is_file():
        raise InputError("there is no pipeline here; run the workflow ready first", model)
    meta = json.loads((model / "meta.json").read_bytes())
    gathered = Plan.model_validate_json((work / "data" / GATHERED).read_bytes())
    sources = {each["name"]: each for each in meta.get("sources", ())}
    for each in *gathered.corpora, *package.credits:
        sources[each.name] = {"name": each.name, "author": each.creators, "license": each.licence}
        if upstream := getattr(each, "upstream", None):
            sources[each.name]["url"] = upstream.url
    languages = sum(
        any(each.train for each in language.corpora) for language in gathered.languages.values()
    )
    counts = {"{languages}": languages, "{entity_types}": len(meta["labels"].get("ner", ()))}
    description = package.description
    for placeholder, count in counts.items():
        description = description.replace(placeholder, str(count))
    return meta | {
        "name": package.name,
        "version": package.version,
        "description": description,
        "license": package.licence,
        "sources": [*sources.values()],
    }
