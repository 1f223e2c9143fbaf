"""Finding where parsers go wrong, from their CoNLL-U."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from ..corpus.conllu import read_probabilities
from ..corpus.data_file import DataFile
from ..corpus.reading import DEFAULT_READING, Reading
from ..doc.annotated import read_annotated
from ..errors import InputError
from ..evaluation.analysis import Analysis, analysis_of
from ..evaluation.breakdowns import Output
from ..evaluation.calibration import KINDS, claims_of
from ..evaluation.protocol import CONLL_2018, Protocol
from ..evaluation.trees import TreeMatches
from ..progress import activity
from ..storage.files import opens_with, write_bytes
from .evaluate import FileScorer, Systems


@activity("Analysing the errors")
def analyze(
    gold: Path,
    systems: Systems,
    train: Sequence[Path] | Mapping[str, Sequence[Sequence[Path]]] = (),
    reading: Reading = DEFAULT_READING,
    protocol: Protocol = CONLL_2018,
) -> Analysis:
    """Break parsers' errors down against a gold treebank.

    The frequency bins need ``train``: the training files of all systems, or of each system's seeds.
    """
    if not systems or not all(systems.values()):
        raise InputError("there is no system to analyse")
    scorer = FileScorer(gold, reading, protocol)
    if all(head is None for head in scorer.gold.heads):
        raise InputError("this file has no trees; `evaluate` scores tags and entities", gold, 1)

    @cache
    def counts(*paths: Path) -> Counter[str]:
        sentences = (sentence for path in paths for sentence in read_annotated(path, reading))
        return Counter(form for sentence in sentences for form in sentence.forms)

    def output(name: str, seed: int, path: Path) -> Output:
        trained = train[name][seed] if isinstance(train, Mapping) else train
        matches, stated = scorer(path), {}
        assert isinstance(matches, TreeMatches)
        if not reading.is_doc_bin(path):
            stated = read_probabilities(DataFile.inspect(path, reading).lines(), KINDS, path)
        return Output(matches, claims_of(matches, stated), counts(*trained))

    return analysis_of(
        {name: [output(name, *run) for run in enumerate(paths)] for name, paths in systems.items()}
    )


@activity("Writing the report")
def write_report(analysis: Analysis, title: str, page: Path) -> Path:
    """Write the page and, beside it, the figures as JSON, whose path is returned."""
    from ..doc.drawing import draw_tree
    from ..evaluation.report import report_page

    figures = figures_file(page)
    write_bytes(page, report_page(analysis, title, draw_tree).encode())
    write_bytes(figures, json.dumps(analysis.as_json(), indent=1, ensure_ascii=False).encode())
    return figures


def figures_file(page: Path) -> Path:
    """Return where a page's figures go, and refuse to replace another kind of file there.

    The user named only the page, and may not expect a second file.
    """
    figures = page.with_suffix(".json")
    if figures.exists() and not opens_with(figures, b'{\n "version": 1,\n "protocol"'):
        cause = "the report's figures would replace this file; choose another --output"
        raise InputError(cause, figures)
    return figures
