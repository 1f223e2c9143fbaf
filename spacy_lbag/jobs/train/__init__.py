"""The ``train`` job: annotated sentences and raw text go in, and a spaCy pipeline comes out.

:func:`train` gives the order of the steps, and these modules carry them out:

- ``start`` says what the run takes over from a trained encoder or pipeline.
- ``data`` and ``languages`` read and check the annotated files.
- ``components`` chooses the components, and joins their heads into one network.
- ``lexical`` trains the tokenizer, the sentence splitter and the lemmatizer.
- ``supervision`` and ``teacher`` gather the sentences that the network learns from.
- ``stages`` runs pre-training, fine-tuning and self-training, and ``dev_scores`` scores them.
- ``save`` writes the pipeline.
"""

import logging
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from spacy.language import Language
from spacy.util import load_meta

from ...corpus.augmentation import Variants
from ...corpus.data_file import DataFile
from ...corpus.indexed import IndexedText
from ...corpus.raw_text import list_files
from ...corpus.sentence import Sentence
from ...doc.packages import pipeline_folder
from ...doc.segmenter import Segmenter
from ...errors import InputError
from ...nn.hugging_face import HuggingFaceEncoder
from ...pipeline.models.encoder_start import is_fitted_to_text, sizes_of
from ...pipeline.scoring import calibrate_on_sentences
from ...progress import activity
from ...storage.files import clear_leftovers, refuse_inputs
from ...text.training_text import AuxiliaryText
from ...training.checkpoints import LOG_FILE, Checkpoints, keeping_state
from ...training.distributed import ProcessGroup, is_restarted, joined
from ...training.text_cache import TextCache
from ..config import Defaults, Recipe
from ..inputs import config_paths, model_paths, option_paths
from ..loading import add_dictionary, torch_device, use_device
from ..options import (
    JobOptions,
    defaults_for,
    encoder_layer,
    job_folder,
    load_given_encoder,
    prepare_encoder,
    start_run,
    vectors_of,
)
from ..prediction import annotate_sentences
from ..raw_text import index_raw, labels_file, remove_caches, segmenter_of
from .components import Listeners, arrange_tag_input, input_tags
from .data import TrainingData, load_training_data
from .dev_scores import DevScorer, running_text_scores, scoring_seconds
from .languages import language_of_file, languages_of
from .lexical import read_auxiliary_text
from .save import check_replaceable, keep_credit, save_pipeline
from .stages import TrainingResult, default_training_steps, pretraining_words, run_stages
from .start import Start, choose_start
from .supervision import (
    add_teacher_labels,
    annotated_gold,
    arrange_corpora,
    mixed_corpora,
    store_rehearsal,
)
from .teacher import Teacher

logger = logging.getLogger(__name__)

READY_PIPELINE = "xx_lbag_parser"


def train(
    train_paths: Sequence[Path],
    output: Path,
    options: JobOptions | None = None,
    *,
    dev: Path | Sequence[Path] | None = None,
    raw: Sequence[Path] = (),
    teacher: Teacher | None = None,
    auxiliary: Sequence[Path] = (),
    sentences: Sequence[Path] = (),
    lemmas: Path | None = None,
) -> TrainingResult:
    """Train a pipeline and save it at ``output``, which changes only once training has finished.

    The pipeline also learns from ``auxiliary`` files, but does not follow their conventions.
    ``sentences`` are text files with one sentence on each line, and ``lemmas`` is a dictionary
    for the pipeline to keep.
    """
    options = options or JobOptions()
    options = replace(options, resume=options.resume or is_restarted())
    use_device(options.gpu_id)
    folder = output.resolve().with_name(f"{output.resolve().name}.checkpoints")
    dev_paths = [dev] if isinstance(dev, Path) else dev or []
    inputs = [*train_paths, *dev_paths, *auxiliary, *raw, *sentences, *filter(None, [lemmas])]
    inputs += [*option_paths(options), *model_paths(teacher.nlp.path if teacher else None)]
    refuse_inputs([output, folder], inputs)
    if options.cache and options.cache.resolve().is_relative_to(output.resolve()):
        cause = f"this output would replace the cache {options.cache}; choose another"
        raise InputError(cause, output)

    # Read and check the data, before any time is spent on it.
    start = choose_start(options, teacher)
    data = load_training_data(
        train_paths,
        dev_paths,
        replace(options.reading, segmenter=partial(start.segmenter_for_spans, options.lang)),
        auxiliary,
        options.lang,
        start.earlier_rounds(defaults_for(options, folder)),
        start.known_languages,
    )
    start.settle_language(data, train_paths[0])
    raw_files = list_files(raw, options.reading)
    sentence_files = list_files(sentences, replace(options.reading, raw_format="sentences"))
    check_replaceable(output)
    if options.encoder is None and teacher is None:
        _mention_the_ready_pipeline()

    with joined(torch_device(options.gpu_id)) as process_group, job_folder(folder, process_group):
        process_group.on_rank_zero(lambda: clear_leftovers(output.resolve()))
        defaults = process_group.on_rank_zero(lambda: defaults_for(options, folder))
        job = _Job(options, start, data, teacher, defaults, folder, process_group)

        # Build the pipeline, and train the parts that need no encoder.
        extra_text = read_auxiliary_text(data, raw_files, sentence_files, start.known_languages)
        prepared = _prepare(job, extra_text, train_paths[0])
        refuse_inputs([output, folder], config_paths(prepared.nlp.config.interpolate()))
        if lemmas is not None:
            add_dictionary(prepared.nlp, lemmas, options.reading, data.segmented)

        # Train the encoder and the heads.
        with ExitStack() as stack:
            cache = None
            if raw and (teacher or prepared.reads_raw_text):
                index = partial(_index_raw_text, job, prepared, raw_files + sentence_files)
                cache = stack.enter_context(closing(TextCache(process_group.on_rank_zero(index))))
                logger.info("Text to learn from: %s words", f"{cache.words:,}")
            result, checkpoints = _train_network(job, prepared, cache)

        def finish() -> None:
            _finish_pipeline(job, prepared, result)
            log = folder / LOG_FILE
            with keeping_state(output, folder):
                save_pipeline(prepared.nlp, result, prepared.scorer.reliable(), output, log)
            checkpoints.clear()
            remove_caches(folder, options)
            log.unlink(missing_ok=True)

        process_group.on_rank_zero(finish)
    if result.warning:
        logger.warning(result.warning)
    return result


