"""The main job: raw text and annotated sentences in, a spaCy pipeline out."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from spacy.language import Language
from spacy.util import load_meta

from ...corpus.data_file import DataFile
from ...corpus.indexed import IndexedText
from ...corpus.raw_text import list_files
from ...doc.marked_texts import by_rules
from ...doc.packages import pipeline_folder
from ...doc.segmenter import Segmenter
from ...doc.tokenizer import Tokenizer
from ...errors import InputError
from ...pipeline.scoring import calibrate_on_sentences
from ...storage.files import clear_leftovers, refuse_inputs
from ...training.checkpoints import LOG_FILE, Checkpoints, keeping_state
from ...training.distributed import ProcessGroup, is_restarted, joined
from ...training.supervision import complete
from ...training.text_cache import TextCache
from ..fingerprints import Fingerprints
from ..inputs import config_paths, model_paths, option_paths
from ..loading import add_dictionary, load_pipeline, torch_device, use_device
from ..options import JobOptions, defaults_for, job_folder, prepare_encoder, start_run
from ..prediction import annotate_sentences
from ..raw_text import index_raw, labels_file, remove_caches, segmenter_of
from .data import TrainingData, load_training_data
from .dev_scores import running_text_scores, scoring_seconds
from .languages import language_of_file
from .lexical import correct_all, languages_of, read_auxiliary_text, settle_language
from .save import check_replaceable, save_pipeline
from .stages import TrainingResult, default_training_steps, pretraining_words, run_stages
from .start import Prepared, prepare
from .supervision import (
    freeze_untaught,
    keep_other_components,
    sentence_weights,
    sentences_to_rehearse,
    store_rehearsal,
    with_rehearsal,
)
from .teacher import Teacher

logger = logging.getLogger(__name__)

READY_PIPELINE = "xx_lbag_parser"
_LEAST_SENTENCES_TO_CALIBRATE_ANEW = 20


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
    """Train a pipeline and save it at ``output``, which changes only once it is finished.

    It learns from ``auxiliary`` files too, but does not follow their conventions. ``sentences``
    are files with one on each line, and ``lemmas`` is a dictionary for the pipeline to keep.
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
    source_folder = pipeline_folder(options.encoder)
    source = load_pipeline(source_folder) if source_folder else None
    is_later_round = source is not None and not defaults_for(options, folder).is_of_first_release
    seen = Fingerprints(source.meta if source else None)
    reading = replace(
        options.reading, segmenter=partial(_segmenter_for_spans, source, options.lang)
    )
    data = load_training_data(
        train_paths,
        dev_paths,
        reading,
        auxiliary,
        options.lang,
        seen if is_later_round else None,
        languages_of(source),
    )
    if source is not None:
        settle_language(data, source, options.extend, train_paths[0])
    raw_files = list_files(raw, options.reading)
    sentence_files = list_files(sentences, replace(options.reading, raw_format="sentences"))
    check_replaceable(output)
    if options.encoder is None and teacher is None:
        _mention_the_ready_pipeline()
    with joined(torch_device(options.gpu_id)) as process_group, job_folder(folder, process_group):
        process_group.on_rank_zero(lambda: clear_leftovers(output.resolve()))
        auxiliary_text = read_auxiliary_text(data, raw_files, sentence_files, languages_of(source))
        shipped = process_group.on_rank_zero(lambda: defaults_for(options, folder))
        prepared = prepare(data, options, teacher, shipped, train_paths[0], auxiliary_text, source)
        refuse_inputs([output, folder], config_paths(prepared.nlp.config.interpolate()))
        if lemmas is not None:
            add_dictionary(prepared.nlp, lemmas, options.reading, data.segmented)
        with ExitStack() as stack:
            cache = None
            if raw and (teacher or prepared.reads_raw_text):
                index = partial(
                    _index, prepared, raw_files + sentence_files, teacher, options, folder
                )
                cache = stack.enter_context(closing(TextCache(process_group.on_rank_zero(index))))
                logger.info("Text to learn from: %s words", f"{cache.words:,}")
            result, checkpoints = _learn(
                prepared, data, cache, teacher, options, folder, process_group
            )

        def finish() -> None:
            _finish_pipeline(prepared, data, seen)
            earlier = source.meta.get("words_read", 0) if source else 0
            prepared.nlp.meta["words_read"] = earlier + sum(
                stage.words for stage in result.stages.values()
            )
            with keeping_state(output, folder):
                save_pipeline(
                    prepared.nlp, result, prepared.scorer.reliable(), output, folder / LOG_FILE
                )
            checkpoints.clear()
            remove_caches(folder, options)
            (folder / LOG_FILE).unlink(missing_ok=True)

        process_group.on_rank_zero(finish)
    if result.warning:
        logger.warning(result.warning)
    return result


def _mention_the_ready_pipeline() -> None:
    if folder := pipeline_folder(READY_PIPELINE):
        logger.info(
            "%s is installed. `--encoder %s` starts from it, and gives far more from a small "
            "treebank; the result then has its licence, %s",
            READY_PIPELINE, READY_PIPELINE, load_meta(folder / "meta.json")["license"] or "if any",
        )  # fmt: skip


