"""What users type, on a GPU. The first part of :mod:`benchmarks.gpu`."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

_ROOT = Path(__file__).parents[1]
_SAMPLE = _ROOT / "assets/sample"
_SECONDS = 200


def run_commands(folder: Path, gpu_id: int) -> None:
    """Run several chains of commands side by side. Each ends with its model on a CPU."""
    needed = ["spacy", *["cupy"] * (gpu_id >= 0)]
    if not (
        all(map(find_spec, needed)) and entry_points(group="spacy_factories", name="lbag_parser")
    ):
        raise RuntimeError(f"the commands need {', '.join(needed)} and this package installed")
    (ready,) = _ROOT.glob("ready/xx_lbag_parser/xx_lbag_parser-*")
    gpu, raw, text = ["--gpu-id", gpu_id], ["--raw", _SAMPLE / "raw.txt"], _SAMPLE / "demo.txt"
    trees, dev = _SAMPLE / "train.conllu", _SAMPLE / "dev.conllu"
    data = ["--train", trees, "--train", _SAMPLE / "train.iob2", *raw, "--steps", 12, *gpu]
    paths = ["--paths.train", trees, "--paths.dev", dev, "--paths.init_tok2vec", folder / "encoder"]
    steps = ["--training.max_steps", 20, "--training.eval_frequency", 10]
    chains: list[list[list]] = [
        [
            ["spacy_lbag", "pretrain", *raw, "--steps", 10, "--output", folder / "encoder", *gpu],
            [
                "spacy",
                "train",
                _ROOT / "spacy_lbag/configs/parser.cfg",
                *paths,
                *steps,
                "--output",
                folder,
                *gpu,
            ],
            ["spacy_lbag", "annotate", folder / "model-best", text],
        ],
        [["spacy_lbag", "annotate", ready, text, "--confidence", *gpu]],
    ]
    jobs: dict[str, list] = {
        "new": ["train"],
        "adapted": ["train", "--encoder", ready],
        "student": ["distill", ready, "--teacher-words", 2000],
    }
    for name, command in jobs.items():
        output = folder / name
        chains.append(
            [
                ["spacy_lbag", *command, *data, "--output", output],
                ["spacy_lbag", "annotate", output, text],
            ]
        )
    # The limit is for a card. Two cores that stand in for one may take what they need.
    end = time.monotonic() + (_SECONDS if gpu_id >= 0 else 3600)

    def run_chain(chain: list[list]) -> None:
        for command in chain:
            arguments, seconds = [sys.executable, "-m", *map(str, command)], end - time.monotonic()
            subprocess.run(arguments, check=True, timeout=seconds, stdout=subprocess.DEVNULL)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(run_chain, chains))
