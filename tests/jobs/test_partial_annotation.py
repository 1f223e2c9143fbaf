"""Half-finished files, from their cells to the loss and the trained pipeline."""

import itertools
import random

import pytest
import torch

from spacy_lbag.corpus.conllu import format_sentence
from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.convert import convert
from spacy_lbag.jobs.evaluate import evaluate
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.train import train
from spacy_lbag.pipeline.layers.entities import EntityRecognition
from spacy_lbag.pipeline.layers.trees import Parsing
from spacy_lbag.structs import LOSSES, LinearChain
from spacy_lbag.training.tasks import targets_of

from .. import toy
from ..helpers import randomised

pytestmark = pytest.mark.slow

TAGS = ["O", *(f"{part}-{label}" for label in ("PER", "LOC") for part in "BILU")]


def answers(task, labels, path):
    """Return a file's answers, which a DocBin must keep."""
    convert(path, path.with_suffix(".spacy"))
    direct, converted = (
        targets_of(task, labels, read_annotated(each)).tolist()
        for each in (path, path.with_suffix(".spacy"))
    )
    assert direct == converted
    return direct


def entity_rows(tags):
    return "".join(f"w\t{tag}\n" for tag in tags.split())


@pytest.mark.parametrize(
    "tags", ["B-PER _ O", "_ I-PER O", "B-PER _ I-LOC", "_ I-PER _", "O _ B-LOC", "_ _ _"]
)
def test_the_entity_loss_sums_over_every_completion(write, tags):
    head, states, lengths = randomised("entities"), torch.randn(1, 3, 32), torch.tensor([3])
    to_iob = str.maketrans("LU", "IB")
    completions = [
        path
        for path in itertools.product(range(len(TAGS)), repeat=3)
        if all(
            given in ("_", TAGS[tag][0].translate(to_iob) + TAGS[tag][1:])
            for given, tag in zip(tags.split(), path, strict=True)
        )
    ]
    scores, transitions = head(states, lengths)
    chains = LinearChain(
        scores.expand(len(completions), -1, -1), transitions, [3] * len(completions)
    )
    expected = -chains.log_prob(torch.tensor(completions)).logsumexp(0)
    gold = torch.tensor([answers(EntityRecognition(), head.labels, write(entity_rows(tags)))])
    assert head.loss(states, lengths, gold).item() == pytest.approx(expected.item(), abs=1e-4)


def test_a_scheme_that_marks_ends_leaves_no_choice(write):
    path = write(entity_rows("B-PER _ U-LOC _"))
    found = answers(EntityRecognition(), ["PER", "LOC"], path)
    assert found == [[TAGS.index("B-PER")] * 2, [-1, -1], [TAGS.index("U-LOC")] * 2, [-1, -1]]
    with pytest.raises(InputError, match="file:2: no tag can both end the PER"):
        read_annotated(write(entity_rows("B-PER _ L-LOC")))


def test_heads_and_labels_may_each_be_missing(write):
    rows = "1 Dogs _ 2 _", "2 bark _ _ root", "3 loudly _ _ advmod", "4 now"
    found = answers(Parsing(), ["root", "advmod"], write(toy.conllu(*rows)))
    assert found == [[2, -1], [0, 0], [-1, 1], [-1, -1]]


def test_blank_gold_is_not_scored(write, caplog):
    gold = write(toy.conllu("1 Dogs _ 2 nsubj", "2 bark X 0 root", "3 loudly X"), "gold")
    system = write(toy.conllu("1 Dogs X 2 obj", "2 bark X 0 root", "3 loudly X 1 dep"), "system")
    scores = evaluate(gold, system)
    assert (scores["upos"], scores["uas"], scores["las"]) == (100, 100, 50)
    assert "2 of 3 words lack some annotation" in caplog.text
    gold = write(entity_rows("B-PER _ O B-LOC O"), "gold")
    system = write(entity_rows("B-PER I-PER O B-LOC B-PER"), "system")
    assert list(evaluate(gold, system).values()) == pytest.approx([50, 100, 200 / 3])


@pytest.mark.parametrize(
    ("loss", "labelled"),
    [*((name, False) for name in LOSSES), ("global_nproj_prob", True), ("global_proj_hinge", True)],
)
def test_every_loss_learns_from_half_finished_trees(data, write, tmp_path, caplog, loss, labelled):
    generator, sentences = random.Random(0), toy.sentences(120)
    for word in (word for sentence in sentences for word in sentence.words):
        word.entity = None
        word.head = word.head if generator.random() < 0.6 else None
        word.relation = word.relation if generator.random() < 0.6 else None
    crossing = toy.conllu("1 a _ 2", "2 b _ 0", "3 c _ 1")
    path = write("".join(format_sentence(each, "1") for each in sentences) + crossing)
    overrides = {"components.parser.model.loss": loss, "components.parser.model.labelled": labelled}
    options = JobOptions(config=data / "tiny.cfg", overrides=overrides, steps=60)
    assert train([path], tmp_path / "model", options, dev=data / "dev.conllu").scores["las"] > 90
    assert ("1 crossing arcs, in 1 of 121" in caplog.text) == LOSSES[loss].projective


@pytest.mark.filterwarnings("ignore:.*not probabilities")
def test_what_the_dev_data_lacks_is_reported_and_not_scored(data, write, tmp_path, caplog):
    overrides = {"components.parser.model.loss": "single", "components.parser.probabilities": True}
    options = JobOptions(config=data / "tiny.cfg", overrides=overrides, steps=2)
    dev = write(toy.conllu("1 Rome PROPN"))
    assert list(train([data / "train.conllu"], tmp_path / "m", options, dev=dev).scores) == ["upos"]
    assert "no dev word has a head" in caplog.text
