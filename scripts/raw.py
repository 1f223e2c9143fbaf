"""Write raw text as one sentence a line, cut into the same words as the corpus."""

import hashlib
from pathlib import Path

import typer

from spacy_lbag.cli.process import run
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.raw_text import list_files, read_raw
from spacy_lbag.errors import InputError
from spacy_lbag.storage.files import replacing, write_bytes

from .about import ASSETS, DOWNLOADS, About, refuse_inputs_in
from .wikipedia import fetch_wikipedia


def main(corpus: Path, source: str = "", words: int = 15_000_000) -> None:
    about = About.load(corpus)
    files = list_files([_locate(source, about, words)])
    refuse_inputs_in(corpus, (file.path for file in files))
    train, output, stamp = corpus / "train.conll", corpus / "raw.txt", corpus / "raw.stamp"
    states = [
        (str(file.path), file.path.stat().st_size, file.path.stat().st_mtime) for file in files
    ]
    inputs = hashlib.sha256(repr((about, words, states)).encode() + train.read_bytes()).digest()
    if output.exists() and stamp.exists() and stamp.read_bytes() == inputs:
        print(f"{output} is up to date")
        return

    from spacy_lbag.doc.segmenter import Segmenter
    from spacy_lbag.doc.tokenizer import has_rules
    from spacy_lbag.jobs.train.data import guess_rules

    gold = list(DataFile.inspect(train).sentences())
    is_known = about.language is not None and has_rules(about.language)
    segmenter = Segmenter.learned_from(
        gold, about.language if is_known else guess_rules(train, gold)
    )
    count = 0
    with replacing(output) as staged, staged.open("w", encoding="utf-8") as file:
        for sentence in read_raw(files, segmenter, words):
            file.write(" ".join(sentence) + "\n")
            count += len(sentence)
    write_bytes(stamp, inputs)
    print(f"Wrote {count:,} words of raw text to {output}, cut as the corpus cuts its own")


def _locate(source: str, about: About, words: int) -> Path:
    if source not in ("", "wikipedia"):
        return Path(source)
    if about.is_sample and not source:
        return ASSETS / "sample" / "raw.txt"
    if about.language is None:
        raise InputError("set --vars.lang to choose a Wikipedia, or --vars.raw to your own text")
    return fetch_wikipedia(about.language, words, DOWNLOADS)


if __name__ == "__main__":
    run(lambda: typer.run(main))
