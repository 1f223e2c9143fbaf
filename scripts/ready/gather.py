"""Write a plan's data into one folder: a treebank for each language, entities, and raw text."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from spacy_lbag.adapters.segmenter import Segmenter
from spacy_lbag.adapters.tokenizer import has_rules
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.corpus.raw import list_files, read_raw
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.corpus.sentence import Sentence
from spacy_lbag.corpus.treebank import format_sentence
from spacy_lbag.files import replacing, write_bytes
from spacy_lbag.training.sampling import likeness_order
from spacy_lbag.training.tasks import words_of

from ..about import refuse_inputs_in
from ..sources import fetch_file
from .plan import PRETRAINING_TEXT, TEACHER_TEXT, Corpus, Language, Plan

# Sentences are held out in runs, so that the slice still shows where one follows another.
_RUN, _HOLD_OUT_EVERY = 5, 10
_LIKENESS = 1.0


def gather(plan: Plan, data: Path, output: Path, mirror: str) -> None:
    paths = [(data / name).resolve() for name in plan.files]
    refuse_inputs_in(output, paths)
    for path in paths:
        if not path.exists():
            fetch_file(path, data.resolve(), mirror)
    texts: dict[str, list[str]] = {PRETRAINING_TEXT: [], TEACHER_TEXT: []}
    with replacing(output, is_folder=True) as staged:
        for code, language in plan.languages.items():
            parts = _annotated(language, data)
            for name, sentences in parts.items():
                write_bytes(staged / f"{code}.{name}", "".join(_formatted(sentences)).encode())
                print(f"{code}.{name}: {sum(map(len, sentences)):,} words")
            gold = parts.get("train.conllu") or parts["train.iob2"]
            segmenter = Segmenter.learned_from(gold, code if has_rules(code) else None)
            raw = IndexedText.from_sentences(read_raw(list_files([data / language.raw]), segmenter))
            known = {tuple(each.forms) for own in parts.values() for each in own}
            sample = IndexedText.from_sentences(each.forms for each in gold)
            for name, likeness, words in (
                (PRETRAINING_TEXT, _LIKENESS / 2, language.pretraining_words),
                (TEACHER_TEXT, _LIKENESS, language.teacher_words),
            ):
                order = likeness_order(raw, sample, likeness, np.random.default_rng(0))
                lines = list(_first(map(raw.sentence, order), words, known))
                print(f"{code} in {name}: {sum(line.count(' ') + 1 for line in lines):,} words")
                texts[name] += lines
        for name, lines in texts.items():
            random.Random(0).shuffle(lines)
            write_bytes(staged / name, "".join(lines).encode())


def _annotated(language: Language, data: Path) -> dict[str, list[Sentence]]:
    """Return the sentences of ``train`` and ``dev``, as ``.conllu`` and as ``.iob2``."""
    parts: dict[str, list[Sentence]] = defaultdict(list)
    for corpus in language.corpora:
        for part, suffix, sentence in _sentences(corpus, data):
            parts[f"{part}.{suffix}"].append(sentence)
    if not language.xpos:
        for word in words_of(each for own in parts.values() for each in own):
            word.xpos = word.upos
    return parts


def _sentences(corpus: Corpus, data: Path) -> Iterator[tuple[str, str, Sentence]]:
    reading = Reading(labels=dict.fromkeys(corpus.drop_labels))
    for part, names in ("train", corpus.train), ("dev", corpus.dev):
        for name in names:
            file = DataFile.inspect(data / name, reading)
            suffix = "iob2" if file.kind == "entities" else "conllu"
            for number, sentence in enumerate(file.sentences()):
                is_held = corpus.hold_out and (number // _RUN + 1) % _HOLD_OUT_EVERY == 0
                yield "dev" if is_held else part, suffix, sentence


def _formatted(sentences: Sequence[Sentence]) -> Iterator[str]:
    for number, sentence in enumerate(sentences, 1):
        if any(word.entity for word in sentence.words):
            rows = enumerate(sentence.words, 1)
            yield "".join(f"{at}\t{word.form}\t{word.entity or '_'}\n" for at, word in rows) + "\n"
        else:
            yield format_sentence(sentence, str(number))


def _first(sentences: Iterable[list[str]], words: int, known: set[tuple]) -> Iterator[str]:
    """Yield lines of so many words in all, passing over the sentences that are annotated."""
    for sentence in sentences:
        if words <= 0:
            return
        if tuple(sentence) not in known:
            words -= len(sentence)
            yield " ".join(sentence) + "\n"
