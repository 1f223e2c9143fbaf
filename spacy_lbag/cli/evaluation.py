"""The ``evaluate``, ``compare`` and ``analyze`` commands."""

import glob
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from ..evaluation.protocol import Protocol
from ..storage.files import refuse_inputs
from .reading import (
    AnnotatedFormatOption,
    DropOption,
    EncodingOption,
    RenameOption,
    TagColumnOption,
    TokenColumnOption,
    UnmarkedOption,
    reading_of,
    rereadable,
)
from .reports import format_analysis, format_comparison, format_labels, format_scores

GoldArgument = Annotated[
    Path, Argument(help="The right annotation: CoNLL-U, NER, JSON spans or .spacy.")
]
SystemsArgument = Annotated[
    list[str],
    Argument(help="Each a file, or NAME=FILE,FILE or NAME='PATTERN' for a system's seeds."),
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
SubtypesOption = Annotated[bool, Option("--subtypes", help="Tell obl:tmod from obl.")]
PunctuationOption = Annotated[
    str,
    Option(metavar="RULE", help="all scores every arc; ptb, ctb and upos leave punctuation out."),
]


def evaluate(
    gold: GoldArgument,
    system: Annotated[Path, Argument(help="The annotation to score, of the same text, or -.")],
    labels: Annotated[bool, Option("--labels", help="Score each tag and relation too.")] = False,
    entities: Annotated[
        bool, Option("--entities", help="Score a treebank's entities instead of its trees.")
    ] = False,
    subtypes: SubtypesOption = False,
    punctuation: PunctuationOption = "all",
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    token_column: TokenColumnOption = None,
    tag_column: TagColumnOption = None,
    system_tag_column: Annotated[
        int | None, Option(metavar="N", help="The system's column of entity tags, if it differs.")
    ] = None,
    rename_label: RenameOption = None,
    drop_label: DropOption = None,
    keep_unmarked: UnmarkedOption = False,
    format: AnnotatedFormatOption = None,
    misc: Annotated[
        list[str] | None, Option(metavar="KEY", help="Score this key of MISC too. May repeat.")
    ] = None,
) -> None:
    """Score one file against another, in percent."""
    from ..jobs.evaluate import FileScorer

    reading = reading_of(
        encoding,
        token_column,
        tag_column,
        rename_label,
        drop_label,
        format=format,
        keep_unmarked=keep_unmarked,
    )
    with rereadable(gold) as gold_path, rereadable(system) as path:
        scorer = FileScorer(
            gold_path, reading, Protocol(subtypes, punctuation), entities, misc or ()
        )
        matches = scorer(path, replace(reading, tag_column=system_tag_column or tag_column))
    scores = {name: tally.score for name, tally in matches.tallies.items()}
    by_label = matches.labels() if labels or scorer.has_entities else {}
    if as_json:
        tables = {
            kind: {label: score._asdict() for label, score in table.items()}
            for kind, table in by_label.items()
        }
        more = {"protocol": matches.protocol_name, **({"labels": tables} if tables else {})}
        print(json.dumps({**scores, **more}, ensure_ascii=False))
        return
    print(format_scores(scores, matches.protocol_name))
    for kind, table in by_label.items():
        print("\n" + format_labels(kind, table, matches.protocol_name))


def compare(
    gold: GoldArgument,
    systems: SystemsArgument,
    metric: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="A key of `evaluate --json`; else las or ents_f. May repeat."),
    ] = None,
    all_pairs: Annotated[
        bool, Option("--all-pairs", help="Test every pair, not each against the first.")
    ] = False,
    permutations: Annotated[int, Option(min=1, help="How many to draw.")] = 10_000,
    seed: Annotated[int, Option(min=0, help="Random seed.")] = 0,
    subtypes: SubtypesOption = False,
    punctuation: PunctuationOption = "all",
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    token_column: TokenColumnOption = None,
    tag_column: TagColumnOption = None,
    rename_label: RenameOption = None,
    drop_label: DropOption = None,
    keep_unmarked: UnmarkedOption = False,
    format: AnnotatedFormatOption = None,
) -> None:
    """Test whether systems differ from the first, with confidence intervals."""
    from ..jobs.compare import compare as run

    result = run(
        gold,
        _systems(systems),
        [name.lower() for name in metric or ()],
        all_pairs=all_pairs,
        permutations=permutations,
        seed=seed,
        reading=reading_of(
            encoding,
            token_column,
            tag_column,
            rename_label,
            drop_label,
            format=format,
            keep_unmarked=keep_unmarked,
        ),
        protocol=Protocol(subtypes, punctuation),
    )
    print(
        json.dumps(result.as_json(), ensure_ascii=False) if as_json else format_comparison(result)
    )


def analyze(
    gold: Annotated[Path, Argument(help="The right trees: CoNLL-U or .spacy.")],
    systems: SystemsArgument,
    train: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The training data, for word frequencies. May repeat."),
    ] = None,
    output: Annotated[
        Path, Option(metavar="FILE", help="The HTML report. Its figures go beside it, as JSON.")
    ] = Path("analysis.html"),
    subtypes: SubtypesOption = False,
    punctuation: PunctuationOption = "all",
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    format: AnnotatedFormatOption = None,
) -> None:
    """Show where parsers go wrong, in a report with plots and example trees."""
    from ..jobs.analyze import analyze as run
    from ..jobs.analyze import figures_file, write_report

    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError("the report's name must end in .html", output)
    files = _systems(systems)
    inputs = [gold, *chain(*files.values()), *(train or ())]
    refuse_inputs([output, output.with_suffix(".json")], inputs)
    figures_file(output)
    reading = reading_of(encoding, None, None, format=format)
    protocol = Protocol(subtypes, punctuation)
    result = run(gold, files, train or (), reading, protocol)
    figures = write_report(result, f"Parsing errors on {gold.name}", output)
    print(json.dumps(result.as_json(), ensure_ascii=False) if as_json else format_analysis(result))
    print(f"Wrote {output} and {figures}", file=sys.stderr)


def _systems(arguments: Sequence[str]) -> dict[str, list[Path]]:
    """Return each system's name and its files, one for each seed.

    An argument that names a file is never read as a pattern. A name that is given again adds seeds.
    """
    systems: dict[str, list[Path]] = {}
    names = [Path(argument).name for argument in arguments]
    for argument, short in zip(arguments, names, strict=True):
        name, equals, listed = argument.partition("=")
        if Path(argument).exists() or not (name and equals):
            name = short if names.count(short) == 1 else argument
            # The same file twice is a fair question: its answer is that nothing differs.
            while name in systems:
                name += "'"
            systems[name] = _files_matching(argument)
            continue
        patterns = [listed] if Path(listed).exists() else listed.split(",")
        systems.setdefault(name, []).extend(
            path for pattern in patterns for path in _files_matching(pattern)
        )
    return systems


def _files_matching(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    found = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [Path(name) for name in found] or [path]
