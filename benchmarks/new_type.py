"""Teaching a pipeline one entity type from 200 sentences: what it gains, and what it forgets.

python -m benchmarks.new_type PIPELINE CORPORA WORK [--only NAME] [--set KEY=VALUE]
"""

import random
from itertools import islice
from pathlib import Path
from typing import Annotated

import spacy
import typer

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.corpus.sentence import Sentence
from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.evaluation.alignment import Annotation
from spacy_lbag.evaluation.scores import score_entities, score_trees
from spacy_lbag.jobs.prediction import annotate_sentences
from spacy_lbag.training.tasks import words_of

from .runs import call

_SENTENCES, _TO_SCORE = 200, 800
_TO_SCORE_THE_TYPE = 3000  # Only one sentence in twelve has a date.
# A type, a file that has it, and a file of the old types and a treebank in the same language.
_FINNISH = "ner/fi_turku/dev.iob2.xz", "ud/fi_tdt/dev.conllu.xz"
_ENGLISH = "github/UniversalNER/*/8ed*/en_ewt-ud-dev.iob2", "ud/en_ewt/dev.conllu.xz"
_TASKS = {
    "PRO": ("github/mpsilfve/*/*/data/digitoday.2014.train.csv", *_FINNISH),
    "DATE": ("github/mpsilfve/*/*/data/digitoday.2014.train.csv", *_FINNISH),
    "MISC": ("github/Babelscape/*/*/data/wikineural/en/val.conllu", *_ENGLISH),
}


def main(
    pipeline: str,
    corpora: Path,
    work: Path,
    only: str | None = None,
    settings: Annotated[list[str] | None, typer.Option("--set")] = None,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    for label in [only] if only else _TASKS:
        marked, entities, trees = (next(corpora.glob(each)) for each in _TASKS[label])
        train, test = _samples(marked, label)
        rows = ("".join(f"{w.form}\t{w.entity}\n" for w in each.words) + "\n" for each in train)
        (file := work / f"{label}.iob2").write_text("".join(rows), "utf-8")
        if not (scratch := work / f"{label}-scratch").exists():
            call("spacy_lbag", "train", "--train", file, "--output", scratch)
        options = ["--encoder", pipeline, "--extend", *(f"--set={each}" for each in settings or ())]
        call("spacy_lbag", "train", "--train", file, *options, "--output", work / label)
        old, gold = (read_annotated(path)[:_TO_SCORE] for path in (entities, trees))
        print(f"{label} from scratch: F1 {_f_score(spacy.load(scratch), test, {label}):.1f}")
        for name, path in ("before", pipeline), ("extended", work / label):
            nlp = spacy.load(path)
            parsed = Annotation([*annotate_sentences(nlp, gold[: _TO_SCORE // 4])])
            las = score_trees(Annotation(gold[: _TO_SCORE // 4]), parsed)["las"]
            new, kept = _f_score(nlp, test, {label}), _f_score(nlp, old, {"PER", "ORG", "LOC"})
            print(f"  {name}: F1 {new:.1f}, old types {kept:.1f}, LAS {las:.2f}", flush=True)


def _samples(path: Path, label: str) -> tuple[list[Sentence], list[Sentence]]:
    """Half of the training sentences have the type, as if someone had collected examples."""
    file = DataFile.inspect(path, Reading(format="ner", tag_column=2 + ("wikineural" in str(path))))
    sentences = _keeping(list(islice(file.sentences(), 8000)), {label})
    random.Random(0).shuffle(sentences)
    test, rest = sentences[:_TO_SCORE_THE_TYPE], sentences[_TO_SCORE_THE_TYPE:]
    rest.sort(key=lambda each: all(word.entity == "O" for word in each.words))
    return rest[: _SENTENCES // 2] + rest[-_SENTENCES // 2 :], test


def _keeping(sentences: list[Sentence], labels: set[str]) -> list[Sentence]:
    for word in words_of(sentences):
        word.entity = word.entity if (word.entity or "")[2:] in labels else "O"
    return sentences


def _f_score(nlp: spacy.Language, gold: list[Sentence], labels: set[str]) -> float:
    found = _keeping([*annotate_sentences(nlp, gold)], labels)
    return score_entities(Annotation(gold), Annotation(found))["ents_f"]


if __name__ == "__main__":
    typer.run(main)
