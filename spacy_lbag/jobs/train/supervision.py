"""Gathering the sentences that the network learns from, and deciding how often it sees each.

The annotated files are arranged in corpora, which a teacher's labels may follow. A pipeline that
is extended by a treebank must also go on predicting its other languages as before. So it rehearses
synthetic sentences of each: those that it stores, if its data were public, and otherwise the new
treebank's sentences filled with words from its table of lemmas.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain

import numpy as np
from spacy.language import Language

from ...corpus.entities import Entity, count_types, entities_of, inner_entities, set_entities
from ...corpus.indexed import IndexedText
from ...corpus.sentence import Sentence, Word, by_language
from ...corpus.synthetic import counterexamples, refilled, synthetic_sentences
from ...doc.tokenizer import Tokenizer
from ...nn.heads import EntityHead
from ...nn.randomness import rule_out_dropout
from ...pipeline import SharedEncoder
from ...pipeline.layers.entities import EntityRecognizer
from ...pipeline.layers.lemmas import Lemmatizer
from ...storage.versions import VERSIONS, migrated
from ...text.caching import ByLanguage
from ...text.multiwords import Expander
from ...training.supervision import Gold
from ...training.tasks import targets_of, words_of
from ...training.teacher_labels import TeacherLabels
from ..config import Recipe
from ..prediction import annotate_sentences, as_targets, tag_input
from .components import PipelineNetwork
from .data import TrainingData

logger = logging.getLogger(__name__)

# A sentence of a tiny treebank comes at most so many times as often as the average sentence.
_MOST_REPEATS = 3.0
_SENTENCES_TO_GUESS_LANGUAGE = 20
# The encoder's `cfg` has under this key a version, and each language's sentences to rehearse.
# A tab separates their words.
_REHEARSAL_KEY = "rehearsal"
_REHEARSED_WORDS_PER_LANGUAGE = 600


# Arranging the annotated sentences in corpora


def arrange_corpora(data: TrainingData, expanders: ByLanguage[Expander]) -> list[list[Sentence]]:
    """Return each language's treebank, and then the NER sentences that none of them took in."""
    corpora = list(by_language(next(iter(data.train.values()))).values())
    if "treebank" not in data.train:
        return [_with_expansions(corpus, expanders) for corpus in corpora]
    if "entities" not in data.train:
        return corpora
    entities = data.train["entities"]
    for treebank in corpora:
        if (rest := _merge_if_same_text(entities, treebank)) is not None:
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


def _merge_if_same_text(
    entities: list[Sentence], treebank: list[Sentence]
) -> list[Sentence] | None:
    """Copy entities to a treebank that has mostly the same text, so that one pass teaches both.

    Return the NER sentences that are left over, or None if nothing was done.
    """
    in_treebank = Counter(tuple(sentence.forms) for sentence in treebank)
    in_entities = Counter(tuple(sentence.forms) for sentence in entities)
    shared = (in_treebank & in_entities).total()
    if 2 * shared <= max(len(treebank), len(entities)):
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
                if twin.notes:
                    word.notes = (word.notes or {}) | twin.notes
    return list(chain.from_iterable(waiting.values()))


def _with_expansions(sentences: list[Sentence], expanders: ByLanguage[Expander]) -> list[Sentence]:
    """Split the multiword tokens in every other NER sentence.

    The recogniser must handle both forms: running text comes expanded, and a NER file as it is.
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
            expanded = [*map(Word, chain.from_iterable(pieces))]
            set_entities(expanded, moved)
            result[index] = replace(result[index], words=expanded)
    return result


# Turning corpora into targets


def annotated_gold(
    learner: PipelineNetwork,
    corpora: Sequence[Sequence[Sentence]],
    recipe: Recipe,
    tags: Sequence[str | None] | None,
) -> Gold:
    """Return the annotated corpora with their targets. ``tags`` are the encoder's tag input."""
    gold = Gold(learner.network.encoder, tags)
    weights = _sentence_weights(corpora, recipe) if recipe.mixes_languages else None
    for number, corpus in enumerate(corpora):
        _add_sentences(gold, learner, corpus, None if weights is None else weights[number])
    for (task, head, _), targets in zip(learner.heads, gold.targets, strict=True):
        if isinstance(head, EntityHead) and task.column == "entity":
            head.leave_open(targets, [*chain(*corpora)])
    return gold


