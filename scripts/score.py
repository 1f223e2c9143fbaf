"""Annotate the corpus's test file, and score the result."""

from pathlib import Path

import typer

from spacy_lbag.cli import app
from spacy_lbag.cli.process import run

from .about import SAMPLE_NOTICE, About


def main(model: Path, corpus: Path, output: Path, gpu_id: int = -1) -> None:
    test = corpus / "test.conll"
    annotation = ["annotate", model, test, "--gpu-id", gpu_id, "--output", output]
    app([*map(str, annotation)], standalone_mode=False)
    print("Scores on the test sentences, which training never saw:")
    app(["evaluate", str(test), str(output)], standalone_mode=False)
    if About.load(corpus).is_sample:
        print(f"\n{SAMPLE_NOTICE}")


if __name__ == "__main__":
    run(lambda: typer.run(main))
