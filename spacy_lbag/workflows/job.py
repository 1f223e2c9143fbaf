"""What ``train`` and ``pretrain`` share: options, budget, device, raw text, checkpoints."""

import hashlib
import logging
import math
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from thinc.api import Config, Model

from ..adapters.segmenter import Segmenter
from ..adapters.tokenizer import Tokenizer, has_rules
from ..corpus.data_file import DataFile
from ..corpus.raw import read_raw
from ..corpus.reading import DEFAULT_READING, Reading
from ..errors import InputError
from ..models.encoder import load_pretrained, set_encoder, sizes_of
from ..models.shim import shim_of
from ..nn.encoder import Encoder
from ..nn.lexicon import EncodedText
from ..nn.text import IndexedText
from ..pipeline import Senter, SharedEncoder
from ..pretraining.count_vectors import start_from_counts
from ..training.budget import Budget, TimeBudget
from ..training.checkpoints import Checkpoints
from ..training.loop import Run
from .device import use_device
from .recipe import load_config

logger = logging.getLogger(__name__)

# Reading and counting this much takes a few seconds of each minute.
_RAW_WORDS_PER_MINUTE = 2_000_000
_MOST_RAW_WORDS = 50_000_000
_SAVING_SECONDS = 1.5


@dataclass(frozen=True)
class JobOptions:
    """The options of both commands. Without ``steps`` or ``minutes``, the data set the budget.

    ``minutes`` count from ``started``, a reading of ``time.monotonic``.
    """

    config: Path | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    encoder: Path | None = None
    lang: str | None = None
    steps: int | None = None
    minutes: float | None = None
    seed: int | None = None
    resume: bool = False
    gpu_id: int = -1
    started: float = field(default_factory=time.monotonic)
    reading: Reading = DEFAULT_READING

    def __post_init__(self) -> None:
        if self.steps is not None and self.minutes is not None:
            raise InputError("give either --steps or --minutes, not both")
        if any(
            limit is not None and not 0 < limit < math.inf for limit in (self.steps, self.minutes)
        ):
            raise InputError("--steps and --minutes must be greater than 0")


def start_job(options: JobOptions, defaults: Sequence[str], pipeline: Sequence[str]) -> Config:
    """Choose the device, load the config and seed the random numbers."""
    use_device(options.gpu_id)
    config = load_config(defaults, options.config, options.overrides, pipeline)
    if options.seed is not None:
        config["system"]["seed"] = options.seed
    if options.lang is not None and has_rules(options.lang):
        config["nlp"]["lang"] = options.lang
    elif options.lang is not None:
        logger.warning("spaCy does not know %r, so the pipeline's language is xx", options.lang)
    torch.manual_seed(config["system"]["seed"])
    return config


def encoder_layer(nlp: Language) -> Model:
    """Return the layer of the pipeline's one shared encoder."""
    encoders = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, SharedEncoder)]
    if len(encoders) != 1 or not isinstance(nlp.tokenizer, Tokenizer):
        raise InputError(
            "this command needs spacy_lbag.Tokenizer.v1 and one lbag_encoder in the pipeline; "
            "`spacy train` and `spacy pretrain` run any other"
        )
    return encoders[0].model


def load_given_encoder(nlp: Language, options: JobOptions) -> bool:
    """Load the encoder that the options or the config name, and say whether they name one."""
    layer = encoder_layer(nlp)
    initialize = nlp.config.interpolate()["initialize"]
    configured = (settings.get("path") for settings in initialize["components"].values())
    path = next(filter(None, [options.encoder, *configured, initialize["init_tok2vec"]]), None)
    if path is not None:
        load_pretrained(layer, Path(path))
    return path is not None


def segmenter_of(nlp: Language) -> Segmenter:
    """Return what cuts raw text as the pipeline does."""
    assert isinstance(nlp.tokenizer, Tokenizer)
    splitters = (pipe.chooser for _, pipe in nlp.pipeline if isinstance(pipe, Senter))
    return Segmenter(nlp.tokenizer, next(splitters, None))


def index_raw(
    segmenter: Segmenter,
    files: Sequence[DataFile],
    options: JobOptions,
    more: Iterable[list[str]] = (),
) -> IndexedText:
    """Read as much raw text as the budget warrants, followed by ``more`` sentences."""
    limit = min(_MOST_RAW_WORDS, (options.minutes or math.inf) * _RAW_WORDS_PER_MINUTE)
    text = IndexedText.from_sentences(chain(read_raw(files, segmenter, int(limit)), more))
    if not len(text):
        raise InputError("the file holds no words", files[0].path, 1)
    return text


def prepare_encoder(nlp: Language, text: IndexedText) -> tuple[Encoder, EncodedText]:
    """Return the given encoder, or a new one that starts from the text's word counts."""
    layer = encoder_layer(nlp)
    is_new = shim_of(layer).is_empty
    if is_new:
        set_encoder(layer, Encoder.for_text(sizes_of(layer), text))
    encoder = shim_of(layer).module
    encoded = encoder.lexicon.encode(text)
    if is_new:
        start_from_counts(encoder, encoded, seed=0)
    return encoder, encoded


def start_run(
    nlp: Language, options: JobOptions, default_steps: int, folder: Path, data: Iterable[np.ndarray]
) -> Run:
    """Open the budget and the checkpoint folder. ``data`` is what a resumed run must match."""
    if options.minutes is None:
        budget = Budget(options.steps or default_steps)
    else:
        budget = TimeBudget(60 * options.minutes - _SAVING_SECONDS, options.started)
    digest = hashlib.sha256(repr((nlp.config.to_str(), options.steps, options.minutes)).encode())
    if options.encoder is not None:
        digest.update(encoder_layer(nlp).to_bytes())
    for array in data:
        digest.update(np.ascontiguousarray(array).data)
    checkpoints = Checkpoints(folder, digest.hexdigest())
    checkpoints.start(resume=options.resume)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", folder) from None
    if budget.spent >= budget.total:
        logger.warning("Loading used up all of --minutes: the result will be all but untrained")
    return Run(budget, nlp.config["system"]["seed"], checkpoints)
