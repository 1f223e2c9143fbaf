"""The sentences that the network learns from, and how often it sees each.

While a pipeline learns a new treebank, it must go on answering for its other languages as it did
before. It practises on made-up sentences of each: those that it stores, if its data were public,
and else words from its table of lemmas.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain

import numpy as np
from spacy.language import Language

from ...corpus.augmentation import counterexamples, refilled, synthetic_sentences
from ...corpus.entities import Entity, count_types, entities_of, inner_entities, set_entities
from ...corpus.indexed import IndexedText
from ...corpus.sentence import Sentence, Word, by_language
from ...doc.tokenizer import Tokenizer
from ...nn.heads import EntityHead
from ...nn.randomness import rule_out_dropout
from ...pipeline import Senter, SharedEncoder
from ...pipeline.layers import layer_of
from ...pipeline.layers.entities import EntityRecognizer
from ...pipeline.layers.lemmas import Lemmatizer
from ...runtime.structures import UNKNOWN
from ...storage.versions import VERSIONS, migrated
from ...text.caching import ByLanguage
from ...text.multiwords import Expander
from ...training.fine_tuning import Gold, Network
from ...training.tasks import Task, targets_of, words_of
from ..config import Recipe
from ..prediction import annotate_sentences, as_targets, tag_input
from .components import Listeners
from .data import TrainingData

logger = logging.getLogger(__name__)


_MOST_REPEATS = 3.0
"""A tiny treebank comes at most so many times as often as the average sentence."""


def arrange_corpora(data: TrainingData, expanders: ByLanguage[Expander]) -> list[list[Sentence]]:
    """Return each language's treebank, and then the NER sentences that none of them took in."""
    corpora = list(by_language(next(iter(data.train.values()))).values())
    if "treebank" not in data.train:
        return [_with_expansions(each, expanders) for each in corpora]
    if "entities" not in data.train:
        return corpora
    entities = data.train["entities"]
    for treebank in corpora:
        if (rest := _lend_entities(entities, treebank)) is not None:
            treebank += _with_expansions(rest, expanders)
            return corpora
    return [*corpora, _with_expansions(entities, expanders)]


def mixed_corpora(data: TrainingData, expanders: ByLanguage[Expander]) -> list[list[Sentence]]:
    """Return all the treebanks as one, and then the NER sentences that they did not take in."""
    if "treebank" not in data.train:
        return [_with_expansions(data.train["entities"], expanders)]
    if "entities" not in data.train:
        return [data.train["treebank"]]
    treebanks, rest = by_language(data.train["treebank"]), []
    for language, entities in by_language(data.train["entities"]).items():
        rest += _tag_twins(entities, treebanks.get(language, []))
    return [*filter(None, [data.train["treebank"], _with_expansions(rest, expanders)])]


def sentence_weights(corpora: Sequence[Sequence[Sentence]], recipe: Recipe) -> np.ndarray:
    """Return ``(sentences,)``. A language's share of a corpus goes with its words' root."""
    weights, lengths = [], np.array([len(each) for corpus in corpora for each in corpus])
    for number, corpus in enumerate(corpora):
        sizes = {name: sum(map(len, own)) for name, own in by_language(corpus).items()}
        stated = [recipe.language_weights.get(each.language, 1.0) for each in corpus]
        roots = np.sqrt([sizes[each.language] for each in corpus])
        weights.append(np.array(stated) / roots * (recipe.entity_weight if number else 1.0))
    joined = np.concatenate(weights)
    return np.minimum(joined * lengths.sum() / (joined @ lengths), _MOST_REPEATS)


def _lend_entities(entities: list[Sentence], treebank: list[Sentence]) -> list[Sentence] | None:
    """If the two are mostly one text, tag the treebank's words, so that one pass teaches both.

    Return the NER sentences that are left over, or None if nothing was done.
    """
    ours, theirs = (Counter(tuple(each.forms) for each in own) for own in (treebank, entities))
    if 2 * (shared := (ours & theirs).total()) <= max(len(treebank), len(entities)):
        return None
    logger.info("%s sentences have both a tree and entities", f"{shared:,}")
    return _tag_twins(entities, treebank)


