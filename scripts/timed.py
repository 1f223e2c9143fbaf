"""``timed MINUTES COMMAND...`` runs a spacy-lbag command with ``--minutes``, unless that is 0.

A project's scripts have no shell, and so no other way to leave an option out.
"""

import sys

from spacy_lbag.cli import app
from spacy_lbag.cli.process import run

if __name__ == "__main__":
    minutes, *arguments = sys.argv[1:]
    run(lambda: app(arguments if minutes == "0" else [*arguments, "--minutes", minutes]))