@dataclass(frozen=True)
class _Job:
    """What a run was given. ``folder`` holds its checkpoints and caches."""

    options: JobOptions
    start: Start
    data: TrainingData
    teacher: Teacher | None
    defaults: Defaults
    folder: Path
    process_group: ProcessGroup


@dataclass(frozen=True)
class _Prepared:
    """A pipeline whose lexical models are trained, with the sentences for its network."""

    nlp: Language
    recipe: Recipe
    listeners: Listeners
    scorer: DevScorer
    segmenter: Segmenter
    corpora: list[list[Sentence]]
    """The annotated sentences and their augmented copies. A batch comes from a single corpus."""
    forms: list[list[str]]
    """The words of those sentences."""
    tags: list[str | None] | None
    """A tag for each of those words, if the encoder reads tags."""
    is_pretrained: bool
    """Whether an encoder or word vectors were given."""
    unmarked_types: Collection[str]
    """The entity types that must stay, although the data say nothing about them."""

    @property
    def reads_raw_text(self) -> bool:
        """Whether the network has any use for raw text when there is no teacher."""
        if self.recipe.self_train or self.recipe.pretraining_share or not self.is_pretrained:
            return True
        return is_fitted_to_text(encoder_layer(self.nlp))


def _mention_the_ready_pipeline() -> None:
    if folder := pipeline_folder(READY_PIPELINE):
        logger.info(
            "%s is installed. `--encoder %s` starts from it, and gives far more from a small "
            "treebank; the result then has its licence, %s",
            READY_PIPELINE, READY_PIPELINE, load_meta(folder / "meta.json")["license"] or "if any",
        )  # fmt: skip


@activity("Preparing the pipeline and its data")
def _prepare(job: _Job, auxiliary_text: AuxiliaryText, path: Path) -> _Prepared:
    """Build the pipeline and train its lexical models. ``path`` is named in messages."""
    start, data, teacher = job.start, job.data, job.teacher
    nlp, recipe = start.build_pipeline(data, job.defaults, path)

    given = load_given_encoder(nlp, job.options)
    reads_tags = given.reads_tags if given else sizes_of(encoder_layer(nlp)).tag_width > 0
    if reads_tags and teacher:
        raise InputError("a student's encoder cannot read tags, since raw text has none")
    if reads_tags:
        arrange_tag_input(nlp, recipe.tag_input)
        recipe = replace(recipe, pretraining_share=0, self_train=False)
    elif isinstance(given, HuggingFaceEncoder):
        recipe = replace(recipe, pretraining_share=0)

    unmarked_types = start.unmarked_types(data)
    scorer = DevScorer(data, nlp, unmarked_types)
    listeners = Listeners(
        nlp,
        list(chain(*data.train.values())),
        path,
        teacher_labels=[*teacher.label_examples.values()] if teacher else [],
        kept_labels=[*start.kept_labels.values()],
    )
    for trained in start.trained_pipelines():
        keep_credit(nlp, trained)
    start.train_lexical_models(nlp, recipe, data, auxiliary_text)

    segmenter = segmenter_of(nlp)
    arrange = mixed_corpora if recipe.mixes_languages else arrange_corpora
    corpora = arrange(data, segmenter.tokenizer.expanders)
    variants = Variants([*chain(*corpora)], recipe.variant_share)
    corpora = [[*corpus, *variants.of(corpus, nlp.config["system"]["seed"])] for corpus in corpora]
    corpora[-1] += start.counterexamples(corpora[-1], recipe)
    if teacher:
        teacher.variants = variants
    sentences = list(chain(*corpora))
    words = sum(map(len, sentences))
    logger.info("Training data: %s sentences, %s words", f"{len(sentences):,}", f"{words:,}")
    return _Prepared(
        nlp,
        recipe,
        listeners,
        scorer,
        segmenter,
        corpora,
        forms=[sentence.forms for sentence in sentences],
        tags=input_tags(sentences, recipe.tag_input, path) if reads_tags else None,
        is_pretrained=given is not None or vectors_of(nlp, job.options) is not None,
        unmarked_types=unmarked_types,
    )


