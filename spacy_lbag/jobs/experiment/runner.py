"""Working through a plan's jobs, beside any other processes that do so too."""

import logging
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from ...progress import activity
from ...storage.files import write_bytes
from .plan import ERROR_FILE, LOG_FILE, Job, Plan
from .worker import TAKEN, lock_of

logger = logging.getLogger(__name__)

_BYTES_OF_LAST_LINE = 400


def run_jobs(plan: Plan, share: tuple[int, int] = (1, 1), gpu_id: int = -1) -> list[Job]:
    """Do the K-th of every N jobs, and any pre-training that they need. Return those that failed.

    A job that another process is working on is passed over, and looked at again in the end.
    """
    ours = slice(share[0] - 1, None, share[1])
    trainings = [job for job in plan.trainings[ours] if not job.is_done]
    needed = [job.pretraining for job in plan.trainings if not job.is_done]
    queue = [*(job for job in plan.pretrainings[ours] if job in needed), *trainings]
    runner = _Runner(gpu_id)
    for waits in False, True:
        for number, job in enumerate(queue, 1):
            runner.place = f"[{number}/{len(queue)}]"
            runner.attempt(job, waits)
    return runner.failed


def _last_line(log: Path) -> str:
    """Return the last line of a job's log, which has its bar or its current activity."""
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _BYTES_OF_LAST_LINE))
        lines = file.read().decode(errors="ignore").strip().splitlines()
    return lines[-1] if lines else ""


class _Runner:
    def __init__(self, gpu_id: int) -> None:
        self.gpu_id, self.place = gpu_id, ""
        self.failed: list[Job] = []

    def attempt(self, job: Job, waits: bool) -> None:
        if job.is_done or job in self.failed:
            return
        job.folder.mkdir(parents=True, exist_ok=True)
        if first := job.pretraining:
            self.attempt(first, waits)
            if first in self.failed:
                self._fail(job, f"its pre-training failed: {first.error}")
            if not first.is_done:
                return
            first.save()
        while not job.is_done and job not in self.failed:
            if self._is_free(job, waits) and not job.is_done:
                self._work(job)
            elif not waits:
                return

    def _is_free(self, job: Job, waits: bool) -> bool:
        try:
            with lock_of(job.folder).acquire(blocking=False):
                job.save()
            return True
        except TimeoutError:
            if waits:
                logger.info("%s Waiting for another process at: %s", self.place, job.name)
                with activity(f"{self.place} Waiting for another process"):
                    lock_of(job.folder).acquire(poll_interval=1).lock.release()
            return False

    def _work(self, job: Job) -> None:
        action = "Training" if job.predictions else "Pre-training"
        logger.info("%s %s: %s", self.place, action, job.name)
        (job.folder / ERROR_FILE).unlink(missing_ok=True)
        command = [sys.executable, "-m", "spacy_lbag.cli.worker", str(job.folder), str(self.gpu_id)]
        log, started = job.folder / LOG_FILE, time.monotonic()
        with log.open("ab") as output, activity(f"{self.place} {action}", partial(_last_line, log)):
            # In a session of its own, it hears of a Ctrl-C only once: as the end of its input.
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
            )
            try:
                status = process.wait()
            finally:
                process.communicate()
        if status == 0:
            logger.info("%s Done in %.1f minutes", self.place, (time.monotonic() - started) / 60)
        elif status != TAKEN:
            self._fail(job, job.error or f"the process ended with status {status}; see {log}")

    def _fail(self, job: Job, cause: str) -> None:
        write_bytes(job.folder / ERROR_FILE, cause.encode())
        logger.error("%s Failed: %s: %s", self.place, job.name, cause)
        self.failed.append(job)
