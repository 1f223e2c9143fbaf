"""The decoders `valid` and `mst` from raw text: UD's validator at level 3, LAS and speed.

python -m benchmarks.validity PIPELINE TREEBANK...
"""

import io
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import spacy
import typer
from udtools.validator import Validator

from spacy_lbag import evaluate, to_conllu
from spacy_lbag.corpus.conllu import format_sentence
from spacy_lbag.corpus.language_codes import code_in_name
from spacy_lbag.doc.annotated import read_annotated

_DECODERS, _SENTENCES_A_TEXT = ("mst", "valid"), 5
_ERROR = re.compile(r"Sent (\d+)[^\]]*\]: \[L\d (?!WARNING)")


def main(pipeline: str, treebanks: list[Path], sentences: int = 400) -> None:
    nlp = spacy.load(pipeline)
    figures: dict[str, list[tuple[float, float]]] = {name: [] for name in _DECODERS}
    seconds = dict.fromkeys([*_DECODERS, "others"], 0.0)
    for path in treebanks:
        gold, nlp.tokenizer.lang = read_annotated(path)[:sentences], code_in_name(path)  # type: ignore[union-attr]
        starts = range(0, len(gold), _SENTENCES_A_TEXT)
        texts = [" ".join(each.text for each in gold[at:][:_SENTENCES_A_TEXT]) for at in starts]
        nlp(texts[-1])  # This loads the language's models.
        started = time.process_time()
        docs = list(nlp.pipe(texts, disable=["parser"]))
        seconds["others"] += time.process_time() - started
        for name in _DECODERS:
            (parser := nlp.get_pipe("parser")).decoder = name  # type: ignore[attr-defined]
            started = time.process_time()
            docs = list(parser.pipe(docs))  # type: ignore[attr-defined]
            seconds[name] += time.process_time() - started
            figures[name].append(
                _judged("".join(format_sentence(each, "1") for each in gold), to_conllu(docs))
            )
        print(path.parent.name, *(f"{name}: {_shown(*rows[-1])}" for name, rows in figures.items()))
    for name, rows in figures.items():
        print(f"Mean with {name}: {_shown(*np.mean(rows, 0))}")
    plain, valid = (seconds["others"] + seconds[name] for name in _DECODERS)
    print(f"valid costs {1 - plain / valid:.1%} of the speed")


def _judged(gold: str, parsed: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        paths, said = [Path(folder, f"{name}.conllu") for name in ("gold", "parsed")], io.StringIO()
        for path, text in zip(paths, (gold, parsed), strict=True):
            path.write_text(text, "utf-8")
        Validator(lang="ud", level=3, output=said).validate_files([str(paths[1])])
        faulty = len({*_ERROR.findall(said.getvalue())})
        return 100 - 100 * faulty / parsed.count("# sent_id"), evaluate(paths[0], paths[1])[
            "las"
        ] or 0.0


def _shown(valid: float, las: float) -> str:
    return f"{valid:.1f}% valid, LAS {las:.2f}."


if __name__ == "__main__":
    typer.run(main)