def add_teacher_labels(
    gold: Gold, learner: PipelineNetwork, labels: TeacherLabels, recipe: Recipe
) -> None:
    """Add the raw text that a teacher has labelled, as one more corpus."""
    targets = [
        labels.targets(task, head) if learns_from_teacher else None
        for task, head, learns_from_teacher in learner.heads
    ]
    weight = recipe.teacher_weight if recipe.mixes_languages else None
    # Targets for millions of words take much memory. A checkpoint's fingerprint has this type too.
    gold.add_corpus(labels.text, targets, weights=weight, dtype=np.int32)
    if recipe.mixes_languages:
        gold.merge_twins()


def _add_sentences(
    gold: Gold,
    learner: PipelineNetwork,
    sentences: Sequence[Sentence],
    weights: np.ndarray | float | None,
) -> None:
    gold.add_corpus(
        IndexedText.from_sentences(sentence.forms for sentence in sentences),
        [targets_of(task, head.labels, sentences) for task, head, _ in learner.heads],
        weights=weights,
        conventions=[sentence.auxiliary_source for sentence in sentences],
    )


def _sentence_weights(corpora: Sequence[Sequence[Sentence]], recipe: Recipe) -> list[np.ndarray]:
    """Return ``(sentences,)`` weights for each corpus, which say how often an epoch has each.

    A language is sampled in proportion to the square root of its size, so a treebank 100 times
    larger is seen 10 times as often. The second corpus is that of the NER sentences.
    """
    weights = []
    for number, corpus in enumerate(corpora):
        sizes = {code: sum(map(len, sentences)) for code, sentences in by_language(corpus).items()}
        stated = [recipe.language_weights.get(sentence.language, 1.0) for sentence in corpus]
        roots = np.sqrt([sizes[sentence.language] for sentence in corpus])
        weights.append(np.array(stated) / roots * (recipe.entity_weight if number else 1.0))
    lengths = np.array([len(sentence) for sentence in chain(*corpora)])
    words, weighted_words = lengths.sum(), np.concatenate(weights) @ lengths
    return [np.minimum(weight * words / weighted_words, _MOST_REPEATS) for weight in weights]


# Keeping what a trained pipeline knows


def unmarked_types(source: Language, data: TrainingData) -> set[str]:
    """Return the source's entity types that the new data say nothing about."""
    words = words_of(data.train.get("entities", ()))
    return _entity_types(source) - {word.entity[2:] for word in words if word.entity}


def counterexamples_for(
    source: Language, sentences: Sequence[Sentence], copies: int
) -> list[Sentence]:
    """Return copies of sentences in which an ordinary noun replaces an entity of a new type.

    The nouns come from the source's table of lemmas.
    """
    lemmatizer = next((pipe for _, pipe in source.pipeline if isinstance(pipe, Lemmatizer)), None)
    if lemmatizer is None or not isinstance(source.tokenizer, Tokenizer):
        return []
    new_types, result = count_types(sentences).keys() - _entity_types(source), list[Sentence]()
    for language, corpus in by_language(sentences).items():
        sample = " ".join(sentence.text for sentence in corpus[:_SENTENCES_TO_GUESS_LANGUAGE])
        guesses = (run.language for run in source.tokenizer.identifier.runs(sample, [0]))
        nouns = lemmatizer.classifiers[language or next(guesses, "")].forms_by_tag().get("NOUN", ())
        result += counterexamples(corpus, new_types, nouns, copies)
    return result


def _entity_types(nlp: Language) -> set[str]:
    recognisers = (pipe for _, pipe in nlp.pipeline if isinstance(pipe, EntityRecognizer))
    return {label for recogniser in recognisers for label in recogniser.labels}


