"""The four ways in which a run of ``train`` can start.

=======================  ==============================  ==========================================
Class                    Options                         What the run takes over
=======================  ==============================  ==========================================
:class:`Start`           none                            nothing
:class:`FromEncoder`     ``--encoder FILE`` or ``hf:…``  an encoder
:class:`Adaptation`      ``--encoder PIPELINE``          also the heads and the lexical models
:class:`Extension`       the same with ``--extend``      also all labels, languages and components
=======================  ==============================  ==========================================

Each class builds on the one above it, and overrides only what it does differently. The methods
stand in the order in which ``train`` calls them.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.util import load_config
from thinc.api import Config

from ...corpus.sentence import Sentence, by_language
from ...doc.marked_texts import by_rules
from ...doc.packages import pipeline_folder
from ...doc.segmenter import Segmenter
from ...doc.tokenizer import Tokenizer
from ...errors import InputError
from ...nn.storage import is_from_hugging_face
from ...pipeline.layer import Kind
from ...pipeline.layers import all_layers
from ...text.training_text import AuxiliaryText, shows_spacing
from ...training.supervision import Gold
from ..config import SOURCE_OVERLAY, Defaults, Recipe, build
from ..fingerprints import Fingerprints
from ..loading import load_pipeline
from ..options import JobOptions, start_job
from ..raw_text import segmenter_of
from .components import PipelineNetwork, keep_other_components, pipeline_for
from .data import TrainingData, guess_rules
from .languages import languages_of
from .lexical import (
    adapt_lexical_models,
    copy_lexical_models,
    correct_all,
    extend_lexical_models,
    learn_languages,
    learn_lexical_models,
)
from .save import keep_credit
from .supervision import add_rehearsal, counterexamples_for, freeze_untaught, unmarked_types
from .teacher import Teacher, label_examples_of

_HEAD_SIZES = "recurrent_depth", "arc_width", "label_width"


def choose_start(options: JobOptions, teacher: Teacher | None = None) -> "Start":
    """Return the start that the options ask for. Any kind of start may have a teacher."""
    if options.encoder is None:
        return Start(options, teacher)
    if (folder := pipeline_folder(options.encoder)) is None:
        return FromEncoder(options, teacher)
    source = load_pipeline(folder)
    # A pipeline that predicts none of our layers has nothing to extend.
    if options.extend and (kept_labels := label_examples_of(source)):
        return Extension(options, teacher, source, folder, kept_labels)
    return Adaptation(options, teacher, source, folder)


class Start:
    """A start from scratch, and the base of the other starts.

    An encoder that only the config names is loaded too, but brings no overlay with it.

    source:
        The trained pipeline whose heads give ours their first weights.
    rehearsal_source:
        The trained pipeline whose stored sentences for rehearsal the result inherits.
    known_languages:
        The codes of the languages that the source has learned.
    fingerprints:
        The sentences that earlier rounds learned. This round adds its sentences at the end.
    kept_labels:
        For each kind of annotation, a synthetic sentence with the labels that must stay.
    words_read:
        The number of words that earlier rounds read.
    least_sentences_to_calibrate:
        With fewer dev sentences than this, the heads keep the temperatures that they have.
    """

    source: Language | None = None
    rehearsal_source: Language | None = None
    least_sentences_to_calibrate = 0

    def __init__(self, options: JobOptions, teacher: Teacher | None) -> None:
        self._options, self._teacher = options, teacher
        self.known_languages: list[str] = []
        self.fingerprints = Fingerprints()
        self.kept_labels: dict[Kind, Sentence] = {}
        self.words_read = 0

    # Reading the data

    def segmenter_for_spans(self, lang: str | None) -> Segmenter | None:
        """Return what tokenizes the texts of an annotation tool's export."""
        return by_rules(lang) if lang else None

    def earlier_rounds(self, defaults: Defaults) -> Fingerprints | None:
        """Return the sentences that must not be scored, or None if this is the first round."""
        return None

    def settle_language(self, data: TrainingData, path: Path) -> None:
        """Give a language to the sentences that need one. ``path`` is named in messages."""

    # The config

    def overlays(self, data: TrainingData) -> list[str]:
        """Return the names of the configs that apply. Each is laid over those before it."""
        kinds, names = self._label_sources(data), []
        if "treebank" in kinds:
            names.append("parser")
        if "entities" in kinds:
            names.append("ner")
        if self._teacher:
            names.append("distillation")
        has_several_languages = len(by_language(data.segmented)) > 1
        if has_several_languages or any(map(_predicts_single_features, self.trained_pipelines())):
            names.append("multilingual")
        return names

    def build_pipeline(
        self, data: TrainingData, defaults: Defaults, path: Path
    ) -> tuple[Language, Recipe]:
        """Return the untrained pipeline and its recipe. ``path`` is the first training file."""
        components = pipeline_for(self._label_sources(data))
        config = start_job(self._options, self.overlays(data), components, defaults)
        tokenizer = config["nlp"]["tokenizer"]
        uses_rules = not (tokenizer.get("learn") and shows_spacing(data.segmented))
        if uses_rules and config["nlp"]["lang"] == "xx" and tokenizer.get("rules", "") is None:
            tokenizer["rules"] = guess_rules(path, data.segmented)
        return build(config, self._options.config)

    def trained_pipelines(self) -> Iterator[Language]:
        """Yield the pipelines that the result is derived from: the source, then the teacher."""
        if self.source is not None:
            yield self.source
        if self._teacher:
            yield self._teacher.nlp

    def _label_sources(self, data: TrainingData) -> dict[Kind, list[Sentence]]:
        """Return sentences that show all the annotation which the pipeline is to predict."""
        corpora = dict(data.train)
        teacher_labels = self._teacher.label_examples if self._teacher else {}
        for kind, example in teacher_labels.items():
            words = example.words
            if kind in corpora:  # The lexical models then learn from the treebank alone.
                words = [word for word in words if not (word.lemma or word.graph)]
            corpora[kind] = [*corpora.get(kind, ()), Sentence(words)]
        for kind, example in self.kept_labels.items():
            corpora[kind] = [*corpora.get(kind, ()), example]
        return corpora

    def unmarked_types(self, data: TrainingData) -> set[str]:
        """Return the entity types that must stay, although the data say nothing about them."""
        return set()

    # The lexical models

    def train_lexical_models(
        self, nlp: Language, recipe: Recipe, data: TrainingData, auxiliary_text: AuxiliaryText
    ) -> None:
        """Give the pipeline its tokenizer, sentence splitter and lemmatizer."""
        if recipe.lexical_models:
            _reuse_lexical_models(nlp, load_pipeline(recipe.lexical_models), data)
            return
        learn_lexical_models(nlp, data.segmented, auxiliary_text)
        if "treebank" not in data.train:  # A NER file teaches less than any treebank did.
            for trained in self.trained_pipelines():
                copy_lexical_models(nlp, trained)

    # Extra data and frozen parts

    def counterexamples(self, corpus: Sequence[Sentence], recipe: Recipe) -> list[Sentence]:
        """Return synthetic sentences that join the corpus with the entities."""
        return []

    def freeze(
        self,
        learner: PipelineNetwork,
        gold: Gold,
        sentences: Sequence[Sentence],
        unmarked: Collection[str],
    ) -> None:
        """Freeze the parts of the network that must not learn from these ``sentences``."""

    def rehearse(self, learner: PipelineNetwork, gold: Gold, data: TrainingData) -> None:
        """Add to ``gold`` the sentences that keep the network from forgetting."""

    # After training

    def finish(self, nlp: Language, recipe: Recipe, data: TrainingData) -> None:
        """Make the last changes to the pipeline, once the dev data have been scored."""


