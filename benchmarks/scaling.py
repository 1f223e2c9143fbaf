"""Time and peak memory on one core, for a text and for ten times as much.

python -m benchmarks.scaling MODEL TEXT WORK
"""

import sys
import time
from pathlib import Path

import typer

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.raw_text import read_paragraphs

from .runs import measured, use_one_core

_DOC_CHARACTERS = 1_000_000
_FILE_CHARACTERS = 4_000_000


def main(model: Path, text: Path, work: Path, doc: bool = False) -> None:
    """TEXT needs 4 million characters. ``--doc`` parses it as one Doc, and prints the seconds."""
    use_one_core()
    if doc:
        import spacy

        nlp, content = spacy.load(model), text.read_text("utf-8")
        nlp(content[:1000])
        started = time.perf_counter()
        nlp(content)
        print(f"{time.perf_counter() - started:.1f} s to parse; ", end="")
        return
    work.mkdir(parents=True, exist_ok=True)
    lines, length = [], 0
    for line in read_paragraphs(DataFile.inspect(text)):
        lines.append(line)
        if (length := length + len(line) + 1) > _FILE_CHARACTERS:
            break
    sample = work / "sample.txt"
    for size in _DOC_CHARACTERS // 10, _DOC_CHARACTERS:
        sample.write_text(" ".join(lines)[:size], "utf-8")
        print(f"One Doc of {size:,} characters: ", end="", flush=True)
        figures = measured("benchmarks.scaling", model, sample, work, "--doc", stdout=sys.stdout)
        print(f"peak {figures['peak_gib']:.2f} GiB", flush=True)
    for size in _FILE_CHARACTERS // 10, _FILE_CHARACTERS:
        sample.write_text("\n".join(lines)[:size], "utf-8")
        figures = measured("spacy_lbag", "annotate", model, sample, "--output", work / "output")
        seconds, peak = 60 * figures["minutes"], figures["peak_gib"]
        print(f"annotate, {size:,} characters: {seconds:.0f} s, peak {peak:.2f} GiB", flush=True)


if __name__ == "__main__":
    typer.run(main)
