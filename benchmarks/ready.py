"""The scores on the ready pipeline's card.

python -m benchmarks.ready PIPELINE DATA WORK

DATA has the corpora under ``github/``, laid out as for the grids. Missing ones are fetched.
"""

from pathlib import Path

import spacy
import typer
from spacy.language import Language

from scripts.sources import fetch_file
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.files import write_bytes
from spacy_lbag.jobs.annotate import annotate
from spacy_lbag.jobs.evaluate import evaluate

from .treebank import running_text

_TREEBANKS = [
    "English-EWT/r2.4/en_ewt",
    "Finnish-TDT/r2.4/fi_tdt",
    "Czech-CAC/r2.4/cs_cac",
    "Czech-CLTT/r2.4/cs_cltt",
    "Italian-MarkIT/r2.16/it_markit",
    "Italian-ParlaMint/r2.16/it_parlamint",
    # The pipeline has seen no annotation of these.
    "Finnish-FTB/r2.4/fi_ftb",
    "Czech-FicTree/r2.4/cs_fictree",
    "Italian-ISDT/r2.4/it_isdt",
    "Italian-ParTUT/r2.4/it_partut",
]
# Each test file, with what turns its labels into PER, ORG and LOC.
_ENTITIES: dict[str, dict[str, str | None]] = {
    "UniversalNER/UNER_English-EWT/8ed072de2fd24022cc62458997fe96a8fe191ea4/"
    "en_ewt-ud-test.iob2": {},
    "leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603/"
    "emerging.test.annotated": {
        **{"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"},
        **dict.fromkeys(["product", "creative-work"]),
    },
    "mpsilfve/finer-data/45bcbd277462bb1469118490e4ad0deb9e77f293/data/"
    "wikipedia.test.csv": dict.fromkeys(["PRO", "EVENT", "DATE"]),
    "strakova/ner_tsd2016/f387a616179a8a021b1c2ecb7a9d4e1b04d520f6/data/CNEC_1.1_konkol/"
    "etest.conll": {"P": "PER", "G": "LOC", "I": "ORG", **dict.fromkeys("OTMA")},
    "dhfbk/KIND/a2ad139171ef7fde0dff0f8ea94d18356340ada9/evalita-2023/WN_test.tsv": {},
}
_FROM_TEXT = ("words", "sentences", "upos", "ufeats", "lemmas", "las")


def main(pipeline: str, data: Path, work: Path) -> None:
    nlp = spacy.load(pipeline)

    def fetched(name: str) -> Path:
        if not (path := data / "github" / name).exists():
            fetch_file(path, data, "")
        return path

    _row("Treebank", *_FROM_TEXT, "las on gold words")
    for name in _TREEBANKS:
        gold = fetched(f"UniversalDependencies/UD_{name}-ud-test.conllu")
        write_bytes(text := work / "text.txt", running_text(gold).encode())
        from_text = _scores(nlp, text, gold, work)
        on_words = _scores(nlp, gold, gold, work)
        _row(name.partition("/")[0], *map(from_text.get, _FROM_TEXT), on_words["las"])
    _row("Entities", "precision", "recall", "F1")
    for name, labels in _ENTITIES.items():
        scores = _scores(nlp, gold := fetched(name), gold, work, labels)
        _row(name.split("/")[1], *(scores[f"ents_{each}"] for each in "prf"))
    dev = fetched(f"UniversalDependencies/UD_{_TREEBANKS[0]}-ud-dev.conllu")
    exact = spacy.load(pipeline, config={"components.encoder.model.int8": False})
    with_bytes, without = (_scores(each, dev, dev, work)["las"] for each in (nlp, exact))
    print(f"LAS on EWT dev: {with_bytes:.2f} with 8-bit products, {without:.2f} without")


def _scores(
    nlp: Language, given: Path, gold: Path, work: Path, labels: dict | None = None
) -> dict[str, float | None]:
    write_bytes(predicted := work / "predicted", "".join(annotate(nlp, given)).encode())
    return evaluate(gold, predicted, Reading(labels=labels or {}))


def _row(*cells: str | float | None) -> None:
    texts = (format(cell, ".1f") if isinstance(cell, float) else cell or "" for cell in cells)
    print(f"| {' | '.join(map(str, texts))} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
