"""``timed MINUTES COMMAND...`` runs a spacy-lbag command with ``--minutes``, unless that is 0.

A project's scripts have no shell, and so no other way to leave an option out.
"""

import sys

from spacy_lbag.cli import app
from spacy_lbag.cli.process import run


def run_timed(minutes: str, arguments: list[str]) -> None:
    app(arguments if minutes == "0" else [*arguments, "--minutes", minutes])


if __name__ == "__main__":
    run(lambda: run_timed(sys.argv[1], sys.argv[2:]))
