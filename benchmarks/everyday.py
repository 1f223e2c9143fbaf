"""What a new user sees first: short everyday sentences, and text in capitals or title case.

python -m benchmarks.everyday PIPELINE [--data DATA] [--errors]

Each sentence of ``everyday.txt`` is parsed by itself, with its language guessed. Most of their
firms are well known, and so in ``assets/patterns``; each is therefore swapped for a lesser-known
one too. The other ``everyday_*.txt`` files each say at the top what kind of sentence they have.
Given the folder with the ready plan's files, it also scores seven test files in other cases.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import spacy
import typer
from spacy.language import Language
from spacy.tokens import Doc, Span, Token

from spacy_lbag.corpus.amounts import WRITTEN_TYPES
from spacy_lbag.corpus.augmentation import in_capitals, in_title_case
from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.evaluation.alignment import Annotation
from spacy_lbag.evaluation.scores import score_trees
from spacy_lbag.jobs.prediction import annotate_sentences

# Each file of marked sentences, with what the names of its measures end in.
_MARKED_FILES = {
    "everyday.txt": "",
    "everyday_bare.txt": ", in bare sentences",
    "everyday_commands.txt": ", in commands",
    "everyday_inverted.txt": ", with the verb first",
}
_BRACKET = re.compile(r"\[([A-Z]+) |\]")
_TREES, _FIRMS, _AMOUNTS = "Root and subject", "Firms as ORG", "Dates, times and amounts"
_NO_AMOUNTS = "Counts and measures not taken for those"
_NO_ENTITIES = "Addresses not taken for entities"
_FIRM, _OTHER_FIRMS = re.compile(r"(?<=\[ORG )[^\]]+"), "The same with firms that no pattern names"
UNLISTED_FIRMS = (
    "Aurubis", "Bekaert", "Coloplast", "Demant", "Eurofins", "Fresnillo", "Geberit", "Huhtamäki",
    "Imerys", "Jungheinrich", "Kingspan", "Lonza", "Mondi", "Nemetschek", "Orkla", "Prysmian",
    "Qiagen", "Rexel", "Sartorius", "Tenaris", "Umicore", "Voestalpine", "Wienerberger", "Yokogawa",
    "Zscaler", "Amplifon", "Brenntag", "Cellnex", "Datadog", "Fortinet", "Givaudan", "Halma",
)  # fmt: skip
_MOST_FURTHER_TOKENS = 2  # that an entity may have beside its marked core, such as `the`
_TREEBANKS = "de_gsd", "en_ewt", "es_gsd", "fr_gsd", "nl_alpino", "pt_bosque", "ru_gsd"
_SENTENCES_OF_A_TREEBANK = 120


class Mark(NamedTuple):
    label: str
    start: int
    end: int

    def touches(self, token: Token) -> bool:
        return token.idx < self.end and self.start < token.idx + len(token)


def read_marked(line: str) -> tuple[str, list[Mark]]:
    """Return a sentence without its brackets, and what they mark."""
    text, marks, opened, position = "", [], [], 0
    for bracket in _BRACKET.finditer(line):
        text, position = text + line[position : bracket.start()], bracket.end()
        if bracket[1]:
            opened.append((bracket[1], len(text)))
        else:
            marks.append(Mark(*opened.pop(), len(text)))
    return text + line[position:], marks


def verdicts(doc: Doc, marks: list[Mark]) -> Iterator[tuple[str, bool]]:
    """Yield the name of each measure that a sentence counts for, and whether the Doc is right."""
    by_label = {mark.label: mark for mark in marks}
    roots = [sentence.root for sentence in doc.sents]
    subjects = [child for child in roots[0].children if child.dep_.startswith("nsubj")]
    wanted = by_label.get("S")
    has_subject = [*map(wanted.touches, subjects)] == [True] if wanted else not subjects
    yield _TREES, len(roots) == 1 and by_label["R"].touches(roots[0]) and has_subject
    for mark in (mark for mark in marks if mark.label not in ("R", "S")):
        is_found = any(_is_match(entity, mark) for entity in doc.ents)
        yield _FIRMS if mark.label == "ORG" else _AMOUNTS, is_found


def has_amount(doc: Doc) -> bool:
    return any(entity.label_ in WRITTEN_TYPES for entity in doc.ents)


def _is_match(entity: Span, mark: Mark) -> bool:
    covers = entity.start_char <= mark.start and mark.end <= entity.end_char
    further = sum(not mark.touches(token) for token in entity)
    return entity.label_ == mark.label and covers and further <= _MOST_FURTHER_TOKENS


def read_sentences(name: str) -> Iterator[tuple[str, str]]:
    """Yield each line's language and marked sentence."""
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return (line.partition(" ")[::2] for line in lines if not line.startswith("#"))


def _print_error(measure: str, marked: str, doc: Doc) -> None:
    arcs = [f"{token}/{token.dep_}" for token in doc]
    shown = arcs if measure == _TREES else [(entity, entity.label_) for entity in doc.ents]
    print(f"{measure}: {marked}\n    {doc._.lang}", *shown)


def main(pipeline: str, data: Path | None = None, errors: bool = False) -> None:
    nlp, firms = spacy.load(pipeline), cycle(UNLISTED_FIRMS)
    results: dict[str, list[bool]] = defaultdict(list)
    for name, suffix in _MARKED_FILES.items():
        for language, marked in read_sentences(name):
            text, marks = read_marked(marked)
            if _FIRM.search(marked):
                other, other_marks = read_marked(_FIRM.sub(lambda _: next(firms), marked))
                found = verdicts(nlp(other), other_marks)
                results[_OTHER_FIRMS] += (is_right for kind, is_right in found if kind == _FIRMS)
            doc = nlp(text)
            results[f"Language{suffix}"].append(doc._.lang == language)
            for measure, is_right in verdicts(doc, marks):
                results[measure + suffix].append(is_right)
                if errors and not is_right:
                    _print_error(measure, marked, doc)
    for name, measure, is_wrong in (
        ("everyday_counts.txt", _NO_AMOUNTS, has_amount),
        ("everyday_addresses.txt", _NO_ENTITIES, lambda doc: bool(doc.ents)),
    ):
        for _, text in read_sentences(name):
            doc = nlp(text)
            results[measure].append(not is_wrong(doc))
            if errors and is_wrong(doc):
                _print_error(measure, text, doc)
    for measure, outcomes in results.items():
        print(f"{measure}: {100 * mean(outcomes):.1f}% of {len(outcomes)}")
    if data is not None:
        _print_losses(nlp, data)


def _print_losses(nlp: Language, data: Path) -> None:
    losses = defaultdict(list)
    for name in _TREEBANKS:
        plain = read_annotated(data / f"ud/{name}/test.conllu.xz")[:_SENTENCES_OF_A_TREEBANK]
        usual = _las(nlp, plain)
        for case, respell in ("capitals", in_capitals), ("title case", in_title_case):
            losses[case].append(usual - _las(nlp, [*map(respell, plain)]))
    for case, lost in losses.items():
        each = ", ".join(f"{name} {loss:.1f}" for name, loss in zip(_TREEBANKS, lost, strict=True))
        print(f"LAS lost in {case}: {mean(lost):.1f} ({each})")


def _las(nlp: Language, gold: list) -> float:
    return score_trees(Annotation(gold), Annotation([*annotate_sentences(nlp, gold)]))["las"]


if __name__ == "__main__":
    typer.run(main)