class FromEncoder(Start):
    """A start from a pre-trained encoder: one from ``pretrain``, or a Hugging Face model."""

    def overlays(self, data: TrainingData) -> list[str]:
        names = super().overlays(data)
        if is_from_hugging_face(pipeline_folder(self._options.encoder) or self._options.encoder):
            names.append("hugging_face")
        return names


class Adaptation(FromEncoder):
    """A start from a trained pipeline, whose result predicts only what the new data annotate."""

    source: Language
    least_sentences_to_calibrate = 20

    def __init__(
        self, options: JobOptions, teacher: Teacher | None, source: Language, folder: Path
    ) -> None:
        super().__init__(options, teacher)
        self.source, self._folder = source, folder
        self.known_languages = languages_of(source)
        self.fingerprints = Fingerprints(source.meta)
        self.words_read = source.meta.get("words_read", 0)

    def segmenter_for_spans(self, lang: str | None) -> Segmenter | None:
        if isinstance(self.source.tokenizer, Tokenizer):
            return segmenter_of(self.source)
        return super().segmenter_for_spans(lang)

    def earlier_rounds(self, defaults: Defaults) -> Fingerprints | None:
        return self.fingerprints if defaults.knows_rounds else None

    def settle_language(self, data: TrainingData, path: Path) -> None:
        if not data.guess_language(self.source, path):
            data.name_language("und")  # ISO 639's code for an undetermined language

    def overlays(self, data: TrainingData) -> list[str]:
        names = super().overlays(data)
        if "hugging_face" not in names:  # A subword encoder keeps the rates that suit it.
            names.append("adaptation")
        return [*names, SOURCE_OVERLAY]

    def build_pipeline(
        self, data: TrainingData, defaults: Defaults, path: Path
    ) -> tuple[Language, Recipe]:
        source_config = load_config(self._folder / "config.cfg", interpolate=True)
        inherited = self._inherited_settings(source_config, self._label_sources(data))
        return super().build_pipeline(data, defaults.with_source(Config(inherited)), path)

    def _inherited_settings(self, source_config: Config, kinds: Collection[Kind]) -> dict[str, Any]:
        """Return the source's sizes, without which its heads' weights would not fit ours."""
        components = {}
        for layer in all_layers():
            model = source_config["components"].get(layer.component, {}).get("model", {})
            sizes = {name: size for name, size in model.items() if name in _HEAD_SIZES}
            if layer.kind in kinds and sizes:
                components[layer.component] = {"model": sizes}
        is_rounded = source_config.get("lbag", {}).get("round_weights", False)
        return {"components": components, "lbag": {"round_weights": is_rounded}}

    def train_lexical_models(
        self, nlp: Language, recipe: Recipe, data: TrainingData, auxiliary_text: AuxiliaryText
    ) -> None:
        if recipe.lexical_models:
            super().train_lexical_models(nlp, recipe, data, auxiliary_text)
        elif recipe.keep_lexical_models:
            _reuse_lexical_models(nlp, self.source, data)
        else:
            super().train_lexical_models(nlp, recipe, data, auxiliary_text)
            if "treebank" in data.train:
                dev = data.dev.get("treebank", ())
                adapt_lexical_models(nlp, self.source, data.segmented, dev, auxiliary_text)

    def counterexamples(self, corpus: Sequence[Sentence], recipe: Recipe) -> list[Sentence]:
        if not recipe.counterexamples:
            return []
        return counterexamples_for(self.source, corpus, recipe.counterexamples)

    def finish(self, nlp: Language, recipe: Recipe, data: TrainingData) -> None:
        """Teach the lexical models the held-out sentences too, so that no correction is lost."""
        if data.held_out and not recipe.keep_lexical_models:
            correct_all(nlp, [*data.segmented, *data.held_out])
            self.fingerprints.add(data.held_out, "treebank")


