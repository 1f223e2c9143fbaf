"""The tree kernels on one thread, beside SuPar's and ufal.chu_liu_edmonds.

pip install --no-deps supar==1.1.4 && pip install ufal.chu_liu_edmonds dill nltk regex
python -m benchmarks.kernels MODEL TREEBANK

MODEL's parser gives the trained scores, for the first words of TREEBANK's longer sentences.
"""

import importlib
import importlib.util
import sys
import timeit
from collections.abc import Callable
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import spacy
import torch
import typer
from spacy.tokens import Doc
from torch import Tensor

from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.jobs.prediction import parser_of
from spacy_lbag.structs import DependencyTree

_SHAPES = (80, 20), (32, 60)
_ROUNDS = 15


def main(model: Path, treebank: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    nlp, supar = spacy.load(model), _supar_structs()
    sentences = [sentence.forms for sentence in DataFile.inspect(treebank).sentences()]
    for count, length in _SHAPES:
        for kind, scores in _scores(nlp, sentences, count, length).items():
            for name, (ours, peer) in _contests(supar, scores).items():
                times = milliseconds(ours, peer)
                (our_time, other), ratio = np.median(times, 0), np.median(times[:, 1] / times[:, 0])
                print(
                    f"{count} x {length}, {kind}, {name}: "
                    f"{our_time:.2f} ms against {other:.2f} ms, ratio {ratio:.1f}"
                )
    for kind, scores in _scores(nlp, sentences, 1, 500).items():
        our_time = np.median(milliseconds(partial(_best, scores, False)))
        print(f"1 x 500, {kind}, MST: {our_time:.1f} ms")


def milliseconds(*runs: Callable[[], object]) -> np.ndarray:
    """Return ``(rounds, runs)`` times. The runs take turns, as a machine's speed drifts."""
    rounds = [[min(timeit.repeat(run, number=1, repeat=3)) for run in runs] for _ in range(_ROUNDS)]
    return 1000 * np.array(rounds)


def _supar_structs() -> Any:
    """SuPar's ``__init__`` imports its parsers, which need much that its structs do not."""
    spec = importlib.util.find_spec("supar")
    if spec is None:
        raise SystemExit(__doc__)
    sys.modules["supar"] = importlib.util.module_from_spec(spec)
    return importlib.import_module("supar.structs")


def _scores(nlp: Any, sentences: list[list[str]], count: int, length: int) -> dict[str, Tensor]:
    """Where the treebank has no sentence so long, several are joined."""
    long_enough = [forms for forms in sentences if len(forms) >= length]
    texts = long_enough or [list(chain.from_iterable(sentences))]
    starts = [True] + [False] * (length - 1)
    docs = [
        Doc(nlp.vocab, forms[:length], sent_starts=list(starts))
        for forms in islice(cycle(texts), count)
    ]
    states = torch.from_numpy(np.stack([doc.tensor for doc in nlp.pipe(docs)]))
    with torch.no_grad():
        trained = parser_of(nlp).head(states, torch.full((count,), length))[0]
    return {"random": torch.randn_like(trained), "trained": trained}


def _lengths(scores: Tensor) -> Tensor:
    return torch.full((len(scores),), scores.shape[1] - 1)


def _best(scores: Tensor, projective: bool) -> Tensor:
    return DependencyTree(scores, _lengths(scores), projective).argmax


def _contests(supar: Any, scores: Tensor) -> dict[str, tuple[Callable, Callable]]:
    from ufal.chu_liu_edmonds import chu_liu_edmonds

    def gradient(build: Callable, **options: bool) -> Tensor:
        leaf = scores.clone().requires_grad_()
        total = build(leaf, _lengths(scores), **options).log_partition.sum()
        return torch.autograd.grad(total, leaf)[0]

    matrices = scores.double().numpy()
    return {
        "inside-outside": (
            partial(gradient, DependencyTree, projective=True),
            partial(gradient, supar.DependencyCRF),
        ),
        "Eisner": (
            partial(_best, scores, True),
            lambda: supar.DependencyCRF(scores.clone(), _lengths(scores)).argmax,
        ),
        "matrix-tree": (partial(gradient, DependencyTree), partial(gradient, supar.MatrixTree)),
        "MST": (partial(_best, scores, False), lambda: list(map(chu_liu_edmonds, matrices))),
    }


if __name__ == "__main__":
    typer.run(main)
