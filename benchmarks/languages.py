"""How often the language of a short everyday sentence is guessed right.

python -m benchmarks.languages PIPELINE DATA

DATA has the files that the ready plan names. Only their lines that no training reads are scored,
each by itself. If ``lingua-language-detector`` is installed, it is scored too, choosing among the
languages that it shares with the pipeline.
"""

import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import mean

import spacy
import typer

from scripts.about import ASSETS
from scripts.ready.gather import is_held_out, lines_of
from scripts.ready.plan import load_plan
from spacy_lbag.doc.tokenizer import Tokenizer

from .ready import is_same_language

_LARGEST = (
    "ar bn cs de el en es fa fr hi id it ja kk ko mr nl pl pt ro ru sv ta th tr uk ur uz vi zh"
)
_CHARACTERS_OF_A_WORD = {"ja": 2, "zh": 2, "th": 5}  # in the scripts without spaces
_FEWEST_WORDS, _MOST_WORDS, _FEWEST_SENTENCES = 3, 8, 10


def main(pipeline: str, data: Path) -> None:
    tokenizer = spacy.load(pipeline, enable=[]).tokenizer
    assert isinstance(tokenizer, Tokenizer)
    sentences = _short_sentences(data)

    def ours(text: str) -> str:
        return tokenizer.analyse(text).runs[0].language

    _report(pipeline, ours, sentences)
    if find_spec("lingua"):
        guess, known = _lingua(tokenizer.identifier.names)
        shared = {code: texts for code, texts in sentences.items() if code in known}
        _report("The same, in lingua's languages", ours, shared)
        _report("lingua", guess, shared)


def _short_sentences(data: Path) -> dict[str, list[str]]:
    found = {}
    for code, language in load_plan(ASSETS / "ready.toml").languages.items():
        names = [name for name in language.sentences if name.startswith("everyday/")]
        texts = [
            line
            for line in filter(is_held_out, lines_of(names, data))
            if _FEWEST_WORDS <= _word_count(line, code) <= _MOST_WORDS
        ]
        if len(texts) >= _FEWEST_SENTENCES:
            found[code] = texts
    return found


def _word_count(text: str, code: str) -> float:
    size = _CHARACTERS_OF_A_WORD.get(code)
    return len(text) / size if size else len(text.split())


def _lingua(codes: list[str]) -> tuple[Callable[[str], str], set[str]]:
    from lingua import Language, LanguageDetectorBuilder

    code_of = {language: language.iso_code_639_1.name.lower() for language in Language.all()}
    shared = {language: code for language, code in code_of.items() if code in codes}
    builder = LanguageDetectorBuilder.from_languages(*shared).with_preloaded_language_models()
    detector = builder.build()
    return lambda text: shared.get(detector.detect_language_of(text), ""), {*shared.values()}


def _report(name: str, guess: Callable[[str], str], sentences: dict[str, list[str]]) -> None:
    started = time.process_time()
    scores = {
        code: 100 * mean(is_same_language(guess(text), code) for text in texts)
        for code, texts in sentences.items()
    }
    rate = sum(map(len, sentences.values())) / (time.process_time() - started)
    largest = [scores[code] for code in _LARGEST.split() if code in scores]
    others = [score for code, score in scores.items() if code not in _LARGEST.split()]
    worst = sorted(scores, key=scores.__getitem__)[:5]
    print(
        f"{name}: {mean(largest):.1f}% in the {len(largest)} largest languages, "
        f"{mean(others):.1f}% in {len(others)} others, {rate:,.0f} sentences a second. "
        f"Worst: {', '.join(f'{code} {scores[code]:.0f}' for code in worst)}"
    )


if __name__ == "__main__":
    typer.run(main)
