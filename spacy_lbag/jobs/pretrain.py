"""Pre-training alone: raw text in, an encoder file out. Several processes may share it."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ..corpus.raw_text import list_files
from ..doc.annotated import read_annotated
from ..doc.packages import pipeline_folder
from ..evaluation.curves import CURVES_FILE, draw_curves
from ..nn.objectives.objective import check_pretrainable
from ..nn.storage import ENCODER_FILE, encoder_to_bytes, is_from_hugging_face
from ..nn.subwords import SubwordEncoder
from ..nn.word_encoder import Encoder
from ..storage.files import refuse_inputs, write_bytes
from ..training.checkpoints import LOG_FILE, Position, keeping_state, state_files
from ..training.distributed import ProcessGroup, is_restarted, joined
from ..training.pretraining import Pretraining
from ..training.step import shards_per_step
from ..training.text_cache import RawStream, TextCache
from .config import build
from .inputs import config_paths, option_paths
from .loading import torch_device
from .options import (
    JobOptions,
    defaults_for,
    job_folder,
    load_given_encoder,
    prepare_encoder,
    start_job,
    start_run,
)
from .raw_text import index_raw, remove_caches, segmenter_of
from .train.lexical import learn_lexical_models
from .train.stages import default_pretraining_steps, pretraining_words, too_few_steps

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PretrainingResult:
    """The encoder's file, the objective that it learned, and how far training came."""

    path: Path
    objective: str
    position: Position


def pretrain(
    raw: Sequence[Path],
    output: Path,
    options: JobOptions | None = None,
    *,
    objective: str | None = None,
    treebank: Path | None = None,
) -> PretrainingResult:
    """Pre-train an encoder and write it to ``output/encoder.safetensors``.

    With a ``treebank``, the text is split into words and sentences by that treebank's conventions.
    """
    options = options or JobOptions()
    overrides = {"pretraining.objective.name": objective} if objective else {}
    resume = options.resume or is_restarted()
    options = replace(options, overrides={**options.overrides, **overrides}, resume=resume)
    refuse_inputs(_replaced_in(output), [*raw, *filter(None, [treebank]), *option_paths(options)])
    with joined(torch_device(options.gpu_id)) as process_group, job_folder(output, process_group):
        return _pretrain(raw, output, options, treebank, process_group)


def _replaced_in(output: Path) -> list[Path]:
    """Return what the job may replace or remove in its folder. Other files may lie there too."""
    results = (output / name for name in (ENCODER_FILE, LOG_FILE, CURVES_FILE))
    return [*results, *state_files(output)]


def _pretrain(
    raw: Sequence[Path],
    output: Path,
    options: JobOptions,
    treebank: Path | None,
    process_group: ProcessGroup,
) -> PretrainingResult:
    files = list_files(raw, options.reading)
    defaults = process_group.on_rank_zero(lambda: defaults_for(options, output))
    overlays = ["parser"]
    if is_from_hugging_face(pipeline_folder(options.encoder) or options.encoder):
        overlays.append("hugging_face")
    config = start_job(options, overlays, ["senter", "encoder"], defaults)
    nlp, recipe = build(config, options.config)
    refuse_inputs(_replaced_in(output), config_paths(nlp.config.interpolate()))
    if given := load_given_encoder(nlp, options):
        check_pretrainable(given, recipe.objective)

    def index() -> Path:
        if treebank is not None:
            learn_lexical_models(nlp, read_annotated(treebank, options.reading))
        needed = pretraining_words(recipe, options.steps)
        return index_raw(segmenter_of(nlp), files, options, defaults, output, needed)

    with closing(TextCache(process_group.on_rank_zero(index))) as text:
        logger.info("Raw text: %s sentences, %s words", f"{text.sentences:,}", f"{text.words:,}")
        encoder = prepare_encoder(nlp, recipe, options, text.counts, text.pools(), defaults)
        assert isinstance(encoder, Encoder | SubwordEncoder)
        # Only the module moves: this loop is all PyTorch, so it needs no CuPy.
        encoder.to(torch_device(options.gpu_id))
        stage = Pretraining(encoder, RawStream(text, encoder), recipe.objective, recipe.pretraining)
        steps = default_pretraining_steps(recipe, text)
        inputs = [text.digest.encode(), b"%d shards" % shards_per_step(stage, process_group)]
        run = start_run(nlp, options, defaults, steps, output, inputs, process_group)
        position = run.train(stage)

    def finish() -> None:
        with keeping_state(output / ENCODER_FILE):
            write_bytes(output / ENCODER_FILE, encoder_to_bytes(encoder))
            if (output / LOG_FILE).exists():
                draw_curves(output / LOG_FILE, output / CURVES_FILE)
        run.checkpoints.clear()
        remove_caches(output, options)

    process_group.on_rank_zero(finish)
    if warning := too_few_steps(stage.name, position):
        logger.warning(warning)
    return PretrainingResult(output / ENCODER_FILE, recipe.objective.name, position)
