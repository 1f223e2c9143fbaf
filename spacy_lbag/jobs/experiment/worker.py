"""One job in a process of its own, so that its crash spares the grid.

It saves and stops when its standard input closes, as it does however the grid's process ends.
"""

import os
import signal
import sys
import threading
import time
from importlib import import_module
from pathlib import Path

from filelock import FileLock, Timeout

from ...corpus.conllu import keeping_only
from ...corpus.data_file import DataFile, sentence_blocks, shuffled
from ...corpus.entities import stated_types
from ...corpus.reading import Reading
from ...errors import InputError
from ...storage.files import write_bytes
from .plan import COST_FILE, ERROR_FILE, MODEL, SAMPLE, Job

TAKEN = 75
"""The exit status where another process is working on this job."""


def lock_of(folder: Path) -> FileLock:
    return FileLock(folder / "lock")


def work(folder: Path, gpu_id: int) -> None:
    """Do the job in a folder under its lock, and record its CPU time and any error."""
    # On Windows, NumPy's import hangs while another thread waits for standard input.
    import_module("numpy")
    threading.Thread(target=_stop_with_input, daemon=True).start()
    try:
        with lock_of(folder).acquire(blocking=False):
            try:
                _do(Job.load(folder), gpu_id)
            except Exception as error:
                cause = str(error) if isinstance(error, InputError) else repr(error)
                write_bytes(folder / ERROR_FILE, cause.partition("\n")[0].encode())
                raise
            finally:
                with (folder / COST_FILE).open("a") as file:
                    print(f"{time.process_time():.1f}", file=file)
    except Timeout:
        sys.exit(TAKEN)


def _stop_with_input() -> None:
    while os.read(0, 1024):
        pass
    signal.raise_signal(signal.SIGTERM)


def _do(job: Job, gpu_id: int) -> None:
    if job.is_done:
        return
    from ..options import JobOptions
    from ..pretrain import pretrain
    from ..train import train

    def paths(key: str) -> list[Path]:
        return [Path(name) for name in job.inputs.get(key, ())]

    def path(key: str) -> Path | None:
        return next(iter(paths(key)), None)

    inputs, model = job.inputs, job.folder / MODEL
    options = JobOptions(
        config=path("config"),
        overrides=inputs["set"],
        encoder=job.pretraining.folder if job.pretraining else path("encoder"),
        vectors=path("vectors"),
        lang=inputs["lang"],
        steps=inputs["steps"],
        seed=inputs.get("seed"),
        resume=any(job.folder.rglob("*.checkpoint*")),
        gpu_id=gpu_id,
        reading=Reading(labels=dict.fromkeys(inputs.get("drop_labels", ()))),
    )
    if not job.predictions:
        objective, treebank = inputs["objective"], path("cut_like")
        pretrain(paths("raw"), job.folder, options, objective=objective, treebank=treebank)
        return
    if not model.exists():
        train(training_files(job), model, options, dev=paths("dev"), raw=paths("raw"))
    _predict(job, gpu_id)


def training_files(job: Job) -> list[Path]:
    """Return the files that a job trains on, drawing its sample if it needs one."""
    files, size = [Path(name) for name in job.inputs["train"]], job.inputs["train_size"]
    if size and not (job.folder / SAMPLE).exists():
        blocks = [block for path in files for block in sentence_blocks(path)]
        drawn = shuffled(blocks, job.inputs["sample_seed"])[:size]
        # A comment on entity types holds until the next, so sentences without one come first.
        drawn.sort(key=lambda block: stated_types(enumerate(block.split("\n"))) is not None)
        write_bytes(job.folder / SAMPLE, "".join(drawn).encode())
    return [job.folder / SAMPLE] if size else files


def _predict(job: Job, gpu_id: int) -> None:
    from ...pipeline.head import HeadPipe
    from ..annotate import annotate
    from ..annotate.options import AnnotationOptions
    from ..loading import load_pipeline
    from ..prediction import predicted_attributes

    nlp = load_pipeline(job.folder / MODEL, gpu_id)
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, HeadPipe)]
    for name, (scored, decoder) in job.predictions.items():
        if not (job.folder / name).exists():
            confidence = decoder is None and all(pipe.has_probabilities for pipe in pipes)
            pieces = annotate(nlp, Path(scored), AnnotationOptions(confidence, decoder=decoder))
            text = "".join(pieces)
            if DataFile.inspect(Path(scored)).kind == "treebank":
                # The gold file's other columns would be scored as if they were all right.
                text = keeping_only(predicted_attributes(nlp), text)
            write_bytes(job.folder / name, text.encode())
