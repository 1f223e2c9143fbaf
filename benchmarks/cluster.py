"""``annotate --scheduler`` on a local Dask cluster, with one worker against two.

python -m benchmarks.cluster MODEL TEXT

The corpus is one large file and as much text again in small ones. Each worker has one thread, and
has loaded the pipeline before the timing starts, as in a long job.
"""

import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from distributed import LocalCluster
from tqdm import tqdm

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.raw_text import Text, read_paragraphs
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.jobs.annotate.batches import Annotator
from spacy_lbag.jobs.annotate.folder import FolderJob
from spacy_lbag.jobs.annotate.options import AnnotationOptions
from spacy_lbag.jobs.annotate.workers import cluster_workers, run_on_worker
from spacy_lbag.jobs.loading import PipelineSource

from .timing import FIRST_TEXT

SMALL_FILES = 20


def main(model: Path, text: Path, characters: int = 400_000) -> None:
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        _write_corpus(text, work / "corpus", characters)
        seconds = {count: _seconds_on_cluster(model, work, count) for count in (1, 2)}
        print(f"Two workers have {seconds[1] / seconds[2]:.2f} times the speed of one")
        for result in (work / "1").glob("*.conllu"):
            if result.read_bytes() != (work / "2" / result.name).read_bytes():
                raise SystemExit("Their results differ")


def _write_corpus(text: Path, folder: Path, characters: int) -> None:
    folder.mkdir()
    paragraphs = cycle(read_paragraphs(DataFile.inspect(text)))
    for number, size in enumerate([characters / 2, *[characters / 2 / SMALL_FILES] * SMALL_FILES]):
        with (folder / f"{number:02}.txt").open("w", encoding="utf-8") as file:
            while size > 0:
                size -= file.write(next(paragraphs) + "\n")


def _seconds_on_cluster(model: Path, work: Path, worker_count: int) -> float:
    source = PipelineSource(str(model)).absolute()
    nlp = source.load()
    checksum = source.checksum(nlp)
    options = AnnotationOptions(reading=Reading(format="paragraphs"))
    with (
        LocalCluster(
            n_workers=worker_count,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        cluster.get_client() as client,
    ):
        first_task = Annotator(DataFile(work), options), [Text(1, FIRST_TEXT)]
        client.run(run_on_worker, source, checksum, first_task)
        output = work / str(worker_count)
        job = FolderJob(nlp, checksum, work / "corpus", output, options, tqdm(disable=True))
        started = time.monotonic()
        tally = job.run(cluster_workers(cluster.scheduler_address, source, checksum))
        seconds = time.monotonic() - started
    if tally.failed:
        raise SystemExit("Some files failed")
    print(f"Workers: {worker_count}, {seconds:.1f} s", flush=True)
    return seconds


if __name__ == "__main__":
    typer.run(main)
