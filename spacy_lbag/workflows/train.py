"""The main job: raw text and annotated sentences in, a spaCy pipeline out."""

import json
import logging
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

from spacy.language import Language

from ..adapters.packages import pipeline_folder
from ..corpus.data_file import DataFile
from ..corpus.raw import list_files
from ..corpus.sentence import Sentence
from ..errors import InputError
from ..evaluation.curves import CURVES_FILE, draw_curves
from ..files import clear_leftovers, replacing
from ..lexical.treebank import shows_spacing
from ..models.encoder import sizes_of
from ..nn.storage import is_from_hugging_face
from ..nn.text import IndexedText
from ..pipeline.calibration import CALIBRATION_WORDS, calibrate_on_sentences
from ..training.checkpoints import LOG_FILE, Checkpoints, keeping_state
from ..training.teacher_labels import TeacherLabels
from ..training.team import Team, launched_size
from ..training.text_cache import TextCache
from ..training.workers import shard_threads
from .adaptation import keep_credit, keep_lexical_models, take_lexical_models
from .annotate import load_pipeline
from .components import (
    Listeners,
    arrange_tag_input,
    input_tags,
    learn_segments_and_lemmas,
    pipeline_for,
)
from .corpora import arrange_corpora
from .defaults import Defaults
from .dev_scores import SPACY_NAMES, DevScorer, score_running_text
from .device import use_device
from .job import (
    JobOptions,
    defaults_for,
    encoder_layer,
    job_folder,
    load_given_encoder,
    prepare_encoder,
    start_job,
    start_run,
    vectors_of,
)
from .prediction import annotate_sentences
from .raw_text import index_raw, labels_file, remove_caches, segmenter_of
from .recipe import Recipe, build
from .stages import TrainingResult, default_training_steps, pretraining_words, run_stages, slowness
from .teacher import Teacher
from .training_data import Kind, TrainingData, guess_rules, load_training_data

logger = logging.getLogger(__name__)

_SCORING_WORDS_PER_SECOND = 8000


def train(
    train_paths: Sequence[Path],
    output: Path,
    options: JobOptions | None = None,
    *,
    dev: Path | Sequence[Path] | None = None,
    raw: Sequence[Path] = (),
    teacher: Teacher | None = None,
) -> TrainingResult:
    """Train a pipeline and save it at ``output``, which changes only once it is finished."""
    options = options or JobOptions()
    if launched_size() > 1:
        raise InputError("only `pretrain` runs in several processes; give its result to --encoder")
    use_device(options.gpu_id)
    dev_paths = [dev] if isinstance(dev, Path) else dev or []
    data = load_training_data(train_paths, dev_paths, options.reading)
    raw_files = list_files(raw, options.reading)
    _check_replaceable(output)
    folder = output.resolve().with_name(f"{output.resolve().name}.checkpoints")
    with job_folder(folder, Team()):
        clear_leftovers(output.resolve())
        job = _Job(data, options, train_paths[0], teacher, defaults_for(options, folder))
        with ExitStack() as stack:
            cache = stack.enter_context(closing(job.index(raw_files, folder))) if raw else None
            result, checkpoints = job.run(cache, folder)
        with keeping_state(output):
            _save(job.nlp, result, output, folder / LOG_FILE)
        checkpoints.clear()
        remove_caches(folder, options)
        (folder / LOG_FILE).unlink(missing_ok=True)
    if result.warning:
        logger.warning(result.warning)
    return result


