"""Reading the text that teaches languages, abbreviations and sentence ends."""

from collections.abc import Collection, Iterable, Sequence

from ..corpus.data_file import DataFile
from ..corpus.paragraphs import read_paragraphs
from ..corpus.sentence import by_language
from ..lexical.lessons import Lessons, first_lines
from .file_languages import language_of_file
from .training_data import TrainingData

_CHARACTERS_OF_A_FILE = 2_000_000


def lessons_for(
    data: TrainingData,
    raw: Sequence[DataFile],
    one_a_line: Sequence[DataFile],
    known: Collection[str],
) -> Lessons:
    """Among several languages, a file whose name does not start with a code is passed over."""
    languages = [*by_language(data.segmented)]
    known = {*known, *languages}

    def lines(files: Iterable[DataFile]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in files:
            language = languages[0] if len(languages) == 1 else language_of_file(file.path, known)
            if language is not None and file.kind == "text":
                own = first_lines(read_paragraphs(file), _CHARACTERS_OF_A_FILE)
                found.setdefault(language, []).extend(own)
        return found

    has_both = len(data.train) > 1
    entities = [each for each in data.train["entities"] if not each.convention] if has_both else []
    return Lessons(entities, lines(one_a_line), lines(raw))
