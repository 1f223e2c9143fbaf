"""``annotate`` on one core against ``--processes 2`` on two.

python -m benchmarks.processes MODEL TEXT WORK
"""

import filecmp
import os
from itertools import accumulate, takewhile
from pathlib import Path

import typer

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.raw_text import read_paragraphs

from .runs import Figures, measured, use_one_core


def main(model: Path, text: Path, work: Path, characters: int = 2_000_000) -> None:
    work.mkdir(parents=True, exist_ok=True)

    def run(size: int, processes: int) -> Figures:
        sample, file = work / "sample.txt", DataFile.inspect(text)
        ends = takewhile(size.__ge__, accumulate(map(len, read_paragraphs(file))))
        lines = (line for _, line in zip(ends, read_paragraphs(file), strict=False))
        sample.write_text("\n".join(lines), "utf-8")
        options = "--output", work / f"{processes}.conllu", "--processes", processes
        figures = measured("spacy_lbag", "annotate", model, sample, *options)
        print(
            f"{size:,} characters, --processes {processes}: {60 * figures['minutes']:.0f} s, "
            f"largest process {figures['peak_gib']:.2f} GiB",
            flush=True,
        )
        return figures

    os.environ.update(OMP_NUM_THREADS="1")
    run(characters // 10, 2)
    two = run(characters, 2)
    use_one_core()
    one = run(characters, 1)
    print(f"Two processes have {one['minutes'] / two['minutes']:.2f} times the speed")
    if not filecmp.cmp(work / "1.conllu", work / "2.conllu", shallow=False):
        raise SystemExit("Their output differs")


if __name__ == "__main__":
    typer.run(main)