def _index_raw_text(job: _Job, prepared: _Prepared, files: Sequence[DataFile]) -> Path:
    """Index the raw text together with the annotated sentences' words, and return the cache.

    Where languages are mixed, a teacher gets only those annotated sentences that lack a layer,
    and only in the languages that have raw text.
    """
    forms = prepared.forms
    if job.teacher and prepared.recipe.mixes_languages:
        languages = {language_of_file(file.path, languages_of(prepared.nlp)) for file in files}
        columns = ["upos", "entity"] if "entities" in job.teacher.label_examples else ["upos"]
        forms = [
            sentence.forms
            for sentence in chain(*prepared.corpora)
            if sentence.language in languages
            and not sentence.auxiliary_source
            and not all(map(sentence.words[0].get, columns))
        ]
    needed = pretraining_words(prepared.recipe, job.options.steps)
    return index_raw(
        prepared.segmenter, files, job.options, job.defaults, job.folder, needed, forms
    )


@activity("Training the network")
def _train_network(
    job: _Job, prepared: _Prepared, raw: TextCache | None
) -> tuple[TrainingResult, Checkpoints]:
    """Train the encoder and the heads, and leave their best weights in the pipeline."""
    options, start, data, process_group = job.options, job.start, job.data, job.process_group
    nlp, recipe, tags = prepared.nlp, prepared.recipe, prepared.tags
    segmentation, margins = running_text_scores(prepared.segmenter, data.dev.get("treebank", ()))
    text = IndexedText.from_sentences(prepared.forms)
    counts, texts = (raw.counts, raw.pools()) if raw else (text.counts(), [text])
    tag_set = sorted(filter(None, set(tags or ())))
    encoder = prepare_encoder(nlp, recipe, options, counts, texts, job.defaults, tag_set)

    labels = None
    if job.teacher and raw:
        path = labels_file(job.teacher.files, raw, recipe.likeness, options, job.folder)
        job.teacher.use_identifier(prepared.segmenter.tokenizer.identifier)
        labels, earlier_seconds = job.teacher.label(raw, text, recipe.likeness, path, process_group)
        if options.resume and options.cache is None:  # The stopped run's labelling counts too.
            options = replace(options, started=options.started - earlier_seconds)

    sentences = list(chain(*prepared.corpora))
    learner = prepared.listeners.build_network(encoder, sentences, start.source)
    gold = annotated_gold(learner, prepared.corpora, recipe, tags)
    if labels:
        add_teacher_labels(gold, learner, labels, recipe)
    # A checkpoint is matched against the given data alone, without what the start adds.
    inputs = [repr((prepared.forms, tags, raw and raw.digest)).encode()]
    inputs += [targets.tobytes() for targets in gold.targets]
    start.freeze(learner, gold, sentences, prepared.unmarked_types)
    start.rehearse(learner, gold, data)

    steps = default_training_steps(recipe, gold, raw)
    run = start_run(nlp, options, job.defaults, steps, job.folder, inputs, process_group)

    def score() -> dict[str, float]:
        learner.sync_weights()
        with activity("Scoring the dev data"):
            return process_group.on_rank_zero(lambda: prepared.scorer.on_gold_words(nlp))

    # The first prediction compiles any kernels, which must not happen after the budget's end.
    learner.sync_weights()
    list(annotate_sentences(nlp, data.segmented[:1]))
    if options.minutes is not None:
        run.budget.set_aside(scoring_seconds(nlp, data))
    result = run_stages(
        run, recipe, learner.network, gold, raw, is_pretrained=prepared.is_pretrained, score=score
    )
    learner.sync_weights()
    result.margins = prepared.scorer.margins() | margins
    result.dev_sentences = prepared.scorer.sentence_count
    result.segmentation = segmentation
    result.tag_input = None if tags is None else recipe.tag_input
    result.taught_words = labels.words if labels else None
    return result, run.checkpoints


def _finish_pipeline(job: _Job, prepared: _Prepared, result: TrainingResult) -> None:
    """Calibrate the heads on the dev data, and record in the pipeline what it has learned from."""
    nlp, recipe, start, data = prepared.nlp, prepared.recipe, job.start, job.data
    for kind, dev in data.dev.items():
        start.fingerprints.add_scored(dev, kind)
        is_partial = kind == "entities" and bool(prepared.unmarked_types)
        if not is_partial and len(dev) >= start.least_sentences_to_calibrate:
            calibrate_on_sentences(nlp, dev)
    for kind, sentences in data.train.items():
        start.fingerprints.add(sentences, kind)
    start.finish(nlp, recipe, data)
    start.fingerprints.write(nlp.meta)
    public = data.train.get("treebank", ()) if recipe.store_rehearsal else ()
    store_rehearsal(nlp, public, start.rehearsal_source)
    nlp.meta["words_read"] = start.words_read + sum(stage.words for stage in result.stages.values())
