"""Words per second on one core, from text to Doc, beside spaCy's efficiency tagger and parser.

python -m benchmarks.speed MODEL TRAIN DEV WORK
"""

import os
import time
from pathlib import Path

import typer

from spacy_lbag.corpus.data_file import DataFile

from .runs import train_spacy

# The peer's speed depends on its architecture and labels, not on how long it trained.
_PEER_STEPS = 200
_ROUNDS = 3


def main(model: Path, train: Path, dev: Path, work: Path, lang: str = "en") -> None:
    peer = work / "spacy" / "model-best"
    if not peer.exists():
        train_spacy(
            peer.parent, "tagger,parser", lang, train, dev, "--training.max_steps", _PEER_STEPS
        )
    # Set before the libraries load, since they size their thread pools then.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    import spacy

    sentences = list(DataFile.inspect(dev).sentences())
    word_count = sum(map(len, sentences))
    pipelines = {"spacy-lbag": spacy.load(model), "spaCy": spacy.load(peer)}
    for size in (1, 10):
        texts = [
            " ".join(sentence.text for sentence in sentences[first : first + size])
            for first in range(0, len(sentences), size)
        ]
        speeds = dict.fromkeys(pipelines, 0.0)
        for _ in range(_ROUNDS):
            for name, nlp in pipelines.items():
                started = time.perf_counter()
                for _ in nlp.pipe(texts):
                    pass
                speeds[name] = max(speeds[name], word_count / (time.perf_counter() - started))
        figures = ", ".join(f"{name} {speed:,.0f}" for name, speed in speeds.items())
        ratio = speeds["spacy-lbag"] / speeds["spaCy"]
        print(f"{size} sentences a text: {figures} words/s; ratio {ratio:.2f}")


if __name__ == "__main__":
    typer.run(main)
