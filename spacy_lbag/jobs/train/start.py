"""The steps from training data to a pipeline that has learned all that needs no encoder."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from spacy.language import Language
from spacy.util import load_config
from thinc.api import Config

from ...corpus.augmentation import Variants
from ...corpus.sentence import Sentence, by_language
from ...doc.packages import pipeline_folder
from ...doc.segmenter import Segmenter
from ...errors import InputError
from ...nn.hugging_face import HuggingFaceEncoder
from ...nn.storage import is_from_hugging_face
from ...pipeline.layer import Kind
from ...pipeline.layers import all_layers
from ...pipeline.models.encoder_start import is_fitted_to_text, sizes_of
from ...text.training_text import AuxiliaryText, shows_spacing
from ..config import Defaults, Recipe, build
from ..loading import load_pipeline
from ..options import JobOptions, encoder_layer, load_given_encoder, start_job, vectors_of
from ..raw_text import segmenter_of
from .components import (
    Listeners,
    arrange_tag_input,
    input_tags,
    learn_languages,
    learn_segments_and_lemmas,
    pipeline_for,
)
from .data import TrainingData, guess_rules
from .dev_scores import DevScorer
from .lexical import extend_lexical_models, keep_credit, keep_lexical_models, take_lexical_models
from .supervision import arrange_corpora, counterexamples_for, mixed_corpora, unmarked_types
from .teacher import Teacher, label_examples_of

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
    """The trained pipeline that is adapted."""
    is_pretrained: bool
    shipped: Defaults
    extends: bool = False
    unmarked: Collection[str] = ()
    """The entity types that the source is to keep, and that the data say nothing about."""

    @property
    def reads_raw_text(self) -> bool:
        """Whether the network has any use for it, without a teacher."""
        is_learned = self.recipe.self_train or self.recipe.pretraining_share
        return bool(
            is_learned or not self.is_pretrained or is_fitted_to_text(encoder_layer(self.nlp))
        )


def prepare(
    data: TrainingData,
    options: JobOptions,
    teacher: Teacher | None,
    shipped: Defaults,
    path: Path,
    auxiliary_text: AuxiliaryText | None = None,
    source: Language | None = None,
) -> Prepared:
    """``path`` is named in messages. ``source`` is the pipeline that the options' encoder is of."""
    examples = teacher.label_examples if teacher else {}
    kept = label_examples_of(source) if source and options.extend else {}
    nlp, recipe = _build_pipeline(
        data, examples, kept, options, shipped, path, teacher.nlp.path if teacher else None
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
    unmarked = unmarked_types(source, data) if source and kept else ()
    scorer = DevScorer(data, nlp, unmarked)
    given_sentences = list(chain(*data.train.values()))
    listeners = Listeners(nlp, given_sentences, path, [*examples.values()], [*kept.values()])
    for trained in filter(None, [source, teacher.nlp if teacher else None]):
        keep_credit(nlp, trained)
    treebank = data.segmented if "treebank" in data.train else []
    if source and options.extend:
        extend_lexical_models(nlp, source, treebank, auxiliary_text or AuxiliaryText())
    elif lender := _lender_of_lexical_models(recipe, source):
        take_lexical_models(nlp, lender)
        keep_credit(nlp, lender)
        learn_languages(nlp, treebank)
    else:
        _learn_lexical_models(nlp, data, source, teacher, auxiliary_text)
    segmenter = segmenter_of(nlp)
    arrange = mixed_corpora if recipe.mixes_languages else arrange_corpora
    corpora = arrange(data, segmenter.tokenizer.expanders)
    variants, seed = (
        Variants([*chain(*corpora)], recipe.variant_share),
        nlp.config["system"]["seed"],
    )
    corpora = [[*corpus, *variants.of(corpus, seed)] for corpus in corpora]
    if source and recipe.counterexamples:
        corpora[-1] += counterexamples_for(source, corpora[-1], recipe.counterexamples)
    if teacher:
        teacher.variants = variants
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
        shipped=shipped,
        extends=options.extend,
        unmarked=unmarked,
    )


