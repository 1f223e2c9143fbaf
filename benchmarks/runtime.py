"""Prediction on one core, with all components, as a ratio to spaCy's efficiency pipeline.

python -m benchmarks.runtime PIPELINE... --peer SPACY_PIPELINE --news TEXT --dev CONLLU
    [--lean PYTHON]

The peer is `WORK/spacy-all/model-best` from `benchmarks.speed`. TEXT has a sentence a line. PYTHON
is that of an install for prediction alone, whose size, memory and start are then measured too.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import spacy
import typer

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.lines import read_lines
from spacy_lbag.doc.packages import pipeline_folder

from .runs import Figures, megabytes
from .timing import FIRST_TEXT, Texts

_PARAGRAPH_SENTENCES = 4
_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
_FIRST_USE = "import spacy, sys; spacy.load(sys.argv[1])(sys.argv[2])"
_ON_ALL_CORES = """
import json, spacy, sys, time
nlp, texts = spacy.load(sys.argv[1]), json.load(open(sys.argv[2]))["texts"]
nlp(texts[0])
started = time.perf_counter()
for _ in nlp.pipe(texts): pass
print(time.perf_counter() - started)
"""


def main(
    pipelines: list[str],
    peer: Annotated[Path, typer.Option()],
    news: Annotated[Path, typer.Option()],
    dev: Annotated[Path, typer.Option()],
    lean: Path | None = None,
    rounds: int = 3,
) -> None:
    python = str(lean or sys.executable)
    with tempfile.TemporaryDirectory() as scratch:
        paragraphs, sentences = _write_texts(news, dev, Path(scratch))
        cases = {
            "news": (paragraphs, {}),
            "news, AVX2": (paragraphs, _AVX2),
            "a sentence a text": (sentences, {}),
        }
        for name in pipelines:
            model = pipeline_folder(name) or Path(name)
            print(name)
            for case, (texts, settings) in cases.items():
                # The two take turns, so that a drift of the machine hits them alike.
                pairs = [
                    [_timed(python, each, texts, settings) for each in (model, peer)]
                    for _ in range(rounds)
                ]
                ours, theirs = (
                    _median(rounds, "words_per_s") for rounds in zip(*pairs, strict=True)
                )
                memory = _median([pair[0] for pair in pairs], "peak_mb")
                print(
                    f"  {case}: {ours / theirs:.2f} times spaCy, {ours:,.0f} against "
                    f"{theirs:,.0f} words/s; {memory:.0f} MB"
                )
            alone, beside = (_on_all_cores(python, model, paragraphs, busy) for busy in (0, 1))
            print(f"  beside one busy process: {beside / alone:.2f} times as long")
            cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}
            first, later = (_cpu_seconds(python, model, cache) for _ in range(2))
            print(f"  import, load and parse: {first:.1f} CPU-seconds at first, later {later:.1f}")
    if lean:
        print(f"The environment takes {megabytes(lean.absolute().parents[1]):.0f} MB")


def _write_texts(news: Path, dev: Path, folder: Path) -> list[Path]:
    lines = [line for _, line in read_lines(news) if line.strip()]
    starts = range(0, len(lines), _PARAGRAPH_SENTENCES)
    paragraphs = [" ".join(lines[first : first + _PARAGRAPH_SENTENCES]) for first in starts]
    sentences = list(DataFile.inspect(dev).sentences())
    both = (
        Texts(paragraphs, sum(map(len, spacy.blank("en").pipe(paragraphs))), lines[:5]),
        Texts([each.text for each in sentences], sum(map(len, sentences)), lines[:5]),
    )
    paths = [folder / "paragraphs.json", folder / "sentences.json"]
    for path, texts in zip(paths, both, strict=True):
        path.write_text(json.dumps(texts._asdict()))
    return paths


def _timed(python: str, model: Path, texts: Path, settings: dict[str, str]) -> Figures:
    command = [python, "-m", "benchmarks.timing", str(model), str(texts), "0"]
    return json.loads(subprocess.check_output(command, input=b"\n", env=os.environ | settings))


def _median(figures: "list[Figures] | tuple[Figures, ...]", key: str) -> float:
    return statistics.median(each[key] for each in figures)


def _on_all_cores(python: str, model: Path, texts: Path, busy: int) -> float:
    others = [subprocess.Popen([python, "-c", "while True: pass"]) for _ in range(busy)]
    try:
        return float(subprocess.check_output([python, "-c", _ON_ALL_CORES, model, texts]))
    finally:
        for process in others:
            process.kill()
            process.wait()


def _cpu_seconds(python: str, model: Path, settings: dict[str, str]) -> float:
    command = [python, "-c", _FIRST_USE, str(model), FIRST_TEXT]
    usage = os.wait4(subprocess.Popen(command, env=os.environ | settings).pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    typer.run(main)
