"""Choosing the components that the data call for, and joining their heads into one network."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.pipeline.tok2vec import Tok2VecListener

from ...corpus.sentence import Sentence
from ...errors import InputError
from ...nn.base_encoder import BaseEncoder
from ...nn.heads import Head
from ...pipeline import Senter, SharedEncoder
from ...pipeline.builtin_taggers import BuiltinTagger, is_builtin_tagger
from ...pipeline.head import HeadPipe
from ...pipeline.layer import Kind, Layer
from ...pipeline.layers import all_layers, layer_of
from ...pipeline.layers.tags import Tagger
from ...pipeline.models.heads import start_head
from ...pipeline.models.shim import shim_of
from ...text.tags import jackknifed_tags
from ...training.fine_tuning import Network
from ...training.tasks import Task, words_of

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


def arrange_tag_input(nlp: Language, tag_input: str) -> None:
    """Remove the taggers that listen to an encoder which itself reads tags.

    If ``tag_input`` is ``predicted``, a tagger that needs no encoder is put before it.
    """
    for name, pipe in nlp.pipeline:
        # spaCy's morphologizer would clear the tags.
        if isinstance(pipe, Tagger) or is_builtin_tagger(pipe):
            nlp.remove_pipe(name)
    encoder = next(name for name, pipe in nlp.pipeline if isinstance(pipe, SharedEncoder))
    if tag_input == "predicted":
        nlp.add_pipe("lbag_window_tagger", "tagger", before=encoder)


def input_tags(sentences: Sequence[Sentence], tag_input: str, path: Path) -> list[str | None]:
    """Return the tags that an encoder with tag input reads during training, one for each word."""
    if not all(any(word.upos for word in sentence.words) for sentence in sentences):
        raise InputError("the encoder reads tags, but some training sentence has no UPOS", path)
    if tag_input == "gold":
        return [word.upos for word in words_of(sentences)]
    logger.info("Tagging the training data, a tenth at a time")
    return list(jackknifed_tags(sentences))


def keep_other_components(nlp: Language, source: Language) -> None:
    """Copy the source's components that we do not train, such as rulers, to the same places."""
    names = source.component_names
    for index, (name, pipe) in enumerate(source.components):
        if isinstance(pipe, Senter | SharedEncoder) or layer_of(source, name):
            continue
        earlier = [other for other in names[:index] if other in nlp.component_names]
        place = {"after": earlier[-1]} if earlier else {"first": True}
        nlp.add_pipe(name, source=source, **place)
        if name in source.disabled:
            nlp.disable_pipe(name)


class TaskHead(NamedTuple):
    """A head, with the task that turns annotation into its targets."""

    task: Task
    head: Head
    learns_from_teacher: bool


@dataclass(frozen=True)
class PipelineNetwork:
    """A network whose modules are those of a pipeline's components, so it trains them in place."""

    nlp: Language
    network: Network
    heads: list[TaskHead]
    """The network's heads, in the same order."""
    builtin_taggers: list[BuiltinTagger]

    def sync_weights(self) -> None:
        """Let the components predict with the weights that have been learned so far."""
        for _, pipe in self.nlp.pipeline:
            if isinstance(pipe, HeadPipe | SharedEncoder):
                shim_of(pipe.model).sync_weights()
        for tagger in self.builtin_taggers:
            tagger.sync_weights()


class Listeners:
    """The components that learn through the encoder, with the labels that each will predict.

    Components with nothing to learn are removed from ``nlp``. ``teacher_labels`` are synthetic
    sentences with all the labels of a teacher, and ``kept_labels`` are such sentences with the
    labels that must stay. ``path`` is named in messages.
    """

    def __init__(
        self,
        nlp: Language,
        sentences: Sequence[Sentence],
        path: Path,
        teacher_labels: Sequence[Sentence] = (),
        kept_labels: Sequence[Sentence] = (),
    ) -> None:
        self._labels: dict[HeadPipe | BuiltinTagger, list[str]] = {}
        self._students: set[HeadPipe | BuiltinTagger] = set()
        self._nlp = nlp
        for name, pipe in nlp.pipeline:
            if not getattr(pipe, "is_trainable", False) or isinstance(pipe, SharedEncoder):
                continue
            listener = BuiltinTagger(pipe) if is_builtin_tagger(pipe) else pipe
            if not isinstance(listener, HeadPipe | BuiltinTagger) or not _listens(pipe):
                raise InputError(
                    f"{name} is no head that listens to the encoder; use `spacy train`"
                )
            examples = sentences
            if _can_teach(teacher_labels, sentences, listener.task, name):
                self._students.add(listener)
                examples = [*sentences, *teacher_labels]
            if labels := listener.task.labels(words_of([*examples, *kept_labels])):
                self._labels[listener] = labels
            else:
                logger.warning("%s: nothing to learn for the %s, which is left out", path, name)
                nlp.remove_pipe(name)
        if not self._labels:
            raise InputError("the file has no annotation that the pipeline could learn", path, 1)
        if teacher_labels and not self._students:
            raise InputError("the teacher's labels are not those of the training data", path)

    def build_network(
        self, encoder: BaseEncoder, sentences: Sequence[Sentence], source: Language | None
    ) -> PipelineNetwork:
        """Give each component a head, and join the heads with the encoder.

        The heads start from the weights of a ``source`` pipeline's, where it has any that fit.
        """
        for _, pipe in self._nlp.pipeline:
            if isinstance(pipe, SharedEncoder):
                pipe.size_listeners()
        heads, builtin_taggers = [], []
        for listener, labels in self._labels.items():
            head: Head
            if isinstance(listener, BuiltinTagger):
                head = listener.start(encoder.width, labels).to(encoder.device)
                builtin_taggers.append(listener)
            else:
                start_head(listener.model, encoder.width, labels)
                listener.prepare_vocab()
                listener.report_on(sentences)
                head = listener.head
            heads.append(TaskHead(listener.task, head, listener in self._students))
        if source is not None:
            for listener in self._labels:
                _warm_start(listener, source)
        network = Network(encoder, [head for _, head, _ in heads])
        return PipelineNetwork(self._nlp, network, heads, builtin_taggers)


def _warm_start(listener: HeadPipe | BuiltinTagger, source: Language) -> None:
    """Copy the weights of the source's component of the same name and kind, if there is one."""
    pipe: Any = listener.pipe if isinstance(listener, BuiltinTagger) else listener
    trained: Any = dict(source.pipeline).get(pipe.name)
    if trained is None or not isinstance(pipe, type(trained)) or not _listens(trained):
        return
    if isinstance(listener, BuiltinTagger):
        listener.warm_start(trained)
    elif not listener.head.warm_start(trained.head):
        logger.warning("%s: its %s has other sizes; ours starts anew", source.path, pipe.name)


def _can_teach(
    teacher_labels: Sequence[Sentence], sentences: Sequence[Sentence], task: Task, name: str
) -> bool:
    """Say whether the teacher predicts this task, with nearly all the labels of the sentences."""
    if not (known := set(task.labels(words_of(teacher_labels)))):
        return False
    foreign = [label not in known for word in words_of(sentences) for label in task.labels([word])]
    if (share := sum(foreign) / max(1, len(foreign))) > _MOST_FOREIGN_LABELS:
        message = "The %s learns from --train alone: the teacher lacks %.0f%% of the labels there"
        logger.warning(message, name, 100 * share)
        return False
    return True


def _listens(pipe: TrainablePipe) -> bool:
    return isinstance(pipe.model.get_ref("tok2vec"), Tok2VecListener)
