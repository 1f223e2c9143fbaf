"""A service's start, memory and slowest call, in a new process without PyTorch.

python benchmarks/service.py PIPELINE TEXTS

``benchmarks.runtime`` runs this. TEXTS is a JSON list, whose texts are parsed one at a time.
"""

import json
import resource
import sys
import time
from pathlib import Path


def main(pipeline: str, texts_file: str) -> None:
    sys.modules["torch"] = None  # type: ignore[assignment]
    import spacy

    first, *texts = json.loads(Path(texts_file).read_bytes())
    nlp, seconds = spacy.load(pipeline), [0.0]
    nlp(first)
    first_parse = time.process_time()
    for text in texts:
        started = time.process_time()
        nlp(text)
        seconds.append(time.process_time() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(json.dumps({"first_parse_s": first_parse, "slowest_s": max(seconds), "peak_mb": peak_mb}))


if __name__ == "__main__":
    main(*sys.argv[1:])
