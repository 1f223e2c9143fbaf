"""``python -m scripts.ready STEP WORK``. Repeating a step resumes it.

With ``--go-on large`` or ``--go-on small``, the steps make one more round of a shipped pipeline.
"""

import json
import shutil
from pathlib import Path

import typer

from spacy_lbag.cli import app as commands
from spacy_lbag.cli.process import run
from spacy_lbag.errors import InputError

from ..about import ASSETS, DOWNLOADS, READY
from .plan import (
    LEXICAL_FOLDER,
    PRETRAINING_TEXT,
    RAW_FOLDER,
    SENTENCE_FOLDER,
    TEACHER_FOLDER,
    Plan,
    load_plan,
)
from .ship import LARGE_FOLDER, ship_student, ship_teacher, shipped

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
_PLAN = ASSETS / "ready.toml"
_NO_SELF_TRAINING = "--set", "lbag.self_train=false"
_ALL_WORDS = 10**12  # The step `data` has cut the text to the plan's sizes.


@app.command()
def data(
    work: Path,
    plan: Path = _PLAN,
    source: Path = DOWNLOADS,
    mirror: str = "",
    go_on: str = "",
    folder: Path = READY,
) -> None:
    from .gather import gather

    recipe = load_plan(plan)
    gather(recipe, source, work / "data", mirror, _seed(_start(recipe, go_on, folder)))


@app.command()
def pretrain(work: Path, plan: Path = _PLAN, gpu_id: int = -1, go_on: str = "") -> None:
    recipe, output = load_plan(plan), work / "pretrained"
    if go_on or recipe.pretraining_steps is None:
        return _skip(output, "There is no first stage to train")
    if recipe.student:  # It is pre-trained already, and learns from the annotated data alone first.
        arguments = ["train", *_annotated(work, recipe), *_texts(work, RAW_FOLDER)]
        arguments += [*_NO_SELF_TRAINING, "--encoder", recipe.student]
    else:
        arguments = ["pretrain", "--raw", work / "data" / PRETRAINING_TEXT]
    _run([*arguments, "--config", recipe.config], recipe.pretraining_steps, 0, output, gpu_id)


@app.command()
def teacher(
    work: Path,
    plan: Path = _PLAN,
    gpu_id: int = -1,
    go_on: str = "",
    folder: Path = READY,
    minutes: float = 0,
) -> None:
    recipe = load_plan(plan)
    start = _start(recipe, go_on, folder)
    if recipe.teacher is None or go_on == "small":
        return _skip(work / "teacher", "There is no teacher to train")
    arguments = ["train", *_annotated(work, recipe), "--encoder", start or recipe.teacher]
    arguments += ["--seed", _seed(start)]
    arguments += ["--config", recipe.teacher_config] if recipe.teacher_config else []
    arguments += _rate(recipe.teacher_round_rate) if go_on else []
    student = shipped(recipe.package, folder) if go_on else work / "pretrained"
    if (student / "meta.json").exists():
        arguments += ["--set", f"lbag.lexical_models={json.dumps(str(student))}"]
    _run(arguments, recipe.teacher_steps, minutes, work / "teacher", gpu_id)


@app.command()
def student(
    work: Path,
    plan: Path = _PLAN,
    gpu_id: int = -1,
    go_on: str = "",
    folder: Path = READY,
    minutes: float = 0,
) -> None:
    recipe = load_plan(plan)
    start = _start(recipe, go_on, folder)
    if go_on == "large":
        return _skip(work / "student", "This round is the teacher's")
    arguments = ["train", *_texts(work, RAW_FOLDER), *_NO_SELF_TRAINING]
    if recipe.teacher:
        model = _start(recipe, "large", folder) if go_on else work / "teacher"
        arguments = ["distill", model, *_texts(work, TEACHER_FOLDER), "--cache", work / "cache"]
        words = int(minutes * recipe.labelled_words_a_minute) or recipe.labelled_words
        arguments += ["--teacher-words", words or _ALL_WORDS]
    arguments += [*_annotated(work, recipe), "--config", recipe.student_config or recipe.config]
    arguments += ["--seed", _seed(start)]
    arguments += _rate(recipe.student_round_rate) if go_on else []
    if go_on or (recipe.student and recipe.pretraining_steps):
        arguments += ["--set", "lbag.keep_lexical_models=true"]
    if encoder := start or (work / "pretrained" if recipe.pretraining_steps else recipe.student):
        arguments += ["--encoder", encoder]
    _run(arguments, recipe.student_steps, minutes, work / "student", gpu_id)


@app.command()
def lexical(
    work: Path, plan: Path = _PLAN, go_on: str = "", folder: Path = READY, anew: str = "false"
) -> None:
    """Train the tokenizer, sentence splitter and lemmatizer anew, for the step ``package``."""
    from .lexical import train_lexical_models

    recipe = load_plan(plan)
    has_lists = any(
        each.dictionary or each.lemmas or each.mend_verb_lemmas
        for each in recipe.languages.values()
    )
    if go_on == "large" or not (anew.lower() == "true" or (has_lists and not go_on)):
        shutil.rmtree(work / LEXICAL_FOLDER, ignore_errors=True)
        return _skip(work / LEXICAL_FOLDER, "The student keeps the lexical models that it has")
    train_lexical_models(recipe, _start(recipe, go_on, folder) or work / "student", work)


@app.command()
def package(work: Path, folder: Path, plan: Path = _PLAN, go_on: str = "") -> None:
    recipe = load_plan(plan)
    if go_on != "large":
        print(f"Wrote {ship_student(recipe, work, folder)}")
    if go_on != "small" and recipe.teacher_package:
        print(f"Wrote {ship_teacher(recipe, work, folder)}")


def _start(plan: Plan, go_on: str, folder: Path) -> Path | None:
    """Return the shipped pipeline that a round goes on from."""
    if go_on not in ("", "small", "large"):
        raise InputError(f"go_on must be small or large, not {go_on!r}")
    if go_on != "large":
        return shipped(plan.package, folder) if go_on else None
    if plan.teacher_package is None:
        raise InputError("the plan has no teacher_package to go on from")
    return shipped(plan.teacher_package, folder / LARGE_FOLDER)


def _seed(start: Path | None) -> int:
    """Return a seed that differs in each round, so that each reads other text in another order."""
    meta = json.loads((start / "meta.json").read_bytes()) if start else {}
    return meta.get("words_read", 0) % 2**31


def _rate(learn_rate: float | None) -> list[object]:
    return ["--set", f"lbag.fine_tuning.learn_rate={learn_rate}"] if learn_rate else []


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


def _texts(work: Path, raw: str) -> list[object]:
    folders = {"--raw": work / "data" / raw, "--sentences": work / "data" / SENTENCE_FOLDER}
    return [each for pair in folders.items() if pair[1].exists() for each in pair]


def _skip(output: Path, reason: str) -> None:
    """The workflow wants every step to leave its output."""
    print(f"{reason}, so this step does nothing.")
    output.mkdir(parents=True, exist_ok=True)


def _run(arguments: list, steps: int | None, minutes: float, output: Path, gpu_id: int) -> None:
    if minutes or steps:
        arguments += ["--minutes", minutes] if minutes else ["--steps", steps]
    commands([*map(str, [*arguments, "--output", output, "--gpu-id", gpu_id, "--resume"])])


if __name__ == "__main__":
    run(app)
