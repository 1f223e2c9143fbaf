"""Write a plan's data into one folder: treebanks, entities, and each language's text."""

import random
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse
from pathlib import Path

import numpy as np

from spacy_lbag.corpus.entities import count_types
from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.corpus.raw_text import list_files, read_paragraphs, read_raw
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.corpus.sentence import Sentence
from spacy_lbag.doc.segmenter import Segmenter
from spacy_lbag.doc.tokenizer import has_rules
from spacy_lbag.jobs.experiment.settings import read_toml
from spacy_lbag.storage.files import replacing, write_bytes
from spacy_lbag.training.sampling import similarity_order

from ..about import ASSETS, refuse_inputs_in
from .annotated import Files, drop_rare_subtypes, formatted, read_language, sentences_in
from .patterns import Patterns
from .plan import (
    GATHERED,
    PRETRAINING_TEXT,
    RAW_FOLDER,
    SENTENCE_FOLDER,
    TEACHER_FOLDER,
    Language,
    Plan,
)
from .upstream import with_files
from .verb_first import verb_first_sentences

_LIKENESS = 0.5
_WORDS_FOR_LEXICAL_MODELS = 250_000
_BYTES_OF_A_LONG_WORD = 12
_LINES_FOR_ONE_HELD_OUT = 40
_SENTENCES_FOR_ONE_ADDRESS = 4


def gather(plan: Plan, data: Path, output: Path, mirror: str, seed: int = 0) -> None:
    """``seed`` chooses which part of each language's text is taken."""
    refuse_inputs_in(output, [(data / name).resolve() for name in plan.files])
    files: Files = {}
    pretraining: list[str] = []
    found: dict[str, Language] = {}
    verbs = read_toml(ASSETS / "verbs.toml")
    with replacing(output, is_folder=True) as staged:
        for code, stated in plan.languages.items():
            taught = (stated.teacher_words or plan.teacher_words) * bool(plan.teacher)
            needed = max(taught, stated.pretraining_words, _WORDS_FOR_LEXICAL_MODELS)
            found[code] = language = with_files(code, stated, data, mirror, needed)
            files |= (annotated := read_language(code, language, data, plan.dev_words))
            files |= _from_patterns(code, plan.sentences_per_pattern, seed)
            treebank, per_kind = sentences_in(annotated, "train.conllu"), plan.verb_first_sentences
            if verb_first := verb_first_sentences(verbs.get(code, {}), treebank, per_kind, seed):
                files[f"{code}_verb-first.train.conllu"] = verb_first
            known = {" ".join(each.forms) for sentences in annotated.values() for each in sentences}
            for folder, names, words in (
                (SENTENCE_FOLDER, language.sentences, _WORDS_FOR_LEXICAL_MODELS),
                (RAW_FOLDER, language.texts, _WORDS_FOR_LEXICAL_MODELS),
                (TEACHER_FOLDER, language.texts, taught),
            ):
                if lines := [*_first(_training_lines(names, data, seed), words, known)]:
                    write_bytes(staged / folder / f"{code}.txt", "".join(lines).encode())
            gold = treebank or sentences_in(annotated, "train.iob2")
            if language.pretraining_words and gold:
                pretraining += _first(
                    _likeliest(code, language, gold, data), language.pretraining_words, known
                )
        gathered = plan.model_copy(update={"languages": found})
        write_bytes(staged / GATHERED, gathered.model_dump_json().encode())
        drop_rare_subtypes(files)
        for name, sentences in files.items():
            write_bytes(staged / name, "".join(formatted(sentences, name)).encode())
            print(f"{name}: {sum(map(len, sentences)):,} words")
        if pretraining:
            random.Random(0).shuffle(pretraining)
            write_bytes(staged / PRETRAINING_TEXT, "".join(pretraining).encode())


def _from_patterns(code: str, per_pattern: int, seed: int) -> Files:
    """Return NER files of sentences written from the language's patterns, if it has any."""
    path = ASSETS / "patterns" / f"{code}.toml"
    if not (per_pattern and path.exists()):
        return {}
    patterns = Patterns(path, code, seed)
    sentences = patterns.sentences(per_pattern)
    marked_types = frozenset(count_types(sentences))
    for sentence in sentences:
        sentence.marked_types = marked_types
    addressed = [*map(patterns.with_address, sentences[::_SENTENCES_FOR_ONE_ADDRESS])]
    return {f"{code}_patterns.train.iob2": sentences, f"{code}_addresses.train.iob2": addressed}


def is_held_out(line: str) -> bool:
    """Say whether a line of raw text is kept from all training, for ``benchmarks.languages``."""
    return zlib.crc32(line.encode()) % _LINES_FOR_ONE_HELD_OUT == 0


def lines_of(names: Sequence[str], data: Path) -> Iterator[str]:
    files = list_files([data / name for name in names], Reading(raw_format="paragraphs"))
    return map(str.strip, chain.from_iterable(map(read_paragraphs, files)))


def _training_lines(names: Sequence[str], data: Path, seed: int) -> list[str]:
    lines = [*filterfalse(is_held_out, lines_of(names, data))]
    random.Random(seed).shuffle(lines)
    return lines


def _likeliest(code: str, language: Language, gold: list[Sentence], data: Path) -> Iterator[str]:
    """Yield the raw sentences, cut into words. Those like the annotated ones tend to come first."""
    segmenter = Segmenter.learned_from(gold, code if has_rules(code) else None)
    files = list_files([data / name for name in language.texts])
    raw = IndexedText.from_sentences(read_raw(files, segmenter))
    sample = IndexedText.from_sentences(each.forms for each in gold)
    order = similarity_order(raw, sample, _LIKENESS, np.random.default_rng(0))
    return (" ".join(raw.sentence(number)) for number in order)


def _first(lines: Iterable[str], words: int, known: set[str]) -> Iterator[str]:
    """Yield lines of so many words in all, passing over the sentences that are annotated."""
    for line in lines:
        if words <= 0:
            return
        if line not in known:
            # Some scripts have no spaces to count.
            words -= max(line.count(" ") + 1, len(line.encode()) // _BYTES_OF_A_LONG_WORD)
            yield line + "\n"
