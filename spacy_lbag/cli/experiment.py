"""The ``experiment`` command."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..errors import InputError

if TYPE_CHECKING:
    from ..jobs.experiment.plan import Job, Plan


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
    share: Annotated[str, Option(metavar="K/N", help="Do only the K-th of N shares.")] = "1/1",
    gpu_id: Annotated[int, Option(help="The GPU to use, or -1 for the CPU.")] = -1,
) -> None:
    """Train and score a grid of runs, and write its tables. Repeat the command to resume."""
    from ..jobs.experiment.grid import load_grid
    from ..jobs.experiment.plan import Plan

    numbers = re.fullmatch(r"(\d+)/(\d+)", share)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise InputError(f"--share takes K/N, with K from 1 to N, not {share!r}")
    grid = load_grid(file, data)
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
    plan, own = Plan(grid, output), (int(numbers[1]), int(numbers[2]))
    folder = output / "tables" / grid.name
    check_outputs(plan, folder)
    check_configs(plan)
    warn_of_twins(plan)
    missing = "".join(f"\n  {path}" for path in plan.missing_files())
    if dry_run:
        print(_listing(plan, own) + (f"\nMissing files:{missing}" if missing else ""))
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
            failed = run_jobs(plan, own, gpu_id)
        except KeyboardInterrupt:
            print("Stopped, and saved. To go on, repeat the command.", file=sys.stderr)
            sys.exit(130)
    print(publish(plan, folder), end="")
    done = sum(job.is_done for job in plan.trainings)
    print(f"{done} of {len(plan.trainings)} trainings done; wrote {folder / PAGE}", file=sys.stderr)
    if failed:
        raise InputError("\n".join(f"{job.folder}: {job.error}" for job in failed))


def _listing(plan: "Plan", share: tuple[int, int]) -> str:
    def lines(title: str, jobs: list["Job"]) -> list[str]:
        own = jobs[share[0] - 1 :: share[1]]
        states = ("done" if job.is_done else "failed" if job.error else "to do" for job in own)
        rows = (f"  {state:<8}{job.name}" for state, job in zip(states, own, strict=True))
        return [f"{title}: {len(own)}", *rows]

    rows = [*lines("Pre-trainings", plan.pretrainings), *lines("Trainings", plan.trainings)]
    return "\n".join([*rows, f"Runs in the whole grid: {len(plan.runs)}"])
