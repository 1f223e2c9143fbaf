import os
import re
import string
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
import torch
from hypothesis import HealthCheck, settings

from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.train import train
from spacy_lbag.nn.word_encoder import Encoder
from spacy_lbag.runtime.lexicon import EncoderSizes

from . import toy

ROOT = Path(__file__).parents[1]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


# Each of these fixtures trains a pipeline, or imports transformers.
SLOW_FIXTURES = {"parser_path", "ner_path", "full_path", "two_languages", "bert"}


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def run(*arguments, module="spacy_lbag", cwd=None, check=True):
    """Run a command in a new process, as a user would."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, timeout=400)
    # A busy machine makes any command report its progress.
    result.stderr = re.sub(r"(?m)^.* \.\.\. \d[\d:]+\d\b.*\n", "", result.stderr)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="file"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def corpora():
    folder = Path(os.environ.get("SPACY_LBAG_CORPORA", ROOT.parent / "shared" / "corpora"))
    if not (folder / "github").is_dir():
        pytest.skip("needs real corpora: set SPACY_LBAG_CORPORA to a folder with a github/ mirror")
    return folder / "github"


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    sizes = "".join(f"{name} = {value}\n" for name, value in toy.TINY.items())
    files = {
        "train.conllu": toy.treebank(120),
        "dev.conllu": toy.treebank(30, seed=1),
        "train.full": toy.treebank(120, morphology=True),
        "dev.full": toy.treebank(30, seed=1, morphology=True),
        "train.iob2": toy.entity_file(120),
        "dev.iob2": toy.entity_file(30, seed=1),
        "raw.txt": toy.raw_text(300, seed=2),
        "tiny.cfg": f"[components]\n[components.encoder]\n[components.encoder.model]\n{sizes}",
    }
    for name, content in files.items():
        (folder / name).write_text(content, "utf-8")
    return folder


def _trained(data, suffix):
    options = JobOptions(config=data / "tiny.cfg", steps=80)
    train([data / f"train.{suffix}"], data / suffix, options, dev=data / f"dev.{suffix}")
    return data / suffix


@pytest.fixture(scope="session")
def parser_path(data):
    return _trained(data, "conllu")


@pytest.fixture(scope="session")
def ner_path(data):
    return _trained(data, "iob2")


@pytest.fixture(scope="session")
def full_path(data):
    """Every component, from a treebank with morphology and a separate NER file."""
    files = [data / "train.iob2", data / "train.full"]
    options = JobOptions(config=data / "tiny.cfg", steps=140)
    train(files, data / "full", options, dev=[data / "dev.full", data / "dev.iob2"])
    return data / "full"


@pytest.fixture(scope="session")
def full(full_path):
    return spacy.load(full_path)


@pytest.fixture(scope="session")
def parser(parser_path):
    return spacy.load(parser_path)


@pytest.fixture(scope="session")
def ner(ner_path):
    return spacy.load(ner_path)


@pytest.fixture
def encoder():
    text = IndexedText.from_sentences(each.forms for each in toy.sentences(50))
    sizes = EncoderSizes(**{**toy.TINY, "depth": 2})
    return Encoder(sizes, sizes.lexicon(text.counts())).eval()


def batch_of(encoder, *texts):
    text = IndexedText.from_sentences(each.split() for each in texts)
    return encoder.lexicon.encode(text).batch(torch.arange(len(texts)).numpy())


def rewritten(file, sentences):
    passages = file.passages([sentence] for sentence in sentences)
    return "".join(passage.gap + file.rewrite(passage) for passage in passages)


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    """A tiny BERT that takes 24 pieces at once."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("bert")
    words = "the cat dog bird sees likes finds river hill rome oslo anna omar lee khan ."
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words.split(), *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    transformers.BertTokenizerFast.from_pretrained(folder, model_max_length=24).save_pretrained(
        folder
    )
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(pieces), **sizes, intermediate_size=32, max_position_embeddings=26
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def two_languages(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("languages")
    other = (
        toy.language_treebank(toy.ITALIAN).replace("\tPRON\t", "\tDET\t").replace("sapere", "sap")
    )
    files = {
        "sme_a": toy.language_treebank(toy.SAMI),
        "it_a": toy.language_treebank(toy.ITALIAN),
        "it_b": other,
    }
    for name, content in files.items():
        (folder / f"{name}.conllu").write_text(content, "utf-8")
    (folder / "lemmas.tsv").write_text("libri\tlibro\n\nsapevo\tsapere\tVERB\r\n", "utf-8")
    given = [each for name in ("sme_a", "it_a") for each in ("--train", folder / f"{name}.conllu")]
    given += ["--auxiliary", folder / "it_b.conllu", "--lemmas", folder / "lemmas.tsv"]
    given += [
        "--config",
        data / "tiny.cfg",
        "--steps",
        120,
        "--set",
        "lbag.fine_tuning.batch_words=120",
    ]
    run("train", *given, "--output", folder / "model")
    return folder / "model"
