"""Pre-training's words a second, beside what the device's matrix products would allow.

python -m benchmarks.pretraining [--text TOKENISED.txt.gz] [--device cuda] [--compile] ...

It needs only PyTorch and NumPy. Without a text it makes one up, with Zipf's frequencies.
"""

import argparse
import gzip
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from spacy_lbag.cli.process import keep_freed_memory
from spacy_lbag.nn.objectives.lbag import OFFSETS
from spacy_lbag.nn.objectives.settings import ObjectiveSettings
from spacy_lbag.nn.word_encoder import Encoder
from spacy_lbag.runtime.lexicon import SIZES
from spacy_lbag.training.distributed import ProcessGroup
from spacy_lbag.training.pretraining import Pretraining, PretrainingSettings
from spacy_lbag.training.stage import Stage
from spacy_lbag.training.step import set_gradients
from spacy_lbag.training.text_cache import RawStream, TextCache
from spacy_lbag.training.workers import Map, workers

_PAPER_WORDS = 2.3e9
# Digits would all be folded into one.
_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def synthetic_sentences(number: int) -> Iterator[list[str]]:
    random = np.random.default_rng(0)
    for length in random.gamma(4, 6, number).astype(int).clip(5, 80):
        yield [
            f"{rank:x}".translate(_LETTERS) for rank in (1e6 ** random.random(length)).astype(int)
        ]


def pretraining_stage(encoder: Encoder, text: TextCache, name: str, **settings: Any) -> Pretraining:
    """With the settings of ``spacy_lbag/configs/base.cfg``, unless others are given."""
    objective = ObjectiveSettings(name, masked_weight=0.5, predicted_words=100_000)
    defaults: dict[str, Any] = {"learn_rate": 0.001, "warmup": 0, "decay": 0, "dropout": 0.1}
    stage_settings = PretrainingSettings(
        **{**defaults, "weight_decay": 0.02, "muon": True, **settings}
    )
    return Pretraining(encoder, RawStream(text, encoder), objective, stage_settings)


def steps_of(stage: Stage, map_jobs: Map = map) -> Iterator[tuple[torch.Tensor, int]]:
    """Take step after step as the training loop does, and yield each one's loss and words."""
    shards = stage.shards(0, stage.shard_count, 0)
    for step in count():
        batch = list(islice(shards, stage.shard_count))
        result = set_gradients(stage, batch, step, ProcessGroup(), map_jobs)
        stage.optimizer.step(stage.settings.learn_rate, map_jobs)
        yield result


def operations_per_word(stage: Pretraining) -> float:
    """Count Hybrid's forward and backward products on real words.

    Padding, the start symbol, the character CNN and the optimizer count for nothing.
    """
    assert isinstance(stage.encoder, Encoder)
    sizes, settings = stage.encoder.sizes, stage.objective.settings
    lengths = stage.raw.cache.pool(0, 0).lengths
    others = float((lengths**2).sum() / lengths.sum())
    # Each pair of words takes three products: with the key, its distance, and the value.
    layer = sizes.width * (4 * sizes.width + 2 * sizes.hidden_width + 3 * others)
    inputs = (sizes.word_width + sizes.character_filters) * sizes.width
    selection = (1 - settings.keep_prob) * len(OFFSETS) * sizes.width * (sizes.width + others)
    predicted = min(settings.predicted_words, len(stage.encoder.lexicon.words))
    masked = settings.keep_prob * settings.mask_prob * sizes.word_width * (sizes.width + predicted)
    return 6 * (sizes.depth * layer + inputs + selection + masked)


def product_rate(device: torch.device, dtype: torch.dtype) -> float:
    """Return the best operations a second over a few large products."""
    side = 2048 if device.type == "cpu" else 8192
    left, right = torch.randn(2, side, side, device=device, dtype=dtype)
    best = 0.0
    for _ in range(6):
        started = _now(device)
        left @ right
        best = max(best, 2 * side**3 / (_now(device) - started))
    return best


def _now(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def report(stage: Pretraining, rounds: int, steps_a_round: int) -> None:
    """Time steps and products in turns, since a shared machine's speed drifts."""
    device, operations = stage.encoder.device, operations_per_word(stage)
    dtypes = [torch.float32, *[torch.bfloat16] * stage.uses_bfloat16]
    speeds: list[float] = []
    rates: dict[torch.dtype, list[float]] = {dtype: [] for dtype in dtypes}
    threads = torch.get_num_threads()
    with workers(stage.encoder) as map_jobs:
        steps, shard_threads = steps_of(stage, map_jobs), torch.get_num_threads()
        for _ in range(rounds + 1):
            started = _now(device)
            words = sum(words for _, words in islice(steps, steps_a_round))
            speeds.append(words / (_now(device) - started))
            torch.set_num_threads(threads)
            for dtype in dtypes:
                rates[dtype].append(product_rate(device, dtype))
            torch.set_num_threads(shard_threads)
    stage.optimizer.require_finite()
    speed = statistics.median(speeds[1:])
    print(
        f"{speed:,.0f} words/s in {dtypes[-1]}, at {operations / 1e6:.1f} MFLOP a word; "
        f"the paper's 2.3 billion would take {_PAPER_WORDS / speed / 60:,.0f} minutes"
    )
    for dtype, peaks in rates.items():
        shares = [speed * operations / rate for speed, rate in zip(speeds, peaks, strict=True)]
        rate, share = statistics.median(peaks[1:]) / 1e9, statistics.median(shares[1:])
        print(f"  {share:.0%} of the rate of {dtype} products, {rate:,.0f} GFLOP/s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--size", default="base", choices=SIZES)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--compile", action="store_true")
    for name, default in ("batch-words", 12_000), ("shards", None), ("rounds", 3), ("steps", 3):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    keep_freed_memory()
    sentences = synthetic_sentences(150_000)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        if options.text:
            opener: Any = gzip.open if options.text.suffix == ".gz" else open
            sentences = map(
                str.split, stack.enter_context(opener(options.text, "rt", encoding="utf-8"))
            )
        text = TextCache.write(Path(folder) / "text", filter(None, sentences))
        sizes = SIZES[options.size]
        encoder = Encoder(sizes, sizes.lexicon(text.counts)).to(options.device)
        names = "precision", "compile", "batch_words", "shards"
        settings = {name: getattr(options, name) for name in names}
        report(
            pretraining_stage(encoder, text, "hybrid", **settings), options.rounds, options.steps
        )


if __name__ == "__main__":
    main()
