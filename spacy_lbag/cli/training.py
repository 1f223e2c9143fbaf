"""The commands that train: ``train``, ``distill``, ``pretrain`` and ``experiment``."""

import json
import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..errors import InputError
from .process import STARTED, is_rank_zero, keep_freed_memory, reporting_stops
from .reading import (
    AnnotatedFormatOption,
    DropOption,
    EncodingOption,
    LemmasOption,
    RawFormatOption,
    RenameOption,
    SkipOption,
    TagColumnOption,
    TokenColumnOption,
    UnmarkedOption,
    reading_of,
)
from .reports import format_duration, format_figures, format_stage, print_summary

if TYPE_CHECKING:
    from ..jobs.experiment.plan import Job, Plan
    from ..jobs.options import JobOptions

_RAW_HELP = "Raw text: tokenised or running, plain or JSONL, a file or a folder. May repeat."

TrainOption = Annotated[
    list[Path], Option(metavar="FILE", help="CoNLL-U, NER, JSON spans or .spacy. May repeat.")
]
DevOption = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Data to score on; else a tenth is held out. May repeat."),
]
AuxiliaryOption = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Data to learn from, whose conventions not to follow. May repeat."),
]
SentencesOption = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Text with a sentence a line, to teach their ends. May repeat."),
]
OutputOption = Annotated[Path, Option(metavar="DIR", help="Where to save the pipeline.")]
ConfigOption = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Settings laid over the defaults: a file, or base, lbag_paper or biaffine_paper.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one setting of the config. May repeat."),
]
EncoderOption = Annotated[
    Path | None, Option(help="Start from this encoder, a trained pipeline, or hf:NAME.")
]
VectorsOption = Annotated[
    Path | None,
    Option(help="Start the word table from a .vec file, or a spaCy pipeline's vectors."),
]
CacheOption = Annotated[
    Path | None,
    Option(metavar="DIR", help="Index all the raw text here, and keep it for other runs."),
]
LangOption = Annotated[
    str | None, Option(metavar="CODE", help="The pipeline's language. Any code will do.")
]
StepsOption = Annotated[
    int | None, Option(help="Budget in optimizer steps. The result is reproducible.")
]
MinutesOption = Annotated[
    float | None, Option(help="Budget in wall-clock minutes, for everything.")
]
SeedOption = Annotated[int | None, Option(min=0, max=2**32 - 1, help="Random seed (default 0).")]
ResumeOption = Annotated[
    bool, Option("--resume", help="Go on with an interrupted run that had these arguments.")
]
GpuOption = Annotated[int, Option(help="The GPU to use, or -1 for the CPU.")]


def train(
    train: TrainOption,
    output: OutputOption,
    dev: DevOption = None,
    auxiliary: AuxiliaryOption = None,
    sentences: SentencesOption = None,
    lemmas: LemmasOption = None,
    raw: Annotated[list[Path] | None, Option(metavar="FILE", help=_RAW_HELP)] = None,
    encoder: EncoderOption = None,
    extend: Annotated[
        bool,
        Option("--extend", help="Keep all of --encoder's pipeline that the data do not teach."),
    ] = False,
    vectors: VectorsOption = None,
    lang: LangOption = None,
    minutes: MinutesOption = None,
    steps: StepsOption = None,
    seed: SeedOption = None,
    resume: ResumeOption = False,
    cache: CacheOption = None,
    gpu_id: GpuOption = -1,
    config: ConfigOption = None,
    settings: SetOption = None,
    encoding: EncodingOption = None,
    token_column: TokenColumnOption = None,
    tag_column: TagColumnOption = None,
    rename_label: RenameOption = None,
    drop_label: DropOption = None,
    keep_unmarked: UnmarkedOption = False,
    skip_invalid: SkipOption = False,
    format: AnnotatedFormatOption = None,
    raw_format: RawFormatOption = None,
) -> None:
    """Train a pipeline on a treebank, a NER file or both, pre-training first on any raw text."""
    options = _job_options(**locals())
    from ..jobs.train import train as run

    with reporting_stops():
        result = run(
            train,
            output,
            options,
            dev=dev,
            raw=raw or (),
            auxiliary=auxiliary or (),
            sentences=sentences or (),
            lemmas=lemmas,
        )
    print_summary(result, output)


