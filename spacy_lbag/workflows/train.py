"""The main job: raw text and annotated sentences in, a spaCy pipeline out."""

import json
import logging
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from spacy.language import Language

from ..corpus.raw import list_files
from ..errors import InputError
from ..files import replacing
from ..lexical.treebank import shows_spacing
from ..nn.text import IndexedText
from ..pipeline.calibration import CALIBRATION_WORDS, calibrate_on_sentences
from ..training.workers import shard_threads
from .components import Listeners, learn_segments_and_lemmas, pipeline_for
from .dev_scores import SPACY_NAMES, DevScorer
from .job import (
    JobOptions,
    index_raw,
    load_given_encoder,
    prepare_encoder,
    segmenter_of,
    start_job,
    start_run,
)
from .recipe import Recipe, build
from .stages import TrainingResult, default_training_steps, run_stages
from .training_data import TrainingData, guess_rules, load_training_data, with_expansions

logger = logging.getLogger(__name__)

_SCORING_WORDS_PER_SECOND = 8000


def train(
    train_paths: Sequence[Path],
    output: Path,
    options: JobOptions | None = None,
    *,
    dev: Path | Sequence[Path] | None = None,
    raw: Sequence[Path] = (),
) -> TrainingResult:
    """Train a pipeline and save it at ``output``, which changes only once it is finished."""
    options = options or JobOptions()
    dev_paths = [dev] if isinstance(dev, Path) else dev or []
    data = load_training_data(train_paths, dev_paths, options.reading)
    scorer = DevScorer(data)
    raw_files = list_files(raw, options.reading)
    _check_replaceable(output)
    nlp, recipe = _build_pipeline(data, options, train_paths[0])
    is_pretrained = load_given_encoder(nlp, options)
    listeners = Listeners(nlp, list(chain(*data.train.values())), train_paths[0])
    learn_segments_and_lemmas(nlp, data.segmented)
    segmenter = segmenter_of(nlp)
    segmentation = scorer.on_running_text(segmenter)

    corpora = [
        own if own is data.segmented else with_expansions(own, segmenter.tokenizer.expander)
        for own in data.train.values()
    ]
    forms = [sentence.forms for sentence in chain(*corpora)]
    gold_text = IndexedText.from_sentences(forms)
    logger.info(
        "Training data: %s sentences, %s words", f"{len(gold_text):,}", f"{len(gold_text.tokens):,}"
    )
    text = index_raw(segmenter, raw_files, options, forms)
    if raw:
        logger.info("Raw text: %s words", f"{len(text.tokens) - len(gold_text.tokens):,}")
    encoder, encoded = prepare_encoder(nlp, text)
    network, gold = listeners.start(encoder, corpora, gold_text)

    unlabelled = encoded if raw else None
    steps = default_training_steps(recipe, gold, unlabelled)
    folder = output.resolve().with_name(f"{output.resolve().name}.checkpoints")
    run = start_run(nlp, options, steps, folder, [text.tokens, text.lengths, *gold.answers])
    for own in data.dev.values():
        words = sum(map(len, own))
        run.budget.set_aside(
            (words + 1.5 * min(words, CALIBRATION_WORDS)) / _SCORING_WORDS_PER_SECOND
        )

    def score() -> dict[str, float]:
        listeners.hand_over()
        return scorer.on_gold_words(nlp)

    result = run_stages(
        run, recipe, network, gold, unlabelled, is_pretrained=is_pretrained, score=score
    )
    result.segmentation = segmentation
    listeners.hand_over()
    with shard_threads():
        for own in data.dev.values():
            calibrate_on_sentences(nlp, own)
    _save(nlp, result, output)
    run.checkpoints.clear()
    return result


def _build_pipeline(data: TrainingData, options: JobOptions, path: Path) -> tuple[Language, Recipe]:
    defaults = ["parser" if kind == "treebank" else "ner" for kind in data.train]
    config = start_job(options, defaults, pipeline_for(data))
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
    except (OSError, ValueError, KeyError, TypeError):
        own = set()
    if foreign := sorted(path.name for path in output.iterdir() if path.name not in own):
        raise InputError(
            f"the output would replace this folder, but {foreign[0]!r} in it is no part of a "
            "pipeline; choose another folder",
            output,
        )


def _save(nlp: Language, result: TrainingResult, output: Path) -> None:
    nlp.meta["performance"] = {
        SPACY_NAMES.get(name, name): score / 100 for name, score in result.scores.items()
    }
    _check_replaceable(output)
    with replacing(output, is_folder=True) as staged:
        nlp.to_disk(staged)
