"""A trained pipeline that annotates raw text for a student."""

import logging
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.pipeline import Morphologizer
from spacy.tokens import Doc
from torch import Tensor

from ..adapters.conversion import plain_doc, sentences_of
from ..adapters.layout import WordLayout
from ..adapters.tokenizer import Tokenizer
from ..corpus.sentence import Sentence, Word, ordered_features
from ..errors import InputError
from ..models.shim import shim_of
from ..nn.text import IndexedText
from ..pipeline import EntityRecognizer, Parser, SharedEncoder, Tagger
from ..pipeline.lemmatizer import Lemmatizer
from ..pipeline.stock import is_stock_tagger
from ..training.loop import progress_bar
from ..training.sampling import likeness_order
from ..training.tasks import words_of
from ..training.teacher_labels import TeacherLabels, store_batch, stored_batches
from ..training.team import Team
from ..training.text_cache import TextCache
from ..training.workers import prefers_bfloat16
from .annotate import load_pipeline
from .prediction import drop_other_tags, predicted_tags, tag_input
from .training_data import Kind

logger = logging.getLogger(__name__)

_BATCH_SENTENCES = 128
# Fetching a pool of the text is slow, so each gives several batches before the next has its turn.
_BATCHES_A_TURN = 16


class Teacher:
    """It annotates until it has done so many ``words`` or taken so many ``seconds``.

    specimens:
        For each kind of annotation that it gives, a made-up sentence with all of its labels.
    """

    def __init__(self, name: str | Path, gpu_id: int, words: float, seconds: float) -> None:
        self.nlp, self.words, self.seconds = load_pipeline(name, gpu_id), words, seconds
        if tag_input(self.nlp) == "gold":
            raise InputError("this pipeline reads gold tags, which raw text lacks", name)
        self.specimens = _specimens(self.nlp)
        if not self.specimens or not isinstance(self.nlp.tokenizer, Tokenizer):
            raise InputError("a teacher must be a spacy-lbag pipeline that tags or parses", name)
        assert self.nlp.path is not None
        self.files = sorted(path for path in self.nlp.path.rglob("*") if path.is_file())

    def label(
        self, raw: TextCache, sample: IndexedText, likeness: float, path: Path
    ) -> tuple[TeacherLabels, float]:
        """Return labels, and the seconds spent on those that ``path`` had. The rest join them."""
        labels = TeacherLabels()

        def progress() -> float:
            return min(
                1, max(labels.words / min(self.words, raw.words), labels.seconds / self.seconds)
            )

        for batch in stored_batches(path):
            if progress() < 1:
                labels.add(batch)
        if earlier := labels.seconds:
            logger.info("The teacher has labelled %s words already", f"{labels.words:,}")
        waiting = islice(_batches(raw, sample, likeness), labels.batches, None)
        with progress_bar("labelling", progress(), Team()) as bar:
            while progress() < 1:
                started = time.monotonic()
                annotated = self._annotate(next(waiting))
                labels.add(store_batch(path, *annotated, time.monotonic() - started))
                bar.set_postfix_str(f"{labels.words:,} words", refresh=False)
                bar.update(progress() - bar.n)
        del self.nlp  # A transformer's memory is better spent on the student.
        return labels, earlier

    def _annotate(self, texts: list[list[str]]) -> tuple[list[Sentence], np.ndarray]:
        nlp, rivals = self.nlp, np.zeros((sum(map(len, texts)), 0), np.int64)
        with nlp.memory_zone():
            docs = [plain_doc(nlp.vocab, Sentence([*map(Word, forms)])) for forms in texts]
            for _, pipe in nlp.pipeline:
                docs = _run(pipe, docs)
                if isinstance(pipe, Parser) and pipe.has_probabilities:
                    rivals = pipe.ask([*map(WordLayout, docs)], _rivals, None)["rivals"]
            sentences = [each for doc in docs for each in sentences_of(WordLayout(doc))]
        drop_other_tags(sentences, columns := predicted_tags(nlp))
        for word in words_of(sentences) if "features" in columns else ():
            word.features = word.features or ""
        return sentences, rivals


def _run(pipe: Any, docs: list[Doc]) -> list[Doc]:
    if not hasattr(pipe, "pipe"):
        return [*map(pipe, docs)]
    encoder = shim_of(pipe.model).module if isinstance(pipe, SharedEncoder) else None
    if encoder is None or encoder.borrowed is None:
        return [*pipe.pipe(docs, batch_size=len(docs))]
    with torch.autocast(encoder.device.type, torch.bfloat16, prefers_bfloat16(encoder)):
        return [*pipe.pipe(docs, batch_size=len(docs))]


def _rivals(head: Any, states: Tensor, lengths: Tensor, _: Tensor | None) -> dict[str, Tensor]:
    prediction = head.predict(states, lengths)
    return {"rivals": prediction.rivals(prediction.best(), head.temperatures)}


def _specimens(nlp: Language) -> dict[Kind, Sentence]:
    words: dict[Kind, list[Word]] = {"treebank": [], "entities": []}
    for _, pipe in nlp.pipeline:
        labels = getattr(pipe, "labels", ())
        if isinstance(pipe, EntityRecognizer):
            words["entities"] += (Word("", entity=f"U-{each}") for each in labels)
        elif isinstance(pipe, Parser):
            words["treebank"] += (Word("", head=1, relation=each) for each in labels)
        elif isinstance(pipe, Tagger):
            words["treebank"] += (Word("", upos=each) for each in labels)
        elif isinstance(pipe, Morphologizer):
            words["treebank"] += (Word("", features=ordered_features(each)) for each in labels)
        elif is_stock_tagger(pipe):
            words["treebank"] += (Word("", xpos=each) for each in labels if each != "_SP")
        elif isinstance(pipe, Lemmatizer):
            words["treebank"].append(Word("", lemma="_"))
    return {kind: Sentence(own) for kind, own in words.items() if own}


def _batches(raw: TextCache, sample: IndexedText, likeness: float) -> Iterator[list[list[str]]]:
    """Yield every sentence once. Those like the sample's tend to come first."""
    size = _BATCH_SENTENCES * _BATCHES_A_TURN
    for turn in count():
        for number in range(raw.pool_count()):
            text = raw.pool(0, number)
            random = np.random.default_rng(number)
            drawn = likeness_order(text, sample, likeness, random)[turn * size :][:size]
            # Sentences of like length need little padding. Any first batches are a fair sample.
            sentences = sorted(map(text.sentence, drawn), key=lambda own: len(" ".join(own)))
            for first in random.permutation(range(0, len(sentences), _BATCH_SENTENCES)):
                yield sentences[first : first + _BATCH_SENTENCES]
