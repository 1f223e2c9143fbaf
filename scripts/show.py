"""Parse real text with a pipeline that was just trained, and with the ready one."""

from pathlib import Path

import spacy
import typer

from spacy_lbag import to_conllu
from spacy_lbag.cli.process import run


def main(model: Path, text: Path) -> None:
    paragraphs = [line for line in text.read_text("utf-8").splitlines() if line]
    print("\nReal English, parsed by the toy pipeline that was just trained:\n")
    print(to_conllu(spacy.load(model)(paragraphs[0])))
    print("The same and more, parsed by xx_lbag_parser, which learned from real treebanks:\n")
    print(to_conllu(spacy.load("xx_lbag_parser").pipe(paragraphs)), end="")


if __name__ == "__main__":
    run(lambda: typer.run(main))
