"""Morphological features, in two components.

``lbag_morphologizer`` picks a whole *bundle*, such as ``Case=Nom|Number=Sing``, as spaCy does.
``lbag_features`` predicts each feature by itself.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from spacy.attrs import POS
from spacy.language import Language
from spacy.pipeline import Morphologizer
from spacy.training import Example
from thinc.api import Model

from ...corpus.sentence import Sentence, Word, ordered_features
from ...doc.annotations import (
    read_cells,
    read_feature_cells,
    write_cells,
    write_feature_cells,
    write_features,
)
from ...doc.examples import without_records
from ...doc.extensions import add_token_kind
from ...doc.layout import WordLayout
from ...doc.packages import declare_plugin
from ...runtime.features import MOST_FEATURES, NO_LABEL, KnownBundles
from ...runtime.heads import Prediction
from ...runtime.structures import UNKNOWN
from ...training.tasks import targets_of
from ..base import KnowsLanguages, labels_by_language
from ..head import HeadPipe, default_config
from ..layer import Column, Layer
from .fine_tags import BUILTIN_CONFIG, FineTagger

add_token_kind("morph")


class FeatureTagger(FineTagger, Morphologizer):
    """spaCy's morphologizer, with the faster prediction of :class:`FineTagger`."""

    estimated_kind = "bundle"

    def learn_languages(self, sentences: Sequence[Sentence]) -> None:
        """Do nothing: a bundle of features belongs to one language anyway."""

    def write(self, layout: WordLayout, labels: list[str]) -> None:
        bundles = (self.cfg["labels_morph"][label] for label in labels)
        features: list[str | None] = ["" if bundle == "_" else bundle for bundle in bundles]
        tags = np.array([self.cfg["labels_pos"].get(label, 0) for label in labels], np.uint64)
        if not self.cfg["overwrite"]:
            pairs = zip(read_feature_cells(layout), features, strict=True)
            features = [new if old is None else old for old, new in pairs]
            tags = np.where(old_tags := read_cells(layout, POS), old_tags, tags)
        write_feature_cells(layout, features)
        write_cells(layout, {POS: tags})

    def score(self, examples: Iterable[Example], **options: Any) -> Any:
        return super().score(without_records(examples), **options)


@Language.factory(
    "lbag_morphologizer",
    assigns=["token.morph", "token.pos"],
    default_config={**BUILTIN_CONFIG, "scorer": {"@scorers": "spacy.morphologizer_scorer.v1"}},
    default_score_weights={"pos_acc": 0.5, "morph_acc": 0.5, "morph_per_feat": None},
)
def make_morphologizer(
    nlp: Language, name: str, model: Model, overwrite: bool, scorer: Callable | None
) -> FeatureTagger:
    declare_plugin(nlp)
    return FeatureTagger(nlp.vocab, model, name, overwrite=overwrite, scorer=scorer)


class SingleFeatures:
    """The task of predicting single features. A target lists the numbers of a word's features."""

    column = "features"

    def labels(self, words: Iterable[Word]) -> list[str]:
        bundles = {word.features for word in words}
        return sorted({label for bundle in bundles if bundle for label in bundle.split("|")})

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        if word.features is None:
            return (UNKNOWN,) * MOST_FEATURES
        known = [label_ids[feature] for feature in word.features.split("|") if feature in label_ids]
        return (*sorted(known), *[NO_LABEL] * MOST_FEATURES)[:MOST_FEATURES]


class _WholeBundles(SingleFeatures):
    def labels(self, words: Iterable[Word]) -> list[str]:
        return sorted({word.features for word in words if word.features is not None})


