"""``python -m scripts.ready STEP WORK``. Repeating a step resumes it."""

import json
from pathlib import Path

import typer

from spacy_lbag.cli import app as commands
from spacy_lbag.cli.process import run
from spacy_lbag.errors import InputError

from ..about import ASSETS, DOWNLOADS
from .plan import PRETRAINING_TEXT, RAW_FOLDER, SENTENCE_FOLDER, Plan, load_plan

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
_PLAN = ASSETS / "ready.toml"


@app.command()
def data(work: Path, plan: Path = _PLAN, source: Path = DOWNLOADS, mirror: str = "") -> None:
    from .gather import gather

    gather(load_plan(plan), source, work / "data", mirror)


@app.command()
def pretrain(work: Path, plan: Path = _PLAN, gpu_id: int = -1) -> None:
    own, output = load_plan(plan), work / "pretrained"
    if own.pretraining_steps is None:
        return _skip(output, "pretraining_steps")
    if own.student:  # It is pre-trained already, and learns from the annotated data alone first.
        arguments = ["train", *_annotated(work, own), "--encoder", own.student]
    else:
        arguments = ["pretrain", "--raw", work / "data" / PRETRAINING_TEXT]
    _run([*arguments, "--config", own.config], own.pretraining_steps, output, gpu_id)


@app.command()
def teacher(work: Path, plan: Path = _PLAN, gpu_id: int = -1) -> None:
    own = load_plan(plan)
    if own.teacher is None:
        return _skip(work / "teacher", "teacher")
    arguments = ["train", *_annotated(work, own), "--encoder", own.teacher]
    arguments += ["--config", own.teacher_config] if own.teacher_config else []
    _run(arguments, own.teacher_steps, work / "teacher", gpu_id)


@app.command()
def student(work: Path, plan: Path = _PLAN, gpu_id: int = -1) -> None:
    own = load_plan(plan)
    arguments: list[object] = ["train", "--set", "lbag.self_train=false"]
    if own.teacher:
        arguments = ["distill", work / "teacher", "--cache", work / "cache"]
        if words := sum(language.teacher_words for language in own.languages.values()):
            arguments += ["--teacher-words", words]
    arguments += [*_annotated(work, own), "--config", own.config]
    for folder in RAW_FOLDER, SENTENCE_FOLDER:
        if (work / "data" / folder).exists():
            arguments += [f"--{folder}", work / "data" / folder]
    if start := work / "pretrained" if own.pretraining_steps else own.student:
        arguments += ["--encoder", start]
    _run(arguments, own.student_steps, work / "student", gpu_id)


@app.command()
def package(work: Path, folder: Path, plan: Path = _PLAN) -> None:
    from .ship import ship

    print(f"Wrote {ship(load_plan(plan), work / 'student', folder)}")


def _annotated(work: Path, plan: Plan) -> list[object]:
    arguments: list[object] = []
    for part in "train", "dev", "auxiliary":
        for suffix in "conllu", "iob2":
            for path in sorted((work / "data").glob(f"*.{part}.{suffix}")):
                arguments += [f"--{part}", path]
    if not arguments:
        raise InputError("there are no data here; run the step ready_data first", work / "data")
    weights = {code: each.weight for code, each in plan.languages.items() if each.weight != 1}
    return [*arguments, "--set", f"lbag.language_weights={json.dumps(weights)}"]


def _skip(output: Path, key: str) -> None:
    """The workflow wants every step to leave its output."""
    print(f"The plan has no {key}, so this step does nothing.")
    output.mkdir(parents=True, exist_ok=True)


def _run(arguments: list, steps: int | None, output: Path, gpu_id: int) -> None:
    arguments += ["--steps", steps] if steps else []
    commands([*map(str, [*arguments, "--output", output, "--gpu-id", gpu_id, "--resume"])])


if __name__ == "__main__":
    run(app)
