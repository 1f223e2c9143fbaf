"""Each tree loss with each decoder: LAS after the same number of steps.

python -m benchmarks.losses TRAIN DEV WORK
"""

from functools import partial
from pathlib import Path

import typer

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.evaluation.alignment import Annotation
from spacy_lbag.evaluation.scores import score_trees
from spacy_lbag.nn.heads.decoding import DECODERS
from spacy_lbag.structs import LOSSES
from spacy_lbag.workflows.annotate import load_pipeline
from spacy_lbag.workflows.prediction import Request, parser_of, predict_on_words

from .runs import Figures, call, once


def main(
    train: Path,
    dev: Path,
    work: Path,
    loss: list[str] | None = None,
    labelled: bool = False,
    steps: int = 600,
    seed: int = 0,
    encoder: Path | None = None,
) -> None:
    """Without --loss, all six are trained."""
    for name in loss or LOSSES:
        options = [
            *("--train", train, "--dev", dev, "--steps", steps, "--seed", seed),
            *("--set", f"components.parser.model.loss={name}"),
            *("--set", f"components.parser.model.labelled={str(labelled).lower()}"),
            *(("--encoder", encoder) if encoder else ()),
        ]
        run = f"{name}-{'labelled' if labelled else 'unlabelled'}-{seed}"
        once(work, run, partial(_train_and_decode, options, dev))


def _train_and_decode(options: list[object], dev: Path, model: Path) -> Figures:
    call("spacy_lbag", "train", *options, "--output", model)
    nlp, gold = load_pipeline(model), list(DataFile.inspect(dev).sentences())
    figures = {}
    for decoder in (*DECODERS, "greedy"):
        parser_of(nlp).decoder = decoder if decoder in DECODERS else None
        results = predict_on_words(nlp, gold, Request(is_greedy=decoder == "greedy"))
        system = Annotation([versions[0].sentence for versions in results])
        figures[decoder] = score_trees(Annotation(gold), system)["las"]
    return figures


if __name__ == "__main__":
    typer.run(main)
