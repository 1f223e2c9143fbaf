"""The ``spacy-lbag`` command. spaCy and PyTorch are imported only once a command needs them."""

import typer

from . import data, evaluation, training
from .process import run

app = typer.Typer(
    name="spacy-lbag",
    help="Train taggers, parsers and entity recognisers from raw text and a small treebank.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    training.train,
    training.pretrain,
    training.distill,
    data.annotate,
    evaluation.evaluate,
    evaluation.compare,
    evaluation.analyze,
    training.experiment,
    data.check,
    data.convert,
):
    app.command()(command)


def main() -> None:
    run(app)
