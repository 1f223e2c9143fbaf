"""One pipeline on one core, in a new process, so that no cache has seen the text.

It is ready once it has printed a line, starts when it reads one, and then prints its figures.
"""

import json
import resource
import statistics
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import typer

from .peers import UDPipe
from .runs import Figures, use_one_core

FIRST_TEXT = "The farmer sold her old horse. Why didn't you call me?"


class Texts(NamedTuple):
    texts: list[str]
    words: int
    sentences: list[str]
    """Of about 20 words, to be parsed one by one."""


def main(
    model: Path, texts_file: Path, core: int, enable: str = "", one_by_one: bool = False
) -> None:
    use_one_core(core)
    texts = Texts(**json.loads(texts_file.read_bytes()))
    load = _loader(model, enable.split(",") if enable else [])
    figures: Figures = {}
    (parse, parse_all), figures["load_s"] = _timed(load)
    parse_all = partial(map, parse) if one_by_one else parse_all
    figures["first_parse_s"] = _timed(partial(parse, FIRST_TEXT))[1]
    print(flush=True)
    sys.stdin.readline()
    figures["words_per_s"] = texts.words / _timed(lambda: deque(parse_all(texts.texts), 0))[1]
    seconds = [_timed(partial(parse, sentence))[1] for sentence in texts.sentences]
    figures["sentence_ms"] = 1000 * statistics.median(seconds)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps(figures | {"peak_mb": peak * (1 if sys.platform == "darwin" else 1024) / 1e6}))


def _loader(model: Path, enable: list[str]) -> Callable[[], tuple[Callable, Callable]]:
    """Do the imports, and return what loads a parser of one text and one of many."""
    if model.is_file():
        import ufal.udpipe  # noqa: F401

        def load_udpipe() -> tuple[Callable, Callable[[list[str]], Iterable]]:
            parse = UDPipe(model)
            return parse, partial(map, parse)

        return load_udpipe

    import spacy

    if "spacy_lbag" in (model / "config.cfg").read_text("utf-8"):
        import spacy_lbag.pipeline  # noqa: F401

    def load_spacy() -> tuple[Callable, Callable]:
        nlp = spacy.load(model, enable=enable)
        return nlp, nlp.pipe

    return load_spacy


def _timed(function: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(), time.perf_counter() - started


if __name__ == "__main__":
    typer.run(main)
