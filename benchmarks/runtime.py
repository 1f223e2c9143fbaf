"""Prediction on one core, with all components, beside one of spaCy's own pipelines.

python -m benchmarks.runtime xx_lbag_parser en_core_web_sm DATA
    [--large xx_lbag_parser_large --large-peer en_core_web_trf]

DATA has the files that the ready plan names. The news are NTREX's English, and the single sentences
are those of English-EWT dev. Every figure comes from a new process, whose caches have seen no text.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

import spacy
import typer

import spacy_lbag
from scripts.about import ASSETS
from scripts.ready.gather import lines_of
from scripts.ready.plan import load_plan
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.doc.packages import pipeline_folder

from .runs import Figures
from .timing import FIRST_TEXT, Texts

_PARAGRAPH_SENTENCES, _SENTENCES_OF_A_LANGUAGE, _PARAGRAPHS_FOR_THE_LARGE = 4, 20, 60
_MOST_CHARACTERS = 400  # of a sentence in the service
_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
_ON_ALL_CORES = """
import json, spacy, sys, time
nlp, texts = spacy.load(sys.argv[1]), json.load(open(sys.argv[2]))["texts"]
nlp(texts[0])
started = time.perf_counter()
for _ in nlp.pipe(texts): pass
print(time.perf_counter() - started)
"""


def main(
    pipeline: str, peer: str, data: Path, large: str = "", large_peer: str = "", rounds: int = 3
) -> None:
    lines = [*lines_of(["ntrex/eng.txt.xz"], data)]
    starts = range(0, len(lines), _PARAGRAPH_SENTENCES)
    paragraphs = [" ".join(lines[first : first + _PARAGRAPH_SENTENCES]) for first in starts]
    sentences = [
        each.text for each in DataFile.inspect(data / "ud/en_ewt/dev.conllu.xz").sentences()
    ]
    with tempfile.TemporaryDirectory() as name:
        scratch, pair = Path(name), (pipeline, peer)
        news = _write_texts(paragraphs, scratch / "news.json")
        _compare("Paragraphs through nlp.pipe", pair, news, rounds)
        _compare("The same with our kernels for AVX2 alone", pair, news, rounds, **_AVX2)
        single = _write_texts(sentences, scratch / "sentences.json")
        _compare("One sentence a call", pair, single, rounds, "--one-by-one")
        if large:
            few = _write_texts(paragraphs[:_PARAGRAPHS_FOR_THE_LARGE], scratch / "few.json")
            _compare("Paragraphs, the large pipelines", (large, large_peer), few, 1)
        one, every = (_seconds_of_pipe(pipeline, news, threads) for threads in ("1", ""))
        print(f"| One nlp.pipe on {os.cpu_count()} cores | {one / every:.2f} times one core |")
        _print_service(pipeline, data, scratch)


def _write_texts(texts: list[str], path: Path) -> Path:
    words = sum(map(len, spacy.blank("en").pipe(texts)))
    path.write_text(json.dumps(Texts(texts, words, [FIRST_TEXT])._asdict()))
    return path


def _compare(
    case: str, pipelines: tuple[str, str], texts: Path, rounds: int, *flags: str, **settings: str
) -> None:
    """Print two pipelines' speeds. They take turns, so that a drift of the machine hits both."""

    def speed(name: str) -> float:
        folder = pipeline_folder(name) or name
        return _run(["benchmarks.timing", folder, texts, 0, *flags], settings)["words_per_s"]

    speeds = [[*map(speed, pipelines)] for _ in range(rounds)]
    ours, theirs = map(median, zip(*speeds, strict=True))
    print(f"| {case} | {ours / theirs:.2f} times: {ours:,.0f} against {theirs:,.0f} words/s |")


def _seconds_of_pipe(pipeline: str, texts: Path, threads: str) -> float:
    command = [sys.executable, "-c", _ON_ALL_CORES, pipeline, str(texts)]
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    environment |= {"OMP_NUM_THREADS": threads} if threads else {}
    return float(subprocess.check_output(command, env=environment))


def _print_service(pipeline: str, data: Path, scratch: Path) -> None:
    """Run a service on every language twice: a copy of the package has nothing cached at first."""
    texts = [FIRST_TEXT]
    for language in load_plan(ASSETS / "ready.toml").languages.values():
        treebanks = [name for each in language.corpora for name in each.test if ".conllu" in name]
        lines = lines_of(language.sentences, data)
        if treebanks:
            lines = (each.text for each in DataFile.inspect(data / treebanks[0]).sentences())
        lines = (line for line in lines if len(line) <= _MOST_CHARACTERS)
        texts += islice(lines, _SENTENCES_OF_A_LANGUAGE)
    (path := scratch / "languages.json").write_text(json.dumps(texts))
    package = Path(spacy_lbag.__file__).parent
    shutil.copytree(package, scratch / package.name, ignore=shutil.ignore_patterns("*.nb?"))
    settings = {"PYTHONPATH": str(scratch), "XDG_CACHE_HOME": str(scratch), "TMPDIR": str(scratch)}
    settings |= {"NUMBA_CACHE_DIR": str(scratch), "OMP_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}
    for caches in "empty", "full":
        found = _run([Path(__file__).with_name("service.py"), pipeline, path], settings)
        print(
            f"| A service with {caches} caches | first parse after {found['first_parse_s']:.1f} s, "
            f"slowest later call {found['slowest_s']:.2f} s, {found['peak_mb']:.0f} MB |"
        )


def _run(arguments: list, settings: dict[str, str]) -> Figures:
    """Run a module or a script, and return the figures that it prints."""
    module = [] if isinstance(arguments[0], Path) else ["-m"]
    command = [sys.executable, *module, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, input=b"\n", env=os.environ | settings))


if __name__ == "__main__":
    typer.run(main)
