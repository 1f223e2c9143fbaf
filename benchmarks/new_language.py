"""Teaching a pipeline a treebank that it never saw, from 200 sentences in three minutes.

python -m benchmarks.new_language PIPELINE CORPORA WORK [--part dev] [--only bg,la]

`script` is Latin in the Deseret alphabet, which no subword model has pieces for. There the
start is compared with version 1 of the ready pipeline too.
"""

from functools import partial
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Annotated

import typer

from .runs import Figures, call, once, score
from .samples import respelt, shuffled, written

_SENTENCES, _TO_SCORE = 200, 500
_LATIN = "UD_Latin-Perseus/r2.4/la_perseus-ud-train.conllu"
_TREEBANKS = {
    "bg": "UD_Bulgarian-BTB/r2.4/bg_btb-ud-dev.conllu",
    "ca": "UD_Catalan-AnCora/r2.4/ca_ancora-ud-dev.conllu",
    "la": _LATIN,
    "script": _LATIN,
}
_DESERET = {
    ord(letter): first + number
    for first, alphabet in ((0x10400, ascii_uppercase), (0x10428, ascii_lowercase))
    for number, letter in enumerate(alphabet)
}


def main(
    pipeline: str,
    corpora: Path,
    work: Path,
    part: str = "test",
    only: str = ",".join(_TREEBANKS),
    minutes: float = 3,
    settings: Annotated[list[str] | None, typer.Option("--set")] = None,
) -> None:
    """With ``--part dev``, the scores are on other sentences of the file that is trained on."""
    for name in only.split(","):
        path = corpora / "github/UniversalDependencies" / _TREEBANKS[name]
        sentences = shuffled(path)[: _SENTENCES + _TO_SCORE]
        if part == "test":
            stem = path.name.rpartition("-")[0]
            sentences[_SENTENCES:] = shuffled(path.with_name(f"{stem}-test.conllu"))
        if name == "script":
            sentences = [respelt(each, _DESERET) for each in sentences]
        code = "qaa" if name == "script" else name
        train = written(sentences[:_SENTENCES], work / f"{code}_train.conllu")
        gold = written(sentences[_SENTENCES:], work / f"{code}_{part}.conllu")
        starts = {
            "scratch": [],
            "taught": ["--encoder", pipeline, *(f"--set={each}" for each in settings or ())],
        }
        _compare(name, pipeline, starts, ["--train", train, "--minutes", minutes], gold)


def _compare(name: str, pipeline: str, starts: dict[str, list], options: list, gold: Path) -> None:
    def trained(start: list, model: Path) -> Figures:
        call("spacy_lbag", "train", *options, *start, "--output", model)
        return score(model, gold)

    predicted = gold.with_suffix(".predicted")
    once(gold.parent, f"{name}-untaught", lambda _: score(pipeline, gold, predicted))
    for kind, start in starts.items():
        once(gold.parent, f"{name}-{kind}", partial(trained, start))


if __name__ == "__main__":
    typer.run(main)
