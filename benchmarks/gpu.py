"""The commands on a GPU, then its checks, then its speed, within nine minutes.

python -m benchmarks.gpu [--device cuda] [--only checks|speed]

The commands need spaCy, CuPy and this package installed, and fail without. The rest needs only
PyTorch, NumPy and Numba. With ``--device cpu`` it checks the checks.
"""

import argparse
import faulthandler
import math
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch.testing import assert_close

from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.nn.devices import prepare
from spacy_lbag.nn.heads import EntityHead, ParserHead, TaggerHead
from spacy_lbag.nn.noise import Noise
from spacy_lbag.nn.objectives.settings import OBJECTIVES
from spacy_lbag.nn.word_encoder import Encoder
from spacy_lbag.runtime.lexicon import CONTEXTS, SIZES, EncoderSizes
from spacy_lbag.runtime.structures import DEFAULT_LOSS
from spacy_lbag.structs import LOSSES, DependencyTree
from spacy_lbag.structs.on_device import tree_log_partition
from spacy_lbag.training.fine_tuning import FineTuning, FineTuningSettings, Network
from spacy_lbag.training.supervision import Gold
from spacy_lbag.training.text_cache import TextCache
from spacy_lbag.training.workers import workers

from .gpu_commands import run_commands
from .pretraining import pretraining_stage, report, steps_of, synthetic_sentences

_TINY = {"width": 64, "depth": 2, "heads": 2, "hidden_width": 64, "character_filters": 16}
_SECONDS_FOR_SPEED, _SECONDS_IN_ALL = 60, 525


def _encoder(text: TextCache, context: str = "transformer") -> Encoder:
    sizes = EncoderSizes(**_TINY, lexicon_size=200, context=context)  # type: ignore[arg-type]
    return Encoder(sizes, sizes.lexicon(text.counts))


def trees_equal_the_cpus(device: torch.device, text: TextCache) -> None:
    scores, lengths = torch.randn(3, 8, 8), torch.tensor([7, 3, 1])
    for projective in False, True:
        here, there = (
            DependencyTree(scores.to(each), lengths.to(each), projective=projective)
            for each in ("cpu", device)
        )
        for name in "log_partition", "marginals", "argmax":
            assert_close(getattr(there, name), getattr(here, name).to(device))
    found = tree_log_partition(scores.to(device), lengths.to(device)).cpu()
    assert_close(found, DependencyTree(scores.double(), lengths).log_partition)


def encoders_equal_the_cpus(device: torch.device, text: TextCache) -> None:
    """On a GPU this compares fused attention with the plain form, gradients included."""
    for context in CONTEXTS:
        encoder = _encoder(text, context)
        batch, results = encoder.encode(text.held_out).batch(np.arange(8)), []
        for each in encoder, deepcopy(encoder).to(device):
            states = each(batch.to(each.device))[batch.is_word.to(each.device)]
            results.append(
                [states, *torch.autograd.grad(states[:, 0].mean(), list(each.parameters()))]
            )
        assert_close(*results, check_device=False, atol=5e-3, rtol=1e-2)


def pretraining_learns_and_never_waits(device: torch.device, text: TextCache) -> None:
    for name in OBJECTIVES:
        encoder = _encoder(text).to(device)
        stage = pretraining_stage(encoder, text, name, batch_words=400, learn_rate=0.005)
        before, steps = stage.measure()["held_out_loss"], steps_of(stage)
        next(steps)
        with _refusing_to_wait(device):
            list(islice(steps, 12))
        stage.optimizer.require_finite()
        assert stage.measure()["held_out_loss"] < before, name


@contextmanager
def _refusing_to_wait(device: torch.device) -> Iterator[None]:
    if device.type != "cuda":
        yield
        return
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def _fine_tuning(
    encoder: Encoder, sentences: IndexedText, loss: str, words: int, device: torch.device
) -> FineTuning:
    """Each word hangs on the one before it, and has a tag and an entity tag of 0."""
    heads = np.concatenate([np.arange(length) for length in sentences.lengths])
    zeros, width = np.zeros((len(heads), 2), np.int64), encoder.width
    answers = [zeros[:, :1], np.stack([heads, heads > 0], axis=1), zeros]
    settings = FineTuningSettings(
        learn_rate=0.64 / width,
        batch_words=words,
        warmup=0,
        decay=0,
        dropout=0.1,
        weight_decay=0.0,
        muon=True,
        noise=Noise(0.1, 0.1, 0.1),
    )
    parser = ParserHead(width, ["dep"], recurrent_depth=1, arc_width=32, label_width=8, loss=loss)
    others = TaggerHead(width, "AB", recurrent_depth=0), EntityHead(width, "A", recurrent_depth=1)
    network = Network(encoder, [others[0], parser, others[1]]).to(device)
    gold = Gold(encoder)
    gold.add_corpus(sentences, answers)
    return FineTuning(network, gold, settings)


