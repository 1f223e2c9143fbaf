"""``python -m scripts.ready STEP WORK``. Repeating a step resumes it."""

import json
from collections.abc import Container
from pathlib import Path

import typer

from spacy_lbag.cli import app as commands
from spacy_lbag.cli.process import run
from spacy_lbag.corpus.language_codes import language_of_file
from spacy_lbag.errors import InputError

from ..about import ASSETS, DOWNLOADS
from .plan import PRETRAINING_TEXT, RAW_FOLDER, SENTENCE_FOLDER, TEACHER_FOLDER, Plan, load_plan

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
_PLAN = ASSETS / "ready.toml"
_NO_SELF_TRAINING = "--set", "lbag.self_train=false"
_ALL_WORDS = 10**12  # The step `data` has cut the text to the plan's sizes.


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
        arguments = ["train", *_annotated(work, own), *_texts(work, RAW_FOLDER), *_NO_SELF_TRAINING]
        arguments += ["--encoder", own.student]
    else:
        arguments = ["pretrain", "--raw", work / "data" / PRETRAINING_TEXT]
    _run([*arguments, "--config", own.config], own.pretraining_steps, output, gpu_id)


@app.command()
def teacher(work: Path, plan: Path = _PLAN, gpu_id: int = -1) -> None:
    own = load_plan(plan)
    if own.teacher is None:
        return _skip(work / "teacher", "teacher")
    # A language without text gets nothing from the teacher, and would only take its time.
    idle = [code for code, each in own.languages.items() if not (each.texts or each.sentences)]
    arguments = ["train", *_annotated(work, own, idle), "--encoder", own.teacher]
    arguments += ["--config", own.teacher_config] if own.teacher_config else []
    _run(arguments, own.teacher_steps, work / "teacher", gpu_id)


@app.command()
def student(work: Path, plan: Path = _PLAN, gpu_id: int = -1) -> None:
    own = load_plan(plan)
    arguments = ["train", *_texts(work, RAW_FOLDER), *_NO_SELF_TRAINING]
    if own.teacher:
        arguments = ["distill", work / "teacher", *_texts(work, TEACHER_FOLDER)]
        arguments += ["--cache", work / "cache", "--teacher-words"]
        arguments += [own.labelled_words or _ALL_WORDS]
    arguments += [*_annotated(work, own), "--config", own.student_config or own.config]
    if own.student and own.pretraining_steps:
        arguments += ["--set", "lbag.keep_lexical_models=true"]
    if start := work / "pretrained" if own.pretraining_steps else own.student:
        arguments += ["--encoder", start]
    _run(arguments, own.student_steps, work / "student", gpu_id)


@app.command()
def package(work: Path, folder: Path, plan: Path = _PLAN) -> None:
    from .ship import ship

    print(f"Wrote {ship(load_plan(plan), work / 'student', folder)}")


def _annotated(work: Path, plan: Plan, left_out: Container[str] = ()) -> list[object]:
    arguments: list[object] = []
    for part in "train", "dev", "auxiliary":
        for suffix in "conllu", "iob2":
            for path in sorted((work / "data").glob(f"*.{part}.{suffix}")):
                if language_of_file(path) not in left_out:
                    arguments += [f"--{part}", path]
    if not arguments:
        raise InputError("there are no data here; run the step ready_data first", work / "data")
    weights = {code: each.weight for code, each in plan.languages.items() if each.weight != 1}
    return [*arguments, "--set", f"lbag.language_weights={json.dumps(weights)}"]


def _texts(work: Path, raw: str) -> list[object]:
    folders = {"--raw": work / "data" / raw, "--sentences": work / "data" / SENTENCE_FOLDER}
    return [each for pair in folders.items() if pair[1].exists() for each in pair]


def _skip(output: Path, key: str) -> None:
    """The workflow wants every step to leave its output."""
    print(f"The plan has no {key}, so this step does nothing.")
    output.mkdir(parents=True, exist_ok=True)


def _run(arguments: list, steps: int | None, output: Path, gpu_id: int) -> None:
    arguments += ["--steps", steps] if steps else []
    commands([*map(str, [*arguments, "--output", output, "--gpu-id", gpu_id, "--resume"])])


if __name__ == "__main__":
    run(app)
