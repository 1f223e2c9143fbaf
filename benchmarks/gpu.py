"""Every check of the GPU path, then the speed of pre-training, in under ten minutes.

python -m benchmarks.gpu [--device cuda]

It needs only PyTorch, NumPy and Numba. Where spaCy, CuPy and this package are installed, it also
runs the commands. With ``--device cpu`` it checks the checks.
"""

import argparse
import importlib.metadata
import importlib.util
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch.testing import assert_close

from spacy_lbag.nn.encoder import CONTEXTS, SIZES, Encoder, EncoderSizes
from spacy_lbag.nn.heads import EntityHead, ParserHead, TaggerHead
from spacy_lbag.nn.noise import Noise
from spacy_lbag.pretraining.objectives import OBJECTIVES
from spacy_lbag.structs import LOSSES, DependencyTree
from spacy_lbag.training.fine_tuning import FineTuning, FineTuningSettings, Gold, Network
from spacy_lbag.training.text_cache import TextCache

from .pretraining import made_up_sentences, pretraining_stage, report, steps_of

_ROOT = Path(__file__).parents[1]
_TINY = {"width": 64, "depth": 2, "heads": 2, "hidden_width": 64, "character_filters": 16}
_SECONDS_FOR_A_COMMAND = 90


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


def every_head_and_loss_learns(device: torch.device, text: TextCache) -> None:
    """Each word hangs on the one before it, and has a tag and an entity tag of 0."""
    sentences = text.held_out
    heads = np.concatenate([np.arange(length) for length in sentences.lengths])
    zeros = np.zeros((len(heads), 2), np.int64)
    answers = [zeros[:, :1], np.stack([heads, heads > 0], axis=1), zeros]
    noise = Noise(0.1, 0.1, 0.1)
    settings = FineTuningSettings(
        learn_rate=0.01, batch_words=200, warmup=0, decay=0, dropout=0.1, noise=noise
    )
    for loss in LOSSES:
        encoder = _encoder(text)
        parser = ParserHead(64, ["dep"], recurrent_depth=1, arc_width=32, label_width=8, loss=loss)
        others = TaggerHead(64, "AB", recurrent_depth=0), EntityHead(64, "A", recurrent_depth=1)
        network = Network(encoder, [others[0], parser, others[1]]).to(device)
        stage = FineTuning(network, Gold(encoder.encode(sentences), answers), settings)
        losses = [float(loss) for loss, _ in islice(steps_of(stage), 8)]
        assert min(losses[-3:]) < losses[0], loss
        network.eval().decode(encoder.encode(sentences).batch(np.arange(4)).to(device))


def commands_run_and_their_models_load_on_a_cpu(device: torch.device, text: TextCache) -> None:
    sample, folder = _ROOT / "assets" / "sample", text.path.parent
    train, dev, gpu = sample / "train.conllu", sample / "dev.conllu", ("--gpu-id", device.index)
    paths = "--paths.train", train, "--paths.dev", dev, "--paths.init_tok2vec", folder / "encoder"
    stock = (
        _ROOT / "configs/parser.cfg",
        *paths,
        "--training.max_steps",
        60,
        "--training.eval_frequency",
        30,
    )
    ours = (
        "--train",
        train,
        "--train",
        sample / "train.iob2",
        "--raw",
        sample / "raw.txt",
        "--steps",
        60,
    )
    for command in (
        (
            "spacy_lbag",
            "pretrain",
            "--raw",
            sample / "raw.txt",
            "--steps",
            30,
            "--output",
            folder / "encoder",
            *gpu,
        ),
        ("spacy", "train", *stock, "--output", folder, *gpu),
        ("spacy_lbag", "train", *ours, "--output", folder / "ours", *gpu),
        ("spacy_lbag", "annotate", folder / "ours", sample / "demo.txt", "--confidence", *gpu),
        ("spacy_lbag", "annotate", folder / "model-best", sample / "demo.txt"),
    ):
        arguments = [sys.executable, "-m", *map(str, command)]
        subprocess.run(
            arguments, check=True, timeout=_SECONDS_FOR_A_COMMAND, stdout=subprocess.DEVNULL
        )


def speed(device: torch.device, text: TextCache, compiles: bool = False) -> None:
    encoder = Encoder(SIZES["base"], SIZES["base"].lexicon(text.counts)).to(device)
    settings = {"batch_words": 65_536, "compile": compiles}
    report(pretraining_stage(encoder, text, "hybrid", **settings), rounds=3, steps_a_round=30)


def compiled_speed(device: torch.device, text: TextCache) -> None:
    speed(device, text, compiles=True)


def _has_commands() -> bool:
    is_installed = bool(
        importlib.metadata.entry_points(group="spacy_factories", name="lbag_parser")
    )
    return is_installed and all(map(importlib.util.find_spec, ("spacy", "cupy")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda:0")
    device = parser.parse_args().device
    checks: list[Callable] = [
        trees_equal_the_cpus,
        encoders_equal_the_cpus,
        pretraining_learns_and_never_waits,
        every_head_and_loss_learns,
    ]
    if device.type == "cuda":
        if not torch.cuda.is_available():
            sys.exit(f"PyTorch {torch.__version__} sees no GPU")
        device = torch.device("cuda", device.index or 0)
        print(f"{torch.cuda.get_device_name(device)}, PyTorch {torch.__version__}")
        checks += [speed, compiled_speed]
        if _has_commands():
            checks.append(commands_run_and_their_models_load_on_a_cpu)
        else:
            print("SKIPPED the commands: they need spaCy, CuPy and this package installed")
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        sentences = made_up_sentences(150_000 if device.type == "cuda" else 1000)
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
