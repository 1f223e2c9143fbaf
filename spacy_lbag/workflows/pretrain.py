"""Pre-training alone: raw text in, an encoder file out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..adapters.annotated import read_annotated
from ..corpus.raw import list_files
from ..files import write_bytes
from ..nn.storage import ENCODER_FILE, encoder_to_bytes
from ..pretraining.stage import Pretraining
from ..training.checkpoints import Position
from .components import learn_segments_and_lemmas
from .job import (
    JobOptions,
    index_raw,
    load_given_encoder,
    prepare_encoder,
    segmenter_of,
    start_job,
    start_run,
)
from .recipe import build
from .stages import default_pretraining_steps

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PretrainingResult:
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

    With a ``treebank``, the text is cut into words and sentences as that is.
    """
    options = options or JobOptions()
    if objective is not None:
        options = replace(
            options, overrides={**options.overrides, "pretraining.objective.name": objective}
        )
    files = list_files(raw, options.reading)
    nlp, recipe = build(start_job(options, ["parser"], ["senter", "encoder"]), options.config)
    load_given_encoder(nlp, options)
    if treebank is not None:
        learn_segments_and_lemmas(nlp, read_annotated(treebank, options.reading))
    text = index_raw(segmenter_of(nlp), files, options)
    logger.info("Raw text: %s sentences, %s words", f"{len(text):,}", f"{len(text.tokens):,}")
    encoder, encoded = prepare_encoder(nlp, text)
    steps = default_pretraining_steps(recipe, len(text.tokens))
    run = start_run(nlp, options, steps, output, [text.tokens, text.lengths])
    position = run.train(Pretraining(encoder, encoded, recipe.objective, recipe.pretraining))
    write_bytes(output / ENCODER_FILE, encoder_to_bytes(encoder))
    run.checkpoints.clear()
    return PretrainingResult(output / ENCODER_FILE, recipe.objective.name, position)