def freeze_untaught(
    learner: PipelineNetwork, gold: Gold, sentences: Sequence[Sentence], unmarked: Collection[str]
) -> None:
    """Freeze the heads for which the sentences have no annotation, and the ``unmarked`` types.

    If only entities are left to learn, the encoder is frozen too. Otherwise it learns, and the
    frozen heads get their present predictions as targets, so that it goes on serving them.
    """
    network = learner.network
    frozen = {
        index: (task, head)
        for index, (task, head, _) in enumerate(learner.heads)
        if not task.labels(words_of(sentences))
    }
    for index, (_, head) in frozen.items():
        gold.replace_targets(index, None)
        head.requires_grad_(False)
    learning = [
        head
        for head in network.task_heads()
        if any(parameter.requires_grad for parameter in head.parameters())
    ]
    for head in learning:
        if isinstance(head, EntityHead):
            head.keep_types(unmarked)
    if not frozen:
        return
    if all(isinstance(head, EntityHead) for head in learning):
        network.encoder.requires_grad_(False)
        rule_out_dropout(network.encoder)
    else:
        learner.sync_weights()
        predicted = [*annotate_sentences(learner.nlp, sentences)]
        for index, (task, head) in frozen.items():
            gold.replace_targets(index, targets_of(task, head.labels, predicted))


def add_rehearsal(
    gold: Gold, learner: PipelineNetwork, source: Language, treebank: Sequence[Sentence]
) -> None:
    """Add a corpus of the source's other languages, which takes half of each epoch."""
    if not (sentences := _sentences_to_rehearse(source, treebank)):
        return
    words = sum(map(len, sentences))
    logger.info("Rehearsing the other languages on %s made-up words", f"{words:,}")
    gold.epoch_words = 2 * gold.word_count
    _add_sentences(gold, learner, sentences, gold.weighted_word_count / words)


def store_rehearsal(nlp: Language, public: Sequence[Sentence], source: Language | None) -> None:
    """Store in ``nlp`` the sentences that a later extension will rehearse.

    They are those of the ``source`` that ``nlp`` extends, and synthetic ones for each new language
    of a treebank. They give away what that treebank says, so it must be ``public``.
    """
    stored = _stored_rehearsal(source) if source else {}
    treebanks = by_language([sentence for sentence in public if not sentence.auxiliary_source])
    # An encoder that reads tags would need tags for these words too.
    if len(stored.keys() | treebanks.keys()) < 2 or tag_input(nlp) is not None:
        return
    for language in sorted(treebanks.keys() - stored.keys()):
        stored[language] = [*map("\t".join, _enough(synthetic_sentences(treebanks[language])))]
    _encoder_cfg(nlp)[_REHEARSAL_KEY] = {"version": VERSIONS[_REHEARSAL_KEY], "sentences": stored}


def _sentences_to_rehearse(source: Language, treebank: Sequence[Sentence]) -> list[Sentence]:
    """Return sentences of the languages that the treebank lacks, as the source annotates them."""
    # Without a treebank only entities are learned, which leaves the encoder as it is.
    if not (taught := by_language(treebank)) or tag_input(source) is not None:
        return []
    texts = {
        code: [line.split("\t") for line in lines]
        for code, lines in _stored_rehearsal(source).items()
    }
    lemmatizers = {name: pipe for name, pipe in source.pipeline if isinstance(pipe, Lemmatizer)}
    for classifiers in (pipe.classifiers for pipe in lemmatizers.values()):
        if len(classifiers.languages) > 1:
            for code in sorted({*classifiers.languages} - {*texts, *taught}):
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
    """Yield as many of the sentences as one language's rehearsal takes."""
    words = 0
    for forms in sentences:
        words += len(forms)
        if words > _REHEARSED_WORDS_PER_LANGUAGE:
            return
        yield forms


def _stored_rehearsal(nlp: Language) -> dict[str, list[str]]:
    if not (stored := _encoder_cfg(nlp).get(_REHEARSAL_KEY)):
        return {}
    return dict(migrated(_REHEARSAL_KEY, stored["version"], stored)["sentences"])


def _encoder_cfg(nlp: Language) -> dict:
    return next((pipe.cfg for _, pipe in nlp.pipeline if isinstance(pipe, SharedEncoder)), {})
