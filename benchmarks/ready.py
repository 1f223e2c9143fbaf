"""The scores on the ready pipeline's card.

python -m benchmarks.ready PIPELINE DATA WORK [--part dev] [--only en,fi]

DATA has the files that the plan names, and any published scores as ``ud/peers.csv``. Each file's
figures are kept in WORK, so a run that is stopped goes on.
"""

import csv
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import spacy
import typer
from spacy.language import Language

from scripts.about import ASSETS
from scripts.ready.plan import load_plan
from spacy_lbag import Reading, annotate, evaluate
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.entities import count_types
from spacy_lbag.evaluation.alignment import Annotation
from spacy_lbag.evaluation.scores import score_entities, score_trees
from spacy_lbag.jobs.prediction import annotate_sentences
from spacy_lbag.runtime.threads import thread_count
from spacy_lbag.storage.files import write_bytes

from .runs import Figures, once
from .treebank import running_text

_FROM_TEXT = {
    "words": "Words",
    "sentences": "Sentences",
    "upos": "UPOS",
    "ufeats": "UFeats",
    "lemmas": "Lemmas",
    "las": "LAS",
}
_PEERS = "UDPipe 1", "Stanza"
_ALIKE = {"nn": "nb", "sr": "hr"}
# The pipeline has seen no annotation of these languages, and the licences allow scoring alone.
_UNTAUGHT = {"bg": "Bulgarian-BTB/r2.4/bg_btb", "ca": "Catalan-AnCora/r2.4/ca_ancora"}


class Task(NamedTuple):
    kind: str
    name: str
    language: str
    path: Path
    labels: dict[str, str | None]
    pipeline: str = ""
    work: Path = Path()


def main(pipeline: str, data: Path, work: Path, part: str = "test", only: str = "") -> None:
    tasks = [
        each._replace(pipeline=pipeline, work=work)
        for each in _tasks(data, part)
        if each.path.exists() and (not only or {each.language, each.name} & {*only.split(",")})
    ]
    with ProcessPoolExecutor(thread_count()) as pool:
        results = [*zip(tasks, pool.map(_figures, tasks), strict=True)]
    _print_treebanks({task.name: figures for task, figures in results if task.kind == "text"}, data)
    for kind, columns in ("words", ["upos", "las"]), ("entities", ["ents_p", "ents_r", "ents_f"]):
        if rows := {task.name: figures for task, figures in results if task.kind == kind}:
            _row("\nOn gold words", *columns)
            for name, figures in rows.items():
                _row(name, *map(figures.get, columns))
            _row("Mean", *(mean(figures[each] for figures in rows.values()) for each in columns))


def _tasks(data: Path, part: str) -> Iterator[Task]:
    for code, language in load_plan(ASSETS / "ready.toml").languages.items():
        for corpus in language.corpora:
            for path in (data / name for name in getattr(corpus, part)):
                name = path.parent.name if path.name.startswith(part) else path.name.split("-")[0]
                kind = "entities" if ".iob2" in path.name else "text"
                yield Task(kind, name, code, path, corpus.labels)
    for code, name in _UNTAUGHT.items():
        path = data / f"github/UniversalDependencies/UD_{name}-ud-{part}.conllu"
        yield Task("words", name.rpartition("/")[2], code, path, {})


@cache
def _loaded(pipeline: str) -> Language:
    return spacy.load(pipeline)


def _figures(task: Task) -> Figures:
    return once(task.work, f"{task.kind}-{task.name}", lambda folder: _measure(task, folder))


def _measure(task: Task, folder: Path) -> Figures:
    nlp = _loaded(task.pipeline)
    gold = [
        *DataFile.inspect(task.path, Reading(labels=task.labels, skip_invalid=True)).sentences()
    ]
    given = (replace(each, language="") for each in gold)
    if task.kind == "entities":
        marked_types = frozenset(count_types(gold))
        gold = [replace(each, marked_types=marked_types) for each in gold]
        with nlp.select_pipes(enable=["encoder", "ner"]):
            return score_entities(Annotation(gold), Annotation([*annotate_sentences(nlp, given)]))
    if task.kind == "words":
        return score_trees(Annotation(gold), Annotation([*annotate_sentences(nlp, given)]))
    write_bytes(text := folder / "text.txt", running_text(task.path).encode())
    write_bytes(predicted := folder / "predicted.conllu", "".join(annotate(nlp, text)).encode())
    # Each sentence by itself, with no neighbour to tell its language.
    guesses = (nlp.tokenizer.identifier.runs(each.text, [0]) for each in gold)  # type: ignore[union-attr]
    codes = (runs[0].language if runs else "" for runs in guesses)
    is_right = [is_same_language(code, task.language) for code in codes]
    scores = evaluate(task.path, predicted)
    found = {name: score for name in _FROM_TEXT if (score := scores[name]) is not None}
    return {**found, "language": 100 * mean(is_right)}


def is_same_language(guess: str, code: str) -> bool:
    return _ALIKE.get(guess, guess) == _ALIKE.get(code, code)


def _print_treebanks(scores: dict[str, Figures], data: Path) -> None:
    published: dict[str, dict[str, dict]] = {}
    if (path := data / "ud/peers.csv").exists():
        for row in csv.DictReader(path.read_text("utf-8").splitlines()):
            if row["nearest"] == "yes":
                published.setdefault(row["system"], {})[row["folder"]] = row
    columns = [*_FROM_TEXT, "language"]
    _row("Treebank", *_FROM_TEXT.values(), "Language", *(f"LAS of {each}" for each in _PEERS))
    for name, figures in scores.items():
        peers = (published.get(peer, {}).get(name, {}).get("LAS") for peer in _PEERS)
        _row(name, *map(figures.get, columns), *(each and float(each) for each in peers))
    shared = [name for name in scores if all(name in rows for rows in published.values())]
    for title, names in ("all", [*scores]), ("those that all peers share", shared):
        if names:
            # The peers' scorer takes a column that a treebank lacks as right for every word found.
            means = (
                mean(scores[name].get(each, scores[name]["words"]) for name in names)
                for each in columns
            )
            _row(f"Mean of {title} ({len(names)})", *means)


def _row(*cells: str | float | None) -> None:
    texts = (format(cell, ".1f") if isinstance(cell, float) else cell or "" for cell in cells)
    print(f"| {' | '.join(map(str, texts))} |".replace("| \n", "\n| "), flush=True)


if __name__ == "__main__":
    typer.run(main)
