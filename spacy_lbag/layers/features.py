"""Morphological features, as bundles: the ``lbag_morphologizer`` component."""

from collections.abc import Callable

from spacy.language import Language
from spacy.pipeline import Morphologizer
from thinc.api import Model

from ..corpus.sentence import Word, ordered_features
from ..pipeline.layer import Column, Layer
from .fine_tags import STOCK_CONFIG, FineTagger


class FeatureTagger(FineTagger, Morphologizer):
    pass


@Language.factory(
    "lbag_morphologizer",
    assigns=["token.morph", "token.pos"],
    default_config={**STOCK_CONFIG, "scorer": {"@scorers": "spacy.morphologizer_scorer.v1"}},
    default_score_weights={"pos_acc": 0.5, "morph_acc": 0.5, "morph_per_feat": None},
)
def make_morphologizer(
    nlp: Language, name: str, model: Model, overwrite: bool, scorer: Callable | None
) -> FeatureTagger:
    return FeatureTagger(nlp.vocab, model, name, overwrite=overwrite, scorer=scorer)


# spaCy's morphologizer clears `pos`, so it comes before the tagger.
LAYER = Layer(
    component="morphologizer",
    factories=("lbag_morphologizer", "morphologizer"),
    rank=20,
    columns=(Column("feats", "features", "token.morph", {"ufeats": "morph_acc"}),),
    word_with=lambda label: Word("", features=ordered_features(label)),
)
