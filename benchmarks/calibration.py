"""Expected calibration error of a parser's probabilities, as `annotate --confidence` writes them.

python -m benchmarks.calibration MODEL TEST
"""

from pathlib import Path

import conllu
import numpy as np
import typer

from .runs import call

_BINS = 10


def main(model: Path, test: Path) -> None:
    system = conllu.parse(call("spacy_lbag", "annotate", model, test, "--confidence"))
    claims: dict[str, list[tuple[str, bool]]] = {"head": [], "dep": [], "tag": [], "tree": []}
    for gold, own in zip(conllu.parse(test.read_text("utf-8")), system, strict=True):
        pairs = [pair for pair in zip(gold, own, strict=True) if isinstance(pair[0]["id"], int)]
        for right, word in pairs:
            is_attached, notes = word["head"] == right["head"], word["misc"]
            claims["head"].append((notes["HeadProb"], is_attached))
            is_labelled = is_attached and word["deprel"] == right["deprel"]
            claims["dep"].append((notes["DepProb"], is_labelled))
            claims["tag"].append((notes["TagProb"], word["upos"] == right["upos"]))
        is_whole = all(word["head"] == right["head"] for right, word in pairs)
        claims["tree"].append((own.metadata["tree_prob"], is_whole))
    for kind, rows in claims.items():
        claimed, is_right = np.array([(float(claim), truth) for claim, truth in rows]).T
        bins = np.minimum(claimed * _BINS, _BINS - 1).astype(int)
        error = np.abs(np.bincount(bins, claimed - is_right)).sum() / len(rows)
        print(f"{kind}_prob: ECE {100 * error:.2f}, mean {100 * claimed.mean():.2f}, ", end="")
        print(f"right {100 * is_right.mean():.2f}")


if __name__ == "__main__":
    typer.run(main)
