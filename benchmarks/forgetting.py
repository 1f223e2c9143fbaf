"""Extending a pipeline with 200 sentences of a treebank: what its other languages lose.

python -m benchmarks.forgetting PIPELINE CORPORA WORK [--only ca] [--set KEY=VALUE]

`qaa` is Latin with its letters swapped, and stands for a language that the pipeline never saw.
"""

from pathlib import Path
from statistics import mean
from typing import Annotated

import spacy
import typer

from spacy_lbag.corpus.sentence import Sentence
from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.evaluation.alignment import Annotation
from spacy_lbag.evaluation.scores import score_entities, score_trees
from spacy_lbag.jobs.prediction import annotate_sentences

from .runs import call
from .samples import respelt, shuffled, written

_SENTENCES, _TO_SCORE = 200, 150
_NEW = {
    "ca": "UD_Catalan-AnCora/r2.4/ca_ancora-ud-dev.conllu",
    "qaa": "UD_Latin-Perseus/r2.4/la_perseus-ud-train.conllu",
}
_CIPHER = str.maketrans("aeiouptcsmnrAEIOUPTCSMNR", "eiouatkpznrlEIOUATKPZNRL")
_OLD = "en_ewt", "fi_tdt", "es_gsd", "de_gsd", "zh_gsdsimp", "fa_seraji"
_ENTITIES = "github/UniversalNER/*/8ed*/en_ewt-ud-dev.iob2"


def main(
    pipeline: str,
    corpora: Path,
    work: Path,
    only: str = ",".join(_NEW),
    settings: Annotated[list[str] | None, typer.Option("--set")] = None,
) -> None:
    old = [shuffled(corpora / f"ud/{name}/dev.conllu.xz")[:_TO_SCORE] for name in _OLD]
    entities = read_annotated(next(corpora.glob(_ENTITIES)))[: 6 * _TO_SCORE]
    for code in only.split(","):
        sentences = shuffled(corpora / "github/UniversalDependencies" / _NEW[code])
        if code == "qaa":
            sentences = [respelt(each, _CIPHER) for each in sentences]
        train = written(sentences[:_SENTENCES], work / f"{code}_train.conllu")
        options = ["--encoder", pipeline, "--extend", "--lang", code]
        options += [*(f"--set={each}" for each in settings or ())]
        call("spacy_lbag", "train", "--train", train, *options, "--output", work / code)
        new = sentences[_SENTENCES:][: 2 * _TO_SCORE]
        for name, path in ("before", pipeline), ("extended", work / code):
            nlp = spacy.load(path)
            found = Annotation([*annotate_sentences(nlp, entities)])
            others = [_scores(nlp, each) for each in old]
            print(
                f"{code}, {name}: LAS {_scores(nlp, new)['las']:.1f}, "
                f"recognised {_recognised(nlp, new, code):.1f}%; other languages: "
                + ", ".join(
                    f"{key} {mean(result[key] for result in others):.1f}" for key in ("upos", "las")
                )
                + f"; English entities {score_entities(Annotation(entities), found)['ents_f']:.1f}",
                flush=True,
            )


def _scores(nlp: spacy.Language, gold: list[Sentence]) -> dict[str, float]:
    return score_trees(Annotation(gold), Annotation([*annotate_sentences(nlp, gold)]))


def _recognised(nlp: spacy.Language, sentences: list[Sentence], code: str) -> float:
    """Return the percentage of single sentences that are taken to be in the language."""
    docs = map(nlp.make_doc, (each.text for each in sentences))
    return 100 * mean(doc[:]._.lang == code for doc in docs)


if __name__ == "__main__":
    typer.run(main)
