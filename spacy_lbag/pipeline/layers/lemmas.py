"""Lemmas: the ``lbag_lemmatizer`` component."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby, product, repeat
from typing import Any

import srsly
from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc

from ...corpus.language_codes import checked_code
from ...corpus.sentence import Sentence, by_language
from ...corpus.spelling import visible
from ...doc.annotations import read_morphology, write_lemmas
from ...doc.layout import WordLayout
from ...doc.packages import declare_plugin
from ...errors import InputError
from ...storage.versions import VERSIONS, check_version
from ...text.caching import ByLanguage
from ...text.legacy import load_lemma_classifier
from ...text.lemmas import TAG_COLUMNS, LemmaClassifier
from ...training.tasks import words_of
from ..base import KnowsLanguages, LexicalPipe
from ..layer import Column, Layer, tag_columns

# The first byte of a MessagePack map with three keys. A lone classifier is stored without the map.
_MESSAGE_PACK = b"\x83"


class Lemmatizer(KnowsLanguages, LexicalPipe):
    """The component that sets ``token.lemma_`` from a word, its language and its tags."""

    def __init__(self, name: str, classifier: LemmaClassifier, scorer: Callable | None) -> None:
        super().__init__(name, classifier, scorer)
        self.given: dict[str, str] = {}  # users' lemmas, by language, UPOS and form joined by tabs

    @property
    def classifier(self) -> LemmaClassifier:
        """The classifier of the only language."""
        return self.classifiers[""]

    @classifier.setter
    def classifier(self, classifier: LemmaClassifier) -> None:
        self.classifiers = ByLanguage.of(LemmaClassifier, {"": classifier})

    def add_lemmas(
        self, lemmas: Mapping[str, str], pos: str | None = None, lang: str | None = None
    ) -> None:
        """Fix the lemmas of these forms, optionally for one UPOS or one language only.

        They are saved with the pipeline. A form in lower case also counts for the same with
        capitals.
        """
        if pos is not None and pos not in UNIVERSAL_TAGS:
            raise InputError(f"{pos!r} is no UPOS tag")
        lang = lang and (self.tokenizer.known_as if self.tokenizer else checked_code)(lang)
        for form, lemma in lemmas.items():
            if not (isinstance(form, str) and isinstance(lemma, str) and form and lemma):
                raise InputError(f"a form and its lemma must be words, not {form!r} and {lemma!r}")
            self.given[f"{lang or ''}\t{pos or ''}\t{visible(form)}"] = lemma

    def __call__(self, doc: Doc) -> Doc:
        layout = WordLayout.of(doc)
        write_lemmas(layout, self._by_word(layout, LemmaClassifier.lemma, lambda given: given))
        return doc

    def estimates(self, layout: WordLayout) -> dict[str, list[float]]:
        """Return each lemma's uncalibrated probability, if its word's tags are right."""
        return {"lemma": self._by_word(layout, LemmaClassifier.certainty, lambda _: 1.0)}

    def _by_word(self, layout: WordLayout, predict: Callable, if_given: Callable) -> list:
        """Return ``predict(classifier, word)`` for each word, or ``if_given`` of a user's lemma."""
        by_token = self.languages_of(layout.doc)
        languages = [by_token[token] for token in layout.tokens.tolist()]
        used = {name for language in set(languages) for name in self.classifiers[language].columns}
        columns = read_morphology(layout, used | {"upos"})
        forms = layout.forms()
        results: list = []
        for language, run in groupby(languages):
            classifier = self.classifiers[language]
            words = slice(len(results), len(results) + len([*run]))
            blank = [None] * len(forms[words])
            known = classifier.columns if classifier.lemmas else ["upos"]
            tags = (columns[name][words] if name in known else blank for name in TAG_COLUMNS)
            tagged = classifier.spelt_out([*zip(forms[words], *tags, strict=True)])
            results += map(predict, repeat(classifier), tagged)
        if self.given:
            for at, word in enumerate(zip(languages, columns["upos"], forms, strict=True)):
                if lemma := self._given_lemma(*word):
                    results[at] = if_given(lemma)
        return results

    def _given_lemma(self, language: str, upos: str | None, form: str) -> str | None:
        """Return the most specific of the users' lemmas that fit a word."""
        spellings = visible(form), visible(form).lower()
        for spelling, code, tag in product(spellings, (language, ""), (upos or "", "")):
            if lemma := self.given.get(f"{code}\t{tag}\t{spelling}"):
                return lemma
        return None

    def learn(self, sentences: Sequence[Sentence], nlp: Language | None) -> None:
        """Learn to use only the tags that the pipeline will predict, and that a language has."""
        classifiers = {}
        for language, treebank in by_language(sentences).items():
            classifiers[language] = LemmaClassifier(language)
            classifiers[language].learn(words_of(treebank), self._columns(treebank, nlp))
        self.classifiers = ByLanguage.of(LemmaClassifier, classifiers)

    def correct(self, sentences: Sequence[Sentence], language: str, nlp: Language) -> None:
        """Train further on one language's sentences.

        A corrected lemma holds whatever features the word will get, unless it is ambiguous.
        """
        lemmas = defaultdict(set)
        for word in (word for word in words_of(sentences) if word.lemma):
            lemmas[visible(word.form), word.upos or ""].add(word.lemma)
        if not lemmas:
            return
        classifier = self.classifiers.kept(language)
        is_known = bool(classifier.lemmas)
        wrong = classifier.correct(words_of(sentences), self._columns(sentences, nlp))
        corrected = {key[:2] for key in wrong if is_known}
        for (form, upos), seen in lemmas.items():
            key = f"{classifier.language}\t{upos}\t{form}"
            if len(seen) > 1:
                self.given.pop(key, None)
            elif (form, upos) in corrected or self._given_lemma(classifier.language, upos, form):
                self.given[key] = str(seen.pop())

    def _columns(self, sentences: Sequence[Sentence], nlp: Language | None) -> list[str]:
        earlier = nlp.pipe_names[: nlp.pipe_names.index(self.name)] if nlp else []
        predicted = tag_columns(nlp, earlier) if nlp else ()
        return [name for name in predicted if any(word.get(name) for word in words_of(sentences))]

    def export(self) -> bytes:
        models = self.classifiers.stored()
        if len(models) == 1 and not self.given:
            return next(iter(models.values()))
        return srsly.msgpack_dumps(
            {
                "version": VERSIONS["lemmatizer"],
                "models": models,
                "given": dict(sorted(self.given.items())),
            }
        )

    def restore(self, content: bytes) -> None:
        stored: dict[str, Any] = {"version": 1, "models": {"": content}, "given": {}}
        if content.startswith(_MESSAGE_PACK):
            try:
                stored = srsly.msgpack_loads(content)
                version = int(stored["version"])
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    "this is no spacy-lbag table of lemmas, or it is damaged or cut off"
                ) from None
            check_version("lemmatizer", version)
        self.classifiers = ByLanguage.from_stored(
            LemmaClassifier, load_lemma_classifier, stored["models"]
        )
        self.given = stored["given"]


@Language.factory(
    "lbag_lemmatizer",
    assigns=["token.lemma"],
    default_config={"scorer": {"@scorers": "spacy.lemmatizer_scorer.v1"}},
    default_score_weights={"lemma_acc": 0.0},
)
def make_lemmatizer(nlp: Language, name: str, scorer: Callable | None) -> Lemmatizer:
    declare_plugin(nlp)
    return Lemmatizer(name, LemmaClassifier(), scorer).in_pipeline(nlp)


# The lemmatizer reads all the tags, so it comes after them.
LAYER = Layer(
    component="lemmatizer",
    factories=("lbag_lemmatizer",),
    rank=40,
    columns=(Column("lemma", "lemma", "token.lemma", {"lemmas": "lemma_acc"}, ("lemma",)),),
)
