"""A trained pipeline that annotates raw text for a student."""

import logging
import math
import time
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc

from ...corpus.augmentation import Variants
from ...corpus.indexed import IndexedText
from ...corpus.sentence import Sentence, Word
from ...doc.conversion import plain_doc, sentences_of
from ...doc.layout import WordLayout
from ...doc.tokenizer import Tokenizer
from ...errors import InputError
from ...pipeline import SharedEncoder
from ...pipeline.layer import Kind
from ...pipeline.layers import layer_of
from ...pipeline.layers.lemmas import Lemmatizer
from ...pipeline.layers.trees import Parser
from ...pipeline.models.shim import shim_of
from ...progress import activity, progress_bar
from ...text.languages import LanguageIdentifier
from ...training.distributed import ProcessGroup
from ...training.sampling import similarity_order
from ...training.teacher_labels import (
    TeacherLabels,
    append_batch,
    batch_of,
    drop_unfinished_batch,
    stored_batches,
)
from ...training.text_cache import TextCache
from ...training.workers import prefers_bfloat16
from ..loading import load_pipeline
from ..prediction import as_targets, drop_other_tags, predicted_tags, tag_input

logger = logging.getLogger(__name__)

_BATCH_SENTENCES = 128
# Fetching a pool of the text is slow, so each gives several batches before the next has its turn.
_BATCHES_A_TURN = 16


class Teacher:
    """A pipeline that labels raw text, until it has done ``words`` or taken ``seconds``.

    label_examples:
        For each kind of annotation that it gives, a synthetic sentence with all of its labels.
    variants:
        The maker of the augmented copies that join each batch, once its sentences are labelled.
    """

    def __init__(self, name: str | Path, gpu_id: int, words: float, seconds: float) -> None:
        self.nlp, self.words, self.seconds = load_pipeline(name, gpu_id), words, seconds
        if tag_input(self.nlp) == "gold":
            raise InputError("this pipeline reads gold tags, which raw text lacks", name)
        self.label_examples = label_examples_of(self.nlp)
        if not self.label_examples or not isinstance(self.nlp.tokenizer, Tokenizer):
            raise InputError("a teacher must be a spacy-lbag pipeline that tags or parses", name)
        self.variants = Variants((), 0.0)
        assert self.nlp.path is not None
        self.files = sorted(path for path in self.nlp.path.rglob("*") if path.is_file())

    def use_identifier(self, identifier: LanguageIdentifier) -> None:
        """Identify languages as the student does, which may know some that the teacher does not."""
        if len(identifier.names) > 1 and isinstance(self.nlp.tokenizer, Tokenizer):
            self.nlp.tokenizer.identifier = identifier

    def label(
        self,
        raw: TextCache,
        sample: IndexedText,
        likeness: float,
        path: Path,
        process_group: ProcessGroup | None = None,
    ) -> tuple[TeacherLabels, float]:
        """Label the raw text, preferring sentences like the ``sample``'s.

        The labels that ``path`` already holds are reused, and new ones are appended to it. Return
        all the labels, and the seconds that the reused ones had taken. The processes of a group
        label one batch each in turn, and every process gets all the labels.
        """
        labels, process_group = TeacherLabels(), process_group or ProcessGroup()
        batch_count = sum(math.ceil(len(pool) / _BATCH_SENTENCES) for pool in raw.pools())

        def progress() -> float:
            words = max(labels.words / self.words, labels.batches / batch_count)
            return min(1, max(words, labels.seconds / self.seconds))

        process_group.on_rank_zero(lambda: drop_unfinished_batch(path))
        for batch in stored_batches(path):
            if progress() < 1:
                labels.add(batch)
        if earlier := labels.seconds:
            logger.info("The teacher has labelled %s words already", f"{labels.words:,}")
        waiting = islice(_batches(raw, sample, likeness), labels.batches, None)
        process_group.total(0)  # Nothing is added to the file until all have read it.
        with (
            activity("Labelling"),
            progress_bar("labelling", progress(), is_shown=process_group.is_rank_zero) as bar,
        ):
            while progress() < 1:
                started, turn = time.monotonic(), [*islice(waiting, process_group.size)]
                rank = process_group.rank
                labelled = self._annotate(turn[rank]) if rank < len(turn) else None
                seconds = (time.monotonic() - started) / process_group.size
                local_batch = batch_of(*labelled, seconds) if labelled else None
                for batch in filter(None, process_group.gathered(local_batch)):
                    if progress() < 1:
                        labels.add(batch)
                        process_group.on_rank_zero(partial(append_batch, path, batch))
                bar.set_postfix_str(f"{labels.words:,} words", refresh=False)
                bar.update(progress() - bar.n)
        del self.nlp  # A transformer's memory is better spent on the student.
        return labels, earlier

    def _annotate(self, texts: list[list[str]]) -> tuple[list[Sentence], np.ndarray]:
        """Return the annotated sentences and their copies, and each word's next likeliest heads."""
        nlp, runners_up = self.nlp, np.zeros((sum(map(len, texts)), 0), np.int64)
        with nlp.memory_zone():
            docs = [plain_doc(nlp.vocab, Sentence([*map(Word, forms)])) for forms in texts]
            for _, pipe in nlp.pipeline:
                if isinstance(pipe, Lemmatizer):  # The network learns no lemmas.
                    continue
                docs = _run(pipe, docs)
                if isinstance(pipe, Parser) and pipe.has_probabilities:
                    runners_up = _runners_up(pipe, docs)
            sentences = [sentence for doc in docs for sentence in sentences_of(WordLayout(doc))]
        drop_other_tags(sentences, predicted_tags(nlp))
        sentences = as_targets(nlp, sentences)
        copies = self.variants.of(sentences, zlib.crc32(repr(texts[0]).encode()))
        return [*sentences, *copies], np.pad(runners_up, [(0, sum(map(len, copies))), (0, 0)])


