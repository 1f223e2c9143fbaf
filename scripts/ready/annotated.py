"""A plan's treebanks and NER corpora, as the files that training reads."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, takewhile
from pathlib import Path

from spacy_lbag.corpus.conllu import format_sentence
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.entities import count_types, types_comment
from spacy_lbag.corpus.profile import text_key
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.corpus.sentence import Sentence
from spacy_lbag.doc.languages import spacy_language
from spacy_lbag.training.tasks import words_of

from .plan import Corpus, Language

Files = dict[str, list[Sentence]]
"""Sentences by the name of their file: ``fi_tdt.train.conllu``, ``fi_ftb.auxiliary.conllu``."""

# Sentences are held out in runs, so that the slice still shows where one follows another.
_RUN, _HOLD_OUT_EVERY = 5, 10
_LEAST_USES_OF_A_SUBTYPE = 100
# Shorter ones, such as `Thanks!`, recur by chance.
_SHORTEST_COPY = 4


def read_language(code: str, language: Language, data: Path, dev_words: int | None) -> Files:
    """No sentence of a test file is among them, nor an auxiliary copy of a main one."""
    files: Files = defaultdict(list)
    tests = {
        text_key(sentence)
        for corpus in language.corpora
        for name in corpus.test
        for sentence in _open(corpus, data / name).sentences()
        if len(sentence) >= _SHORTEST_COPY
    }
    for corpus in sorted(language.corpora, key=lambda corpus: corpus.auxiliary):
        slug = "-".join(re.findall("[a-z0-9]+", corpus.name.lower()))
        # A name in UD's style vouches for a code that spaCy does not know.
        slug = slug if slug.startswith("ud-") or spacy_language(code) else f"ud-{slug}"
        parts = _parts(corpus, data)
        marked_types = frozenset(count_types(chain(*parts.values())))
        for (part, suffix), sentences in parts.items():
            unwanted, name = tests, f"{code}_{slug}.{part}.{suffix}"
            if corpus.auxiliary:
                unwanted = tests | {*map(text_key, sentences_in(files, f"train.{suffix}"))}
                name = f"{code}_{slug}.auxiliary.{suffix}"
            for sentence in sentences if suffix == "iob2" else ():
                sentence.marked_types = marked_types
            kept = [each for each in sentences if text_key(each) not in unwanted]
            if copies := len(sentences) - len(kept):
                print(f"{corpus.name}: left out {copies:,} {part} sentences that another file has")
            if part == "train":
                files[name] += kept * corpus.repeats
            elif not corpus.auxiliary:
                files[name] += first_words(kept, dev_words)
    # Few of the treebanks have enhanced graphs, and predicting them would slow every language.
    for word in words_of(each for kept in files.values() for each in kept):
        word.xpos, word.graph = word.xpos if language.xpos else None, None
    return files


def sentences_in(files: Files, ending: str) -> list[Sentence]:
    return [
        each for name, sentences in files.items() if name.endswith(ending) for each in sentences
    ]


def first_words(sentences: list[Sentence], words: int | None) -> list[Sentence]:
    totals = accumulate(map(len, sentences), initial=0)
    return sentences[: words and len([*takewhile(words.__gt__, totals)])]


def drop_rare_subtypes(files: Files) -> None:
    """Each relation costs the parser time and size, and a rare one would not be learned."""
    words = [word for sentences in files.values() for word in words_of(sentences) if word.relation]
    counts = Counter(word.relation for word in words)
    for word in words:
        if word.relation and counts[word.relation] < _LEAST_USES_OF_A_SUBTYPE:
            word.relation = word.universal_relation


def formatted(sentences: Sequence[Sentence], name: str) -> Iterator[str]:
    if sentences and sentences[0].marked_types:
        yield types_comment(sentences[0].marked_types)
    for number, sentence in enumerate(sentences, 1):
        if name.endswith(".iob2"):
            rows = enumerate(sentence.words, 1)
            yield "".join(f"{at}\t{word.form}\t{word.entity or '_'}\n" for at, word in rows) + "\n"
        else:
            yield format_sentence(sentence, str(number))


def _open(corpus: Corpus, path: Path) -> DataFile:
    return DataFile.inspect(path, Reading(labels=corpus.labels, skip_invalid=corpus.skip_invalid))


def _parts(corpus: Corpus, data: Path) -> dict[tuple[str, str], list[Sentence]]:
    """Return the sentences by ``train`` or ``dev``, and by ``conllu`` or ``iob2``."""
    parts = defaultdict(list)
    for part, names in ("train", corpus.train), ("dev", corpus.dev):
        for name in names:
            file = _open(corpus, data / name)
            suffix = "iob2" if file.kind == "entities" else "conllu"
            for number, sentence in enumerate(file.sentences()):
                is_held = corpus.hold_out and (number // _RUN + 1) % _HOLD_OUT_EVERY == 0
                parts["dev" if is_held else part, suffix].append(sentence)
    return parts
