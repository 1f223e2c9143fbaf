"""Each kind of start resolves to its overlays and settings. Nothing is trained."""

import math
from pathlib import Path

import pytest

from spacy_lbag.corpus.reading import Reading
from spacy_lbag.jobs.config import Defaults
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.train.data import load_training_data
from spacy_lbag.jobs.train.start import Adaptation, Extension, FromEncoder, Start, choose_start
from spacy_lbag.jobs.train.teacher import Teacher
from spacy_lbag.storage.versions import version_1

from .. import toy

RELEASED = Path(__file__).parents[1] / "released"
WORDS = RELEASED / "version_1/full"  # a word encoder, with trees and entities
SUBWORDS = RELEASED / "version_3/subwords"
TREES, ENTITIES = ["en_toy.conllu"], ["en_toy.iob2"]

# The files and options; the kind of start and its overlays; and the share of pre-training,
# the rates of fine-tuning and self-training, and fine-tuning's weight decay.
STARTS = {
    "scratch": (TREES, {}, Start, "parser", (0.5, 0.007, 0.006, 0.02)),
    "entities": (ENTITIES, {}, Start, "ner", (0.5, 0.007, 0.006, 0.02)),
    "two languages": (
        [*TREES, "it_toy.conllu"], {},
        Start, "parser multilingual", (0.5, 0.007, 0.006, 0.02),
    ),
    "word encoder": (
        TREES, {"encoder": WORDS / "encoder/model"},
        FromEncoder, "parser", (0.5, 0.007, 0.006, 0.02),
    ),
    "Hugging Face": (
        TREES, {"encoder": Path("hf:model")},
        FromEncoder, "parser hugging_face", (0, 0.005, 0.001, 0.02),
    ),
    "adapting words": (
        TREES, {"encoder": WORDS},
        Adaptation, "parser adaptation source", (0, 0.002, 0.002, 0.02),
    ),
    "adapting subwords": (
        TREES, {"encoder": SUBWORDS},
        Adaptation, "parser hugging_face source", (0, 0.005, 0.001, 0.02),
    ),
    "extending": (
        TREES, {"encoder": WORDS, "extend": True},
        Extension, "parser ner adaptation source extension", (0, 0.002, 0.0005, 0),
    ),
    "extending by entities": (
        ENTITIES, {"encoder": WORDS, "extend": True},
        Extension, "parser ner adaptation source extension extension_by_entities",
        (0, 0.01, 0.0005, 0),
    ),
}  # fmt: skip


@pytest.fixture
def resolve(write):
    def resolved(names, start, defaults=None):
        paths = [
            write(toy.entity_file(9) if name in ENTITIES else toy.treebank(9, seed), name)
            for seed, name in enumerate(names)
        ]
        data = load_training_data(paths, [], Reading())
        defaults = defaults or Defaults.installed()
        _, recipe = start.build_pipeline(data, defaults, paths[0])
        return " ".join(defaults.applicable(start.overlays(data))), recipe

    return resolved


@pytest.mark.parametrize(
    ("names", "options", "kind", "overlays", "settings"), STARTS.values(), ids=STARTS
)
def test_a_start_has_its_overlays_and_settings(resolve, names, options, kind, overlays, settings):
    start = choose_start(JobOptions(**options))
    found, recipe = resolve(names, start)
    assert (type(start), found) == (kind, overlays)
    assert settings == (
        recipe.pretraining_share,
        recipe.fine_tuning.learn_rate,
        recipe.self_training.learn_rate,
        recipe.fine_tuning.weight_decay,
    )
    assert recipe.mixes_languages == ("multilingual" in overlays)


def test_a_teacher_brings_its_layers_and_replaces_self_training(resolve):
    teacher = Teacher(WORDS, -1, math.inf, math.inf)
    overlays, recipe = resolve(TREES, choose_start(JobOptions(), teacher))
    assert overlays == "parser ner distillation"
    assert not recipe.self_train and recipe.fine_tuning.learn_rate == 0.006


def test_a_stopped_job_of_the_first_release_gets_no_later_overlay(resolve):
    start, defaults = choose_start(JobOptions(encoder=WORDS)), Defaults(**version_1()["defaults"])
    overlays, recipe = resolve([*TREES, "it_toy.conllu"], start, defaults)
    assert overlays == "parser adaptation" and not recipe.mixes_languages
    assert start.earlier_rounds(defaults) is None
    assert start.earlier_rounds(Defaults.installed()) is start.fingerprints
