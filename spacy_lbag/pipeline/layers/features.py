"""Morphological features: ``lbag_morphologizer`` picks bundles, ``lbag_features`` each feature."""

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
from .fine_tags import STOCK_CONFIG, FineTagger

add_token_kind("morph")


class FeatureTagger(FineTagger, Morphologizer):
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
    default_config={**STOCK_CONFIG, "scorer": {"@scorers": "spacy.morphologizer_scorer.v1"}},
    default_score_weights={"pos_acc": 0.5, "morph_acc": 0.5, "morph_per_feat": None},
)
def make_morphologizer(
    nlp: Language, name: str, model: Model, overwrite: bool, scorer: Callable | None
) -> FeatureTagger:
    declare_plugin(nlp)
    return FeatureTagger(nlp.vocab, model, name, overwrite=overwrite, scorer=scorer)


class SingleFeatures:
    column = "features"

    def labels(self, words: Iterable[Word]) -> list[str]:
        bundles = {word.features for word in words}
        return sorted({label for each in bundles if each for label in each.split("|")})

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        if word.features is None:
            return (UNKNOWN,) * MOST_FEATURES
        known = [label_ids[each] for each in word.features.split("|") if each in label_ids]
        return (*sorted(known), *[NO_LABEL] * MOST_FEATURES)[:MOST_FEATURES]


class _WholeBundles(SingleFeatures):
    def labels(self, words: Iterable[Word]) -> list[str]:
        return sorted({word.features for word in words if word.features is not None})


class Features(KnowsLanguages, HeadPipe):
    """Predicts ``token.morph``. Its labels are single features, such as ``Case=Nom``.

    Among several languages, a word gets only those of its own, and in a close call a bundle that
    its treebank has. One without a treebank may get any.
    """

    task = SingleFeatures()
    probability_kinds = ("morph",)
    overwrite = True
    _cached: tuple = (None, None, None)

    def learn_languages(self, sentences: Sequence[Sentence]) -> None:
        old = {name: self._bundles(name) for name in self.cfg.get("languages", ())}
        self.cfg["languages"] = labels_by_language(sentences, self.task, self.cfg.get("languages"))
        self.cfg["bundles"] = {}
        for name, bundles in labels_by_language(sentences, _WholeBundles(), old).items():
            # Where a pipeline was stored without them, some further sentences have too few.
            if bundles and old.get(name) != []:
                numbers = {label: str(at) for at, label in enumerate(self.cfg["languages"][name])}
                self.cfg["bundles"][name] = "|".join(
                    " ".join(numbers[label] for label in each.split("|") if label)
                    for each in bundles
                )

    def _bundles(self, language: str) -> list[str]:
        """They are stored as places among the language's labels, in a quarter of the room."""
        stored, labels = self.cfg.get("bundles", {}).get(language), self.cfg["languages"][language]
        bundles = [] if stored is None else stored.split("|")
        return ["|".join(labels[int(at)] for at in each.split()) for each in bundles]

    def constraints(self, layouts: list[WordLayout]) -> np.ndarray | None:
        """Return ``(words, 1)``: the number of each word's language."""
        if not (numbers := {name: at for at, name in enumerate(self.cfg.get("languages", ()))}):
            return None
        by_token = (
            [numbers.get(name, UNKNOWN) for name in self.languages_of(each.doc)] for each in layouts
        )
        by_word = (
            np.array(own, np.int64)[each.tokens]
            for own, each in zip(by_token, layouts, strict=True)
        )
        return np.concatenate([*by_word])[:, None]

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
        """Return ``(languages + 1, labels)``. The last row is for any other language."""
        key = self.cfg["languages"], self.labels, self.cfg.get("bundles")
        if self._cached[0] != key:
            is_own = [np.isin(key[1], own) for own in [*key[0].values(), key[1]]]
            self._cached = key, np.where(is_own, 0, -np.inf).astype(np.float32), {}
        return self._cached[1]

    def _known_bundles(self, number: int) -> KnownBundles | None:
        """A language's are made when it is first met, and kept as long as the penalties."""
        if number not in (made := self._cached[2]):
            bundles = self._bundles([*self.cfg["languages"]][number])
            words = [Word("", features=each) for each in bundles]
            answers = targets_of(self.task, self.labels, [Sentence(words)])
            made[number] = KnownBundles(answers) if bundles else None
        return made[number]

    def write(self, layout: WordLayout, answers: np.ndarray, label_ids: np.ndarray) -> None:
        labels, rows = self.labels, [*map(tuple, answers.tolist())]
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