def _lender_of_lexical_models(recipe: Recipe, source: Language | None) -> Language | None:
    """Return the pipeline whose tokenizer, sentence splitter and lemmatizer are kept unchanged."""
    if recipe.lexical_models:
        return load_pipeline(recipe.lexical_models)
    return source if recipe.keep_lexical_models else None


def _learn_lexical_models(
    nlp: Language,
    data: TrainingData,
    source: Language | None,
    teacher: Teacher | None,
    auxiliary_text: AuxiliaryText | None,
) -> None:
    learn_segments_and_lemmas(nlp, data.segmented, auxiliary_text)
    for trained in filter(None, [source, teacher.nlp if teacher else None]):
        if "treebank" not in data.train:
            take_lexical_models(nlp, trained)
        elif trained is source:
            keep_lexical_models(
                nlp, trained, data.dev.get("treebank", ()), data.segmented, auxiliary_text
            )


def _build_pipeline(
    data: TrainingData,
    label_examples: Mapping[Kind, Sentence],
    kept: Mapping[Kind, Sentence],
    options: JobOptions,
    shipped: Defaults,
    path: Path,
    teacher_folder: Path | None,
) -> tuple[Language, Recipe]:
    corpora = dict(data.train)
    for kind, example in label_examples.items():
        words = example.words
        if kind in corpora:  # What needs no encoder then learns from the treebank alone.
            words = [word for word in words if not (word.lemma or word.graph)]
        corpora[kind] = [*corpora.get(kind, ()), Sentence(words)]
    for kind, example in kept.items():
        corpora[kind] = [*corpora.get(kind, ()), example]
    defaults = ["parser"] * ("treebank" in corpora) + ["ner"] * ("entities" in corpora)
    defaults += ["distillation"] * bool(label_examples)
    source = pipeline_folder(options.encoder)
    has_several = len(by_language(data.segmented)) > 1
    is_by_feature = any(map(_predicts_single_features, filter(None, [source, teacher_folder])))
    if (has_several or is_by_feature) and not shipped.is_of_first_release:
        defaults.append("multilingual")
    if is_from_hugging_face(source or options.encoder):
        defaults.append("hugging_face")
    elif source is not None:
        defaults.append("adaptation")
    if source and not shipped.is_of_first_release:
        shipped = shipped._replace(
            configs={**shipped.configs, "source": _settings_of(source, corpora, bool(kept))}
        )
        defaults += ["source", *["extension"] * bool(kept)]
        defaults += ["extension_by_entities"] * ("treebank" in kept.keys() - data.train.keys())
    # A language of its own would be that of every text.
    options = replace(options, lang=None) if kept else options
    config = start_job(options, defaults, pipeline_for(corpora), shipped)
    settings = config["nlp"]["tokenizer"]
    uses_rules = not (settings.get("learn") and shows_spacing(data.segmented))
    if uses_rules and config["nlp"]["lang"] == "xx" and settings.get("rules", "") is None:
        settings["rules"] = guess_rules(path, data.segmented)
    return build(config, options.config)


def _predicts_single_features(pipeline: Path) -> bool:
    components = load_config(pipeline / "config.cfg")["components"]
    return any(each.get("factory") == "lbag_features" for each in components.values())


def _settings_of(pipeline: Path, corpora: Mapping[Kind, object], extends: bool) -> str:
    """Return a config with a trained pipeline's sizes, so that its heads can be taken over.

    One that is extended keeps its components' other settings too.
    """
    theirs = load_config(pipeline / "config.cfg", interpolate=True)
    is_rounded = theirs.get("lbag", {}).get("round_weights", False)
    sections: dict[str, dict] = {"components": {}, "lbag": {"round_weights": is_rounded}}
    for layer in all_layers():
        own = theirs["components"].get(layer.component, {})
        sizes = {name: size for name, size in own.get("model", {}).items() if name in _HEAD_SIZES}
        if layer.kind in corpora and sizes:
            sections["components"][layer.component] = own if extends else {"model": sizes}
    if extends:
        sections["nlp"] = {name: theirs["nlp"][name] for name in ("lang", "tokenizer")}
    return Config(sections).to_str()
