"""Pre-training's peak memory on a text, and on ten times as much.

python -m benchmarks.memory TOKENISED.txt.gz WORK
"""

import gzip
import re
import shutil
from functools import partial
from pathlib import Path

import typer

from .runs import measured

_COPIES = 10
_STEPS = 30
_LONG_WORD = re.compile(r" (?<=[a-z]{9} )")


def main(text: Path, work: Path) -> None:
    """Each copy spells its long words in its own way, so that the vocabulary grows too."""
    work.mkdir(parents=True, exist_ok=True)
    longer, cache = work / "longer.txt", work / "cache"
    with longer.open("w", encoding="utf-8") as file:
        for copy in range(_COPIES):
            with gzip.open(text, "rt", encoding="utf-8") as lines:
                file.writelines(map(partial(_LONG_WORD.sub, "x" * copy + " "), lines))
    for source in text, longer:
        shutil.rmtree(cache, ignore_errors=True)
        options = "--raw", source, "--cache", cache, "--steps", _STEPS, "--output", work / "encoder"
        figures = measured("spacy_lbag", "pretrain", *options)
        size = sum(path.stat().st_size for path in cache.iterdir()) / 1e6
        minutes, peak = figures["minutes"], figures["peak_gib"]
        print(f"{source.name}: peak {peak:.2f} GiB, {minutes:.1f} minutes, cache {size:,.0f} MB")
    longer.unlink()
    shutil.rmtree(cache)


if __name__ == "__main__":
    typer.run(main)