class _Job:
    """A pipeline that has learned all that needs no encoder. ``path`` is named in messages."""

    def __init__(
        self,
        data: TrainingData,
        options: JobOptions,
        path: Path,
        teacher: Teacher | None,
        shipped: Defaults,
    ) -> None:
        self.data, self.options, self.teacher = data, options, teacher
        specimens = teacher.specimens if teacher else {}
        self.nlp, self.recipe = nlp, recipe = _build_pipeline(
            data, specimens, options, path, shipped
        )
        given = load_given_encoder(nlp, options)
        self.is_pretrained = given is not None or vectors_of(nlp, options) is not None
        reads_tags = given.reads_tags if given else sizes_of(encoder_layer(nlp)).tag_width > 0
        self.tag_input = recipe.tag_input if reads_tags else None
        if reads_tags and teacher:
            raise InputError("a student's encoder cannot read tags, since raw text has none")
        if reads_tags:
            arrange_tag_input(nlp, recipe.tag_input)
            self.recipe = replace(recipe, pretraining_share=0, self_train=False)
        elif given and given.borrowed:
            self.recipe = replace(recipe, pretraining_share=0)
        self.scorer = DevScorer(data, nlp)
        sentences = list(chain(*data.train.values()))
        self.listeners = Listeners(nlp, sentences, path, [*specimens.values()])
        folder = pipeline_folder(options.encoder)
        self.source = load_pipeline(folder, exclude=["encoder"]) if folder else None
        learn_segments_and_lemmas(nlp, data.segmented)
        for elder in filter(None, [self.source, teacher.nlp if teacher else None]):
            keep_credit(nlp, elder)
            if "treebank" not in data.train:
                take_lexical_models(nlp, elder)
            elif elder is self.source:
                keep_lexical_models(nlp, elder, data.dev.get("treebank", ()))
        self.segmenter = segmenter_of(nlp)
        self.corpora = arrange_corpora(data, self.segmenter.tokenizer.expander)
        sentences = list(chain(*self.corpora))
        self.forms = [sentence.forms for sentence in sentences]
        self.tags = input_tags(sentences, recipe.tag_input, path) if reads_tags else None
        words = sum(map(len, self.forms))
        logger.info("Training data: %s sentences, %s words", f"{len(self.forms):,}", f"{words:,}")

    def index(self, files: Sequence[DataFile], folder: Path) -> TextCache:
        """The annotated sentences' text counts as raw text too."""
        needed = pretraining_words(self.recipe, self.options.steps)
        cache = TextCache(
            index_raw(self.segmenter, files, self.options, folder, needed, self.forms)
        )
        logger.info("Text to learn from: %s words", f"{cache.words:,}")
        return cache

    def run(self, raw: TextCache | None, folder: Path) -> tuple[TrainingResult, Checkpoints]:
        nlp, recipe, listeners = self.nlp, self.recipe, self.listeners
        segmentation = score_running_text(self.segmenter, self.data.dev.get("treebank", ()))
        text = IndexedText.from_sentences(self.forms)
        counts, texts = (raw.counts, raw.pools()) if raw else (text.counts(), [text])
        tag_set = sorted(filter(None, set(self.tags or ())))
        encoder = prepare_encoder(nlp, recipe, self.options, counts, texts, tag_set)
        taught = self._ask_teacher(raw, text, folder) if raw else None
        encoded = encoder.encode(text.followed_by(taught.text) if taught else text, self.tags)
        network, gold = listeners.start(encoder, self.corpora, encoded, taught)
        if self.source is not None:
            listeners.take_over(self.source)

        inputs = [repr((self.forms, self.tags, raw and raw.digest)).encode()]
        inputs += [answers.tobytes() for answers in gold.answers]
        steps = default_training_steps(recipe, gold, raw)
        run = start_run(nlp, self.options, steps, folder, inputs, Team())
        for dev in self.data.dev.values():
            words = sum(map(len, dev))
            words += 3 * min(words, CALIBRATION_WORDS) // 2
            run.budget.set_aside(words * slowness(encoder) / _SCORING_WORDS_PER_SECOND)

        def score() -> dict[str, float]:
            listeners.hand_over()
            return self.scorer.on_gold_words(nlp)

        # The first call compiles any kernels, which must not happen after the budget's end.
        list(annotate_sentences(nlp, self.data.segmented[:1]))
        result = run_stages(
            run, recipe, network, gold, raw, is_pretrained=self.is_pretrained, score=score
        )
        result.margins, result.dev_sentences = self.scorer.margins(), self.scorer.sentence_count
        result.segmentation, result.tag_input = segmentation, self.tag_input
        listeners.hand_over()
        with shard_threads():
            for dev in self.data.dev.values():
                calibrate_on_sentences(nlp, dev)
        result.taught_words = taught.words if taught else None
        return result, run.checkpoints

    def _ask_teacher(self, raw: TextCache, text: IndexedText, folder: Path) -> TeacherLabels | None:
        if self.teacher is None:
            return None
        options, likeness = self.options, self.recipe.likeness
        path = labels_file(self.teacher.files, raw, likeness, options, folder)
        labels, earlier_seconds = self.teacher.label(raw, text, likeness, path)
        if options.resume and options.cache is None:
            self.options = replace(options, started=options.started - earlier_seconds)
        return labels


def _build_pipeline(
    data: TrainingData,
    specimens: dict[Kind, Sentence],
    options: JobOptions,
    path: Path,
    shipped: Defaults,
) -> tuple[Language, Recipe]:
    corpora = dict(data.train)
    for kind, specimen in specimens.items():
        words = specimen.words
        if kind in corpora:  # The lemmatizer then learns from the treebank alone.
            words = [word for word in words if not word.lemma]
        corpora[kind] = [*corpora.get(kind, ()), Sentence(words)]
    defaults = ["parser"] * ("treebank" in corpora) + ["ner"] * ("entities" in corpora)
    defaults += ["distillation"] * bool(specimens)
    source = pipeline_folder(options.encoder)
    defaults += ["adaptation"] * (source is not None)
    defaults += ["hugging_face"] * is_from_hugging_face(source or options.encoder)
    config = start_job(options, defaults, pipeline_for(corpora), shipped)
    settings = config["nlp"]["tokenizer"]
    uses_rules = not (settings.get("learn") and shows_spacing(data.segmented))
    if uses_rules and config["nlp"]["lang"] == "xx" and settings.get("rules", "") is None:
        settings["rules"] = guess_rules(path, data.segmented)
    return build(config, options.config)


def _check_replaceable(output: Path) -> None:
    """Refuse an output whose replacement would destroy anything but a pipeline."""
    if not output.exists():
        return
    if not output.is_dir():
        raise InputError("the output must be a folder, but this is a file", output)
    if output.resolve().is_mount():
        raise InputError("a mount point cannot be replaced; name a folder inside it", output)
    try:
        components = json.loads((output / "meta.json").read_bytes())["components"]
        own = {"config.cfg", "meta.json", "tokenizer", "vocab", ".DS_Store", *components}
        own |= {LOG_FILE, CURVES_FILE}
    except (OSError, ValueError, KeyError, TypeError):
        own = set()
    if foreign := sorted(path.name for path in output.iterdir() if path.name not in own):
        raise InputError(
            f"the output would replace this folder, but {foreign[0]!r} in it is no part of a "
            "pipeline; choose another folder",
            output,
        )


def _save(nlp: Language, result: TrainingResult, output: Path, log: Path) -> None:
    nlp.meta["performance"] = {
        SPACY_NAMES.get(name, name): score / 100 for name, score in result.scores.items()
    }
    if result.warning:
        nlp.meta["warning"] = result.warning
    if result.tag_input:
        nlp.meta["tag_input"] = result.tag_input
    _check_replaceable(output)
    with replacing(output, is_folder=True) as staged:
        nlp.to_disk(staged)
        if log.exists():
            shutil.copy(log, staged)
            draw_curves(log, staged / CURVES_FILE)