def _tag_twins(entities: list[Sentence], treebank: list[Sentence]) -> list[Sentence]:
    """Copy entities to the treebank's sentences with the same words, and return the others."""
    waiting: dict[tuple[str, ...], list[Sentence]] = defaultdict(list)
    for sentence in entities:
        if sentence.auxiliary_source:
            waiting[()].append(sentence)
        else:
            waiting[tuple(sentence.forms)].append(sentence)
    for sentence in treebank:
        if not sentence.auxiliary_source and (twins := waiting.get(tuple(sentence.forms))):
            sentence.marked_types = twins[0].marked_types
            for word, twin in zip(sentence.words, twins.pop(0).words, strict=True):
                word.entity, word.may_continue = twin.entity, twin.may_continue
                word.notes = (word.notes or {}) | twin.notes if twin.notes else word.notes
    return list(chain.from_iterable(waiting.values()))


def _with_expansions(sentences: list[Sentence], expanders: ByLanguage[Expander]) -> list[Sentence]:
    """Split the multiword tokens in every other NER sentence.

    The recogniser will see running text expanded, and a NER file as it is.
    """
    result = list(sentences)
    for index in range(0, len(result), 2):
        words = result[index].words
        expansions = expanders[result[index].language].expansions(result[index].forms)
        if expansions and all(word.entity for word in words) and not result[index].multiwords:
            pieces = [expansions.get(place, [word.form]) for place, word in enumerate(words)]
            edges = [0, *accumulate(map(len, pieces))]
            spans = entities_of([word.entity for word in words]) + inner_entities(words)
            moved = [Entity(edges[start], edges[end], label) for start, end, label in spans]
            set_entities(words := [*map(Word, chain.from_iterable(pieces))], moved)
            result[index] = replace(result[index], words=words)
    return result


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
        nouns = lemmatizer.classifiers[language or next(guesses, "")].forms_by_tag().get("NOUN", ())
        result += counterexamples(written, types, nouns, copies)
    return result


def freeze_untaught(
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
        listeners.sync_weights()
        answered = [*annotate_sentences(nlp, sentences)]
        for task, head, answers in kept:
            own = targets_of(task, head.labels, answered)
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


_KEY = "rehearsal"
"""In the encoder's ``cfg``: a version, and each language's sentences, with a tab between words."""
_WORDS_A_LANGUAGE = 600


def store_rehearsal(nlp: Language, public: Sequence[Sentence], source: Language | None) -> None:
    """Keep the sentences of ``source``, which ``nlp`` extends, and add any made from a treebank.

    They show what the treebank's own sentences say, so it must be ``public``.
    """
    stored = _stored_in(source) if source else {}
    taught = by_language([each for each in public if not each.auxiliary_source])
    # An encoder that reads tags would need some for these words too.
    if len(stored.keys() | taught.keys()) < 2 or tag_input(nlp) is not None:
        return
    for language in sorted(taught.keys() - stored.keys()):
        stored[language] = [*map("\t".join, _enough(synthetic_sentences(taught[language])))]
    _cfg_of(nlp)[_KEY] = {"version": VERSIONS[_KEY], "sentences": stored}


def sentences_to_rehearse(source: Language, treebank: Sequence[Sentence]) -> list[Sentence]:
    """Return those of the languages that the treebank lacks, as the pipeline annotates them."""
    if not (taught := by_language(treebank)) or tag_input(source) is not None:
        return []  # Entities alone leave the encoder as it is.
    texts = {
        code: [each.split("\t") for each in lines] for code, lines in _stored_in(source).items()
    }
    lemmatizers = {name: pipe for name, pipe in source.pipeline if isinstance(pipe, Lemmatizer)}
    for classifiers in (pipe.classifiers for pipe in lemmatizers.values()):
        for code in (
            sorted({*classifiers.languages} - {*texts, *taught})
            if classifiers.languages[1:]
            else ()
        ):
            texts[code] = [*_enough(refilled(treebank, classifiers[code].forms_by_tag()))]
    plain = [
        Sentence([*map(Word, forms)], language=code)
        for code, sentences in texts.items()
        if code not in taught
        for forms in sentences
    ]
    # Lemmas are not rehearsed, and would load every language's dictionary.
    with source.select_pipes(disable=[*lemmatizers]):
        sentences = [*annotate_sentences(source, plain)]
    return as_targets(source, sentences)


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
        more = targets_of(task, head.labels, sentences)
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
