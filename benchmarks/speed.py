"""Words per second on one core, from text to Doc, beside spaCy's efficiency tagger and parser.

python -m benchmarks.speed MODEL TRAIN DEV WORK
"""

import time
from pathlib import Path

import typer

from spacy_lbag.corpus.data_file import DataFile

from .runs import train_spacy, use_one_core

# The peer's speed depends on its architecture and labels, not on how long it trained.
_PEER_STEPS = 200
_ROUNDS = 3


def main(model: Path, train: Path, dev: Path, work: Path, lang: str = "en") -> None:
    peer = work / "spacy" / "model-best"
    if not peer.exists():
        train_spacy(
            peer.parent, "tagger,parser", lang, train, dev, "--training.max_steps", _PEER_STEPS
        )
    use_one_core()
    import spacy

    sentences = list(DataFile.inspect(dev).sentences())
    word_count = sum(map(len, sentences))
    ours = spacy.load(model)
    # Each is a pipeline, and the components that it runs after its tokenizer.
    pipelines = {
        "spaCy": (spacy.load(peer), ["tok2vec", "tagger", "parser"]),
        "tagger and parser": (ours, ["senter", "encoder", "tagger", "parser"]),
        "all components": (ours, ours.pipe_names),
        "segmenter": (ours, ["senter"]),
    }
    for size in (1, 10):
        texts = [
            " ".join(sentence.text for sentence in sentences[first : first + size])
            for first in range(0, len(sentences), size)
        ]
        speeds = dict.fromkeys(pipelines, 0.0)
        for _ in range(_ROUNDS):
            for name, (nlp, enabled) in pipelines.items():
                started = time.perf_counter()
                for _ in nlp.pipe(texts, disable=set(nlp.pipe_names) - set(enabled)):
                    pass
                speeds[name] = max(speeds[name], word_count / (time.perf_counter() - started))
        for name, speed in speeds.items():
            ratio = speed / speeds["spaCy"]
            print(f"{size} sentences a text, {name}: {speed:,.0f} words/s, {ratio:.2f}x")


if __name__ == "__main__":
    typer.run(main)
