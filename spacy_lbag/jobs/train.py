"""The main job: raw text and annotated sentences in, a spaCy pipeline out."""

import json
import logging
import shutil
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
from spacy.language import Language

from ..corpus.data_file import DataFile
from ..corpus.indexed import IndexedText
from ..corpus.raw import list_files
from ..errors import InputError
from ..evaluation.curves import CURVES_FILE, draw_curves
from ..files import clear_leftovers, replacing
from ..pipeline.calibration import CALIBRATION_WORDS, calibrate_on_sentences
from ..training.checkpoints import LOG_FILE, Checkpoints, keeping_state
from ..training.team import Team, launched_size
from ..training.text_cache import TextCache
from ..workflows.corpora import sentence_weights
from ..workflows.dev_scores import SPACY_NAMES, score_running_text
from ..workflows.device import use_device
from ..workflows.job import (
    JobOptions,
    defaults_for,
    job_folder,
    prepare_encoder,
    start_run,
)
from ..workflows.lemma_files import add_dictionary
from ..workflows.lessons import lessons_for
from ..workflows.prediction import annotate_sentences
from ..workflows.preparation import Prepared, prepare
from ..workflows.raw_text import index_raw, labels_file, remove_caches
from ..workflows.stages import (
    TrainingResult,
    default_training_steps,
    pretraining_words,
    run_stages,
    slowness,
)
from ..workflows.teacher import Teacher
from ..workflows.training_data import TrainingData, load_training_data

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
    auxiliary: Sequence[Path] = (),
    sentences: Sequence[Path] = (),
    lemmas: Path | None = None,
) -> TrainingResult:
    """Train a pipeline and save it at ``output``, which changes only once it is finished.

    It learns from ``auxiliary`` files too, but does not follow their conventions. ``sentences``
    are files with one on each line, and ``lemmas`` is a dictionary for the pipeline to keep.
    """
    options = options or JobOptions()
    if launched_size() > 1:
        raise InputError("only `pretrain` runs in several processes; give its result to --encoder")
    use_device(options.gpu_id)
    dev_paths = [dev] if isinstance(dev, Path) else dev or []
    data = load_training_data(train_paths, dev_paths, options.reading, auxiliary, options.lang)
    raw_files = list_files(raw, options.reading)
    _check_replaceable(output)
    folder = output.resolve().with_name(f"{output.resolve().name}.checkpoints")
    with job_folder(folder, Team()):
        clear_leftovers(output.resolve())
        lessons = lessons_for(data, raw_files, sentences, options.reading)
        prepared = prepare(
            data, options, teacher, defaults_for(options, folder), train_paths[0], lessons
        )
        if lemmas is not None:
            add_dictionary(prepared.nlp, lemmas, options.reading)
        is_read = raw and (teacher or prepared.reads_raw_text)
        with (
            closing(_index(prepared, raw_files, options, folder))
            if is_read
            else nullcontext() as cache
        ):
            result, checkpoints = _learn(prepared, data, cache, teacher, options, folder)
        with keeping_state(output):
            _save(prepared.nlp, result, output, folder / LOG_FILE)
        checkpoints.clear()
        remove_caches(folder, options)
        (folder / LOG_FILE).unlink(missing_ok=True)
    if result.warning:
        logger.warning(result.warning)
    return result


def _index(
    prepared: Prepared, files: Sequence[DataFile], options: JobOptions, folder: Path
) -> TextCache:
    """The annotated sentences' text counts as raw text too."""
    needed = pretraining_words(prepared.recipe, options.steps)
    cache = TextCache(index_raw(prepared.segmenter, files, options, folder, needed, prepared.forms))
    logger.info("Text to learn from: %s words", f"{cache.words:,}")
    return cache


def _learn(
    prepared: Prepared,
    data: TrainingData,
    raw: TextCache | None,
    teacher: Teacher | None,
    options: JobOptions,
    folder: Path,
) -> tuple[TrainingResult, Checkpoints]:
    """Train the encoder and the heads, and calibrate them."""
    nlp, recipe, listeners, tags = prepared.nlp, prepared.recipe, prepared.listeners, prepared.tags
    segmentation = score_running_text(prepared.segmenter, data.dev.get("treebank", ()))
    text = IndexedText.from_sentences(prepared.forms)
    counts, texts = (raw.counts, raw.pools()) if raw else (text.counts(), [text])
    encoder = prepare_encoder(
        nlp, recipe, options, counts, texts, sorted(filter(None, set(tags or ())))
    )
    taught = None
    if teacher and raw:
        path = labels_file(teacher.files, raw, recipe.likeness, options, folder)
        taught, earlier_seconds = teacher.label(raw, text, recipe.likeness, path)
        if options.resume and options.cache is None:
            options = replace(options, started=options.started - earlier_seconds)
    encoded = encoder.encode(text.followed_by(taught.text) if taught else text, tags)
    network, gold = listeners.start(encoder, prepared.corpora, encoded, taught)
    if recipe.mixes_languages:
        weights = sentence_weights(prepared.corpora, recipe)
        gold = gold._replace(
            weights=np.pad(weights, (0, len(encoded.text) - len(text)), constant_values=1)
        )
    if prepared.source is not None:
        listeners.take_over(prepared.source)

    inputs = [repr((prepared.forms, tags, raw and raw.digest)).encode()]
    inputs += [answers.tobytes() for answers in gold.answers]
    run = start_run(nlp, options, default_training_steps(recipe, gold, raw), folder, inputs, Team())
    for dev in data.dev.values():
        words = sum(map(len, dev))
        words += 3 * min(words, CALIBRATION_WORDS) // 2
        run.budget.set_aside(words * slowness(encoder) / _SCORING_WORDS_PER_SECOND)

    def score() -> dict[str, float]:
        listeners.hand_over()
        return prepared.scorer.on_gold_words(nlp)

    # The first call compiles any kernels, which must not happen after the budget's end.
    listeners.hand_over()
    list(annotate_sentences(nlp, data.segmented[:1]))
    result = run_stages(
        run, recipe, network, gold, raw, is_pretrained=prepared.is_pretrained, score=score
    )
    result.margins, result.dev_sentences = prepared.scorer.margins(), prepared.scorer.sentence_count
    result.segmentation, result.tag_input = segmentation, None if tags is None else recipe.tag_input
    result.taught_words = taught.words if taught else None
    listeners.hand_over()
    for dev in data.dev.values():
        calibrate_on_sentences(nlp, dev)
    return result, run.checkpoints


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
