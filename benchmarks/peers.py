"""Training the parsers that ours is compared with, each with its own defaults."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy_lbag.storage.files import write_bytes

from .runs import call


def train_spacy(
    output: Path, components: str, lang: str, train: Sequence[Path], dev: Path, *options: object
) -> Path:
    """Train spaCy's efficiency pipeline on gold words, and return its best model."""
    (output / "train").mkdir(parents=True, exist_ok=True)
    config = output / "config.cfg"
    settings = ["--lang", lang, "--pipeline", components, "--optimize", "efficiency", "--force"]
    call("spacy", "init", "config", config, *settings)
    for number, path in enumerate(train):
        call("spacy_lbag", "convert", path, output / "train" / f"{number}.spacy")
    call("spacy_lbag", "convert", dev, output / "dev.spacy")
    overrides: list[object] = []
    for part, path in ("train", output / "train"), ("dev", output / "dev.spacy"):
        overrides += [f"--paths.{part}", path, f"--corpora.{part}.gold_preproc", "true"]
    print(call("spacy", "train", config, "--output", output, *overrides, *options), file=sys.stderr)
    return output / "model-best"


def train_udpipe(output: Path, train: Path) -> None:
    from ufal import udpipe

    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(train.read_text("utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    defaults, error = [udpipe.Trainer.DEFAULT] * 3, udpipe.ProcessingError()
    method, held_out = "morphodita_parsito", udpipe.Sentences()
    model = udpipe.Trainer.train(method, sentences, held_out, *defaults, error)
    if error.occurred():
        raise SystemExit(error.message)
    write_bytes(output, model)


class UDPipe:
    """Maps text, or with the reader ``conllu`` given words, to CoNLL-U."""

    def __init__(self, path: Path, reader: str = "tokenize") -> None:
        from ufal.udpipe import Model, Pipeline

        self.model: Any = Model.load(str(path))  # The pipeline does not keep it alive.
        self.pipeline = Pipeline(self.model, reader, Pipeline.DEFAULT, Pipeline.DEFAULT, "conllu")

    def __call__(self, text: str) -> str:
        return self.pipeline.process(text)
