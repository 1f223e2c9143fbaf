"""What a plan such as ``assets/ready.toml`` may say."""

from pathlib import Path

from pydantic import Field, PositiveInt, ValidationError

from spacy_lbag.experiments.toml_file import Strict, fault_at, most_telling, read_toml

PRETRAINING_TEXT, TEACHER_TEXT = "pretraining.txt", "teacher.txt"


class Corpus(Strict):
    name: str
    creators: str = ""
    licence: str = ""
    train: list[str] = Field(min_length=1)
    dev: list[str] = Field(default_factory=list)
    hold_out: bool = False
    drop_labels: list[str] = Field(default_factory=list)


class Language(Strict):
    raw: str
    pretraining_words: PositiveInt
    teacher_words: PositiveInt
    xpos: bool = False
    corpora: list[Corpus] = Field(min_length=1)


class Package(Strict):
    name: str = Field(pattern=r"^\w+$")
    version: str = Field(pattern=r"^[\w.+]+$")
    description: str = ""
    licence: str = ""


class Plan(Strict):
    """docs/project.md explains each key."""

    teacher: str
    teacher_config: str | None = None
    teacher_steps: PositiveInt
    config: str
    pretraining_steps: PositiveInt
    student_steps: PositiveInt
    package: Package
    languages: dict[str, Language] = Field(min_length=1)

    @property
    def corpora(self) -> list[Corpus]:
        return [corpus for language in self.languages.values() for corpus in language.corpora]

    @property
    def files(self) -> list[str]:
        annotated = [name for corpus in self.corpora for name in corpus.train + corpus.dev]
        return annotated + [language.raw for language in self.languages.values()]


def load_plan(path: Path) -> Plan:
    try:
        return Plan.model_validate(read_toml(path))
    except ValidationError as error:
        fault = most_telling(error)
        keys = [part for part in fault["loc"] if isinstance(part, str)]
        raise fault_at(path, f"{'.'.join(keys)}: {fault['msg']}", keys[-1]) from None