class Extension(Adaptation):
    """A start from a trained pipeline, whose result can still do all that the source could."""

    def __init__(
        self,
        options: JobOptions,
        teacher: Teacher | None,
        source: Language,
        folder: Path,
        kept_labels: dict[Kind, Sentence],
    ) -> None:
        # In the config, the new data's language would become that of every text.
        super().__init__(replace(options, lang=None), teacher, source, folder)
        self.kept_labels = kept_labels
        self.rehearsal_source = source

    def settle_language(self, data: TrainingData, path: Path) -> None:
        known = self.known_languages
        treebank = [*data.train.get("treebank", ()), *data.dev.get("treebank", ())]
        if len(known) == 1 and (new := {*by_language(treebank)} - {"", *known}):
            cause = f"--extend cannot add {min(new)} to a pipeline for {known[0]} alone"
            raise InputError(f"{cause}; train on both treebanks", path)
        if not data.guess_language(self.source, path):
            raise InputError("its language is unknown; name it with --lang", path, 1)

    def overlays(self, data: TrainingData) -> list[str]:
        names = [*super().overlays(data), "extension"]
        if "treebank" in self.kept_labels and "treebank" not in data.train:
            names.append("extension_by_entities")
        return names

    def _inherited_settings(self, source_config: Config, kinds: Collection[Kind]) -> dict[str, Any]:
        """Return also the other settings of the source's heads, its language and its tokenizer."""
        settings = super()._inherited_settings(source_config, kinds)
        for name in settings["components"]:
            settings["components"][name] = source_config["components"][name]
        settings["nlp"] = {name: source_config["nlp"][name] for name in ("lang", "tokenizer")}
        return settings

    def unmarked_types(self, data: TrainingData) -> set[str]:
        return unmarked_types(self.source, data)

    def train_lexical_models(
        self, nlp: Language, recipe: Recipe, data: TrainingData, auxiliary_text: AuxiliaryText
    ) -> None:
        extend_lexical_models(nlp, self.source, data.main_treebank, auxiliary_text)

    def freeze(
        self,
        learner: PipelineNetwork,
        gold: Gold,
        sentences: Sequence[Sentence],
        unmarked: Collection[str],
    ) -> None:
        freeze_untaught(learner, gold, sentences, unmarked)

    def rehearse(self, learner: PipelineNetwork, gold: Gold, data: TrainingData) -> None:
        add_rehearsal(gold, learner, self.source, data.train.get("treebank", ()))

    def finish(self, nlp: Language, recipe: Recipe, data: TrainingData) -> None:
        super().finish(nlp, recipe, data)
        keep_other_components(nlp, self.source)


def _reuse_lexical_models(nlp: Language, trained: Language, data: TrainingData) -> None:
    """Take a pipeline's tokenizer, sentence splitter and lemmatizer just as they are."""
    copy_lexical_models(nlp, trained)
    keep_credit(nlp, trained)
    learn_languages(nlp, data.main_treebank)


def _predicts_single_features(trained: Language) -> bool:
    components = trained.config["components"].values()
    return any(component.get("factory") == "lbag_features" for component in components)