def every_head_and_loss_learns(device: torch.device, text: TextCache) -> None:
    for loss in LOSSES:
        stage = _fine_tuning(_encoder(text), text.held_out, loss, 200, device)
        losses = [next(steps := steps_of(stage))[0]]
        with _refusing_to_wait(device) if loss == DEFAULT_LOSS else nullcontext():
            losses += (each for each, _ in islice(steps, 7))
        assert min(losses[-3:]) < losses[0], loss
        stage.network.eval().decode(stage.gold.words.batch(np.arange(4)).to(device))


def commands_run_and_their_models_load_on_a_cpu(device: torch.device, text: TextCache) -> None:
    run_commands(text.path.parent, -1 if device.type == "cpu" else device.index)


def _base_encoder(text: TextCache) -> Encoder:
    return Encoder(SIZES["base"], SIZES["base"].lexicon(text.counts))


def fine_tuning_speed(device: torch.device, text: TextCache) -> None:
    """The base size with three heads, each device at a batch that suits it."""
    sentences, threads, speeds = text.pool(0, 0), torch.get_num_threads(), []
    torch.set_num_threads(2)
    for each, words, steps in (torch.device("cpu"), 1000, 4), (device, 4000, 60):
        stage = _fine_tuning(_base_encoder(text), sentences, DEFAULT_LOSS, words, each)
        with workers(stage.encoder) as map_jobs:
            float(next(results := steps_of(stage, map_jobs))[0])
            started, done = time.perf_counter(), [*islice(results, steps)]
            float(done[-1][0])
        speeds.append(sum(count for _, count in done) / (time.perf_counter() - started))
    torch.set_num_threads(threads)
    print(f"{speeds[1]:,.0f} words/s, {speeds[1] / speeds[0]:.0f} times two CPU cores")


def pretraining_speed(device: torch.device, text: TextCache, compiles: bool = False) -> None:
    stage = pretraining_stage(
        _base_encoder(text).to(device), text, "hybrid", batch_words=65_536, compile=compiles
    )
    steps = steps_of(stage)
    float(next(steps)[0])
    started = time.monotonic()
    float([*islice(steps, 10)][-1][0])
    seconds = _SECONDS_FOR_SPEED if compiles else _SECONDS_FOR_SPEED / 3
    report(
        stage, rounds=3, steps_a_round=math.ceil(seconds / 4 * 10 / (time.monotonic() - started))
    )


def compiled_pretraining_speed(device: torch.device, text: TextCache) -> None:
    pretraining_speed(device, text, compiles=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda:0")
    parser.add_argument("--only", choices=["checks", "speed"])
    device, only = (arguments := parser.parse_args()).device, arguments.only
    faulthandler.dump_traceback_later(_SECONDS_IN_ALL, exit=True)
    checks: list[Callable] = [
        commands_run_and_their_models_load_on_a_cpu,
        trees_equal_the_cpus,
        encoders_equal_the_cpus,
        pretraining_learns_and_never_waits,
        every_head_and_loss_learns,
    ]
    if device.type == "cuda":
        if not torch.cuda.is_available():
            sys.exit(f"PyTorch {torch.__version__} sees no GPU")
        prepare(device := torch.device("cuda", device.index or 0))
        print(f"{torch.cuda.get_device_name(device)}, PyTorch {torch.__version__}")
        speeds: list[Callable] = [fine_tuning_speed, pretraining_speed, compiled_pretraining_speed]
        checks = checks * (only != "speed") + speeds * (only != "checks")
    elif only == "speed":
        parser.error("speed is measured on a GPU only")
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        sentences = synthetic_sentences(
            150_000 if device.type == "cuda" and only != "checks" else 1000
        )
        text = TextCache.write(Path(folder) / "text", sentences)
        for check in checks:
            started, verdict = time.monotonic(), "PASSED"
            torch.manual_seed(0)
            try:
                check(device, text)
            except Exception:
                traceback.print_exc()
                failures, verdict = failures + 1, "FAILED"
            print(f"{verdict} {check.__name__} in {time.monotonic() - started:.0f} s", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
