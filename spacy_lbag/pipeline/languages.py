"""What the components share whose answers follow a sentence's language."""

from collections.abc import Mapping, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..adapters.languages import token_languages
from ..adapters.tokenizer import Tokenizer
from ..corpus.sentence import Sentence, by_language
from ..training.tasks import Task, words_of


class KnowsLanguages:
    """A component that needs each token's language, and has it guessed where there is none."""

    tokenizer: Tokenizer | None = None

    def in_pipeline(self, nlp: Language) -> Any:
        """Attach the pipeline's tokenizer, which does the guessing, and return the component."""
        self.tokenizer = nlp.tokenizer if isinstance(nlp.tokenizer, Tokenizer) else None
        return self

    def learn_languages(self, sentences: Sequence[Sentence]) -> None:
        """A component with labels notes which of them each language has in these sentences."""

    def languages_of(self, doc: Doc) -> list[str]:
        """Return each token's language, empty where there is none."""
        return self.tokenizer.languages_of(doc) if self.tokenizer else token_languages(doc)


def labels_by_language(
    sentences: Sequence[Sentence], task: Task, known: Mapping[str, list[str]] | None = None
) -> dict[str, list[str]]:
    """Return those of each language that has a treebank, or nothing unless there are several."""
    followed = (each for each in sentences if each.words[0].upos and not each.convention)
    labels = dict(known or {})
    for name, own in by_language(followed).items():
        labels[name] = sorted({*labels.get(name, ()), *task.labels(words_of(own))})
    return labels if len(labels) > 1 else {}
