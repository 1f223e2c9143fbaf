"""From raw text to Docs, beside spaCy's efficiency pipelines and UDPipe 1, in one run.

pip install ufal.udpipe
python -m benchmarks.speed MODEL TRAIN DEV WORK [--ready PIPELINE --entities NER_FILE]

MODEL is ours, trained on TRAIN as the peers are here. PIPELINE is timed beside a spaCy pipeline
with the same components.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import typer

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.doc.packages import pipeline_folder
from spacy_lbag.storage.files import write_bytes

from .peers import UDPipe, train_spacy, train_udpipe
from .runs import Figures, call, megabytes, once, scores_of
from .timing import Texts

_ALL_COMPONENTS = "tagger,morphologizer,trainable_lemmatizer,parser,ner"
# A pipeline's speed depends on its architecture and labels, not on how long it trained.
_STEPS_FOR_SPEED = 200
_TIMED_SENTENCES = 200


class System(NamedTuple):
    name: str
    model: Path
    enable: str = ""
    is_scored: bool = True


def main(
    model: Path,
    train: Path,
    dev: Path,
    work: Path,
    ready: str = "",
    entities: Path | None = None,
    lang: str = "en",
    rounds: int = 3,
) -> None:
    def spacy_peer(name: str, components: str, files: list[Path], *options: object) -> Path:
        def trained(output: Path) -> Figures:
            return {
                "size_mb": megabytes(train_spacy(output, components, lang, files, dev, *options))
            }

        once(work, name, trained)
        return work / name / "model-best"

    if not (udpipe := work / "model.udpipe").exists():
        train_udpipe(udpipe, train)
    systems = [
        System("spaCy, tagger and parser", spacy_peer("spacy", "tagger,parser", [train])),
        System("UDPipe 1", udpipe),
        System("Ours, tagger and parser", model, "senter,encoder,tagger,parser"),
        System("Ours, all components", model),
        System("Ours, segmenter alone", model, "senter", is_scored=False),
    ]
    if ready:
        if entities is None or (folder := pipeline_folder(ready)) is None:
            raise SystemExit("--ready takes a pipeline, and needs --entities for spaCy's")
        limit = "--training.max_steps", _STEPS_FOR_SPEED
        peer = spacy_peer("spacy-all", _ALL_COMPONENTS, [train, entities], *limit)
        systems += [System("spaCy, all components", peer, is_scored=False), System(ready, folder)]
    if rounds:
        _print_table(_measure(systems, dev, work, rounds))


def _measure(systems: list[System], dev: Path, work: Path, rounds: int) -> dict[str, Figures]:
    """Return medians. The systems take turns, so that a drift of the machine hits them alike."""
    short, long = (_write_texts(dev, size, work) for size in (1, 10))
    samples: dict[str, list[Figures]] = {system.name: [] for system in systems}
    for _ in range(rounds):
        for system in systems:
            figures = _timed(system, long, 1)[0]
            figures["by_sentence"] = _timed(system, short, 1)[0]["words_per_s"]
            if (os.cpu_count() or 1) > 1:
                figures["two_cores"] = sum(each["words_per_s"] for each in _timed(system, long, 2))
            samples[system.name].append(figures)
    results = {}
    for system in systems:
        measured_rounds = samples[system.name]
        figures = {
            key: statistics.median(each[key] for each in measured_rounds)
            for key in measured_rounds[0]
        }
        figures["size_mb"] = megabytes(system.model)
        results[system.name] = figures | (_scored(system, dev, work) if system.is_scored else {})
    return results


def _write_texts(dev: Path, size: int, work: Path) -> Path:
    sentences = list(DataFile.inspect(dev).sentences())
    groups = (sentences[first : first + size] for first in range(0, len(sentences), size))
    typical = sorted(sentences, key=lambda each: abs(len(each) - 20))[:_TIMED_SENTENCES]
    texts = Texts(
        [" ".join(each.text for each in group) for group in groups],
        sum(map(len, sentences)),
        [each.text for each in typical],
    )
    write_bytes(path := work / f"texts-{size}.json", json.dumps(texts._asdict()).encode())
    return path


def _timed(system: System, texts: Path, cores: int) -> list[Figures]:
    """Run a process on each core, all at once."""
    command = [sys.executable, "-m", "benchmarks.timing", str(system.model), str(texts)]
    processes = [
        subprocess.Popen(
            [*command, str(core), "--enable", system.enable],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for core in range(cores)
    ]
    for process in processes:
        assert process.stdout is not None
        process.stdout.readline()
    for process in processes:
        assert process.stdin is not None
        os.write(process.stdin.fileno(), b"\n")
    return [json.loads(process.communicate()[0]) for process in processes]


def _scored(system: System, dev: Path, work: Path) -> Figures:
    """Return LAS on gold words, with predicted tags."""
    predicted = work / "predicted.conllu"
    if system.model.is_file():
        write_bytes(predicted, UDPipe(system.model, "conllu")(dev.read_text("utf-8")).encode())
    else:
        call("spacy_lbag", "annotate", system.model, dev, "--output", predicted)
    return {"las": scores_of(dev, predicted)["las"]}


def _print_table(results: dict[str, Figures]) -> None:
    columns = {
        "las": ("LAS", ".1f"),
        "words_per_s": ("Words/s", ",.0f"),
        "by_sentence": ("A sentence a text", ",.0f"),
        "two_cores": ("Two cores", ",.0f"),
        "sentence_ms": ("One sentence, ms", ".1f"),
        "load_s": ("Load, s", ".2f"),
        "first_parse_s": ("First parse, s", ".2f"),
        "peak_mb": ("Memory, MB", ".0f"),
        "size_mb": ("Size, MB", ".1f"),
    }
    print("| | " + " | ".join(title for title, _ in columns.values()) + " |")
    print("|---" * (1 + len(columns)) + "|")
    for name, measured in results.items():
        cells = (
            format(measured[key], form) if key in measured else ""
            for key, (_, form) in columns.items()
        )
        print(f"| {name} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    typer.run(main)
