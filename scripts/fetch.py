"""Put a corpus's train, dev and test files, and the settings for it, into one folder."""

from dataclasses import replace
from pathlib import Path

import typer
from confection import Config

from spacy_lbag.cli.process import run
from spacy_lbag.corpus.data_file import sentence_blocks, shuffled
from spacy_lbag.errors import InputError
from spacy_lbag.storage.files import write_bytes

from .about import ASSETS, DOWNLOADS, ROOT, About, catalogue, refuse_inputs_in
from .download import download

_PARTS = ("train", "dev", "test")
_SAMPLES = {"sample": "conllu", "sample_ner": "iob2"}


def main(
    corpus: str,
    output: Path,
    dev: str = "",
    test: str = "",
    train_size: int = 0,
    lang: str = "xx",
    size: str = "small",
    mirror: str = "",
    start: str = "",
) -> None:
    if size not in ("small", "base") or train_size < 0:
        raise InputError("size must be small or base, and train_size must not be negative")
    about, paths = _locate(corpus, mirror)
    about = replace(about, start=_starting_pipeline(start))
    paths |= {part: Path(path) for part, path in (("dev", dev), ("test", test)) if path}
    refuse_inputs_in(output, paths.values())
    parts = {part: sentence_blocks(path) for part, path in paths.items()}
    parts["train"] = shuffled(parts["train"], 1)
    if "dev" not in parts:
        kept = len(parts["train"]) * 9 // 10
        parts["train"], parts["dev"] = parts["train"][:kept], parts["train"][kept:]
        print(f"No dev file: holding out {len(parts['dev'])} training sentences")
    if "test" not in parts:
        parts["test"] = parts["dev"]
        print("No test file: the dev sentences will be scored")
    parts["train"] = parts["train"][: train_size or None]
    for part, blocks in parts.items():
        write_bytes(output / f"{part}.conll", "".join(blocks).encode())
    about = about if lang == "xx" else replace(about, language=lang)
    about.save(output)
    write_bytes(output / "settings.cfg", _settings(lang, about.language, size).encode())
    print(
        f"{about.name}: "
        + ", ".join(f"{len(parts[part]):,} {part}" for part in _PARTS)
        + " sentences"
    )
    if about.is_sample:
        print("Their annotation is model-labelled.")
    elif about.licence:
        print(f"By {about.creators}; licence {about.licence}")


def _locate(corpus: str, mirror: str) -> tuple[About, dict[str, Path]]:
    if corpus in _SAMPLES:
        paths = {part: ASSETS / "sample" / f"{part}.{_SAMPLES[corpus]}" for part in _PARTS}
        return About(corpus, "en", is_sample=True), paths
    if entry := catalogue().get(corpus):
        cache = DOWNLOADS / "github"
        paths = {
            part: download(f"{entry['folder']}/{entry[part][0]}", entry[part][1], cache, mirror)
            for part in _PARTS
            if part in entry
        }
        return About(corpus, entry["language"], entry["licence"], entry["creators"]), paths
    if not Path(corpus).exists():
        raise InputError(
            f"this is no file, and none of {', '.join([*_SAMPLES, *catalogue()])}", corpus
        )
    return About(Path(corpus).name, None), {"train": Path(corpus)}


def _starting_pipeline(start: str) -> str | None:
    from spacy_lbag.doc.packages import pipeline_folder

    if start in ("", "none"):
        return None
    if (folder := pipeline_folder(start)) is None:
        raise InputError("there is no such pipeline folder or installed package", start)
    return str(folder)


def _settings(lang: str, corpus_language: str | None, size: str) -> str:
    """Return the config that the training steps lay over the default one."""
    from spacy_lbag.doc.tokenizer import has_rules

    rules = corpus_language if corpus_language and has_rules(corpus_language) else None
    config = Config(
        {"nlp": {"lang": lang if has_rules(lang) else "xx", "tokenizer": {"rules": rules}}}
    )
    if size == "base":
        config = config.merge(Config().from_disk(ROOT / "spacy_lbag/configs" / "base.cfg"))
    return config.to_str() + "\n"


if __name__ == "__main__":
    run(lambda: typer.run(main))
