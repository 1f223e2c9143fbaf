"""Fine-tune and self-train on the prepared corpus."""

from pathlib import Path

import typer

from spacy_lbag.cli.process import run

from .about import About
from .timed import run_timed

_SAMPLE_STEPS = 300


def main(corpus: Path, start: Path, output: Path, minutes: str = "0", gpu_id: int = -1) -> None:
    about = About.load(corpus)
    arguments = ["train", "--train", corpus / "train.spacy", "--dev", corpus / "dev.spacy"]
    arguments += ["--encoder", start, "--config", corpus / "settings.cfg"]
    arguments += ["--gpu-id", gpu_id, "--output", output]
    print("Fine-tuning the encoder and its heads on the annotated sentences.", flush=True)
    # The sample's text is too little for a trained pipeline to learn from.
    if not (about.is_sample and about.start):
        print(
            "Self-training follows: the model labels the raw text, and learns from it.", flush=True
        )
        arguments += ["--raw", corpus / "raw.txt", "--raw-format", "tokens"]
        arguments += ["--set", "lbag.pretraining_share=0"]
    if about.is_sample and not about.start:
        arguments += ["--set", "lbag.self_training.raw_words=800"]
    run_timed(minutes, [*map(str, arguments)], _SAMPLE_STEPS if about.is_sample else None)


if __name__ == "__main__":
    run(lambda: typer.run(main))
