"""Keeping the languages that ``train --extend`` does not teach.

While a pipeline learns a new treebank, it must go on answering for its other languages as it did
before. It practises on made-up sentences of each: those that it stores, if its data were public,
and else words from its table of lemmas.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from spacy.language import Language

from ..corpus.indexed import IndexedText
from ..corpus.made_up import made_up_sentences, refilled
from ..corpus.sentence import Sentence, Word, by_language
from ..formats.versions import VERSIONS, migrated
from ..layers.lemmas import Lemmatizer
from ..pipeline import SharedEncoder
from ..runtime.structures import UNKNOWN
from ..training.fine_tuning import Gold, Network
from ..training.tasks import Task, answers_of
from .prediction import annotate_sentences, as_lessons, tag_input

logger = logging.getLogger(__name__)

_KEY = "rehearsal"
"""In the encoder's ``cfg``: a version, and each language's sentences, with a tab between words."""
_WORDS_A_LANGUAGE = 600


def store_rehearsal(nlp: Language, public: Sequence[Sentence], source: Language | None) -> None:
    """Keep the sentences of ``source``, which ``nlp`` extends, and add any made from a treebank.

    They show what the treebank's own sentences say, so it must be ``public``.
    """
    stored = _stored_in(source) if source else {}
    taught = by_language([each for each in public if not each.convention])
    # An encoder that reads tags would need some for these words too.
    if len(stored.keys() | taught.keys()) < 2 or tag_input(nlp) is not None:
        return
    for language in sorted(taught.keys() - stored.keys()):
        stored[language] = [*map("\t".join, _enough(made_up_sentences(taught[language])))]
    _cfg_of(nlp)[_KEY] = {"version": VERSIONS[_KEY], "sentences": stored}


def sentences_to_rehearse(source: Language, treebank: Sequence[Sentence]) -> list[Sentence]:
    """Return those of the languages that the treebank lacks, as the pipeline annotates them."""
    if not (taught := by_language(treebank)) or tag_input(source) is not None:
        return []  # Entities alone leave the encoder as it is.
    texts = {
        code: [each.split("\t") for each in lines] for code, lines in _stored_in(source).items()
    }
    lemmatizers = {name: pipe for name, pipe in source.pipeline if isinstance(pipe, Lemmatizer)}
    for choosers in (pipe.choosers for pipe in lemmatizers.values()):
        for code in (
            sorted({*choosers.languages} - {*texts, *taught}) if choosers.languages[1:] else ()
        ):
            texts[code] = [*_enough(refilled(treebank, choosers[code].forms_by_tag()))]
    plain = [
        Sentence([*map(Word, forms)], language=code)
        for code, sentences in texts.items()
        if code not in taught
        for forms in sentences
    ]
    # Lemmas are not rehearsed, and would load every language's dictionary.
    with source.select_pipes(disable=[*lemmatizers]):
        sentences = [*annotate_sentences(source, plain)]
    return as_lessons(source, sentences)


def _enough(sentences: Iterable[list[str]]) -> Iterator[list[str]]:
    words = 0
    for forms in sentences:
        if (words := words + len(forms)) > _WORDS_A_LANGUAGE:
            return
        yield forms


def with_rehearsal(
    gold: Gold, network: Network, tasks: Sequence[Task], sentences: Sequence[Sentence]
) -> Gold:
    """Return ``gold`` with the sentences as one more corpus, which takes half of each epoch."""
    if not sentences:
        return gold
    own, added = gold.words.text, IndexedText.from_sentences(each.forms for each in sentences)
    logger.info("Rehearsing the other languages on %s made-up words", f"{len(added.tokens):,}")
    answers = []
    for task, head, known in zip(tasks, network.task_heads(), gold.answers, strict=True):
        more = answers_of(task, head.labels, sentences)
        columns = (0, 0), (0, known.shape[1] - more.shape[1])
        more = np.pad(more.astype(known.dtype), columns, constant_values=UNKNOWN)
        answers.append(np.concatenate([known, more]))
    weights = np.ones(len(own)) if gold.weights is None else gold.weights
    weight = weights @ own.lengths / len(added.tokens)
    return Gold(
        network.encoder.encode(own.followed_by(added)),
        answers,
        [*gold.corpus_sizes, len(added)],
        np.append(weights, np.full(len(added), weight)),
        [*gold.conventions, *[""] * len(added)] if gold.conventions else (),
        epoch_words=2 * len(own.tokens),
    )


def _stored_in(nlp: Language) -> dict[str, list[str]]:
    own = _cfg_of(nlp).get(_KEY)
    return dict(migrated(_KEY, own["version"], own)["sentences"]) if own else {}


def _cfg_of(nlp: Language) -> dict:
    encoders = (pipe for _, pipe in nlp.pipeline if isinstance(pipe, SharedEncoder))
    return next((each.cfg for each in encoders), {})
