"""The head that predicts features one by one, against a sum over all bundles."""

from itertools import product

import numpy as np
import pytest
import torch

from spacy_lbag.corpus.sentence import Word
from spacy_lbag.nn.heads import FeatureHead
from spacy_lbag.nn.storage import arrays_of
from spacy_lbag.pipeline.layers.features import SingleFeatures
from spacy_lbag.runtime.features import (
    KNOWN_BUNDLE_BONUS,
    FeaturePrediction,
    FeatureRunner,
    KnownBundles,
    first_labels,
)
from spacy_lbag.runtime.weights import Weights

VALUES = [["Case=Acc", "Case=Nom"], ["Number=Sing"], ["Number[psor]=Plur", "Number[psor]=Sing"]]
BUNDLES = [
    "|".join(filter(None, choice)) for choice in product(*([None, *each] for each in VALUES))
]


@pytest.mark.parametrize("seed", range(5))
def test_loss_probabilities_and_best_agree_with_enumeration(seed):
    torch.manual_seed(seed)
    head = FeatureHead(
        8, [label for values in VALUES for label in values], recurrent_depth=0
    ).eval()
    for parameter in head.parameters():
        torch.nn.init.normal_(parameter)
    ids = {label: at for at, label in enumerate(head.labels)}
    state, one = torch.randn(1, 1, 8), torch.tensor([1])
    scores = head(state, one)[0, 0].detach()
    totals = torch.stack(
        [scores[[ids[each] for each in bundle.split("|") if each]].sum() for bundle in BUNDLES]
    )
    answers = np.array(
        [SingleFeatures().answer(Word("", features=bundle), ids) for bundle in BUNDLES]
    )
    prediction = FeatureRunner(Weights(arrays_of(head.state_dict()))).predict(
        state[0].numpy(), one.numpy()
    )
    assert prediction.best()[0, 0].tolist() == answers[totals.argmax()].tolist()
    for answer, expected in zip(answers[:, None, None], totals.softmax(0).tolist(), strict=True):
        loss = head.loss(state, one, torch.from_numpy(answer)).item()
        assert np.exp(-loss) == pytest.approx(expected, abs=1e-5)
        assert prediction.probabilities(answer, {})["morph"].item() == pytest.approx(
            expected, abs=1e-5
        )
    assert head.loss(state, one, torch.full((1, 1, head.columns), -1)) == 0


@pytest.mark.parametrize("seed", range(5))
def test_known_bundles_get_their_bonus_and_only_for_their_own_words(seed):
    random = np.random.default_rng(seed)
    labels = sorted(label for values in VALUES for label in values)
    ids = {label: at for at, label in enumerate(labels)}
    answers = np.array(
        [SingleFeatures().answer(Word("", features=bundle), ids) for bundle in BUNDLES]
    )
    has = np.array([[label in bundle.split("|") for bundle in BUNDLES] for label in labels])
    scores = random.normal(size=(4, 20, len(labels))).astype(np.float32) * 2
    is_known, is_own = random.permutation(len(BUNDLES)) < 4, random.random((4, 20)) < 0.7
    prediction = FeaturePrediction(scores, first_labels(labels))
    plain = prediction.best()
    prediction.known = [(is_own, KnownBundles(answers[is_known]))]
    totals = scores @ has + KNOWN_BUNDLE_BONUS * (is_own[..., None] & is_known)
    assert prediction.best().tolist() == answers[totals.argmax(-1)].tolist() != plain.tolist()
