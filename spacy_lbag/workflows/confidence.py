"""How probabilities are written into a file, and how they rank its sentences."""

from ..adapters.probabilities import TOKEN_KINDS
from ..corpus.sentence import Sentence
from .prediction import Version

# Taking up a sentence costs an annotator about as much as checking this many words.
_WORDS_OF_OVERHEAD = 5


def with_notes(
    versions: list[Version], *, confidence: bool, ranks: bool, errors: bool
) -> list[Sentence]:
    """Return the sentences, with the probabilities that are to be written."""
    for rank, version in enumerate(versions, 1):
        sentence, probabilities = version
        if ranks:
            sentence.comments["tree_rank"] = str(rank)
        if (confidence or ranks) and "tree" in probabilities[0]:
            sentence.comments["tree_prob"] = f"{probabilities[0]['tree']:.4g}"
        if errors:
            sentence.comments["expected_errors"] = f"{_expected_errors(version):.2f}"
        if confidence:
            for word, own in zip(sentence.words, probabilities, strict=True):
                notes = {
                    f"{kind.title()}Prob": f"{own[kind]:.4f}" for kind in TOKEN_KINDS if kind in own
                }
                word.notes = (word.notes or {}) | notes
    return [version.sentence for version in versions]


def _expected_errors(version: Version) -> float:
    """A labelled arc, each tag, the features, the lemma and an entity tag each count once."""
    return sum(
        1 - share
        for own in version.probabilities
        for kind, share in own.items()
        if kind != "tree" and not (kind == "head" and "dep" in own)
    )


def doubt(version: Version) -> float:
    """Return the errors that an annotator can expect to mend per word of effort."""
    return _expected_errors(version) / (len(version.sentence) + _WORDS_OF_OVERHEAD)
