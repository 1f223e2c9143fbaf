"""Corpora that mark only some entity types."""

from itertools import product

import numpy as np
import pytest
import spacy
import torch

from spacy_lbag import JobOptions, train
from spacy_lbag.corpus.sentence import Sentence, Word
from spacy_lbag.nn.heads import EntityHead
from spacy_lbag.pipeline.layers.entities import EntityRecognition
from spacy_lbag.training.tasks import targets_of

from .. import toy


def test_the_loss_sums_over_the_types_that_are_not_marked():
    head = EntityHead(4, ["A", "B"], recurrent_depth=0)
    torch.nn.init.normal_(head.transitions)
    words = [Word("x", entity=tag) for tag in ("O", "O", "U-A")]
    sentences = [Sentence(words, marked_types=frozenset("A")), Sentence(words)]
    answers = targets_of(EntityRecognition(), head.labels, sentences)
    head.leave_open(answers, sentences)
    states, lengths = torch.randn(1, 3, 4), torch.tensor([3])
    scores, transitions = (each.detach().numpy() for each in head(states, lengths))

    def total(*choices):
        paths = np.array([*product(*choices)])
        steps = transitions[paths[:, :-1], paths[:, 1:]].sum(1)
        return np.logaddexp.reduce(scores[0, np.arange(3), paths].sum(1) + steps)

    for rows, outside in (answers[:3], [0, 5, 6, 7, 8]), (answers[3:], [0]):
        loss = head.loss(states, lengths, torch.from_numpy(rows)[None]).item()
        assert loss == pytest.approx(total(*[range(9)] * 3) - total(outside, outside, [4]), 1e-4)


@pytest.mark.parametrize("header", ["", "# entity_types = PER\n"])
def test_a_large_corpus_without_a_type_does_not_unteach_it(data, write, tmp_path, header):
    persons = write(header + toy.entity_file(500, seed=5).replace("B-LOC", "O"), "persons.iob2")
    options = JobOptions(config=data / "tiny.cfg", steps=90)
    train([data / "train.iob2", persons], tmp_path / "model", options, dev=data / "dev.iob2")
    doc = spacy.load(tmp_path / "model")("Anna Lee sees Rome.")
    assert [each.label_ for each in doc.ents] == ["PER", "LOC"]
