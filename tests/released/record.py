"""Record what a release offers and stores: ``python -m tests.released.record FOLDER READY``.

Run it once for a release, with that release installed and its ready pipeline at ``READY``.
"""

import json
import shutil
import string
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers

from .. import toy
from . import surface, uses

GRID = """\
title = "Toy"

[settings]
corpus = "{part}.conllu"
config = "tiny.cfg"
steps = 5

[axes]
seed = [1]

[axes.system]
Plain = {}

[[tables]]
title = "Scores"
columns = "system"
"""


def write_inputs(folder):
    sizes = "".join(f"{name} = {value}\n" for name, value in toy.TINY.items())
    heads = "[components.parser]\n[components.parser.model]\narc_width = 12\nlabel_width = 6\n"
    heads += "recurrent_depth = 0\n"
    other = toy.treebank(30, seed=3, morphology=True).replace("the", "la").replace("The", "La")
    encoder = f"[components.encoder]\n[components.encoder.model]\n{sizes}"
    files = {
        "en_toy.conllu": toy.treebank(30, morphology=True),
        "it_toy.conllu": other,
        "train.conllu": toy.treebank(10),
        "dev.conllu": toy.treebank(4, seed=1, morphology=True),
        "train.iob2": toy.entity_file(30, seed=4),
        "dev.iob2": toy.entity_file(4, seed=1),
        "raw.txt": toy.raw_text(60, seed=2),
        "tiny.cfg": f"[components]\n{encoder}{heads}",
        "heads.cfg": f"[components]\n{heads}",
        "grid.toml": GRID,
    }
    for name, content in files.items():
        (folder / name).write_text(content, "utf-8")


def write_bert(folder):
    words = "the cat dog bird sees likes finds river hill rome oslo anna omar lee khan ."
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words.split(), *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    tokenizer = transformers.BertTokenizerFast.from_pretrained(folder, model_max_length=24)
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(pieces), **sizes, intermediate_size=32, max_position_embeddings=26
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)


def store(folder, scratch):
    """Write a file of every stored kind."""

    def do(line):
        status, output = uses.command(line, folder)
        assert status == 0, line
        return output

    write_bert(scratch)
    data = "--train en_toy.conllu --dev dev.conllu"
    rest = "--train it_toy.conllu --train train.iob2 --dev dev.iob2"
    model = "--set components.encoder.model"
    do(
        f"train {data} {rest} {uses.TINY} --set components.parser.model.recurrent_depth=1 "
        "--steps 150 --output full"
    )
    do(f"train {data} {uses.TINY} {model}.tag_width=8 --steps 80 --output tag_input")
    do(
        f"train {data} --config heads.cfg --encoder hf:{scratch} --steps 120 --output borrowed "
        "--set lbag.fine_tuning.learn_rate=0.01 --set lbag.fine_tuning.borrowed_share=0.5"
    )
    do(f"pretrain --raw raw.txt {uses.TINY} --steps 5 --output pretrained")
    student = f"--steps 2 --cache cache --output {scratch}/student"
    do(f"distill full {data} --raw raw.txt {uses.TINY} {student}")
    do("convert dev.conllu dev.spacy")
    do("annotate full dev.conllu --confidence --output parsed.conllu")
    do("experiment grid.toml --data . --output experiment")
    sizes = [f"--components.encoder.model.{name}={size}" for name, size in toy.TINY.items()]
    config = surface.SHIPPED_CONFIGS / "parser.cfg"
    stock = ["pretrain", config, scratch / "p", "--paths.raw_text", "raw.txt", *sizes]
    subprocess.run([sys.executable, "-m", "spacy", *stock], cwd=folder, check=True)
    shutil.copy(scratch / "p" / "model-last.bin", folder / "spacy_pretrained.bin")


def stop_jobs(folder, scratch):
    """Leave each job's checkpoints, and return what it gives when it is resumed."""
    results = {}
    for name, (line, step) in uses.STOPPED_JOBS.items():
        with uses.counting_steps(stop_at=step):
            status = uses.command(f"{line} --output {name}", folder)[0]
        copy = shutil.copytree(folder, scratch / name)
        with uses.counting_steps() as steps:
            assert uses.command(f"{line} --output {name} --resume", copy)[0] == 0
        states = uses.encoder_output(copy / name)
        results[name] = {"status": status, "steps": len(steps), "states": states}
    return results


def main(folder, ready):
    paths = (folder / "names.txt").read_text().split()
    offered = {
        "names": surface.names(paths),
        "flags": surface.flags(),
        "entry_points": surface.entry_points(),
        "config_keys": surface.config_keys(),
        "extensions": surface.extensions(),
    }
    write_inputs(folder)
    with tempfile.TemporaryDirectory() as scratch:
        store(folder, Path(scratch))
        stopped = stop_jobs(folder, Path(scratch))
    expected = {
        "pipelines": {name: uses.pipeline_output(folder / name) for name in uses.PIPELINES},
        "ready": {"texts": uses.pipeline_output(ready, uses.EVERYDAY_TEXTS)},
        "encoders": {name: uses.encoder_output(folder / name) for name in uses.ENCODERS},
        "files": {
            "doc_bin": uses.doc_bin_output(folder / "dev.spacy"),
            "cache": uses.cache_output(folder / "cache"),
        },
        "stopped": stopped,
        "annotations": {line: uses.command(line, folder)[1] for line in uses.ANNOTATIONS},
        "reports": {line: json.loads(uses.command(line, folder)[1]) for line in uses.REPORTS},
        "endings": {line: uses.command(line, folder)[0] for line in uses.ENDINGS},
    }
    for name, content in ("offered", offered), ("expected", expected):
        (folder / f"{name}.json").write_text(_by_lines(content), "utf-8")
    tidy(folder)


def tidy(folder):
    """Remove what no program reads, and the recording machine's paths."""
    for pattern in "*.png", "*.html", "*.log", "*.earlier", "lock", "*.lock", "heads.cfg":
        for path in list(folder.rglob(pattern)):
            path.unlink()
    for model in list(folder.glob("experiment/runs/*/model")):
        shutil.rmtree(model)
    for path in folder.glob("experiment/**/*.json"):
        path.write_text(path.read_text("utf-8").replace(str(folder), "FOLDER"), "utf-8")


def _by_lines(content):
    """An entry a line, so that the files are small and can still be searched."""

    def section(part):
        if not isinstance(part, dict):
            return json.dumps(part)
        entries = (json.dumps({key: part[key]}, ensure_ascii=False)[1:-1] for key in part)
        return "{\n  " + ",\n  ".join(entries) + "\n }"

    return (
        "{\n" + ",\n".join(f' "{key}": {section(part)}' for key, part in content.items()) + "\n}\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
