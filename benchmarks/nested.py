"""Nested entities: our recogniser against spaCy's `spancat`, in the same minutes on one core.

python -m benchmarks.nested FOLDER WORK --lang de

FOLDER has train, dev and test files with a column of tags for each level.
"""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import spacy
import typer
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

from spacy_lbag.corpus.entities import entities_of, inner_entities
from spacy_lbag.doc.annotated import read_annotated

from .runs import Figures, call, once, use_one_core


def main(folder: Path, work: Path, lang: str = "xx", minutes: float = 2) -> None:
    use_one_core()
    work.mkdir(parents=True, exist_ok=True)
    train, dev, test = (next(folder.glob(f"{part}.*")) for part in ("train", "dev", "test"))

    def ours(model: Path) -> Figures:
        options = "--lang", lang, "--minutes", minutes, "--output", model
        call("spacy_lbag", "train", "--train", train, "--dev", dev, *options)
        return _score(model, test)

    def spancat(output: Path) -> Figures:
        config, options = work / "spancat.cfg", ["--training.eval_frequency", "100"]
        call("spacy", "init", "config", config, "--lang", lang, "--pipeline", "spancat", "--force")
        options += ["--components.spancat.suggester.sizes", "[1,2,3,4]"]
        for part, path in ("train", train), ("dev", dev):
            DocBin(docs=_docs(spacy.blank(lang).vocab, path)).to_disk(work / f"{part}.spacy")
            options += [f"--paths.{part}", str(work / f"{part}.spacy")]
            options += [f"--corpora.{part}.gold_preproc", "true"]
        command = [sys.executable, "-m", "spacy", "train", str(config), "--output", str(output)]
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                [*command, *options], timeout=60 * minutes, stdout=sys.stderr, check=True
            )
        return _score(output / "model-best", test)

    once(work, "spancat", spancat)
    once(work, "ours", ours)


def _docs(vocab: spacy.Vocab, path: Path) -> list[Doc]:
    docs = []
    for each in read_annotated(path):
        # With sentences, spaCy's reader would copy each without its spans.
        docs.append(doc := Doc(vocab, each.forms))
        entities = entities_of([word.entity for word in each.words]) + inner_entities(each.words)
        doc.spans["sc"] = [Span(doc, *entity) for entity in entities]
    return docs


def _score(model: Path, test: Path) -> Figures:
    """By spaCy's own scorer, on gold words."""
    nlp = spacy.load(model)
    gold = _docs(nlp.vocab, test)
    plain = (
        Doc(nlp.vocab, [*map(str, doc)], sent_starts=[not each.i for each in doc]) for doc in gold
    )
    examples = map(Example, nlp.pipe(plain), gold)
    scores = spacy.scorer.Scorer.score_spans(
        examples, "sc", getter=lambda doc, key: doc.spans[key], allow_overlap=True
    )
    return {name: 100 * scores[f"sc_{name}"] for name in "prf"}


if __name__ == "__main__":
    typer.run(main)