def distill(
    teacher: Annotated[str, Argument(help="A pipeline's folder, or its package's name.")],
    train: TrainOption,
    raw: Annotated[list[Path], Option(metavar="FILE", help=_RAW_HELP)],
    output: OutputOption,
    dev: DevOption = None,
    auxiliary: AuxiliaryOption = None,
    sentences: SentencesOption = None,
    teacher_words: Annotated[
        int | None,
        Option(metavar="N", help="How many raw words the teacher annotates; else by the budget."),
    ] = None,
    encoder: EncoderOption = None,
    vectors: VectorsOption = None,
    lang: LangOption = None,
    minutes: MinutesOption = None,
    steps: StepsOption = None,
    seed: SeedOption = None,
    resume: ResumeOption = False,
    cache: CacheOption = None,
    gpu_id: GpuOption = -1,
    config: ConfigOption = None,
    settings: SetOption = None,
    encoding: EncodingOption = None,
    token_column: TokenColumnOption = None,
    tag_column: TagColumnOption = None,
    rename_label: RenameOption = None,
    drop_label: DropOption = None,
    keep_unmarked: UnmarkedOption = False,
    skip_invalid: SkipOption = False,
    format: AnnotatedFormatOption = None,
    raw_format: RawFormatOption = None,
) -> None:
    """Train a small, fast pipeline on annotated data and on raw text that a teacher annotates."""
    options = _job_options(**locals())
    from ..jobs.distill import distill as run

    with reporting_stops():
        result = run(
            teacher,
            train,
            raw,
            output,
            options,
            dev=dev,
            teacher_words=teacher_words,
            auxiliary=auxiliary or (),
            sentences=sentences or (),
        )
    print_summary(result, output)


def pretrain(
    raw: Annotated[list[Path], Option(metavar="FILE", help=_RAW_HELP)],
    output: Annotated[Path, Option(metavar="DIR", help="Where to save encoder.safetensors.")],
    objective: Annotated[
        str | None, Option(metavar="NAME", help="lbag, masklm, bilm or hybrid (default).")
    ] = None,
    treebank: Annotated[
        Path | None, Option(metavar="FILE", help="Cut the text into words as this file is cut.")
    ] = None,
    encoder: EncoderOption = None,
    vectors: VectorsOption = None,
    lang: LangOption = None,
    minutes: MinutesOption = None,
    steps: StepsOption = None,
    seed: SeedOption = None,
    resume: ResumeOption = False,
    cache: CacheOption = None,
    gpu_id: GpuOption = -1,
    config: ConfigOption = None,
    settings: SetOption = None,
    encoding: EncodingOption = None,
    format: AnnotatedFormatOption = None,
    raw_format: RawFormatOption = None,
) -> None:
    """Pre-train an encoder on raw text."""
    options = _job_options(**locals())
    from ..jobs.pretrain import pretrain as run

    with reporting_stops():
        result = run(raw, output, options, objective=objective, treebank=treebank)
    if not is_rank_zero():
        return
    print(format_stage("pre-training", result.position))
    print(format_figures(result.position.figures), end="")
    print(f"Finished in {format_duration(time.monotonic() - STARTED)}.")
    print(f"The {result.objective} encoder is {result.path}; pass it to `train --encoder`")


