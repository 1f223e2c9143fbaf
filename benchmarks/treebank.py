"""A whole pipeline from raw text, by the UD scorer.

python -m benchmarks.treebank TRAIN TEST WORK --minutes M [--dev DEV] [--raw RAW]
"""

from pathlib import Path

import typer
from udtools import udeval
from udtools.validator import Validator

from spacy_lbag.corpus.data_file import DataFile

from .runs import Figures, call, once, timed_training

_SCORES = ("Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS")


def running_text(treebank: Path) -> str:
    """Return the text as UD releases it: only a new document or paragraph starts a line."""
    file = DataFile.inspect(treebank)
    openings = {n for n, line in file.lines() if line.startswith(("# newdoc", "# newpar"))}
    pieces = (
        "\n" * (not openings.isdisjoint(each.lines)) + each.text + " " * each.words[-1].space_after
        for each in file.sentences()
    )
    return "".join(pieces).strip() + "\n"


def score_from_text(model: Path, gold: Path) -> Figures:
    text, predicted = (model.with_name(f"{model.name}.{end}") for end in ("txt", "conllu"))
    text.write_text(running_text(gold), "utf-8")
    call("spacy_lbag", "annotate", model, text, "--output", predicted)
    scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, predicted)))
    is_valid = Validator(lang="ud", level=2).validate_files([str(predicted)]).passed()
    return {**{name: 100 * scores[name].f1 for name in _SCORES}, "valid": is_valid}


def main(
    train: Path,
    test: Path,
    work: Path,
    minutes: float = 10,
    dev: Path | None = None,
    raw: Path | None = None,
) -> None:
    """Without ``--dev``, training holds out a tenth of its data."""
    options = ["--minutes", minutes, *["--dev", dev] * bool(dev), *["--raw", raw] * bool(raw)]
    once(work, "model", lambda model: timed_training(model, "--train", train, *options))
    once(work, test.stem, lambda _: score_from_text(work / "model", test))


if __name__ == "__main__":
    typer.run(main)
