"""Training a ready pipeline's tokenizer, sentence splitter and lemmatizer, without its network."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from spacy.language import Language

from spacy_lbag.corpus.raw_text import list_files
from spacy_lbag.corpus.reading import Reading
from spacy_lbag.corpus.sentence import Word, by_language
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.loading import load_pipeline
from spacy_lbag.jobs.train.data import load_training_data
from spacy_lbag.jobs.train.lexical import learn_lexical_models, read_auxiliary_text
from spacy_lbag.pipeline.base import LexicalPipe
from spacy_lbag.pipeline.layers.lemmas import Lemmatizer
from spacy_lbag.storage.files import replacing
from spacy_lbag.text.infinitives import VERB_TAGS, infinitives_of
from spacy_lbag.text.lemmas import TAG_COLUMNS
from spacy_lbag.training.tasks import words_of

from .plan import LEXICAL_FOLDER, RAW_FOLDER, SENTENCE_FOLDER, Plan
from .word_counts import DICTIONARIES


def train_lexical_models(plan: Plan, pipeline: Path, work: Path) -> None:
    """Train them on the gathered data and any dictionaries, and write them as a pipeline does."""
    nlp, folder = load_pipeline(pipeline), work / "data"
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
    for code, sentences_of_language in by_language(data.segmented).items():
        if plan.languages[code].mend_verb_lemmas:
            mend_verb_lemmas(words_of(sentences_of_language), code)
    learn_lexical_models(nlp, data.segmented, replace(text, word_counts=word_counts))
    add_listed_lemmas(plan, nlp)
    with replacing(work / LEXICAL_FOLDER, is_folder=True) as staged:
        staged.mkdir()
        nlp.tokenizer.to_disk(staged / "tokenizer")  # type: ignore[union-attr]
        for name, pipe in nlp.pipeline:
            if isinstance(pipe, LexicalPipe):
                pipe.to_disk(staged / name)


def mend_verb_lemmas(words: Iterable[Word], language: str) -> None:
    """Replace each verb's lemma that is no infinitive, such as `conoz`, by the dictionary's."""
    if (infinitives := infinitives_of(language)) is None:
        raise InputError(f"mend_verb_lemmas is set for {language}, whose infinitives are unknown")
    for word in words:
        if word.upos in VERB_TAGS and word.lemma and word.lemma not in infinitives:
            word.lemma = infinitives.listed(word.form.lower()) or word.lemma


def add_listed_lemmas(plan: Plan, nlp: Language) -> None:
    """Teach the lemmatizer the forms that the plan lists, as if a treebank had them."""
    for code, language in plan.languages.items():
        words = [
            Word(form, lemma=lemma, upos=listed.upos, xpos=xpos or None, features=listed.features)
            for listed in language.lemmas
            for xpos in listed.xpos or [""]
            for lemma, forms in listed.forms.items()
            for form in forms
        ]
        if words:
            lemmatizer = nlp.get_pipe("lemmatizer")
            assert isinstance(lemmatizer, Lemmatizer)
            lemmatizer.classifiers.kept(code).correct(words, TAG_COLUMNS)
