"""``train --extend``: a trained pipeline learns more, and keeps what the new data do not teach."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from spacy.language import Language

from ..adapters.tokenizer import Tokenizer
from ..corpus.counterexamples import counterexamples
from ..corpus.marked_types import count_types
from ..corpus.sentence import Sentence, by_language
from ..layers import layer_of
from ..layers.entities import EntityRecognizer
from ..layers.lemmas import Lemmatizer
from ..nn.dropout import rule_out_dropout
from ..nn.heads import EntityHead
from ..pipeline import Senter, SharedEncoder
from ..runtime.structures import UNKNOWN
from ..training.fine_tuning import Gold, Network
from ..training.tasks import answers_of, words_of
from .components import Listeners
from .prediction import annotate_sentences
from .training_data import TrainingData

_SENTENCES_TO_GUESS = 20


def unmarked_types(source: Language, data: TrainingData) -> set[str]:
    """Return the source's entity types that the new data say nothing about."""
    known = (pipe.labels for _, pipe in source.pipeline if isinstance(pipe, EntityRecognizer))
    words = (word for each in data.train.get("entities", ()) for word in each.words)
    return set().union(*known) - {word.entity[2:] for word in words if word.entity}


def counterexamples_for(
    source: Language, sentences: Sequence[Sentence], copies: int
) -> list[Sentence]:
    """Return counterexamples for the new entity types, with nouns that the source knows."""
    pipes = [pipe for _, pipe in source.pipeline]
    known = {label for pipe in pipes if isinstance(pipe, EntityRecognizer) for label in pipe.labels}
    types, result = count_types(sentences).keys() - known, list[Sentence]()
    lemmatizer = next((pipe for pipe in pipes if isinstance(pipe, Lemmatizer)), None)
    if lemmatizer is None or not isinstance(source.tokenizer, Tokenizer):
        return []
    for language, written in by_language(sentences).items():
        sample = " ".join(each.text for each in written[:_SENTENCES_TO_GUESS])
        guesses = (run.language for run in source.tokenizer.identifier.runs(sample, [0]))
        nouns = lemmatizer.choosers[language or next(guesses, "")].forms_by_tag().get("NOUN", ())
        result += counterexamples(written, types, nouns, copies)
    return result


def restrain(
    nlp: Language,
    listeners: Listeners,
    network: Network,
    gold: Gold,
    sentences: Sequence[Sentence],
    unmarked: Collection[str],
) -> None:
    """Fix the heads that have nothing to learn, and for entities alone the encoder too.

    Where the encoder learns, those heads must go on giving the answers that they give now.
    """
    heads = [*zip(listeners.tasks, network.task_heads(), gold.answers, strict=True)]
    kept = [each for each in heads if not each[0].labels(words_of(sentences))]
    for _, head, answers in kept:
        answers[:] = UNKNOWN
        head.requires_grad_(False)
    learning = [
        head
        for head in network.task_heads()
        if any(each.requires_grad for each in head.parameters())
    ]
    for head in learning:
        if isinstance(head, EntityHead):
            head.keep_types(unmarked)
    if kept and all(isinstance(head, EntityHead) for head in learning):
        network.encoder.requires_grad_(False)
        rule_out_dropout(network.encoder)
    elif kept:
        listeners.hand_over()
        answered = [*annotate_sentences(nlp, sentences)]
        for task, head, answers in kept:
            own = answers_of(task, head.labels, answered)
            answers[: len(own), : own.shape[1]] = own.astype(np.int16)


def keep_other_components(nlp: Language, source: Language) -> None:
    """Add those of the source's that are not ours to train, such as rulers, in their places."""
    names = source.component_names
    for name in _foreign(source):
        earlier = [each for each in names[: names.index(name)] if each in nlp.component_names]
        place = {"after": earlier[-1]} if earlier else {"first": True}
        nlp.add_pipe(name, source=source, **place)
        if name in source.disabled:
            nlp.disable_pipe(name)


def _foreign(source: Language) -> Iterator[str]:
    for name, pipe in source.components:
        if not (isinstance(pipe, Senter | SharedEncoder) or layer_of(source, name)):
            yield name
