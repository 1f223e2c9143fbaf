"""Uses of stored files and of the commands, whose results are recorded for each release."""

import io
import logging
import os
import signal
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
import spacy
import torch
from spacy.tokens import DocBin

from spacy_lbag.cli import app
from spacy_lbag.cli.process import run
from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.doc.conversion import sentences_of
from spacy_lbag.doc.layout import WordLayout
from spacy_lbag.nn.storage import load_encoder
from spacy_lbag.training.optimizer import Optimizer
from spacy_lbag.training.teacher_labels import stored_batches
from spacy_lbag.training.text_cache import TextCache

PIPELINES = "full", "tag_input", "borrowed"
ENCODERS = "pretrained", "spacy_pretrained.bin", "borrowed"
TEXT = "Anna Lee sees the dog del river. The bird finds Oslo à hill.\n\nOmar Khan likes the cat."
EVERYDAY_TEXTS = [
    "Maria Rossi didn't want to leave London before the end of the summer. She called Google.",
    "Opettaja osti uuden talon Helsingistä, mutta hän ei asu siellä.",
    "Vláda schválila nový zákon, aby podpořila školy v Praze.",
    "Il governo ha approvato la legge della regione per portarla a Roma.",
]
TINY = "--config tiny.cfg --set lbag.pretraining.batch_words=200"
_TRAIN = f"train --train en_toy.conllu --dev dev.conllu --raw raw.txt {TINY} --steps 24"
# Each job, and the step at which it was stopped. `train` is stopped in its last stage.
STOPPED_JOBS = {
    "stopped_pretraining": (f"pretrain --raw raw.txt {TINY} --steps 12", 6),
    "stopped_training": (f"{_TRAIN} --set lbag.self_training.raw_words=200", 22),
}
ANNOTATIONS = [
    "annotate full dev.conllu",
    "annotate full dev.conllu --confidence --nbest 2",
    "annotate full dev.conllu --least-sure 1 --columns upos,head,deprel,ner",
    "annotate full dev.iob2 --confidence",
    "annotate full dev.spacy",
]
REPORTS = [
    "evaluate dev.conllu parsed.conllu --json --labels",
    "evaluate dev.iob2 dev.iob2 --json",
    "compare dev.conllu parsed.conllu dev.conllu --json",
    "analyze dev.conllu parsed.conllu --json --output report.html",
]
ENDINGS = [
    "--help",
    "check dev.conllu",
    "check missing.conllu",
    "check raw.txt",
    "annotate missing dev.conllu",
    "evaluate dev.conllu dev.iob2",
    "convert dev.conllu dev.txt",
    "train --train dev.conllu",
    "annotate full dev.conllu --no-such-flag",
]


def command(line, folder):
    """Return the exit status and the output of a command, run in this process to save time."""
    logger, output = logging.getLogger("spacy_lbag"), io.StringIO()
    with (
        patch.multiple(logger, handlers=[], propagate=True, level=logger.level),
        patch("spacy_lbag.cli.training.keep_freed_memory"),
        chdir(folder),
        redirect_stdout(output),
        redirect_stderr(io.StringIO()),
    ):
        try:
            run(lambda: app(line.split()))
        except SystemExit as end:
            return 1 if isinstance(end.code, str) else end.code or 0, output.getvalue()
    raise AssertionError("a command always exits")


@contextmanager
def counting_steps(stop_at=None):
    steps, original = [], Optimizer.step

    def step(*arguments):
        original(*arguments)
        steps.append(None)
        if len(steps) == stop_at:
            os.kill(os.getpid(), signal.SIGTERM)

    with patch.object(Optimizer, "step", step):
        yield steps


def annotation(doc):
    return [
        f"{each.text} {each.norm_} {each.lemma_} {each.pos_} {each.tag_} {each._.feats} "
        f"{each.head.i} {each.dep_} {each.ent_iob_}{each.ent_type_} {each.is_sent_start}"
        for each in doc
    ]


def word_annotation(doc):
    """The same for each word of a contraction, as far as its token has a character for each."""
    layout = WordLayout(doc)
    words = [word for sentence in sentences_of(layout) for word in sentence.words]
    keys = [(token.i, rank) for token in doc for rank in range(len(token._.words[: len(token)]))]
    word_keys = [*zip(layout.tokens.tolist(), layout.ranks.tolist(), strict=True)]
    heads = {
        key: word_keys[first + word.head - 1] if word.head else key
        for key, word, first in zip(word_keys, words, layout.first_words, strict=True)
    }
    in_multiwords = {token.i for span in doc._.multiword_tokens for token in span}
    rows = []
    for index, rank in keys:
        token = doc[index]
        word, (head, head_rank) = token._.words[rank], heads.get((index, rank), (token.head.i, 0))
        iob = "I" if rank and token.ent_iob_ == "B" else token.ent_iob_
        rows.append(
            f"{token.text} {word.text if index in in_multiwords else token.norm_} {word.lemma} "
            f"{word.pos} {word.tag} {word.feats} {keys.index((head, head_rank))} {word.dep} "
            f"{iob}{token.ent_type_} {token.is_sent_start and not rank}"
        )
    return rows


def pipeline_output(folder, texts=(TEXT,)):
    return [word_annotation(doc) for doc in spacy.load(folder).pipe(texts)]


def without_texts(output):
    """Drop each row's first field. Version 1 recorded a slice of a contraction there."""
    return [[row.partition(" ")[2] for row in rows] for rows in output]


def encoder_output(path):
    encoder = load_encoder(path).eval()
    text = IndexedText.from_sentences([["Anna", "sees", "unheard-of", "dogs"]])
    with torch.no_grad():
        return encoder(encoder.encode(text).batch(np.arange(1)))[0, :, :4].ravel().tolist()


def doc_bin_output(path):
    docs = DocBin(store_user_data=True).from_disk(path).get_docs(spacy.blank("xx").vocab)
    output = []
    for doc in docs:
        surplus = tuple((token.idx, word.text) for token in doc for word in token._.words[1:])
        output.append(
            [annotation(doc), [each.text for each in doc._.multiword_tokens], repr(surplus)]
        )
    return output


def cache_output(folder: Path):
    cache = TextCache(next(folder.glob("*.text-cache")))
    text, (batch,) = cache.pool(0, 0), stored_batches(next(folder.glob("*.labels")))
    labels = {name: batch[name][:12] for name in ("form", "upos", "head", "entity", "rivals")}
    return [cache.words, cache.digest, text.sentence(0), text.sentence(len(text) - 1), labels]
