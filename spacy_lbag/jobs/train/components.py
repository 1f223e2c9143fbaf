"""Which components some training data calls for, and how they are readied for our own loop."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.pipeline.tok2vec import Tok2VecListener

from ...corpus.sentence import Sentence
from ...doc.tokenizer import Tokenizer
from ...errors import InputError
from ...nn.base_encoder import BaseEncoder, Encoded
from ...nn.heads import EntityHead, Head, ParserHead
from ...pipeline import Senter, SharedEncoder
from ...pipeline.base import KnowsLanguages, LexicalPipe
from ...pipeline.builtin_taggers import BuiltinTagger, is_builtin_tagger
from ...pipeline.head import HeadPipe
from ...pipeline.layer import Kind, Layer
from ...pipeline.layers import all_layers
from ...pipeline.layers.tags import Tagger
from ...pipeline.models.heads import start_head
from ...pipeline.models.shim import shim_of
from ...runtime.structures import UNKNOWN
from ...text.tags import jackknifed_tags
from ...text.training_text import AuxiliaryText
from ...training.fine_tuning import Gold, Network
from ...training.tasks import Task, targets_of, words_of
from ...training.teacher_labels import TeacherLabels
from ...training.workers import THREADS

logger = logging.getLogger(__name__)

# A teacher that lacks more of the annotated labels than this would teach the student to drop them.
_MOST_FOREIGN_LABELS = 0.1


def pipeline_for(corpora: Mapping[Kind, Sequence[Sentence]]) -> list[str]:
    """Return the names, in the shipped configs, of the components that the data can teach."""

    def is_taught(layer: Layer) -> bool:
        words = words_of(corpora[layer.kind])
        return not layer.is_optional or any(word.get(layer.columns[0].attribute) for word in words)

    layers = (layer for layer in all_layers() if layer.kind in corpora and is_taught(layer))
    return ["senter", "encoder", *(layer.component for layer in layers)]


def arrange_tag_input(nlp: Language, source: str) -> None:
    """An encoder that reads tags has no tagger to serve. Predicted ones need a tagger before it."""
    for name, pipe in nlp.pipeline:
        # spaCy's morphologizer would clear the tags.
        if isinstance(pipe, Tagger) or is_builtin_tagger(pipe):
            nlp.remove_pipe(name)
    encoder = next(name for name, pipe in nlp.pipeline if isinstance(pipe, SharedEncoder))
    if source == "predicted":
        nlp.add_pipe("lbag_window_tagger", "tagger", before=encoder)


def input_tags(sentences: Sequence[Sentence], source: str, path: Path) -> list[str | None]:
    """Return the tags that such an encoder is trained on."""
    if not all(any(word.upos for word in sentence.words) for sentence in sentences):
        raise InputError("the encoder reads tags, but some training sentence has no UPOS", path)
    if source == "gold":
        return [word.upos for word in words_of(sentences)]
    logger.info("Tagging the training data, a tenth at a time")
    return list(jackknifed_tags(sentences))


def learn_segments_and_lemmas(
    nlp: Language, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText | None = None
) -> None:
    """Train all that needs no encoder, side by side."""
    tokenizer, pipes = nlp.tokenizer, [pipe for _, pipe in nlp.pipeline]
    assert isinstance(tokenizer, Tokenizer)

    def learn_segments() -> None:
        tokenizer.learn(sentences, auxiliary_text)
        for pipe in pipes:
            if isinstance(pipe, Senter):
                pipe.learn(sentences, nlp, auxiliary_text)

    others = [
        pipe for pipe in pipes if isinstance(pipe, LexicalPipe) and not isinstance(pipe, Senter)
    ]
    with ThreadPoolExecutor(THREADS) as pool:
        jobs = [pool.submit(learn_segments)]
        jobs += [pool.submit(pipe.learn, sentences, nlp) for pipe in others]
    for job in jobs:
        job.result()
    learn_languages(nlp, sentences)


def learn_languages(nlp: Language, sentences: Sequence[Sentence]) -> None:
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, KnowsLanguages):
            pipe.learn_languages(sentences)


class Listeners:
    """The components that learn through the encoder. Those with nothing to learn are removed.

    ``label_examples`` have all the labels of a teacher, and ``kept`` those that are to stay.
    """

    def __init__(
        self,
        nlp: Language,
        sentences: Sequence[Sentence],
        path: Path,
        label_examples: Sequence[Sentence] = (),
        kept: Sequence[Sentence] = (),
    ) -> None:
        self._labels: dict[HeadPipe | BuiltinTagger, list[str]] = {}
        self._taught: set[HeadPipe | BuiltinTagger] = set()
        self._nlp = nlp
        for name, pipe in nlp.pipeline:
            if not getattr(pipe, "is_trainable", False) or isinstance(pipe, SharedEncoder):
                continue
            learner = BuiltinTagger(pipe) if is_builtin_tagger(pipe) else pipe
            if not isinstance(learner, HeadPipe | BuiltinTagger) or not _listens(pipe):
                raise InputError(
                    f"{name} is no head that listens to the encoder; use `spacy train`"
                )
            shown = sentences
            if _can_teach(label_examples, sentences, learner.task, name):
                self._taught.add(learner)
                shown = [*sentences, *label_examples]
            if labels := learner.task.labels(words_of([*shown, *kept])):
                self._labels[learner] = labels
            else:
                logger.warning("%s: nothing to learn for the %s, which is left out", path, name)
                nlp.remove_pipe(name)
        if not self._labels:
            raise InputError("the file has no annotation that the pipeline could learn", path, 1)
        if label_examples and not self._taught:
            raise InputError("the teacher's labels are not those of the training data", path)

    @property
    def tasks(self) -> list[Task]:
        """In the order of the network's heads."""
        return [learner.task for learner in self._labels]

    def start(
        self,
        encoder: BaseEncoder,
        corpora: Sequence[Sequence[Sentence]],
        words: Encoded,
        taught: TeacherLabels | None = None,
    ) -> tuple[Network, Gold]:
        """Return one network that trains the components in place.

        ``words`` are those of the corpora, and then those of the teacher's labels.
        """
        sentences = [sentence for corpus in corpora for sentence in corpus]
        width = encoder.width
        heads: list[Head] = []
        for _, pipe in self._nlp.pipeline:
            if isinstance(pipe, SharedEncoder):
                pipe.size_listeners()
        for learner, labels in self._labels.items():
            if isinstance(learner, BuiltinTagger):
                heads.append(learner.start(width, labels).to(encoder.device))
            else:
                start_head(learner.model, width, labels)
                learner.prepare_vocab()
                learner.report_on(sentences)
                heads.append(learner.head)
        answers = []
        for learner, head in zip(self._labels, heads, strict=True):
            answers.append(targets_of(learner.task, head.labels, sentences))
            if isinstance(head, EntityHead) and learner.task.column == "entity":
                head.leave_open(answers[-1], sentences)
            if taught and learner in self._taught:
                answers[-1] = _with_taught(answers[-1], taught, learner.task, head)
            elif taught:
                rows = (0, taught.words), (0, 0)
                answers[-1] = np.pad(answers[-1].astype(np.int32), rows, constant_values=UNKNOWN)
        sizes = [len(corpus) for corpus in corpora]
        sizes += [len(words.text) - len(sentences)] * bool(taught)
        conventions = [each.auxiliary_source for each in sentences] + [""] * sum(
            sizes[len(corpora) :]
        )
        gold = Gold(words, answers, sizes, conventions=conventions if any(conventions) else ())
        return Network(encoder, heads), gold

    def warm_start(self, source: Language) -> None:
        """Start the heads from those of the pipeline that the encoder came from."""
        trained: dict[str, Any] = dict(source.pipeline)
        for learner in self._labels:
            pipe: Any = learner.pipe if isinstance(learner, BuiltinTagger) else learner
            other = trained.get(pipe.name)
            if other is None or not isinstance(pipe, type(other)) or not _listens(other):
                continue
            if isinstance(learner, BuiltinTagger):
                learner.warm_start(other)
            elif not learner.head.warm_start(other.head):
                message = "%s: its %s has other sizes; ours starts anew"
                logger.warning(message, source.path, pipe.name)

    def sync_weights(self) -> None:
        """Let the components predict with the weights that have been learned so far."""
        for _, pipe in self._nlp.pipeline:
            if isinstance(pipe, HeadPipe | SharedEncoder):
                shim_of(pipe.model).sync_weights()
        for learner in self._labels:
            if isinstance(learner, BuiltinTagger):
                learner.sync_weights()


def _can_teach(
    label_examples: Sequence[Sentence], sentences: Sequence[Sentence], task: Task, name: str
) -> bool:
    if not (known := set(task.labels(words_of(label_examples)))):
        return False
    foreign = [each not in known for word in words_of(sentences) for each in task.labels([word])]
    if (share := sum(foreign) / max(1, len(foreign))) > _MOST_FOREIGN_LABELS:
        message = "The %s learns from --train alone: the teacher lacks %.0f%% of the labels there"
        logger.warning(message, name, 100 * share)
        return False
    return True


def _with_taught(gold: np.ndarray, taught: TeacherLabels, task: Task, head: Head) -> np.ndarray:
    more = taught.answers(task, head.labels)
    if isinstance(head, ParserHead):
        more = np.concatenate([more, taught.runners_up], axis=1)
        gold = np.pad(gold, [(0, 0), (0, more.shape[1] - gold.shape[1])], constant_values=UNKNOWN)
    return np.concatenate([gold, more], dtype=np.int32)


def _listens(pipe: TrainablePipe) -> bool:
    return isinstance(pipe.model.get_ref("tok2vec"), Tok2VecListener)