def _segmenter_for_spans(source: Language | None, lang: str | None) -> Segmenter | None:
    if source is not None and isinstance(source.tokenizer, Tokenizer):
        return segmenter_of(source)
    return by_rules(lang) if lang else None


def _index(
    prepared: Prepared,
    files: Sequence[DataFile],
    teacher: Teacher | None,
    options: JobOptions,
    folder: Path,
) -> Path:
    """The annotated sentences' text counts as raw text too.

    Among several languages, a teacher gets those that lack a layer, in languages that have text.
    """
    needed, forms = pretraining_words(prepared.recipe, options.steps), prepared.forms
    if teacher and prepared.recipe.mixes_languages:
        languages = {language_of_file(file.path, languages_of(prepared.nlp)) for file in files}
        wanted = ["upos", *["entity"] * ("entities" in teacher.label_examples)]
        forms = [
            each.forms
            for each in chain(*prepared.corpora)
            if each.language in languages
            and not (each.auxiliary_source or all(map(each.words[0].get, wanted)))
        ]
    return index_raw(prepared.segmenter, files, options, folder, needed, forms)


def _learn(
    prepared: Prepared,
    data: TrainingData,
    raw: TextCache | None,
    teacher: Teacher | None,
    options: JobOptions,
    folder: Path,
    process_group: ProcessGroup,
) -> tuple[TrainingResult, Checkpoints]:
    """Train the encoder and the heads."""
    nlp, recipe, listeners, tags = prepared.nlp, prepared.recipe, prepared.listeners, prepared.tags
    segmentation, margins = running_text_scores(prepared.segmenter, data.dev.get("treebank", ()))
    text = IndexedText.from_sentences(prepared.forms)
    counts, texts = (raw.counts, raw.pools()) if raw else (text.counts(), [text])
    encoder = prepare_encoder(
        nlp, recipe, options, counts, texts, prepared.shipped, sorted(filter(None, set(tags or ())))
    )
    taught = None
    if teacher and raw:
        path = labels_file(teacher.files, raw, recipe.likeness, options, folder)
        teacher.follow(prepared.segmenter.tokenizer.identifier)
        taught, earlier_seconds = teacher.label(raw, text, recipe.likeness, path, process_group)
        if options.resume and options.cache is None:
            options = replace(options, started=options.started - earlier_seconds)
    encoded = encoder.encode(text.followed_by(taught.text) if taught else text, tags)
    network, gold = listeners.start(encoder, prepared.corpora, encoded, taught)
    if recipe.mixes_languages:
        teachers = np.full(len(encoded.text) - len(text), recipe.teacher_weight)
        gold = gold._replace(
            weights=np.append(sentence_weights(prepared.corpora, recipe), teachers)
        )
        if taught:
            complete(gold, len(text))
    inputs = [repr((prepared.forms, tags, raw and raw.digest)).encode()]
    inputs += [answers.tobytes() for answers in gold.answers]
    if prepared.source is not None:
        listeners.warm_start(prepared.source)
        if options.extend:
            freeze_untaught(
                nlp, listeners, network, gold, [*chain(*prepared.corpora)], prepared.unmarked
            )
            rehearsed = sentences_to_rehearse(prepared.source, data.train.get("treebank", ()))
            gold = with_rehearsal(gold, network, listeners.tasks, rehearsed)
    run = start_run(
        nlp, options, default_training_steps(recipe, gold, raw), folder, inputs, process_group
    )

    def score() -> dict[str, float]:
        listeners.sync_weights()
        return process_group.on_rank_zero(lambda: prepared.scorer.on_gold_words(nlp))

    # The first call compiles any kernels, which must not happen after the budget's end.
    listeners.sync_weights()
    list(annotate_sentences(nlp, data.segmented[:1]))
    if options.minutes is not None:
        run.budget.set_aside(scoring_seconds(nlp, data))
    result = run_stages(
        run, recipe, network, gold, raw, is_pretrained=prepared.is_pretrained, score=score
    )
    result.margins = prepared.scorer.margins() | margins
    result.dev_sentences = prepared.scorer.sentence_count
    result.segmentation, result.tag_input = segmentation, None if tags is None else recipe.tag_input
    result.taught_words = taught.words if taught else None
    listeners.sync_weights()
    return result, run.checkpoints


def _finish_pipeline(prepared: Prepared, data: TrainingData, seen: Fingerprints) -> None:
    """The dev data are scored. Now they fit the temperatures, and any corrections count."""
    nlp, source = prepared.nlp, prepared.source
    for kind, dev in data.dev.items():
        seen.add_scored(dev, kind)
        is_partial = kind == "entities" and prepared.unmarked
        if not (is_partial or (source and len(dev) < _LEAST_SENTENCES_TO_CALIBRATE_ANEW)):
            calibrate_on_sentences(nlp, dev)
    for kind, sentences in data.train.items():
        seen.add(sentences, kind)
    if source is not None and data.held_out and not prepared.recipe.keep_lexical_models:
        correct_all(nlp, [*data.segmented, *data.held_out])
        seen.add(data.held_out, "treebank")
    seen.write(nlp.meta)
    public = data.train.get("treebank", ()) if prepared.recipe.store_rehearsal else ()
    store_rehearsal(nlp, public, source if prepared.extends else None)
    if source is not None and prepared.extends:
        keep_other_components(nlp, source)
