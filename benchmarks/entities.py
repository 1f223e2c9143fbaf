"""Entity F1 from a corpus's first sentences: spaCy's `ner`, and ours with and without raw text.

python -m benchmarks.entities TRAIN DEV RAW WORK --lang fi
"""

from itertools import islice
from pathlib import Path

import typer

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.lines import read_lines
from spacy_lbag.storage.files import write_bytes

from .peers import train_spacy
from .runs import once, score, train_and_score


def main(
    train: Path,
    dev: Path,
    raw: Path,
    work: Path,
    lang: str = "xx",
    sentences: int = 1000,
    plain_minutes: float = 1,
    raw_minutes: float = 4,
) -> None:
    """Either of our runs is left out when its minutes are 0."""
    *_, last = islice(DataFile.inspect(train).sentences(), sentences)
    first = work / "train.conll"
    lines = islice(read_lines(train), last.words[-1].line)
    write_bytes(first, "".join(f"{line}\n" for _, line in lines).encode())
    once(work, "spacy", lambda output: score(train_spacy(output, "ner", lang, [first], dev), dev))
    if plain_minutes:
        plain = "--lang", lang, "--minutes", plain_minutes
        once(work, "plain", lambda model: train_and_score(model, first, dev, *plain))
    if raw_minutes:
        options = "--lang", lang, "--minutes", raw_minutes, "--raw", raw
        once(work, "raw", lambda model: train_and_score(model, first, dev, *options))


if __name__ == "__main__":
    typer.run(main)
