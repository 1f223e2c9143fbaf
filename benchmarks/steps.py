"""The time of a training step under each loss, relative to Local's, on one thread.

python -m benchmarks.steps MODEL TREEBANK
"""

import time
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import spacy
import torch
import typer

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.jobs.config import build
from spacy_lbag.jobs.options import encoder_layer
from spacy_lbag.jobs.prediction import parser_of
from spacy_lbag.pipeline.head import HeadPipe
from spacy_lbag.pipeline.models.shim import shim_of
from spacy_lbag.structs import LOSSES
from spacy_lbag.training.fine_tuning import FineTuning, Network
from spacy_lbag.training.supervision import Gold
from spacy_lbag.training.tasks import targets_of

_ROUNDS = 3


def main(model: Path, treebank: Path, steps: int = 20) -> None:
    """The losses take turns on the same batches and weights: the rate is 0."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    nlp = spacy.load(model)
    stage, head = _fine_tuning(nlp, treebank), parser_of(nlp).head
    per_step = stage.shard_count
    shards = stage.shards(0, per_step, 0)
    batches = [list(islice(shards, per_step)) for _ in range(steps)]
    settings = [(name, False) for name in LOSSES]
    settings += [(name, True) for name, loss in LOSSES.items() if loss.is_global]
    seconds = np.zeros((_ROUNDS, steps, len(settings)))
    for index in np.ndindex(seconds.shape):
        head.loss_name, head.labelled = settings[index[2]]
        started = time.perf_counter()
        for shard in batches[index[1]]:
            stage.loss(shard)[0].backward()
        stage.optimizer.step(0.0)
        seconds[index] = time.perf_counter() - started
    means = dict(zip(settings, seconds.min(0).mean(0), strict=True))
    for (name, labelled), mean in means.items():
        ratio = mean / means["local", False]
        print(f"{name}{', labelled' * labelled}: {1000 * mean:.1f} ms, {ratio:.3f} of Local")


def _fine_tuning(nlp: Any, treebank: Path) -> FineTuning:
    sentences = list(DataFile.inspect(treebank).sentences())
    encoder = shim_of(encoder_layer(nlp)).module
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, HeadPipe)]
    text = IndexedText.from_sentences(sentence.forms for sentence in sentences)
    gold = Gold(encoder)
    gold.add_corpus(text, [targets_of(pipe.task, pipe.labels, sentences) for pipe in pipes])
    encoder.input.words.requires_grad_(False)
    network = Network(encoder, [pipe.head for pipe in pipes])
    return FineTuning(network, gold, build(nlp.config, None)[1].fine_tuning)


if __name__ == "__main__":
    typer.run(main)
