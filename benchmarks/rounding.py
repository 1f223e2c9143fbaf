"""What 8-bit products cost a pipeline, in LAS on gold words.

python -m benchmarks.rounding PIPELINE DEV

Set NUMBA_CPU_NAME and NUMBA_CPU_FEATURES to measure another processor's products.
"""

from pathlib import Path

import spacy
import typer

from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.evaluation.alignment import Annotation
from spacy_lbag.evaluation.scores import score_trees
from spacy_lbag.jobs.prediction import annotate_sentences
from spacy_lbag.kernels.vectors import PROCESSOR


def main(pipeline: str, dev: Path) -> None:
    gold = read_annotated(dev)
    for name, int8 in ("float32", False), (f"int8 by {PROCESSOR.byte_products}", True):
        nlp = spacy.load(pipeline, config={"components.encoder.model.int8": int8})
        scores = score_trees(Annotation(gold), Annotation([*annotate_sentences(nlp, gold)]))
        print(f"{name}: LAS {scores['las']:.2f}, UPOS {scores['upos']:.2f}")


if __name__ == "__main__":
    typer.run(main)
