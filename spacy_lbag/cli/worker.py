"""The process that ``experiment`` starts for a job: ``python -m spacy_lbag.cli.worker DIR GPU``."""

import sys
from pathlib import Path

from ..jobs.experiment.worker import work
from .process import keep_freed_memory, reporting_stops, run

if __name__ == "__main__":
    keep_freed_memory()
    with reporting_stops():
        run(lambda: work(Path(sys.argv[1]), int(sys.argv[2])))
