"""Peak memory of each tree computation as one sentence doubles in length. Needs Linux.

python -m benchmarks.kernel_memory
"""

import ctypes
import re
from collections.abc import Callable
from pathlib import Path

import torch

from spacy_lbag.structs import DependencyTree

_LENGTHS = 250, 500, 1000
_JOBS: dict[str, Callable[[DependencyTree], object]] = {
    "partition and gradient": lambda trees: trees.log_partition.sum().backward(),
    "entropy and gradient": lambda trees: trees.entropy.sum().backward(),
    "best tree": lambda trees: trees.argmax,
    "sample": lambda trees: trees.sample(),
}


def main() -> None:
    release_freed_memory = ctypes.CDLL(None).malloc_trim
    for projective in False, True:
        for name, job in _JOBS.items():
            job(DependencyTree(torch.randn(1, 9, 9, requires_grad=True), [8], projective))
            figures = []
            for length in _LENGTHS:
                scores = torch.randn(1, length + 1, length + 1, requires_grad=True)
                release_freed_memory(0)
                Path("/proc/self/clear_refs").write_text("5")  # resets the peak
                before = _peak_bytes()
                job(DependencyTree(scores, [length], projective))
                figures.append(f"{(_peak_bytes() - before) / length**2:.0f} at {length}")
            kind = "projective" if projective else "non-projective"
            print(f"{kind}, {name}: bytes per arc {', '.join(figures)} words")


def _peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


if __name__ == "__main__":
    main()
