"""What ``train`` and ``pretrain`` share: options, budget, the encoder's start, checkpoints."""

import hashlib
import logging
import math
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from spacy.language import Language
from thinc.api import Config, Model

from ..corpus.indexed import IndexedText, by_spelling
from ..corpus.reading import DEFAULT_READING, Reading
from ..doc.packages import pipeline_folder
from ..doc.tokenizer import Tokenizer, has_rules
from ..errors import InputError
from ..nn.base_encoder import BaseEncoder
from ..nn.word_vectors import start_from_counts
from ..pipeline import SharedEncoder
from ..pipeline.models.encoder import VECTORS_AND_ENCODER
from ..pipeline.models.encoder_start import (
    fit_table,
    is_fitted_to_text,
    load_pretrained,
    start_encoder,
)
from ..pipeline.models.shim import shim_of
from ..training.checkpoints import Checkpoints, saved_defaults
from ..training.distributed import ProcessGroup
from ..training.loop import Budget, TimeBudget, TrainingRun
from .config import Defaults, Recipe, load_config

logger = logging.getLogger(__name__)

_SAVING_SECONDS = 2.5  # This includes drawing the curves.
_WEIGHTS_SAVED_PER_SECOND = 15e6  # This includes the last checkpoint.


@dataclass(frozen=True)
class JobOptions:
    """The options of ``train``, ``pretrain`` and ``distill``.

    Without ``steps`` or ``minutes``, the size of the data sets the budget.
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
    vectors: Path | None = None
    cache: Path | None = None
    extend: bool = False

    def __post_init__(self) -> None:
        if self.extend and pipeline_folder(self.encoder) is None:
            raise InputError("--extend needs a trained pipeline as --encoder")
        if self.steps is not None and self.minutes is not None:
            raise InputError("give either --steps or --minutes, not both")
        if any(
            limit is not None and not 0 < limit < math.inf for limit in (self.steps, self.minutes)
        ):
            raise InputError("--steps and --minutes must be greater than 0")


def defaults_for(options: JobOptions, folder: Path) -> Defaults:
    """Return the defaults of the stopped job that is to be resumed, or else the installed ones."""
    saved = saved_defaults(folder) if options.resume else None
    return Defaults(**saved) if saved else Defaults.installed()


def start_job(
    options: JobOptions, overlays: Sequence[str], pipeline: Sequence[str], defaults: Defaults
) -> Config:
    """Load the config and seed the random numbers."""
    config = load_config(overlays, options.config, options.overrides, pipeline, defaults)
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


def _initial(nlp: Language, name: str) -> Iterator[Any]:
    """Yield what the config's ``[initialize]`` gives the components under this name."""
    components = nlp.config.interpolate()["initialize"]["components"]
    return filter(None, (settings.get(name) for settings in components.values()))


def vectors_of(nlp: Language, options: JobOptions) -> Path | str | None:
    """Return the word vectors that the options or the config name, if they name any."""
    return options.vectors or next(_initial(nlp, "vectors"), None)


def load_given_encoder(nlp: Language, options: JobOptions) -> BaseEncoder | None:
    """Load and return the encoder that the options or the config name, if they name one."""
    layer = encoder_layer(nlp)
    init_tok2vec = nlp.config.interpolate()["initialize"]["init_tok2vec"]
    if (path := options.encoder or next(_initial(nlp, "path"), init_tok2vec)) is None:
        return None
    if vectors_of(nlp, options):
        raise InputError(VECTORS_AND_ENCODER)
    load_pretrained(layer, path)
    return shim_of(layer).module


def prepare_encoder(
    nlp: Language,
    recipe: Recipe,
    options: JobOptions,
    counts: Counter[str],
    texts: Iterable[IndexedText],
    defaults: Defaults,
    tags: Sequence[str] = (),
) -> BaseEncoder:
    """Return the given encoder, or a new one for the texts, whose forms have these counts."""
    layer, vectors = encoder_layer(nlp), vectors_of(nlp, options)
    if defaults.sorts_words:
        counts = by_spelling(counts)
    sample = None
    if shim_of(layer).is_empty:
        encoder = start_encoder(layer, counts, tags, vectors)
        if recipe.count_vectors and vectors is None and encoder.sizes.lexical:
            start_from_counts(encoder, texts, seed=0)
    elif is_fitted_to_text(layer):
        sample = next(iter(texts), None)
    fit_table(layer, counts, sample)
    return shim_of(layer).module


@contextmanager
def job_folder(folder: Path, process_group: ProcessGroup) -> Iterator[None]:
    """Create a job's folder and lock it against other jobs. It is removed if it ends up empty."""
    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        if process_group.is_rank_zero:
            lock.acquire(blocking=False)
    except Timeout:
        cause = "another run is writing this output; wait for it, or choose another"
        raise InputError(cause, folder) from None
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", folder) from None
    try:
        yield
    finally:
        if process_group.is_rank_zero:
            lock.release()
            with suppress(OSError):
                Path(lock.lock_file).unlink(missing_ok=True)
                folder.rmdir()


def start_run(
    nlp: Language,
    options: JobOptions,
    defaults: Defaults,
    default_steps: int,
    folder: Path,
    inputs: Iterable[bytes],
    process_group: ProcessGroup,
) -> TrainingRun:
    """Open the budget and the checkpoints. ``inputs`` is what a resumed run must match."""
    encoder = shim_of(encoder_layer(nlp)).module
    if options.minutes is None:
        budget = Budget(options.steps or default_steps)
    else:
        weights = sum(parameter.numel() for parameter in encoder.parameters())
        saving = _SAVING_SECONDS + weights / _WEIGHTS_SAVED_PER_SECOND
        budget = TimeBudget(60 * options.minutes - saving, options.started)
    defaults = defaults.with_parameters_of(nlp.config)
    settings = defaults.as_first_filled(nlp.config).to_str()
    digest = hashlib.sha256(repr((settings, options.steps, options.minutes)).encode())
    if options.encoder is not None or options.vectors is not None:
        for tensor in encoder.state_dict().values():
            digest.update(tensor.cpu().contiguous().numpy().data)
    for content in inputs:
        digest.update(content)
    checkpoints = Checkpoints(
        folder, process_group.on_rank_zero(digest.hexdigest), defaults._asdict()
    )
    process_group.on_rank_zero(lambda: checkpoints.start(resume=options.resume))
    if budget.spent >= budget.total:
        logger.warning("Loading used up all of --minutes: the result will be all but untrained")
    return TrainingRun(budget, nlp.config["system"]["seed"], checkpoints, process_group)
