"""Plain text from Wikipedia, streamed through the ``datasets`` library."""

from pathlib import Path

from tqdm import tqdm

from spacy_lbag.errors import InputError
from spacy_lbag.storage.files import replacing

DATASET = "wikimedia/wikipedia"
DUMP = "20231101"
_ITS_CODES = {"nb": "no", "sme": "se", "kmr": "ku", "lzh": "zh-classical", "yue": "zh-yue"}
# Shorter lines are headings, captions and list items.
_SHORTEST_PARAGRAPH = 80
# For scripts without spaces, where counting the words would need a tokenizer.
_CHARACTERS_PER_WORD = 6


def fetch_wikipedia(language: str, words: int, cache: Path, dataset: str = DATASET) -> Path:
    """Return a cached file of about that many words, a paragraph a line."""
    language = _ITS_CODES.get(language, language)
    target = cache / f"wikipedia-{DUMP}-{language}-{words}.txt"
    if target.is_file():
        return target
    try:
        from datasets import load_dataset
    except ImportError:
        raise InputError(
            "Wikipedia needs an extra: pip install '.[wikipedia]'. "
            "Or set --vars.raw to your own text"
        ) from None
    with (
        replacing(target) as staged,
        staged.open("w", encoding="utf-8") as file,
        tqdm(
            total=words * _CHARACTERS_PER_WORD,
            desc="Wikipedia",
            unit=" characters",
            unit_scale=True,
        ) as bar,
    ):
        try:
            for article in load_dataset(
                dataset, f"{DUMP}.{language}", split="train", streaming=True
            ):
                for paragraph in article["text"].splitlines():
                    if len(paragraph) >= _SHORTEST_PARAGRAPH:
                        bar.update(file.write(paragraph + "\n"))
                if bar.n >= bar.total:
                    break
        # The library passes on the errors of its HTTP client and its file formats as they are.
        except Exception as error:
            raise InputError(
                f"the download of {DUMP}.{language} failed ({error}); try again, "
                "or set --vars.raw to your own text",
                dataset,
            ) from None
    return target
