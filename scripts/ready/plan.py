"""What a plan such as ``assets/ready.toml`` may say."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from spacy_lbag.jobs.experiment.settings import Strict, fault_at, most_telling, read_toml

PRETRAINING_TEXT, RAW_FOLDER, SENTENCE_FOLDER = "pretraining.txt", "raw", "sentences"
TEACHER_FOLDER, LEXICAL_FOLDER = "for_teacher", "lexical"
GATHERED = "gathered.json"
"""The plan, with only the corpora and the texts that were found."""
_FROM_ONTONOTES: dict[str, str | None] = {
    "PERSON": "PER",
    "GPE": "LOC",
    "FAC": "LOC",
    **dict.fromkeys(["CARDINAL", "LANGUAGE", "LAW", "NORP", "ORDINAL", "QUANTITY"]),
}


class Upstream(Strict):
    """Where a corpus is published, and which files there stand in for any that are missing."""

    address: str = Field(pattern=r"^[^/]+/[^/]+/.+$")
    train: list[str] = Field(default_factory=list)
    dev: list[str] = Field(default_factory=list)
    test: list[str] = Field(default_factory=list)

    @property
    def url(self) -> str:
        owner, repository, ref = self.address.split("/", 2)
        return f"https://github.com/{owner}/{repository}/tree/{ref}"


class Credit(Strict):
    name: str
    creators: str = ""
    licence: str = ""


class Corpus(Credit):
    train: list[str] = Field(default_factory=list)
    dev: list[str] = Field(default_factory=list)
    test: list[str] = Field(default_factory=list)
    optional: bool = False
    hold_out: bool = False
    auxiliary: bool = False
    repeats: PositiveInt = 1
    skip_invalid: bool = False
    drop_labels: list[str] = Field(default_factory=list)
    rename_labels: dict[str, str] = Field(default_factory=dict)
    ontonotes: bool = False
    upstream: Upstream | None = None

    @property
    def labels(self) -> dict[str, str | None]:
        """The new name of each entity type that changes. None drops a type."""
        shared = _FROM_ONTONOTES if self.ontonotes else {}
        return shared | dict.fromkeys(self.drop_labels) | self.rename_labels


class ListedLemmas(Strict):
    """The forms of each lemma, for words with these tags. A tag that is left out may be any."""

    upos: str
    xpos: list[str] = Field(default_factory=list)
    features: str | None = None
    forms: dict[str, list[str]]


class Language(Strict):
    name: str = ""
    raw: str | list[str] = Field(default_factory=list)
    sentences: list[str] = Field(default_factory=list)
    dictionary: Literal["jieba"] | None = None
    lemmas: list[ListedLemmas] = Field(default_factory=list)
    mend_verb_lemmas: bool = False
    pretraining_words: NonNegativeInt = 0
    teacher_words: NonNegativeInt = 0
    weight: PositiveFloat = 1.0
    xpos: bool = False
    corpora: list[Corpus] = Field(default_factory=list)

    @property
    def texts(self) -> list[str]:
        return [self.raw] if isinstance(self.raw, str) else self.raw


class Package(Strict):
    name: str = Field(pattern=r"^\w+$")
    version: str = Field(pattern=r"^[\w.+]+$")
    description: str = ""
    licence: str = ""
    credits: list[Credit] = Field(default_factory=list)


class Plan(Strict):
    """docs/project.md explains each key."""

    teacher: str | None = None
    teacher_config: str | None = None
    teacher_steps: PositiveInt | None = None
    teacher_round_rate: PositiveFloat | None = None
    teacher_words: PositiveInt = 250_000
    labelled_words: PositiveInt | None = None
    labelled_words_a_minute: PositiveInt = 70_000
    student: str | None = None
    config: str
    student_config: str | None = None
    pretraining_steps: PositiveInt | None = None
    student_steps: PositiveInt
    student_round_rate: PositiveFloat | None = None
    dev_words: PositiveInt | None = None
    sentences_per_pattern: NonNegativeInt = 0
    verb_first_sentences: NonNegativeInt = 0
    package: Package
    teacher_package: Package | None = None
    languages: dict[str, Language] = Field(min_length=1)

    @property
    def corpora(self) -> list[Corpus]:
        return [corpus for language in self.languages.values() for corpus in language.corpora]

    @property
    def files(self) -> list[str]:
        """All that it learns from."""
        annotated = [name for corpus in self.corpora for name in corpus.train + corpus.dev]
        texts = (language.texts + language.sentences for language in self.languages.values())
        return annotated + [name for names in texts for name in names]


def load_plan(path: Path) -> Plan:
    try:
        return Plan.model_validate(read_toml(path))
    except ValidationError as error:
        fault = most_telling(error)
        keys = [part for part in fault["loc"] if isinstance(part, str)]
        raise fault_at(path, f"{'.'.join(keys)}: {fault['msg']}", keys[-1]) from None
