from contextlib import closing
from itertools import islice

import pytest
import torch

from spacy_lbag.nn.objectives.settings import OBJECTIVES, ObjectiveSettings
from spacy_lbag.nn.randomness import seeded
from spacy_lbag.training.distributed import ProcessGroup
from spacy_lbag.training.pretraining import Pretraining, PretrainingSettings
from spacy_lbag.training.step import seed_for, set_gradients
from spacy_lbag.training.text_cache import RawStream, TextCache

from .. import toy


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_steps_gradient_is_that_of_plain_backpropagation(encoder, tmp_path, objective):
    settings = PretrainingSettings(
        learn_rate=1, batch_words=150, warmup=0, decay=0, dropout=0.1, weight_decay=0, muon=True
    )
    sentences = (each.forms for each in toy.sentences(60))
    with closing(TextCache.write(tmp_path / "text", sentences)) as text:
        stage = Pretraining(
            encoder, RawStream(text, encoder), ObjectiveSettings(objective), settings
        )
        shards = list(islice(stage.shards(0, 3, 0), 3))
    for place, shard in enumerate(shards):
        with seeded(seed_for(7, place), encoder.device, is_shared=True):
            (stage.loss(shard)[0] / 3).backward()
    expected = [parameter.grad for parameter in stage.optimizer.parameters]
    for parameter in stage.optimizer.parameters:
        parameter.grad = None
    set_gradients(stage, shards, 7, ProcessGroup())
    torch.testing.assert_close([each.grad for each in stage.optimizer.parameters], expected)
    assert encoder.word_table.weight.grad.any()
