"""Finding, before any run starts, the faults that would stop one later."""

import json
import logging
import math
from collections.abc import Collection
from pathlib import Path

from ...corpus.data_file import DataFile
from ...corpus.reading import Faults
from ...errors import InputError
from ...nn.objectives.settings import OBJECTIVES
from ...runtime.trees import DECODERS
from ...storage.files import refuse_inputs
from ...structs import LOSSES
from ..check import check
from ..config import build, load_config
from .grid import Grid, Run, unknown
from .plan import Plan
from .settings import FILE_KEYS

logger = logging.getLogger(__name__)

_CHOICES: dict[str, Collection[str]] = {
    "objective": OBJECTIVES,
    "loss": LOSSES,
    "decoder": (*DECODERS, "greedy"),
}


def check_runs(grid: Grid) -> None:
    """Refuse a run that has an unknown setting, or that names too few files."""
    for run in grid.runs:
        for key, known in _CHOICES.items():
            if (value := getattr(run.settings, key)) and value not in known:
                raise grid.fault(unknown(value, known, key), value)
        try:
            run.protocol  # noqa: B018
        except InputError as error:
            raise grid.fault(error.cause, run.settings.punctuation) from None
        if (size := run.settings.bag_range) and size != math.inf and size % 1:
            raise grid.fault("bag_range must be a whole number, or inf", size)
        _check_files_are_named(grid, run)


def _check_files_are_named(grid: Grid, run: Run) -> None:
    settings = run.settings
    if settings.corpus and "{part}" not in settings.corpus:
        raise grid.fault("corpus needs {part} in it, for train, dev or test", settings.corpus)
    for part in "train", *grid.parts_of(run):
        if not settings.files_of(part):
            raise grid.fault(f"{run.name}: no {part} file is named; set {part} or corpus")
    if not settings.lang and "{lang}" in settings.model_dump_json(include=set(FILE_KEYS)):
        raise grid.fault(f"{run.name}: a file's name has {{lang}}, but lang is not set", "lang")
    if (settings.objective or settings.train_on_raw) and not settings.raw:
        raise grid.fault(f"{run.name}: no raw text is named", settings.objective or "train_on_raw")


def check_outputs(plan: Plan, tables: Path) -> None:
    """Refuse a grid whose file or data lie where its jobs or its tables are written."""
    outputs = [tables, *(job.folder for job in (*plan.pretrainings, *plan.trainings))]
    inputs = dict.fromkeys(path for job in plan.trainings for path in job.input_files())
    refuse_inputs(outputs, [plan.grid.path, *inputs])


def warn_of_twins(plan: Plan) -> None:
    """Warn of runs that are the same but for a setting without effect.

    Such a setting, like ``raw`` with no objective, would look like a null result.
    """
    firsts: dict[tuple, Run] = {}
    twins = [
        (first, run)
        for run, job in plan.runs
        for part in plan.grid.parts_of(run)
        if (first := firsts.setdefault((plan.prediction(run, job, part), run.protocol), run)) != run
    ]
    if twins:
        message = (
            "%s: %d runs repeat another, as no setting between them has an effect: (%s) is (%s)"
        )
        logger.warning(message, plan.grid.path, len(twins), twins[0][1].name, twins[0][0].name)


def check_configs(plan: Plan) -> None:
    """Build each distinct config once. One whose file is missing is listed with the data."""
    missing, seen = plan.missing_files(), set()
    for job in *plan.pretrainings, *plan.trainings:
        config, changes = next(map(Path, job.inputs["config"]), None), job.inputs["set"]
        if config in missing or (key := json.dumps([str(config), changes])) in seen:
            continue
        seen.add(key)
        try:
            parts = ["senter", "encoder", "tagger", "parser", "ner"]
            build(load_config(["parser", "ner"], config, changes, parts), config)
        except InputError as error:
            if error.line:
                raise
            names = [name for key in changes if (name := key.rpartition(".")[2]) in error.cause]
            raise plan.grid.fault(str(error), next(iter(names), config)) from None


def check_data(plan: Plan) -> None:
    """Run ``check`` on the annotated files of the jobs that are still to do."""
    jobs = [job for job in plan.trainings if not job.is_done]
    names = {name for job in jobs for name in (*job.inputs["train"], *job.inputs["dev"])}
    names |= {scored for job in jobs for scored, _ in job.predictions.values()}
    faults, sizes = [], {}
    for name in sorted(names):
        (report,) = check([Path(name)])
        faults += report.faults
        sizes[name] = len(report.sentences)
    if faults:
        raise Faults(faults)
    for job in jobs:
        files, wanted = job.inputs["train"], job.inputs["train_size"] or 0
        if wanted and not _can_be_sampled(list(map(Path, files))):
            cause = "train_size needs CoNLL-U files, or NER files of one layout, and no .spacy file"
            raise plan.grid.fault(cause, "train_size")
        if (size := sum(sizes[name] for name in files)) < wanted:
            message = "%s has only %d sentences, so train_size %d takes them all"
            logger.warning(message, files[0], size, wanted)


def _can_be_sampled(paths: list[Path]) -> bool:
    if any(path.suffix == ".spacy" for path in paths):
        return False
    layouts = (DataFile.inspect(path, is_annotated=True).columns for path in paths)
    distinct = {
        layout and (layout.separator, layout.token, layout.tag, layout.prefixes)
        for layout in layouts
    }
    return len(distinct) == 1