class Features(KnowsLanguages, HeadPipe):
    """A component that predicts ``token.morph``. Its labels are features, such as ``Case=Nom``.

    With several languages, a word gets only features of its language, and in a close call a bundle
    that the language's treebank has. A language without a treebank may get any feature.
    """

    task = SingleFeatures()
    probability_kinds = ("morph",)
    overwrite = True
    _cached: tuple = (None, None, None)  # a key, the penalties, and known bundles by language

    def learn_languages(self, sentences: Sequence[Sentence]) -> None:
        old = {language: self._bundles(language) for language in self.cfg.get("languages", ())}
        self.cfg["languages"] = labels_by_language(sentences, self.task, self.cfg.get("languages"))
        self.cfg["bundles"] = {}
        for language, bundles in labels_by_language(sentences, _WholeBundles(), old).items():
            # A language that was stored without bundles gets none now, since the few new
            # sentences would not show all of them.
            if bundles and old.get(language) != []:
                numbers = {
                    label: str(at) for at, label in enumerate(self.cfg["languages"][language])
                }
                self.cfg["bundles"][language] = "|".join(
                    " ".join(numbers[label] for label in bundle.split("|") if label)
                    for bundle in bundles
                )

    def _bundles(self, language: str) -> list[str]:
        """Return a language's known bundles.

        They are stored as indices into the language's labels, which takes a quarter of the space.
        """
        stored, labels = self.cfg.get("bundles", {}).get(language), self.cfg["languages"][language]
        bundles = [] if stored is None else stored.split("|")
        return ["|".join(labels[int(at)] for at in bundle.split()) for bundle in bundles]

    def constraints(self, layouts: list[WordLayout]) -> np.ndarray | None:
        """Return ``(words, 1)``: the number of each word's language."""
        if not (numbers := {name: at for at, name in enumerate(self.cfg.get("languages", ()))}):
            return None
        by_word = []
        for layout in layouts:
            by_token = [numbers.get(name, UNKNOWN) for name in self.languages_of(layout.doc)]
            by_word.append(np.array(by_token, np.int64)[layout.tokens])
        return np.concatenate(by_word)[:, None]

    def prediction(
        self, head: Any, states: Any, lengths: np.ndarray, given: np.ndarray | None
    ) -> Prediction:
        prediction = head.predict(states, lengths, None)
        if given is not None:
            numbers = given[..., 0]
            prediction.scores = prediction.scores + self._penalties()[numbers]
            for number in np.unique(numbers[numbers != UNKNOWN]).tolist():
                if known := self._known_bundles(number):
                    prediction.known.append((numbers == number, known))
        return prediction

    def _penalties(self) -> np.ndarray:
        """Return ``(languages + 1, labels)``, with -inf where a language lacks a label.

        The last row is for any other language, and allows every label.
        """
        languages, labels = self.cfg["languages"], self.labels
        key = languages, labels, self.cfg.get("bundles")
        if self._cached[0] != key:
            is_allowed = [np.isin(labels, allowed) for allowed in [*languages.values(), labels]]
            self._cached = key, np.where(is_allowed, 0, -np.inf).astype(np.float32), {}
        return self._cached[1]

    def _known_bundles(self, number: int) -> KnownBundles | None:
        """Return a language's bundles as targets, which are cached with the penalties."""
        if number not in (cache := self._cached[2]):
            bundles = self._bundles([*self.cfg["languages"]][number])
            words = [Word("", features=bundle) for bundle in bundles]
            targets = targets_of(self.task, self.labels, [Sentence(words)])
            cache[number] = KnownBundles(targets) if bundles else None
        return cache[number]

    def write(self, layout: WordLayout, predictions: np.ndarray, label_ids: np.ndarray) -> None:
        labels, rows = self.labels, [*map(tuple, predictions.tolist())]
        bundles = {row: "|".join(labels[at] for at in row if at != NO_LABEL) for row in set(rows)}
        write_features(layout, [bundles[row] for row in rows], overwrite=self.overwrite)

    def score(self, examples: Iterable[Example], **options: Any) -> Any:
        return super().score(without_records(examples), **options)


@Language.factory(
    "lbag_features",
    assigns=["token.morph"],
    default_config={
        **default_config("spacy_lbag.Features.v1", "spacy.morphologizer_scorer.v1"),
        "overwrite": True,
    },
    default_score_weights={"morph_acc": 1.0, "morph_per_feat": None},
)
def make_features(
    nlp: Language,
    name: str,
    model: Model,
    scorer: Callable | None,
    probabilities: bool,
    overwrite: bool,
) -> Features:
    declare_plugin(nlp)
    features = Features(nlp.vocab, model, name, scorer, probabilities=probabilities)
    features.overwrite = overwrite
    return features.in_pipeline(nlp)


# spaCy's morphologizer clears `pos`, so it comes before the tagger.
LAYER = Layer(
    component="morphologizer",
    factories=("lbag_morphologizer", "morphologizer", "lbag_features"),
    rank=20,
    columns=(
        Column("feats", "features", "token.morph", {"ufeats": "morph_acc"}, ("morph", "bundle")),
    ),
    word_with=lambda label: Word("", features=ordered_features(label)),
)