def _run(pipe: Any, docs: list[Doc]) -> list[Doc]:
    """Apply one component. A backbone that runs in PyTorch uses bfloat16 where that is faster."""
    if not hasattr(pipe, "pipe"):
        return [*map(pipe, docs)]
    shim = shim_of(pipe.model) if isinstance(pipe, SharedEncoder) else None
    if shim is None or shim.runner or (encoder := shim.module).backbone is None:
        return [*pipe.pipe(docs, batch_size=len(docs))]
    with torch.autocast(encoder.device.type, torch.bfloat16, prefers_bfloat16(encoder)):
        return [*pipe.pipe(docs, batch_size=len(docs))]


def _runners_up(parser: Parser, docs: list[Doc]) -> np.ndarray:
    def query(head: Any, *batch: Any) -> dict[str, np.ndarray]:
        prediction = head.predict(*batch)
        return {"heads": prediction.runners_up(prediction.best(), parser.temperatures)}

    return parser.ask([*map(WordLayout.of, docs)], query, None, is_plain=True)["heads"]


def label_examples_of(nlp: Language) -> dict[Kind, Sentence]:
    """Return, for each kind of annotation, a synthetic sentence with all a pipeline's labels."""
    examples: dict[Kind, Sentence] = {}
    for name, pipe in nlp.pipeline:
        if layer := layer_of(nlp, name):
            examples.setdefault(layer.kind, Sentence([])).words += layer.label_examples(pipe)
    return examples


def _batches(raw: TextCache, sample: IndexedText, likeness: float) -> Iterator[list[list[str]]]:
    """Yield batches that have every sentence once. Sentences like the sample's tend to be first."""
    size = _BATCH_SENTENCES * _BATCHES_A_TURN
    for turn in range(1 + raw.sentences // size):
        for number in range(raw.pool_count()):
            text = raw.pool(0, number)
            random = np.random.default_rng(number)
            drawn = similarity_order(text, sample, likeness, random)[turn * size :][:size]
            # Sentences of like length need little padding. Any first batches are a fair sample.
            sentences = sorted(map(text.sentence, drawn), key=lambda forms: len(" ".join(forms)))
            for first in random.permutation(range(0, len(sentences), _BATCH_SENTENCES)):
                yield sentences[first : first + _BATCH_SENTENCES]
