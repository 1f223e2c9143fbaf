"""``python -m scripts.ready STEP WORK``. Repeating a step resumes it."""

from pathlib import Path

import typer

from spacy_lbag.cli import app as commands
from spacy_lbag.cli.process import run
from spacy_lbag.errors import InputError

from ..about import ASSETS, DOWNLOADS
from .plan import PRETRAINING_TEXT, TEACHER_TEXT, load_plan

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
_PLAN = ASSETS / "ready.toml"


@app.command()
def data(work: Path, plan: Path = _PLAN, source: Path = DOWNLOADS, mirror: str = "") -> None:
    from .gather import gather

    gather(load_plan(plan), source, work / "data", mirror)


@app.command()
def pretrain(work: Path, plan: Path = _PLAN, gpu_id: int = -1) -> None:
    own = load_plan(plan)
    arguments = ["pretrain", "--raw", work / "data" / PRETRAINING_TEXT, "--config", own.config]
    _run(arguments, own.pretraining_steps, work / "pretrained", gpu_id)


@app.command()
def teacher(work: Path, plan: Path = _PLAN, gpu_id: int = -1) -> None:
    own = load_plan(plan)
    arguments = ["train", *_annotated(work), "--encoder", own.teacher]
    arguments += ["--config", own.teacher_config] if own.teacher_config else []
    _run(arguments, own.teacher_steps, work / "teacher", gpu_id)


@app.command()
def student(work: Path, plan: Path = _PLAN, gpu_id: int = -1) -> None:
    own = load_plan(plan)
    words = sum(language.teacher_words for language in own.languages.values())
    arguments = ["distill", work / "teacher", *_annotated(work), "--config", own.config]
    arguments += ["--raw", work / "data" / TEACHER_TEXT, "--teacher-words", words]
    arguments += ["--encoder", work / "pretrained", "--cache", work / "cache"]
    _run(arguments, own.student_steps, work / "student", gpu_id)


@app.command()
def package(work: Path, folder: Path, plan: Path = _PLAN) -> None:
    from .ship import ship

    print(f"Wrote {ship(load_plan(plan), work / 'student', folder)}")


def _annotated(work: Path) -> list[object]:
    arguments: list[object] = []
    for part in "train", "dev":
        for path in sorted((work / "data").glob(f"*.{part}.*")):
            arguments += [f"--{part}", path]
    if not arguments:
        raise InputError("there are no data here; run the step ready_data first", work / "data")
    return arguments


def _run(arguments: list, steps: int, output: Path, gpu_id: int) -> None:
    arguments += ["--steps", steps, "--output", output, "--gpu-id", gpu_id, "--resume"]
    commands([*map(str, arguments)])


if __name__ == "__main__":
    run(app)
