"""Training a ready pipeline's tokenizer and sentence splitter, apart from its network."""

from dataclasses import replace
from pathlib import Path

from spacy_lbag.corpus.raw_text import list_files
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.doc.tokenizer import Tokenizer
from spacy_lbag.jobs.loading import load_pipeline
from spacy_lbag.jobs.train.data import load_training_data
from spacy_lbag.jobs.train.lexical import read_auxiliary_text
from spacy_lbag.pipeline import Senter
from spacy_lbag.storage.files import replacing

from .plan import RAW_FOLDER, SENTENCE_FOLDER, SPLITTERS, Plan
from .word_counts import DICTIONARIES


def train_splitters(plan: Plan, pipeline: Path, work: Path) -> None:
    """Write both parts as the pipeline stores them, from the gathered data and any dictionaries."""
    nlp, folder = load_pipeline(pipeline), work / "data"
    tokenizer, senter = nlp.tokenizer, nlp.get_pipe("senter")
    assert isinstance(tokenizer, Tokenizer) and isinstance(senter, Senter)
    train, dev = (sorted(folder.glob(f"*.{part}.*")) for part in ("train", "dev"))
    data = load_training_data(train, dev, Reading())
    raw, sentences = (
        list_files([*folder.glob(name)], Reading(raw_format=layout))
        for name, layout in ((RAW_FOLDER, "paragraphs"), (SENTENCE_FOLDER, "sentences"))
    )
    word_counts = {
        code: DICTIONARIES[language.dictionary]()
        for code, language in plan.languages.items()
        if language.dictionary
    }
    text = read_auxiliary_text(data, raw, sentences, plan.languages)
    tokenizer.learn(data.segmented, text := replace(text, word_counts=word_counts))
    senter.learn(data.segmented, nlp, text)
    with replacing(work / SPLITTERS, is_folder=True) as staged:
        staged.mkdir()
        tokenizer.to_disk(staged / "tokenizer")
        senter.to_disk(staged / "senter")