def experiment(
    file: Annotated[Path, Argument(help="The grid, in TOML.")],
    output: Annotated[
        Path, Option(metavar="DIR", help="Where runs and tables are kept. Grids may share it.")
    ] = Path("runs"),
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Where the grid's data files lie.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the runs and the missing files, and do nothing.")
    ] = False,
    tables_only: Annotated[
        bool, Option("--tables-only", help="Write the tables of what is finished.")
    ] = False,
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="Leave out the runs that lack a file.")
    ] = False,
    only: Annotated[
        list[str] | None,
        Option(metavar="AXIS=LABEL", help="Do only the runs with this label, or A,B. May repeat."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting in every run. May repeat."),
    ] = None,
    share: Annotated[str, Option(metavar="K/N", help="Do only the K-th of N shares.")] = "1/1",
    gpu_id: GpuOption = -1,
) -> None:
    """Train and score a grid of runs, and write its tables. Repeat the command to resume."""
    from ..jobs.experiment.grid import load_grid
    from ..jobs.experiment.plan import Plan

    numbers = re.fullmatch(r"(\d+)/(\d+)", share)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise InputError(f"--share takes K/N, with K from 1 to N, not {share!r}")
    grid = load_grid(file, data, dict(map(_parse_setting, settings or ())))
    chosen = grid.only(only) if only else grid
    from ..jobs.experiment.preflight import (
        check_configs,
        check_data,
        check_outputs,
        check_runs,
        warn_of_twins,
    )
    from ..jobs.experiment.publication import PAGE, publish
    from ..jobs.experiment.runner import run_jobs

    check_runs(grid)
    whole_plan, our_share = Plan(grid, output), (int(numbers[1]), int(numbers[2]))
    plan = whole_plan.of(chosen) if only else whole_plan
    folder = output / "tables" / grid.name
    check_outputs(whole_plan, folder)
    check_configs(plan)
    warn_of_twins(plan)
    missing = "".join(f"\n  {path}" for path in plan.missing_files())
    if dry_run:
        print(_listing(plan, our_share))
        print(f"Runs in the whole grid: {len(whole_plan.runs)}")
        if missing:
            print(f"Missing files:{missing}")
        return
    if missing:
        planned, plan = len(plan.runs), plan.without_missing()
        if not (skip_missing and plan.runs):
            cause = "files are missing; say where they lie with --data, or add --skip-missing:"
            raise InputError(cause + missing, file)
        print(f"Left out {planned - len(plan.runs)} runs, which lack:{missing}", file=sys.stderr)
    failed = []
    if not tables_only:
        check_data(plan)
        try:
            failed = run_jobs(plan, our_share, gpu_id)
        except KeyboardInterrupt:
            print("Stopped, and saved. To go on, repeat the command.", file=sys.stderr)
            sys.exit(130)
    print(publish(whole_plan.without_missing(), folder), end="")
    done = sum(job.is_done for job in plan.trainings)
    print(f"{done} of {len(plan.trainings)} trainings done; wrote {folder / PAGE}", file=sys.stderr)
    if failed:
        raise InputError("\n".join(f"{job.folder}: {job.error}" for job in failed))


def _listing(plan: "Plan", share: tuple[int, int]) -> str:
    """Return what ``--dry-run`` prints: this share's jobs, and the state of each."""

    def lines(title: str, jobs: list["Job"]) -> list[str]:
        chosen = jobs[share[0] - 1 :: share[1]]
        states = ("done" if job.is_done else "failed" if job.error else "to do" for job in chosen)
        rows = (f"  {state:<8}{job.name}" for state, job in zip(states, chosen, strict=True))
        return [f"{title}: {len(chosen)}", *rows]

    rows = [*lines("Pre-trainings", plan.pretrainings), *lines("Trainings", plan.trainings)]
    return "\n".join(rows)


def _job_options(
    *,
    config: Path | None,
    settings: list[str] | None,
    encoder: Path | None,
    lang: str | None,
    steps: int | None,
    minutes: float | None,
    seed: int | None,
    resume: bool,
    gpu_id: int,
    vectors: Path | None,
    cache: Path | None,
    encoding: str | None,
    format: str | None,
    raw_format: str | None,
    token_column: int | None = None,
    tag_column: int | None = None,
    rename_label: list[str] | None = None,
    drop_label: list[str] | None = None,
    skip_invalid: bool = False,
    keep_unmarked: bool = False,
    extend: bool = False,
    **_: object,
) -> "JobOptions":
    """Gather those of a command's arguments that every job has."""
    entities = token_column, tag_column, rename_label, drop_label
    reading = reading_of(
        encoding,
        *entities,
        skip_invalid,
        format=format,
        raw_format=raw_format,
        keep_unmarked=keep_unmarked,
    )
    overrides = dict(map(_parse_setting, settings or ()))
    keep_freed_memory()
    from ..jobs.options import JobOptions

    return JobOptions(
        config,
        overrides,
        encoder,
        lang,
        steps,
        minutes,
        seed,
        resume,
        gpu_id,
        STARTED,
        reading,
        vectors,
        cache,
        extend,
    )


def _parse_setting(setting: str) -> tuple[str, Any]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, not {setting!r}")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value
