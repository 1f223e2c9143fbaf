"""What tests in several modules share."""

import subprocess
import sys
from pathlib import Path

import spacy
import torch

from spacy_lbag.cli import app
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.corpus.sentence import find_tree_fault
from spacy_lbag.doc.conversion import sentences_of
from spacy_lbag.doc.layout import WordLayout
from spacy_lbag.nn.heads import EntityHead, ParserHead, TaggerHead
from spacy_lbag.nn.word_encoder import Encoder
from spacy_lbag.pipeline.readers import examples_of
from spacy_lbag.training import loop
from spacy_lbag.training.optimizer import Optimizer

from . import toy
from .conftest import ROOT

HEADS = {
    "tagger": lambda: TaggerHead(32, ["A", "B", "C"], recurrent_depth=1),
    "parser": lambda: ParserHead(32, ["a", "b"], recurrent_depth=2, arc_width=8, label_width=4),
    "entities": lambda: EntityHead(32, ["PER", "LOC"], recurrent_depth=1),
}


def encoder_for(sizes, text, tags=()):
    """Return an encoder with random weights and the lexicon of a text."""
    return Encoder(sizes, sizes.lexicon(text.counts(), tags))


def randomised(name):
    head = HEADS[name]()
    for parameter in head.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return head


RELEASES = [Path(__file__).parent / "released/version_1"]


def weights(folder):
    return [(folder / name / "model").read_bytes() for name in ("encoder", "tagger", "parser")]


def interrupt_at(monkeypatch, step):
    steps, original = iter(range(step)), Optimizer.step

    def failing(*arguments):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        original(*arguments)

    monkeypatch.setattr(Optimizer, "step", failing)
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(loop, "_SAVING_SHARE", -1)


def invoke(*arguments):
    app(list(map(str, arguments)), standalone_mode=False)


def annotation(doc):
    return [
        (each.pos_, each.tag_, str(each.morph), each.lemma_, each.dep_, each.head.i) for each in doc
    ]


def analysis(doc):
    return sentences_of(WordLayout(doc))


def assert_whole_trees(doc):
    sentences = analysis(doc)
    assert not any(find_tree_fault([word.head for word in each.words]) for each in sentences)
    assert all(word.head is not None and word.lemma for each in sentences for word in each.words)
    return [len(each) for each in sentences]


def shaken(module):
    """Biases and gains start as zeros and ones, which would hide a mistake."""
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return module.eval()


FAST = {"lbag.fine_tuning.learn_rate": 0.01, "lbag.fine_tuning.borrowed_share": 0.5}


def model_settings(**settings):
    return {f"components.encoder.model.{name}": value for name, value in settings.items()}


ENCODER = {"@architectures": "spacy_lbag.Encoder.v1", **toy.TINY}


LISTENER = {"@architectures": "spacy_lbag.Listener.v1"}


def shared_pipeline(*factories, encoder=ENCODER):
    nlp = spacy.blank("xx")
    nlp.add_pipe("lbag_encoder", "encoder", config={"model": encoder})
    for factory in factories:
        nlp.add_pipe(factory, config={"model": {"tok2vec": LISTENER}})
    return nlp


def examples(nlp):
    return list(examples_of(nlp.vocab, toy.sentences(20)))


ABSENT = ["torch", "transformers", "scipy", "matplotlib"]


_START = f"""
import sys

class Absent:
    def find_spec(self, name, *_):
        if name in {ABSENT}:
            raise ModuleNotFoundError(f"No module named {{name!r}}", name=name)

sys.meta_path.insert(0, Absent())
"""


def without_torch(program, *arguments, cwd=ROOT):
    command = [sys.executable, "-c", _START + program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=300)


TEXT = "Anna Lee sees the dog del river. The cat likes Rome. The bird finds Oslo à hill."


def parse(doc):
    return [
        [(w.form, w.upos, w.head, w.relation, w.entity) for w in each.words]
        for each in sentences_of(WordLayout(doc))
    ]


COMMENT = "# entity_types = PER LOC\n"


ROW = "1\t{}\t_\t_\t_\t_\t_\t_\t_\tNER={}\n\n"


TREEBANK = ROW.format("Anna", "U-PER") + ROW.format("Rome", "U-LOC")


LAYOUTS = {
    "tabs.iob2": COMMENT + "Anna\tB-PER\n\nRome\tB-LOC\n",
    "apart.iob2": COMMENT + "\nAnna\tB-PER\n\nRome\tB-LOC\n",
    "spaces.conll": COMMENT + "-DOCSTART- -X- -X- O\n\nAnna N B-NP B-PER\n\nRome N B-NP B-LOC\n",
    "numbered.tsv": COMMENT + "1\tAnna\tB-PER\n2\t.\tO\n1\tRome\tB-LOC\n2\t.\tO\n",
    "header.tsv": COMMENT + "token\ttag\nAnna\tB-PER\n\nRome\tB-LOC\n",
    "below.tsv": "token\ttag\n" + COMMENT + "Anna\tB-PER\n\nRome\tB-LOC\n",
    "ids.csv": "# entity_types = PER LOC,,\nsentence,token,tag\n1,Anna,B-PER\n2,Rome,B-LOC\n",
    "quoted.csv": '"# entity_types = PER, LOC",\ntoken,tag\nAnna,B-PER\n,\nRome,B-LOC\n',
    "semicolons.csv": "\ufeff# entity_types = PER LOC;\r\nAnna;B-PER\r\n;\r\nRome;B-LOC\r\n",
    "misc.conllu": COMMENT + TREEBANK,
    "apart.conllu": COMMENT + "\n" + TREEBANK,
    "plus.conllup": f"# global.columns = ID FORM MISC\n{COMMENT}1\tAnna\tNER=U-PER\n\n1\tRome\t_\n",
    "header.conllu": COMMENT + "ID\tFORM\tMISC\n1\tAnna\tNER=U-PER\n\n1\tRome\t_\n",
}


def marked(path, **options):
    file = DataFile.inspect(path, Reading(**options), is_annotated=True)
    return [(each.forms[0], each.marked_types) for each in file.sentences(noted_entities=True)]
