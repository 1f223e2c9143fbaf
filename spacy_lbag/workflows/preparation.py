"""The steps from training data to a pipeline that has learned all that needs no encoder."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from spacy.language import Language
from spacy.util import load_config
from thinc.api import Config

from ..adapters.packages import pipeline_folder
from ..adapters.segmenter import Segmenter
from ..corpus.sentence import Sentence, by_language
from ..errors import InputError
from ..layers import all_layers
from ..lexical.lessons import Lessons
from ..lexical.treebank import shows_spacing
from ..models.encoder_start import sizes_of
from ..nn.hugging_face import HuggingFaceEncoder
from ..nn.storage import is_from_hugging_face
from ..pipeline.layer import Kind
from .adaptation import keep_credit, keep_lexical_models, take_lexical_models
from .components import (
    Listeners,
    arrange_tag_input,
    input_tags,
    learn_segments_and_lemmas,
    pipeline_for,
)
from .corpora import arrange_corpora, mixed_corpora
from .defaults import Defaults
from .dev_scores import DevScorer
from .job import JobOptions, encoder_layer, load_given_encoder, start_job, vectors_of
from .loading import load_pipeline
from .raw_text import segmenter_of
from .recipe import Recipe, build
from .teacher import Teacher
from .training_data import TrainingData, guess_rules

logger = logging.getLogger(__name__)

_HEAD_SIZES = "recurrent_depth", "arc_width", "label_width"


@dataclass(frozen=True)
class Prepared:
    nlp: Language
    recipe: Recipe
    listeners: Listeners
    scorer: DevScorer
    segmenter: Segmenter
    corpora: list[list[Sentence]]
    """Those that take turns by batch."""
    forms: list[list[str]]
    """The words of their sentences."""
    tags: list[str | None] | None
    """One for each of those words, if the encoder reads tags."""
    source: Language | None
    """The trained pipeline that is adapted, without its encoder."""
    is_pretrained: bool

    @property
    def reads_raw_text(self) -> bool:
        """Whether the network has any use for it, without a teacher."""
        return bool(
            self.recipe.self_train or self.recipe.pretraining_share or not self.is_pretrained
        )


def prepare(
    data: TrainingData,
    options: JobOptions,
    teacher: Teacher | None,
    shipped: Defaults,
    path: Path,
    lessons: Lessons | None = None,
) -> Prepared:
    """``path`` is named in messages."""
    examples = teacher.label_examples if teacher else {}
    nlp, recipe = _build_pipeline(
        data, examples, options, shipped, path, teacher.nlp.path if teacher else None
    )
    given = load_given_encoder(nlp, options)
    reads_tags = given.reads_tags if given else sizes_of(encoder_layer(nlp)).tag_width > 0
    if reads_tags and teacher:
        raise InputError("a student's encoder cannot read tags, since raw text has none")
    if reads_tags:
        arrange_tag_input(nlp, recipe.tag_input)
        recipe = replace(recipe, pretraining_share=0, self_train=False)
    elif isinstance(given, HuggingFaceEncoder):
        recipe = replace(recipe, pretraining_share=0)
    scorer = DevScorer(data, nlp)
    listeners = Listeners(nlp, list(chain(*data.train.values())), path, [*examples.values()])
    folder = pipeline_folder(options.encoder)
    source = load_pipeline(folder, exclude=["encoder"]) if folder else None
    _learn_lexical_models(nlp, data, source, teacher, lessons)
    segmenter = segmenter_of(nlp)
    arrange = mixed_corpora if recipe.mixes_languages else arrange_corpora
    corpora = arrange(data, segmenter.tokenizer.expanders)
    sentences = list(chain(*corpora))
    words = sum(map(len, sentences))
    logger.info("Training data: %s sentences, %s words", f"{len(sentences):,}", f"{words:,}")
    return Prepared(
        nlp,
        recipe,
        listeners,
        scorer,
        segmenter,
        corpora,
        forms=[sentence.forms for sentence in sentences],
        tags=input_tags(sentences, recipe.tag_input, path) if reads_tags else None,
        source=source,
        is_pretrained=given is not None or vectors_of(nlp, options) is not None,
    )


def _learn_lexical_models(
    nlp: Language,
    data: TrainingData,
    source: Language | None,
    teacher: Teacher | None,
    lessons: Lessons | None,
) -> None:
    learn_segments_and_lemmas(nlp, data.segmented, lessons)
    for trained in filter(None, [source, teacher.nlp if teacher else None]):
        keep_credit(nlp, trained)
        if "treebank" not in data.train:
            take_lexical_models(nlp, trained)
        elif trained is source:
            keep_lexical_models(nlp, trained, data.dev.get("treebank", ()))


def _build_pipeline(
    data: TrainingData,
    label_examples: Mapping[Kind, Sentence],
    options: JobOptions,
    shipped: Defaults,
    path: Path,
    teacher_folder: Path | None,
) -> tuple[Language, Recipe]:
    corpora = dict(data.train)
    for kind, example in label_examples.items():
        words = example.words
        if kind in corpora:  # The lemmatizer then learns from the treebank alone.
            words = [word for word in words if not word.lemma]
        corpora[kind] = [*corpora.get(kind, ()), Sentence(words)]
    defaults = ["parser"] * ("treebank" in corpora) + ["ner"] * ("entities" in corpora)
    defaults += ["distillation"] * bool(label_examples)
    source = pipeline_folder(options.encoder)
    has_several = len(by_language(data.segmented)) > 1
    is_by_feature = any(map(_predicts_single_features, filter(None, [source, teacher_folder])))
    if (has_several or is_by_feature) and not shipped.is_of_first_release:
        defaults.append("multilingual")
    defaults += ["adaptation"] * (source is not None)
    defaults += ["hugging_face"] * is_from_hugging_face(source or options.encoder)
    if source and not shipped.is_of_first_release:
        shipped = shipped._replace(
            configs={**shipped.configs, "source": _head_sizes(source, corpora)}
        )
        defaults.append("source")
    config = start_job(options, defaults, pipeline_for(corpora), shipped)
    settings = config["nlp"]["tokenizer"]
    uses_rules = not (settings.get("learn") and shows_spacing(data.segmented))
    if uses_rules and config["nlp"]["lang"] == "xx" and settings.get("rules", "") is None:
        settings["rules"] = guess_rules(path, data.segmented)
    return build(config, options.config)


def _predicts_single_features(pipeline: Path) -> bool:
    components = load_config(pipeline / "config.cfg")["components"]
    return any(each.get("factory") == "lbag_features" for each in components.values())


def _head_sizes(pipeline: Path, corpora: Mapping[Kind, object]) -> str:
    """Return a config with a trained pipeline's, so that its heads can be taken over."""
    theirs, sections = load_config(pipeline / "config.cfg")["components"], {}
    for layer in all_layers():
        model = theirs.get(layer.component, {}).get("model", {})
        if layer.kind in corpora and (
            sizes := {name: model[name] for name in _HEAD_SIZES if name in model}
        ):
            sections[layer.component] = {"model": sizes}
    return Config({"components": sections}).to_str()
